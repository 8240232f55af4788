"""Generated tables, written in many dialects: what is read is what was written, or the reader says why not."""

import numpy as np
import pandas as pd
import pytest
from dialects import random_table, written
from numpy.testing import assert_allclose
from reading import new_rows, prepared

from autoens import read_table
from autoens.table.prepare import prepare_table
from autoens.table.reading import delimited

pytestmark = pytest.mark.filterwarnings("ignore::autoens.AutoEnsWarning")


@pytest.mark.parametrize("seed", range(120))
def test_what_is_read_is_what_was_written(saved, monkeypatch, seed):
    random = np.random.default_rng(seed)
    table = random_table(random)
    content, extra_rows = written(table, random)
    path, clean = saved(content), prepare_table(table)
    pd.testing.assert_frame_equal(read_table(path), table, check_dtype=False)

    found = prepared(path)
    assert (found.ledger.rows, found.schema.kinds) == (len(table) + extra_rows, clean.schema.kinds)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 2000)
    for schema in (clean.schema, found.schema):
        assert_allclose(new_rows(path, schema)[0], clean.task.rows.values, rtol=1e-6)


@pytest.mark.parametrize("seed", range(60))
def test_a_row_alone_in_any_dialect_is_read_as_in_training_or_with_a_warning(saved, seed):
    random = np.random.default_rng(seed)
    clean = prepare_table(table := random_table(random))
    for row in random.choice(len(table), 3):
        try:
            values, notes = new_rows(saved(written(table[row : row + 1], random, extras=False)[0]), clean.schema)
        except ValueError as error:
            assert "--date-order" in str(error)
            continue
        if not any("could be read two ways" in note for note in notes):
            assert_allclose(values, clean.task.rows.values[row : row + 1], rtol=1e-6)
