"""What the report says, for good, poor and incomplete results."""

import math
import re
import subprocess
import sys
from dataclasses import fields, replace
from html import unescape

import numpy as np
import pandas as pd
import pytest
from findings import findings, unscored

from autoens import AutoEnsClassifier
from autoens.core.insights import Insights
from autoens.dependence.leaks import giveaways
from autoens.report import wording
from autoens.report.charts import Axis
from autoens.scoring.metrics import METRICS
from autoens.table.prepare import prepare

NAN = math.nan
NOT_A_NUMBER = re.compile(r"\b(nan|inf)\b", re.IGNORECASE)


def words(html):
    return unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", html, flags=re.DOTALL))


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize(
    ("higher_is_better", "interval", "headline"),
    [
        (True, (0.6, 0.7), "predicts better than guessing"),
        (False, (0.3, 0.4), "predicts better than guessing"),
        (True, (0.49, 0.7), "not measurably better than guessing"),
        (False, (0.3, 0.51), "not measurably better than guessing"),
        (True, (0.3, 0.4), "worse than guessing"),
        (False, (0.6, 0.7), "worse than guessing"),
        (True, (0.6, NAN), "too little evidence"),
    ],
)
def test_the_verdict_follows_the_interval(higher_is_better, interval, headline, compact):
    found = findings().but(higher_is_better=higher_is_better, score=interval[0] + 0.05, interval=interval, baseline=0.5)
    assert headline in words(found.html(compact))


def test_the_verdict_gives_the_score_beside_guessing_and_the_best_candidate():
    found = findings(labels=(), unit=20_000)
    said = words(found.html())
    assert "RMSE to be about 20,000, and with 95% confidence between 18,000 and 22,000" in said
    assert "scores 80,000; the model's error is 75% smaller" in said
    assert f"of the 12 tried scores {found.summary.best_single.score:,.0f}, which is within" in said


def test_a_column_that_gives_the_target_away_overrules_a_good_score():
    y = np.arange(200) % 2
    table = prepare(pd.DataFrame({"refund": 5.0 * y}), y)
    notes = giveaways(table, table.task, suspects=[])
    said = words(findings().but(notes=tuple(notes)).html(compact=True))
    assert "Do not trust this model yet" in said
    assert "refund" in said
    assert "better than guessing" not in said


@pytest.mark.parametrize("compact", [False, True])
def test_an_interrupted_run_without_scores_says_so(compact):
    html = unscored(findings()).but(interrupted=True).html(compact)
    assert "has no score" in html
    assert "was interrupted" in html
    assert "Leaderboard and weights" in html
    assert not NOT_A_NUMBER.search(html)


@pytest.mark.parametrize("table", [field.name for field in fields(Insights) if field.name != "importances"])
def test_an_empty_table_drops_only_its_own_panel(table):
    whole = findings(labels=()) if table == "residuals" else findings()
    html = replace(whole, insights=replace(whole.insights, **{table: {}})).html()
    assert f'<figure class="{table}"' not in html
    assert html.count("<figure") == whole.html().count("<figure") - 1


def test_readings_come_from_the_tables():
    insights = Insights(
        importances={"column": ["age", "noise"], "importance": [0.3, 0.01], "std_error": [0.02, 0.02]},
        roc={"false_positive_rate": [0, 0.2, 1], "true_positive_rate": [0, 0.8, 1]},
        calibration={"predicted": [0.2, 0.8], "observed": [0.4, 0.8], "rows": [300, 100]},
        confusion={"actual": [0, 0, 1, 1], "predicted": [0, 1, 0, 1], "rows": [60, 5, 15, 20]},
        families=findings().insights.families,
    )
    said = words(replace(findings(), insights=insights).html())
    assert "relies most on “age”." in said
    assert "finds 40% of the “yes” rows" in said
    assert "a poor guide to what happened, with an average gap of 15.0 percentage points" in said
    assert "right class for 80% of rows, and its commonest mistake is to take “yes” for “no”" in said
    assert "missed most is visits: without it the log loss is worse by 0.020" in said


def test_importances_that_were_cut_short_say_so():
    found = findings()
    some = {name: column[:2] for name, column in found.insights.importances.items()}
    assert "time to measure" not in found.html()
    assert "only 2 of 3 columns" in replace(found, insights=Insights(importances=some)).html(compact=True)


