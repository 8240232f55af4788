"""A cell has one reading, and distinct values stay distinct."""

import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reading import new_rows, prepared

from autoens import AutoEnsError, AutoEnsWarning, read_table
from autoens.table.encoding.audit import faults
from autoens.table.ledger import Ledger
from autoens.table.prepare import prepare
from autoens.table.reading import delimited
from autoens.table.reading.read import ReadOptions

pytestmark = pytest.mark.filterwarnings("ignore::autoens.AutoEnsWarning")

RANDOM = np.random.default_rng(0)


def alone(cells, name="a", **options):
    return prepare(pd.DataFrame({name: cells, "other": 1}), np.arange(len(cells)) % 2, **options)


def later(fitted, cells, name="a"):
    """The first encoded column of new rows, and the warnings."""
    ledger = Ledger(len(cells))
    values = fitted.schema.encode(pd.DataFrame({name: cells}), ledger=ledger).values
    return values[:, 0], faults(fitted.schema, ledger).warnings()


@pytest.mark.parametrize("separator", [",", ";"])
def test_a_column_that_settles_its_cells_ignores_the_others(saved, separator):
    rent = RANDOM.integers(600, 2500, 100)
    table = pd.DataFrame({"reasons": ["1", "1,2", "2,3", "3,1"] * 25, "rent": [f"{one:,}" for one in rent]})
    assert read_table(saved(table.to_csv(index=False, sep=separator)))["rent"].tolist() == rent.tolist()


def test_ticked_boxes_are_no_sign_of_decimal_commas_and_an_option_settles_the_doubt(saved):
    path = saved(pd.DataFrame({"reasons": ["1,2", "2,3"] * 10, "rent": ["2,216", "1,850"] * 10}).to_csv(index=False))
    with pytest.warns(AutoEnsWarning, match="'rent': 20 cells could be read two ways.*--decimal"):
        assert read_table(path)["rent"][0] == 2216
    assert read_table(path, decimal=",")["rent"][0] == 2.216
    assert read_table(path, decimal=".").attrs["notes"] == []


@pytest.mark.parametrize("digits", [1, 3])
def test_a_value_is_the_same_wherever_its_row_stands(saved, monkeypatch, digits):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 500)
    fitted, truth = alone(RANDOM.uniform(20, 200, 300)), RANDOM.uniform(20, 200, 50).round(digits)
    cells = [f"{one:.{digits}f}".replace(".", ",") for one in truth]
    for before in (0, 400):
        values, notes = new_rows(
            saved("\n".join(["a;b", *["77;x"] * before, *(f"{cell};x" for cell in cells)])), fitted.schema
        )
        assert_allclose(values[before:, 0], truth, rtol=1e-6)
        assert not notes
    assert_allclose([later(fitted, [cell])[0][0] for cell in cells], truth, rtol=1e-6)


def test_proof_in_the_last_batch_holds_for_the_first(saved, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 100)
    fitted = alone(np.geomspace(0.1, 1e5, 100))
    lines = ["a\tb", *["1,234\tx"] * 50]
    assert new_rows(saved("\n".join([*lines, "0,5\tx"])), fitted.schema)[0][0, 0] == np.float32(1.234)
    values, [note] = new_rows(saved("\n".join(lines)), fitted.schema)
    assert values[0, 0] == 1234 and "50 cells could be read two ways" in note
    with pytest.raises(AutoEnsError, match="'1,234' could be read two ways"):  # a frame's rows must not sway each other
        later(fitted, ["1,234", "0,5"])


def test_unreadable_cells_are_counted_over_the_whole_file(saved, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 500)
    path = saved("\n".join(["a,b", *["50,x"] * 400, *["see note,x"] * 200]))
    [note] = new_rows(path, alone(RANDOM.uniform(20, 200, 300)).schema)[1]
    assert "'a': 200 cells could not be read, such as 'see note'" in note


def test_the_order_of_dates_can_be_given(saved):
    fitted, path = alone(pd.date_range("2024-01-01", periods=90)), saved("a,b\n01/02/2024,x\n")
    orders = (ReadOptions(day_first=first) for first in (True, False))
    assert [new_rows(path, fitted.schema, options)[0][0, 0] for options in orders] == [31, 1]


@pytest.mark.parametrize("repeats", [1, 20])
@pytest.mark.parametrize("spelling", ["{0.year:04}-{0.month:02}-{0.day:02}", "{0.day}/{0.month}/{0.year:04}"])
def test_dates_of_any_century(saved, spelling, repeats):
    days = [
        datetime.date(1, 1, 13),
        datetime.date(1492, 10, 12),
        datetime.date(2024, 5, 6),
        datetime.date(9999, 12, 31),
    ]
    table = read_table(saved("day,n\n" + "".join(f"{spelling.format(day)},1\n" for day in days) * repeats))
    assert_array_equal(table["day"].to_numpy()[:4], np.array(days, "datetime64[us]"))


