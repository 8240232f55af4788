"""A model's report as HTML: self-contained, free of scripts, and without a single training row."""

from dataclasses import replace
from pathlib import Path

from autoens.core.insights import Insights
from autoens.core.run import Summary
from autoens.report import curves, data, members, search
from autoens.report.blocks import section
from autoens.report.confusion import confusion
from autoens.report.markup import Html, tag
from autoens.report.verdict import verdict
from autoens.report.wording import duration, short
from autoens.scoring.metrics import METRICS
from autoens.table.encoding.schema import Schema
from autoens.table.target import Target

COMPACT_ROWS = 5
HEAD = Html(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
)


def render(summary: Summary, insights: Insights, target: Target, schema: Schema, compact: bool) -> str:
    """A whole page, or if `compact` a fragment for a notebook."""
    metric, label = METRICS.get(summary.metric), target.objective.positive_label
    if metric and metric.of_one_class and label is not None:  # a summary of format 1 or 2 does not name the class
        summary = replace(summary, positive=str(label))
    return str(_fragment(summary, insights, target, schema) if compact else _page(summary, insights, target, schema))


def _styles(*files: str) -> Html:
    return tag("style", *(Html(Path(__file__).with_name(file).read_text("utf-8")) for file in files))


def _fragment(summary: Summary, insights: Insights, target: Target, schema: Schema) -> str:
    panels = (
        search.leaderboard(summary, COMPACT_ROWS),
        data.importances(summary, target, insights.importances, schema, COMPACT_ROWS),
    )
    # Without the last two classes, notebooks would typeset the text between two dollar signs.
    selector = "div.autoens-report.compact.tex2jax_ignore.mathjax_ignore"
    return tag(selector, _styles("report.css"), verdict(summary, target, compact=True), tag("div.panels", *panels))


def _page(summary: Summary, insights: Insights, target: Target, schema: Schema) -> str:
    title = f"Predicting {short(target.name)}"
    report = tag(
        "main.autoens-report",
        tag("header", tag("p.small", f"Model report · {short(summary.name)}"), tag("h1", title)),
        verdict(summary, target, compact=False),
        section("What was tried", search.leaderboard(summary), search.progress(summary)),
        section(
            "How it does on held-out rows",
            curves.roc(target, insights.roc),
            curves.calibration(target, insights.calibration),
            confusion(summary, target, insights.confusion),
            curves.residuals(insights.residuals),
            footnote=_basis(summary),
        ),
        section("What drives the predictions", data.importances(summary, target, insights.importances, schema)),
        section(
            "Inside the blend", members.diversity(insights.diversity), members.families(summary, insights.families)
        ),
        section("Notes on the data", data.facts(summary, target, schema), data.notes(summary)),
        tag("footer.small", _provenance(summary)),
    )
    head = tag("head", HEAD, tag("title", title), _styles("report.css", "page.css"))
    return f"<!doctype html>{tag('html', head, tag('body', report), lang='en')}"


def _basis(summary: Summary) -> str:
    sample = f"These charts are of {summary.sampled_rows or 0:,} of the held-out rows. " * bool(summary.sampled_rows)
    return sample + "Each row counts by its weight, so a share of rows is a share of the weight." * summary.weighted


def _provenance(summary: Summary) -> str:
    versions = ", ".join(f"{package} {version}" for package, version in summary.versions.items())
    return f"Fitted in {duration(summary.seconds)} with {versions}. Data fingerprint: {summary.fingerprint[:16]}."
