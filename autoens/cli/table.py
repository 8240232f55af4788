"""Reads the table that a command was given, and says what was understood."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace
from typing import Any

from autoens.cli.output import print_json, print_table, printable, tell
from autoens.table.leaks import giveaways
from autoens.table.prepare import Prepared, prepare_frame
from autoens.table.read import Cells, read_cells


def prepared_from(cells: Cells, arguments: Namespace, source: bool = False) -> Prepared:
    roles = {name: getattr(arguments, name) for name in ("target", "task", "drop", "weight", "group", "time")}
    prepared = prepare_frame(cells.frame, kinds=dict(arguments.kind or ()), source=source, **roles)
    return replace(prepared, notes=[*cells.notes, *prepared.notes])


def headline(prepared: Prepared) -> str:
    target, used = prepared.target, sum(kind != "ignored" for kind in prepared.schema.kinds.values())
    return (
        f"Target: {target.name} ({target.kind}: {target.reason}). "
        f"{prepared.n_rows:,} rows, {used:,} column{'s' * (used != 1)}."
    )


def as_json(prepared: Prepared) -> dict[str, Any]:
    columns: dict[str, str] = {}
    for column in prepared.schema.columns:
        name, copies = str(column.name), 0
        while name in columns:  # JSON keys must differ
            copies += 1
            name = f"{column.name}.{copies}"
        columns[name] = column.kind
    return {
        "target": prepared.target.name,
        "task": prepared.target.kind,
        "rows": prepared.n_rows,
        "columns": columns,
    }


def inspect(arguments: Namespace) -> None:
    prepared = prepared_from(read_cells(arguments.data), arguments)
    notes = [*prepared.notes, *giveaways(prepared)]
    if arguments.json:
        print_json(as_json(prepared))
    else:
        print(printable(headline(prepared)), end="\n\n")
        print_table(("column", "kind", ""), ((one.name, one.kind, one.reason or "") for one in prepared.schema.columns))
    for note in notes:
        tell(note)
