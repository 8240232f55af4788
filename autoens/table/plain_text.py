"""A table with less made of its text: only the words of free text, and each column read in one way."""

from dataclasses import replace

import numpy as np

from autoens.core.rows import Rows
from autoens.core.task import Task
from autoens.table.encoding.encoders import Category, Date, Number
from autoens.table.encoding.learn import layout_of
from autoens.table.encoding.plugged import Plugged
from autoens.table.encoding.text import Text
from autoens.table.prepare import Prepared


def with_plain_text(table: Prepared, task: Task | None = None) -> Prepared:
    """Drop the pieces, the topics and `Schema.extras`: from the table's own task, or from another of its columns."""
    schema, task = table.schema, table.task if task is None else task
    if not schema.of(Text):
        return replace(table, task=task)
    columns = [True] * (len(schema.of(Number)) + sum(date.width for date in schema.of(Date)))
    terms: list[bool] = []
    for text in schema.of(Text):
        plain, is_kept = _plain(text), text not in schema.extras
        columns += [is_kept and at < plain.width for at in range(text.width)]
        terms += [is_kept and at < plain.n_terms for at in range(text.n_terms)]
    columns += [True] * sum(plugged.width for plugged in schema.of(Plugged))
    columns += [category not in schema.extras for category in schema.of(Category)]
    terms += [True] * (len(schema.layout.word_origins) - len(terms))
    encoders = tuple(_plain(one) if isinstance(one, Text) else one for one in schema.encoders)
    schema = replace(schema, encoders=encoders, extras=())
    words = task.rows.words[:, np.flatnonzero(terms)] if any(terms) else None
    rows = Rows(np.ascontiguousarray(task.rows.values[:, columns]), schema.layout, words, task.rows.source)
    layout = layout_of(schema, rows)
    return replace(table, schema=replace(schema, layout=layout), task=replace(task, rows=replace(rows, layout=layout)))


def _plain(text: Text) -> Text:
    return replace(text, pieces=None, topics=None)
