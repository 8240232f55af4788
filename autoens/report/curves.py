"""Charts of held-out predictions: ROC, calibration and residuals."""

import numpy as np

from autoens.core.insights import Columns
from autoens.report.blocks import panel
from autoens.report.charts import Axis, Plot
from autoens.report.markup import NOTHING, Html
from autoens.report.wording import figure, named, percent
from autoens.table.target import Target

FALSE_ALARMS = 0.1
CLOSE, ROUGH = 0.03, 0.08  # mean gaps between a probability and the rate that follows it
USUAL_SHARE = 0.8


def roc(target: Target, curve: Columns) -> Html:
    if not len(curve.get("true_positive_rate", ())):
        return NOTHING
    false, true = curve["false_positive_rate"], curve["true_positive_rate"]
    sought = named(target.objective.positive_label)
    plot = Plot(
        Axis("Other rows flagged by mistake", [0, 1], in_percent=True),
        Axis(f"{sought} rows found", [0, 1], in_percent=True),
    )
    plot.area([0, *false, 1], [0, *true, 1])
    plot.line([0, 1], [0, 1], "guide")
    plot.line(false, true)
    reading = (
        f"Allowed to flag {percent(FALSE_ALARMS)} of the other rows by mistake, the model finds "
        f"{percent(np.interp(FALSE_ALARMS, false, true))} of the {sought} rows."
    )
    return panel(
        "roc", "Finds against false alarms (ROC)", reading, plot.drawn({"curve": "Model", "guide": "Guessing"})
    )


def calibration(target: Target, bands: Columns) -> Html:
    if not len(bands.get("rows", ())):
        return NOTHING
    return _of_numbers(bands) if "low" in bands else _of_probabilities(target, bands)


def _mean_gap(bands: Columns) -> float:
    return float(np.average(np.abs(np.subtract(bands["predicted"], bands["observed"])), weights=bands["rows"]))


def _against_diagonal(plot: Plot, bands: Columns, key: dict[str, str]) -> Html:
    ends = [max(plot.x.low, plot.y.low), min(plot.x.high, plot.y.high)]
    if ends[0] < ends[1]:
        plot.line(ends, ends, "guide")
    plot.line(bands["predicted"], bands["observed"])
    plot.dots(bands["predicted"], bands["observed"])
    return plot.drawn({"dot": "Rows with similar predictions", **key, "guide": "Perfect"})


def _of_probabilities(target: Target, bands: Columns) -> Html:
    across, up = target.objective.calibration_axes(named)
    reach = [0, min(1, 1.15 * max(*bands["predicted"], *bands["observed"]))]
    plot = Plot(Axis(across, reach, in_percent=True), Axis(up, reach, in_percent=True))
    return panel("calibration", "Can the chances be believed?", _trust(bands), _against_diagonal(plot, bands, {}))


def _trust(bands: Columns) -> str:
    gap, chances = _mean_gap(bands), np.clip(bands["predicted"], 0, 1)
    size = f"an average gap of {100 * gap:.1f} percentage points"
    standard_error = np.sqrt(chances * (1 - chances) / bands["rows"]).mean()
    if CLOSE <= gap < standard_error:
        return f"The predicted chances miss what happened by {size}, which luck explains with so few rows."
    match = "closely match" if gap < CLOSE else "roughly match" if gap < ROUGH else "are a poor guide to"
    return f"The predicted chances {match} what happened, with {size}."


def _of_numbers(bands: Columns) -> Html:
    predicted, observed, low, high = (list(bands[name]) for name in ("predicted", "observed", "low", "high"))
    plot = Plot(Axis("Predicted", predicted, margin=0.04), Axis("Actual", low + high + observed, margin=0.04))
    plot.area(predicted + predicted[::-1], low + high[::-1])
    reading = (
        f"Among rows with similar predictions, the average prediction is typically {figure(_mean_gap(bands), 3)} "
        "away from the average actual value."
    )
    content = _against_diagonal(plot, bands, {"band": "Middle 80% of rows"})
    return panel("calibration", "Predicted against actual", reading, content)


def residuals(histogram: Columns) -> Html:
    if not np.sum(histogram.get("rows", ())):
        return NOTHING
    left, right = np.asarray(histogram["left"]), np.asarray(histogram["right"])
    shares = np.divide(histogram["rows"], np.sum(histogram["rows"]))
    plot = Plot(
        Axis("Actual minus predicted", [left[0], right[-1]]),
        Axis("Share of rows", [0, 1.05 * shares.max()], in_percent=True),
    )
    for start, end, share in zip(left, right - 0.08 * (right - left), shares, strict=True):
        plot.area([start, start, end, end], [0, share, share, 0], "bar")
    plot.line([0, 0], [0, plot.y.high], "guide")
    distances = np.maximum(np.abs(left), np.abs(right))
    enough = min(reach for reach in distances if shares[distances <= reach * (1 + 1e-9)].sum() >= USUAL_SHARE)
    covered = min(shares[distances <= enough * (1 + 1e-9)].sum(), 0.99)  # the outermost bars hold the last 1% too
    reading = f"About {percent(covered)} of predictions are within {figure(enough, 3)} of the actual value."
    footnote = "Right of the line the model predicted too little. The outermost bars include all larger errors."
    return panel("residuals", "Size of the errors", reading, plot.drawn({"guide": "No error"}), footnote)
