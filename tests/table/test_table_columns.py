"""Column kinds and their encoding."""

import datetime
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from autoens.core.errors import AutoEnsError
from autoens.table.kinds.dates import moment
from autoens.table.kinds.numbers import Notation, number
from autoens.table.prepare import prepare

NUMBERS = [3, 1, None, 4, 1, 5] * 6
WORDS = ["b", "a", None, "b", "c", "b"] * 6
FLAGS = [True, False, None, True] * 9
DAYS = pd.Series(pd.date_range("2024-01-20", periods=36, freq="31h")).mask(np.arange(36) == 2)


def prepared(X, **options):
    return prepare(X, np.arange(X.shape[0] if hasattr(X, "shape") else len(X)) % 2, **options)


def alone(cells, name="a", **options):
    return prepared(pd.DataFrame({name: cells}), **options)


def mixed(rows=60):
    random = np.random.default_rng(0)
    vocabulary = ["late", "parcel", "great", "broken", "refund", "très", "bien", "box"]
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "size": random.normal(size=rows),
            "city": random.choice(["Köln", "Oslo", "Lima", None], rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 400, rows), "D"),
            "review": [" ".join(random.choice(vocabulary, 5)) for _ in range(rows)],
            "price": [f"${price:,.2f}" for price in random.uniform(0, 5000, rows)],
        }
    )


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        *(
            (NUMBERS, pd.Series(NUMBERS, dtype=dtype))
            for dtype in ("Int64", "UInt8", "Float32", "int64[pyarrow]", "category", object, "Sparse[float]", "float16")
        ),
        (NUMBERS, [value and Decimal(value) for value in NUMBERS]),
        (NUMBERS, pd.Series([value and Decimal(value) for value in NUMBERS], dtype=pd.ArrowDtype(pa.decimal128(9, 2)))),
        (NUMBERS, pd.Series(["3", 1.0, pd.NA, Decimal(4), np.int8(1), " 5"] * 6, dtype=object)),
        (NUMBERS, pd.to_timedelta(pd.Series(NUMBERS), "s")),
        *(
            (WORDS, pd.Series(WORDS, dtype=dtype))
            for dtype in (object, "string[python]", "string[pyarrow]", "category", pd.CategoricalDtype([*"zcba"]))
        ),
        (WORDS, pd.arrays.ArrowExtensionArray(pa.array(WORDS).dictionary_encode())),
        (WORDS, [word and word.encode() for word in WORDS]),
        (WORDS, ["\u200bb", " a", "?", "b ", "c", "b"] * 6),
        *(([1, 0, None, 1] * 9, pd.Series(FLAGS, dtype=dtype)) for dtype in ("boolean", "bool[pyarrow]", object)),
        (DAYS, DAYS.dt.tz_localize("UTC").dt.tz_convert("Asia/Kolkata")),
        *((DAYS, DAYS.astype(dtype)) for dtype in ("datetime64[s]", "timestamp[ns][pyarrow]", object, str, "category")),
        (DAYS.dt.normalize(), DAYS.dt.date),
        (DAYS.dt.normalize(), DAYS.dt.to_period("D")),
        ([3600, 64830] * 18, [datetime.time(1), datetime.time(18, 0, 30)] * 18),
    ],
)
def test_every_dtype_gives_what_the_plain_one_does(usual, other):
    expected, found = alone(usual), alone(other)
    assert found.schema.kinds == expected.schema.kinds != {"a": "ignored"}
    assert_array_equal(found.task.rows.values, expected.task.rows.values)
    assert_array_equal(expected.schema.encode(pd.DataFrame({"a": other})).values, expected.task.rows.values)


@pytest.mark.parametrize(
    "convert",
    [pl.from_pandas, pa.table, pd.DataFrame.to_numpy, lambda X: X.to_numpy().tolist(), lambda X: X.to_dict("records")],
)
def test_other_containers_are_accepted(convert):
    X = mixed().astype({"city": "category"})
    expected = prepared(X)
    assert_array_equal(prepared(convert(X), source=True).task.rows.values, expected.task.rows.values)
    assert_array_equal(expected.schema.encode(convert(X), source=True).values, expected.task.rows.values)