THIS_YEAR = datetime.date.today().year


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [
        ("a", 1940, 1999),
        ("a", 1955, THIS_YEAR - 18),
        ("a", THIS_YEAR - 3, THIS_YEAR + 12),
        ("born", THIS_YEAR - 99, THIS_YEAR - 70),
    ],
)
def test_years_of_two_digits_take_the_century_that_the_column_implies(name, first, last):
    days = pd.Series(pd.date_range(f"{first}-01-13", f"{last}-12-13", periods=200).normalize())
    expected = alone(days, name)
    assert_array_equal(alone(days.dt.strftime("%m/%d/%y"), name).task.rows.values, expected.task.rows.values)
    assert_array_equal(later(expected, days.dt.strftime("%d-%b-%y"), name)[0], expected.task.rows.values[:, 0])


@pytest.mark.parametrize("every", [1, 2, 3])
def test_serial_numbers_among_dates(every):
    serials = RANDOM.integers(40_000, 41_500, 300)
    days = pd.Timestamp("1899-12-30") + pd.to_timedelta(serials, "D")
    cells = np.where(np.arange(300) % every == 0, serials.astype(str), days.strftime("%Y-%m-%d"))
    assert_array_equal(alone(cells, "hire date").task.rows.values, alone(days).task.rows.values)


@pytest.mark.parametrize("as_text", [False, True])
def test_clocks_with_no_zone_take_the_one_in_training(as_text):
    local = pd.Series(pd.date_range("2024-01-01", periods=50, freq="5h"))
    zoned = local.dt.tz_localize("-07:00")
    fitted = alone(zoned.astype(str) if as_text else zoned)
    for cells in (local, local.astype(str)):
        values, [note] = later(fitted, cells)
        assert_array_equal(values, fitted.task.rows.values[:, 0])
        assert "no time zone" in note and "UTC-07:00" in note
    values, notes = later(fitted, zoned.dt.tz_convert("UTC"))
    assert_array_equal(values, fitted.task.rows.values[:, 0])
    assert not notes
    assert "a time zone where training had none" in later(alone(local), zoned)[1][0]


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [(["50:47", "1:14:01"], [3047, 4441]), (["3:45", "1:02:03"], [225, 3723]), (["18:00", "9:30:15"], [64800, 34215])],
)
def test_times_of_two_parts_follow_their_column(cells, seconds):
    fitted = alone(cells * 10)
    assert fitted.task.rows.values[:2, 0].tolist() == seconds
    assert later(fitted, cells[:1])[0] == seconds[:1]


def test_bounds_keep_their_value_and_a_few_words_do_not_spoil_a_column():
    cells = [f"{one:.3f}" for one in RANDOM.uniform(1, 8, 100)] + ["<0.5", "≤ 1", ">8", "pending", "lost", "tbc"] * 10
    fitted = alone(cells)
    assert_array_equal(fitted.task.rows.values[100:106, 0], [0.5, 1, 8, np.nan, np.nan, np.nan])
    assert fitted.ledger.cells == {("a", "unreadable"): 30}


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["0123", *map(str, RANDOM.integers(1, 2000, 999))], "number"),
        (["01234", *map(str, RANDOM.integers(10_000, 10_050, 999))], "category"),
        (["<30", ">30", "<30"] * 10, "category"),
        (["1", "2", "3", ">3"] * 10, "category"),
        (["3.1", "3.10", "3.2", "3.9"] * 10, "category"),
        (["3.1", "3.10", "3.2", "3.20"] * 10, "number"),
        (np.repeat(RANDOM.integers(10**6, 10**11, 500), 3), "number"),
    ],
)
def test_numbers_or_codes(cells, kind):
    assert alone(cells).schema.kinds["a"] == kind


@pytest.mark.parametrize(
    ("levels", "kind"),
    [
        ([4006381333931, 4006381333948, 8712345678906], None),
        (["89440000000000000011", "89440000000000000012", "89450000000000000011"], None),
        (["3.1", "3.10", "3.2"], "category"),
        ([1234567.1, 1234567.2], "category"),
        (["250", "250.0", "V45"], None),
        (["AA", "Aa", "aa"], None),
        (["AaBb", "AABB", "aabb", "AAbb"], None),
        (["Mb", "MB", "kB"], None),
        (["a", "A", "b", "B"], None),
    ],
)
def test_distinct_values_stay_distinct(levels, kind):
    fitted = alone(levels * 20, kinds=kind and {"a": kind})
    codes = fitted.task.rows.values[: len(levels), 0]
    assert len(set(codes)) == len(levels)
    assert_array_equal([later(fitted, [str(level)])[0][0] for level in levels], codes)


