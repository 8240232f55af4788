"""Reads the table that a command was given, and says what was understood."""

from argparse import Namespace
from typing import Any

from autoens.cli.output import print_json, print_table, printable, tell
from autoens.core.wording import counted, whom
from autoens.dependence.find import find_suspects
from autoens.dependence.leaks import giveaways
from autoens.pipeline.sources import with_copies_together
from autoens.table.frames import read_options
from autoens.table.inputs import Declared
from autoens.table.ledger import Ledger
from autoens.table.prepare import Prepared, prepare_table
from autoens.table.reading.read import ReadOptions, TableFile
from autoens.table.wild import without_wild_targets

ROLES = ("target", "task", "drop", "weight", "group", "time", "positive")


def options_from(arguments: Namespace) -> ReadOptions:
    """How the user asked for the file to be read."""
    return read_options(arguments.sheet, arguments.encoding, arguments.decimal, arguments.date_order)


def prepare_file(arguments: Namespace, source: bool = False) -> Prepared:
    """Read the command's file whole."""
    file = TableFile(arguments.data, options_from(arguments))
    return prepare_rows(arguments, file.ledger, file.declared, file.as_table(file.cells()), source)


def prepare_rows(arguments: Namespace, ledger: Ledger | None, declared: Declared, rows: Any, source: bool) -> Prepared:
    """Give the columns the roles that the command's options name."""
    roles = {name: getattr(arguments, name) for name in ROLES}
    return prepare_table(rows, ledger, declared, kinds=dict(arguments.kind or ()), source=source, **roles)


def headline(prepared: Prepared) -> str:
    """The target, the task and the size of the table."""
    target, label = prepared.target, prepared.target.objective.positive_label
    positive = "" if label is None else f" Positive class: {label}."
    size = f"{counted(prepared.n_rows, 'row')}, {counted(prepared.schema.needed, 'column')}"
    return f"Target: {target.name} ({target.objective.kind}: {target.reason}). {size}.{positive}"


def as_json(prepared: Prepared) -> dict[str, Any]:
    """What was understood, for programs."""
    columns: dict[str, str] = {}
    for column in prepared.schema.columns:
        name, copies = str(column.name), 0
        while name in columns:  # JSON keys must differ
            copies += 1
            name = f"{column.name}.{copies}"
        columns[name] = column.kind
    return {
        "target": prepared.target.name,
        "task": prepared.target.objective.kind,
        "positive": prepared.target.objective.positive_label,
        "rows": prepared.n_rows,
        "columns": columns,
        "ledger": prepared.ledger.as_json(),
    }


def inspect(arguments: Namespace) -> None:
    """`autoens inspect`."""
    prepared = prepare_file(arguments)
    prepared = without_wild_targets(prepared)
    task = with_copies_together(prepared, None)
    suspects = find_suspects(task, prepared.schema, groups_were_given=prepared.task.groups is not None)
    notes = [*prepared.ledger.notes(), *giveaways(prepared, task, suspects)]
    notes += [f"A fit will also measure the score for {whom(suspect.population)}." for suspect in suspects]
    if arguments.json:
        print_json(as_json(prepared) | {"notes": notes})
    else:
        print(printable(headline(prepared)), end="\n\n")
        also = {prepared.schema.names[extra.position]: f"also {extra.kind}" for extra in prepared.schema.extras}
        rows = ((one.name, one.kind, one.reason or also.get(one.name, "")) for one in prepared.schema.columns)
        print_table(("column", "kind", ""), rows)
    for note in notes:
        tell(note)