def test_a_small_sparse_matrix_is_an_ordinary_table():
    X = sparse.random(50, 6, density=0.4, random_state=0)
    assert_array_equal(prepared(X).task.rows.values, prepared(X.toarray()).task.rows.values)


def test_a_big_sparse_matrix_stays_sparse():
    X = sparse.random_array((3000, 200_000), density=1e-4, rng=0).tocsr()
    fitted = prepared(X, source=True)
    rows = fitted.task.rows
    assert rows.values.shape[1] <= 256
    assert rows.words.nnz == rows.source.nnz == X.nnz
    assert len(rows.layout.word_origins) == rows.words.shape[1]
    assert (fitted.schema.encode(X[5:7]).words != rows.words[5:7]).nnz == 0


def test_rows_pair_by_position_and_nothing_is_changed():
    X, y = mixed().set_axis([7] * 60), pd.Series(np.arange(60) % 3, index=np.arange(60)[::-1])
    weight, before = pd.Series(np.arange(60.0), index=np.arange(60) + 5), X.copy()
    fitted = prepare(X, y, weight=weight, source=True)
    assert_array_equal(fitted.task.y, y.to_numpy()[1:])
    assert_array_equal(fitted.task.weight, weight.to_numpy()[1:])
    assert_array_equal(fitted.kept, np.arange(1, 60))
    pd.testing.assert_frame_equal(X, before)


def test_any_column_names_are_kept():
    names = ("a b", "[x]", '"q",', "温度", 3, "twin", "twin", ("two", "levels"))
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 8)), columns=list(names))
    fitted = prepared(X, source=True)
    assert fitted.schema.names == tuple(fitted.task.rows.source.columns) == names
    assert_array_equal(fitted.schema.encode(X.iloc[:, [7, 5, 4, 3, 6, 2, 1, 0]]).values, fitted.task.rows.values)


def test_useless_columns_are_left_out_with_a_reason():
    X = pd.DataFrame({"empty": np.nan, "same": "x", "n": range(1, 31), "code": [f"C-{at}" for at in range(30)]})
    fitted = prepared(X)
    reasons = [column.reason for column in fitted.schema.columns]
    assert reasons == ["no values", "the same value in every row", "a row id", "a row id"]
    assert "Left out 'n', 'code': a row id." in fitted.ledger.notes()
    assert fitted.task.rows.values.shape == (30, 0)
    assert fitted.schema.encode(pd.DataFrame({"other": [1]})).values.shape == (1, 0)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("income", np.arange(40) ** 2 + 7, "number"),
        ("a", np.arange(1980, 2020), "number"),
        ("a", np.arange(40) + 1_700_000_000, "number"),
        ("paid", np.arange(40) * 3, "number"),
        ("customerId", np.arange(40) * 3, "ignored"),
        ("store_id", np.arange(40) % 9, "number"),
        ("a", [f"Smith, Mr. {'abcdefgh'[at % 8]}{'vwxyz'[at % 5]}" for at in range(40)], "text"),
        ("a", ["01234", "90210"] * 20, "category"),
        ("a", ["2", "3", "4", "5more"] * 10, "category"),
        ("a", ["1.2.10", "1.3.11"] * 20, "category"),
        ("a", ["May", "June"] * 20, "category"),
        ("a", [20240131, 20240201] * 20, "datetime"),
        ("a", [*map(str, np.arange(39) / 2), "about 3"], "number"),
    ],
)
def test_kinds(name, cells, kind):
    assert prepared(pd.DataFrame({name: cells, "other": 1})).schema.kinds[name] == kind