def test_few_rows_are_not_taken_for_poor_calibration():
    insights = Insights(calibration={"predicted": [0.4, 0.6], "observed": [0.3, 0.7], "rows": [10, 10]})
    assert "which luck explains" in replace(findings(), insights=insights).html()


def test_the_cause_of_a_failure_is_withheld_because_it_can_quote_a_row():
    found = findings()
    failed = replace(found.summary.outcomes[0], status="failed", score=NAN, cause="cannot read 'Jane Doe'")
    html = found.but(outcomes=(*found.summary.outcomes, failed)).html()
    assert "1 candidate failed" in html
    assert "Jane Doe" not in html


def test_names_that_no_file_can_hold_are_spelled_out():
    assert rb"a\udc80\x00\u202eb" in findings(names=["a\udc80\x00\u202eb"]).html().encode()


def test_the_page_stays_small_however_large_the_run():
    found = findings(labels=range(200), names=[f"column {at}" for at in range(10_000)], candidates=300)
    assert len(found.html()) < 60_000
    assert len(found.html(compact=True)) < 12_000


@pytest.mark.parametrize(
    "values", [(0, 1), (0.8412, 0.8419), (-3e-9, 2e-9), (1.7e9, 1.7e9 + 40), (0, 4e5), (1e99, 3e100), (5, 5), (0, NAN)]
)
def test_an_axis_has_distinct_labels_in_any_units(values):
    axis = Axis("", values)
    ticks = axis.ticks()
    assert 2 <= len(set(ticks.values())) == len(ticks) <= 7
    assert all(-0.01 < axis.place(value) < 100.01 for value in ticks)


def test_every_built_in_metric_is_explained():
    assert wording.METRICS.keys() == METRICS.keys()


def test_the_report_imports_no_heavy_library():
    code = "import sys, autoens.report; print(*{'sklearn', 'matplotlib', 'scipy'} & sys.modules.keys())"
    assert not subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip()


def test_a_notebook_shows_the_diagram_until_the_estimator_is_fitted():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["signal", "noise"])
    model = AutoEnsClassifier(time_budget=2, learners=["linear"], n_jobs=1, tracking=False)
    for shown in model._repr_html_(), model._repr_mimebundle_()["text/html"]:
        assert "sk-top-container" in shown
    model.fit(X, X["signal"] > 0.5 * X["noise"])
    for shown in model._repr_html_(), model._repr_mimebundle_()["text/html"]:
        assert shown.startswith('<div class="autoens-report compact')
        assert "predicts better than guessing" in shown


def test_the_confusion_chart_is_headed_by_the_classes():
    def headings(labels):
        chart = findings(labels).html().partition('<figure class="confusion"')[2].partition("</thead>")[0]
        return re.findall(r'<th scope="col">(.*?)</th>', chart)

    assert headings(range(3, 10)) == [*"3456789"]
    assert headings([f"grade {at}" for at in range(3, 8)]) == [*"ABCDE"]


def test_weighted_sums_and_samples_are_not_called_rows():
    counts = re.compile(r"% +\d+ rows")
    assert counts.search(words(findings().html()))
    weighted, sampled = words(findings().but(weighted=True).html()), words(findings().but(sampled_rows=1000).html())
    assert not counts.search(weighted) and "of the rows' weight" in weighted
    assert not counts.search(sampled) and "sampled rows" in sampled and "1,000 of the held-out rows" in sampled


def test_equal_weights_give_nobody_the_largest_say():
    assert "none has the largest say" in findings().html()


def test_importances_stay_on_the_page_and_their_names_stay_distinct():
    assert "The columns were not measured" in replace(findings(), insights=Insights()).html()
    names = [
        f"How satisfied were you, all in all, with the {part} that you got on your last visit?"
        for part in ("food", "room")
    ]
    html = findings(names=names).html().partition('<figure class="importances"')[2].partition("</figure>")[0]
    shown = dict(re.findall(r'<span title="(.*?)">(.*?)</span>', html))
    assert list(shown) == names and "food" in shown[names[0]] and "room" in shown[names[1]]