@pytest.mark.parametrize(
    "cells",
    [
        ["Male", "male", "MALE", "Female"] * 20,
        ["yes", "Yes", "no", "No"] * 20,
        ["M", "m", "F", "f"] * 20,
        ["NY", "CA"] * 40 + ["ny"],
        ["ok", "bad"] * 40 + ["ok."],
    ],
)
def test_plain_slips_are_folded_and_told(cells):
    fitted = alone(cells)
    assert len(fitted.schema.encoders[0].levels) == 2 and not np.isnan(fitted.task.rows.values).any()
    assert any("are one level" in note for note in fitted.ledger.notes())


def test_case_is_folded_to_match_an_unseen_level():
    assert later(alone(["CA", "CA", "NY"] * 9), ["ny", "Ca"])[0].tolist() == [1, 0]


def test_counts_as_the_target_name_the_other_reading():
    assert "--task regression" in prepare(np.eye(60), np.arange(60) % 5).target.reason


@pytest.mark.parametrize(
    ("labels", "given", "positive"),
    [
        ([1, 1, 0], None, 1),
        ([1, 1, -1], None, 1),
        ([True, True, False], None, True),
        (["Yes", "Yes", "No"], None, "Yes"),
        (["legit", "legit", "fraud"], None, "fraud"),
        ([2, 2, 1], None, 1),
        (["legit", "legit", "fraud"], "Legit", "legit"),
        ([1, 1, 0], "0", 0),
    ],
)
def test_the_positive_class(labels, given, positive):
    assert prepare(np.eye(30), labels * 10, positive=given).target.objective.positive_label == positive


def test_na_is_missing_beside_yes_and_no(saved):
    found = prepared(saved("x,y\n" + "1,Yes\n2,No\n3,NA\n" * 9))
    assert (found.target.objective.labels, len(found.task)) == (("No", "Yes"), 18)


@pytest.mark.parametrize(
    ("cells", "fault"),
    [
        ([np.nan] * 30, "30 cells had no value"),
        (["see note"] * 30, "30 cells could not be read"),
        (["50k"] * 30 + ["0.5M"], "had a unit that training did not"),
        ([50_000.0] * 30, "30 cells had a number of quite another size"),
        ([0.5] * 10 + [50] * 20, "10 cells had a number of quite another size"),
    ],
)
def test_numbers_that_the_model_cannot_use_are_told(cells, fault):
    assert fault in later(alone(RANDOM.uniform(20, 200, 300)), cells)[1][0]


def test_what_training_led_one_to_expect_is_no_fault():
    gappy = np.where(RANDOM.random(600) < 0.4, np.nan, RANDOM.lognormal(0, 2, 600))
    assert not any(later(alone(gappy[:300]), cells)[1] for cells in (gappy[300:], [np.nan]))
    customers = [f"C{at % 100}" for at in range(600)]
    assert not later(alone(customers), ["C900", "C901"])[1]
    assert "2 cells had a level that the model does not know" in later(alone(["Male", "Female"] * 9), ["M", "F"])[1][0]


@pytest.mark.parametrize("name", ["steps_per_day", "revenue to date", "mandate"])
def test_a_name_that_only_mentions_a_date_makes_none(name):
    assert alone(RANDOM.integers(20_000, 50_000, 100), name).schema.kinds[name] == "number"


@pytest.mark.parametrize(
    ("cells", "kind"),
    [(["3.1", "3.10"], "category"), (["1", "1-", "2", "2-"], "category"), (["3.1", "3.10", "3.2", "3.20"], "number")],
)
def test_spellings_that_differ_on_purpose_are_levels(cells, kind):
    assert alone(cells * 30).schema.kinds["a"] == kind


@pytest.mark.parametrize("cells", [["$100", "€100", "$12"], ["45%", "45", "50%"]])
def test_a_column_in_several_units_is_told(cells):
    assert "not all in one unit" in alone(cells * 20).ledger.warnings()[0]


def test_night_hours_are_not_minutes(saved):
    table = read_table(saved("at,n\n" + "01:30,1\n02:15:10,2\n03:20,3\n22:00,4\n" * 10))
    assert table["at"][:2].tolist() == [5400, 8110]


def test_new_rows_in_another_unit_or_currency_are_told():
    kilograms = RANDOM.normal(70, 8, 300).round(1)
    assert later(alone(kilograms), kilograms + 5)[1] == []
    assert "check the unit" in later(alone(kilograms), kilograms * 2.2046)[1][0]
    assert "¥700" in later(alone([f"${50 + at}" for at in range(60)]), ["¥700"])[1][0]


def test_a_few_levels_are_no_id_whatever_their_name():
    fitted = alone(list("NSEW") * 30, "region_id")
    assert "North" in later(fitted, ["North", "South"] * 30, "region_id")[1][0]


def test_dates_that_follow_another_column_against_training_are_told(saved):
    schema = alone([f"{1 + at % 28:02}/{1 + at % 12:02}/2023" for at in range(90)]).schema
    assert "not training: 'month' first" in new_rows(saved("a,b\n02/11/2023,01/31/2023\n"), schema)[1][0]