def test_extreme_numbers_stay_finite_and_close_ones_stay_apart():
    X = pd.DataFrame({"wild": [np.inf, -np.inf, 1e300, 1.0] * 5, "epoch": 1.7e9 + np.arange(20) * 2})
    rows = prepared(X).task.rows
    assert_array_equal(rows.values[:4], np.float32([[1e30, 0], [-1e30, 2], [1e30, 4], [1, 6]]))
    assert np.isfinite(rows.dense).all()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "1,000", "?", "NA", " "], [1234.5, 1000, np.nan, np.nan, np.nan]),
        (["1.234,5", "1.000", "2,5", "1\N{NO-BREAK SPACE}234,5"], [1234.5, 1000, 2.5, 1234.5]),
        (["$1,200", "-$3", "(4.50)", "7 €", "5-", "\N{MINUS SIGN}2", "1,23,456"], [1200, -3, -4.5, 7, -5, -2, 123456]),
        (["12 kg", "3.5 kg", "4kg"], [12, 3.5, 4]),
        (["45%", "5.5 %"], [0.45, 0.055]),
        (["18:00:00", "6:30 am", "18.00.30"], [64800, 23400, 64830]),
    ],
)
@pytest.mark.parametrize("repeats", [1, 20])
def test_numbers_as_people_write_them(cells, expected, repeats):
    assert_allclose(alone(cells * repeats).task.rows.values[:, 0], expected * repeats, rtol=1e-6)


@pytest.mark.parametrize("cell", ["1,2,3", "12 34", "1.2.3", "(5", "2024-01-31", "A1", "1_000", "-"])
def test_what_is_not_a_number(cell):
    assert np.isnan([number(cell), number(cell, Notation(","))]).all()


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%d-%b-%y", "%A, %B %d, %Y"),
        *("%Y%m%d", "%Y%m%dT%H%M%S", "%d%b%Y", "%m/%d/%Y %I:%M %p", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y年%m月%d日"),
    ],
)
def test_dates_in_any_spelling(spelling):
    days = pd.Series(pd.date_range("2024-01-01", periods=40, freq="3D"))
    fitted = alone(days.dt.strftime(spelling))
    assert (fitted.schema.kinds, fitted.ledger.notes()) == ({"a": "datetime"}, [])
    assert_array_equal(fitted.task.rows.values, alone(days).task.rows.values)


def test_zones_give_one_instant():
    assert moment("2024-01-31T12:00:00+05:30") == moment("31 Jan 2024 06:30 UTC") == moment("2024-01-31 03:00-0330")


def test_ambiguous_dates_get_a_message():
    assert "read month first" in alone(["03/01/2024", "03/02/2024", "03/04/2024"]).ledger.notes()[0]
    with pytest.raises(AutoEnsError, match="column 'a': '01/02/2024' could be day or month first"):
        alone(DAYS).schema.encode(pd.DataFrame({"a": ["01/02/2024"]}))


def test_a_frame_whose_dates_have_the_other_order_than_training_is_not_half_misread():
    schema = alone(["25/01/2024", "03/02/2024", "14/04/2024"]).schema
    with pytest.raises(AutoEnsError, match=r"have the month first.*'02/03/2024' could be"):
        schema.encode(pd.DataFrame({"a": ["01/25/2024", "02/03/2024"]}))
    assert_array_equal(schema.encode(pd.DataFrame({"a": ["01/25/2024", "01/26/2024"]})).values[:, 0], [0, 1])


def test_categories_are_ranked_by_frequency_and_na_survives():
    schema = alone(["NA", "NA", "NA", "None", "None", "", "US", "DE"]).schema
    found = schema.encode(pd.DataFrame({"a": ["na", "None", None, "DE", "US", "FR"]})).values[:, 0]
    assert_array_equal(found, [0, 1, 2, 3, 4, np.nan])


def test_codes_are_found_after_another_program_made_them_numbers():
    schema = alone(["01234", "01234", "90210"]).schema
    assert_array_equal(schema.encode(pd.DataFrame({"a": [1234.0, 90210.0]})).values[:, 0], [0, 1])


def test_a_category_with_many_levels():
    fitted = alone([f"k{at % 100_000}" for at in range(200_000)])
    assert fitted.schema.layout.levels.tolist() == [100_000]


