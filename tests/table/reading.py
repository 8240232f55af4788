"""Files as the commands read them."""

import numpy as np

from autoens.table.encoding.audit import faults
from autoens.table.prepare import prepare_table
from autoens.table.reading.read import ReadOptions, TableFile


def prepared(path, options=None, **roles):
    """For a fit. Whatever the file, its account must add up."""
    file = TableFile(path, options or ReadOptions())
    found = prepare_table(file.as_table(file.cells()), file.ledger, file.declared, **roles)
    assert found.ledger.rows_used == len(found.task)
    return found


def new_rows(path, schema, options=None):
    """For a prediction: the encoded rows, and the notes."""
    file = TableFile(path, options or ReadOptions(), schema)
    values = np.vstack([schema.encode(batch, ledger=file.ledger).values for batch in file.batches()])
    assert file.ledger.rows_used == len(values)
    return values, faults(schema, file.ledger).notes()
