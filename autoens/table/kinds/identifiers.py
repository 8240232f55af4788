"""Numbers that name things and measure nothing: row ids and long codes."""

import re

import numpy as np

from autoens.core.rows import Array
from autoens.table.values import Values, distinct, evenly

ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)([\W_]|$)|^(index|idx|key|no|nr|row|row[\W_]?(no|num|number|names?)|unnamed: 0)$)"
    r"|[a-z](Id|ID)$|(?i:[\W_](no|nr|number|key)$)"
)
ORDINAL_NAME = re.compile(r"(?i)time|date|year|month|week|day|hour|minute|second|period|step|epoch|^(t|ts|x|age)$")
NEARLY_ALL = 0.95
LEAST_ROWS_OF_A_COUNTER = 20
FLOAT32_WHOLE_NUMBERS = 2**24


def is_row_id(name: object, numbers: Array, rows_left_out: int = 0) -> bool:
    """Distinct whole numbers that are called an id, or that count the rows. Being distinct is not enough."""
    head = numbers[:8].tolist()
    if len(set(head)) < len(head) - 1 or not all(float(value).is_integer() for value in head):
        return False
    if ID_NAME.search(str(name)):
        return len(np.unique(numbers)) >= NEARLY_ALL * len(numbers) and bool((numbers == np.floor(numbers)).all())
    start = float(numbers.min())
    skipped = float(numbers.max()) - start + 1 - len(numbers)
    if len(numbers) < LEAST_ROWS_OF_A_COUNTER or not 0 <= skipped <= rows_left_out:
        return False
    could_be_times = ORDINAL_NAME.search(str(name)) or 1800 <= start < 2100 or 1e9 < start < 3e9
    steps = np.diff((numbers if start > 1 else np.sort(numbers)).astype(np.float64))
    return not could_be_times and bool(((steps >= 1) & (steps % 1 == 0)).all())


def are_long_codes(name: object, values: Values, numbers: Array) -> bool:
    """Whether recurring whole numbers of one length, such as barcodes, differ only in digits that float32 would lose.

    `values` are the cells as given, which may have more digits than even `numbers` can hold.
    """
    sample = evenly(numbers, 1000)
    least, most = float(np.fmin.reduce(sample)), float(np.fmax.reduce(sample))
    if not FLOAT32_WHOLE_NUMBERS < least <= most < 100 * least or np.nanmax(sample % 1):
        return False
    unix_times = any(1e9 < least / unit <= most / unit < 2e9 for unit in (1, 1e3, 1e6, 1e9))
    if unix_times or ORDINAL_NAME.search(str(name)):
        return False
    known = numbers[~np.isnan(numbers)]
    count = len(np.unique(known)) if most < 2**53 else len(distinct(values)[0]) - (len(known) < len(numbers))
    return len(np.unique((known - least * (most < 2 * least)).astype(np.float32))) < count <= len(known) / 2