def test_text_gives_measures_and_unit_length_n_grams():
    table = prepared(mixed()[["review"]])
    rows, words = table.task.rows, len(table.schema.encoders[0].rarity)
    assert (rows.values[:, 1] == 5).all()
    assert rows.words.shape[1] == len(rows.layout.word_origins) > 8
    for block in (rows.words[:, :words], rows.words[:, words:]):
        assert_allclose(block.power(2).sum(axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize("shape", [(200, 5000), (50, 1), (12, 3)])
def test_odd_shapes(shape):
    X = np.random.default_rng(0).normal(size=shape)
    assert_array_equal(prepared(X).task.rows.values, X.astype(np.float32))


def test_kinds_can_be_overruled():
    X = pd.DataFrame({"a": [5, 7, 7], "b": ["01", "02", "03"], "c": [1, 2, 3], "d": [2001, 2005, 2009], "e": [*"xyz"]})
    kinds = {"a": "category", "b": "number", "c": "ignored", "d": "datetime", "e": "text"}
    fitted = prepared(X, kinds=kinds, source=True)
    assert fitted.schema.kinds == kinds
    assert list(fitted.task.rows.source) == ["a", "b", "c", "d", "e"] and not fitted.task.rows.source["c"].any()
    with pytest.raises(AutoEnsError, match="did you mean 'category'"):
        prepared(X, kinds={"a": "categorical"})
    with pytest.raises(AutoEnsError, match="'e' cannot be a number"):
        prepared(X, kinds={"e": "number"})


def test_new_rows_are_matched_by_name():
    X = mixed()
    fitted = prepared(X, source=True)
    shuffled = X.assign(target=1).iloc[:, ::-1].rename(columns=str.upper)
    rows = pickle.loads(pickle.dumps(fitted.schema)).encode(shuffled, source=True)
    assert_array_equal(rows.values, fitted.task.rows.values)
    assert list(rows.source) == list(X)
    pd.testing.assert_frame_equal(rows.source, X)
    assert_array_equal(fitted.schema.encode(X.drop(columns="id")).values, rows.values)
    assert len(fitted.schema.encode(X[:0])) == 0
    with pytest.raises(AutoEnsError, match="lacks 'city'"):
        fitted.schema.encode(X.drop(columns="city"))
    with pytest.raises(AutoEnsError, match="X has 2 features, but autoens is expecting 6 features as input"):
        fitted.schema.encode(np.ones((1, 2)))


def test_an_array_is_its_own_source():
    X = np.random.default_rng(0).normal(size=(10, 2))
    assert prepared(X, source=True).task.rows.source is X


ANY_CELL = st.one_of(
    st.none(),
    st.floats(-1e6, 1e6).map(lambda value: round(value, 2)),
    st.sampled_from([np.nan, np.inf, -np.inf]),
    st.integers(-(10**12), 10**12),
    st.booleans(),
    st.datetimes(datetime.datetime(1900, 1, 1), datetime.datetime(2200, 1, 1)).map(
        lambda at: at.replace(microsecond=0)
    ),
    st.text(max_size=8),
    st.text("0123456789.,e+- $%", max_size=7),
    st.sampled_from(["oslo", "late parcel", "2024-02-03", "nan", "inf"]),
)
MIXED_SCHEMA = prepared(mixed()).schema


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(ANY_CELL, min_size=1, max_size=5))
def test_a_row_is_the_same_alone_as_in_any_batch(cells):
    batch = MIXED_SCHEMA.encode([dict.fromkeys(MIXED_SCHEMA.names, cell) for cell in cells * 30])
    assert not np.isinf(batch.values).any()
    for at, cell in enumerate(cells):
        row = MIXED_SCHEMA.encode([dict.fromkeys(MIXED_SCHEMA.names, cell)])
        assert_array_equal(row.values[0], batch.values[at])
        assert (row.words != batch.words[at]).nnz == 0


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.lists(ANY_CELL | st.floats() | st.integers() | st.datetimes(), min_size=2, max_size=12),
    st.sampled_from([None, "number", "category", "datetime", "text"]),
)
def test_any_column_can_be_learned_from(cells, kind):
    X = pd.DataFrame({"a": pd.Series(cells * 3, dtype=object)})
    try:
        fitted = prepared(X, kinds=kind and {"a": kind})
    except AutoEnsError:
        assert kind in ("number", "datetime")
        return
    assert np.isfinite(fitted.task.rows.dense).all()
    assert_array_equal(fitted.schema.encode(X).values, fitted.task.rows.values)
