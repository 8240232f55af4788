"""The commands that use a saved model. Files are streamed, so they may be larger than memory."""

import csv
import gzip
import io
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from itertools import dropwhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from autoens.cli.output import check_writable, figure, print_json, print_table, tell
from autoens.cli.table import options_from
from autoens.core.errors import AutoEnsError
from autoens.core.wording import quoted
from autoens.predictor import Predictor, load
from autoens.scoring.metrics import METRICS
from autoens.store.files import FileKind, replacing
from autoens.table.encoding.audit import ruined_columns
from autoens.table.inputs import Name, Table, loose, position_of
from autoens.table.labels import read_labels
from autoens.table.ledger import Ledger
from autoens.table.prepare import read_weights
from autoens.table.reading.parquet import SUFFIXES
from autoens.table.reading.read import TableFile
from autoens.table.writing import write_csv, write_parquet

BATCH_CELLS = 1_000_000  # rows x classes
OWN_COLUMN = re.compile(r"proba_.*|lower|upper|set", re.DOTALL)
OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".feather", ".tsv", ".zip", ".bz2", ".xz")


def _holds_predictions(keep: Iterable[str], path: Path) -> bool:
    """Data may end in a column called prediction too, so those before it must be the kept ones, or more follow."""
    names: list[str] = []
    with suppress(pa.ArrowException, OSError, EOFError, csv.Error):
        if path.suffix.lower() in SUFFIXES:
            import pyarrow.parquet as pq

            names = pq.read_schema(path).names
        else:
            with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", errors="replace") as stream:
                names = next(csv.reader(stream), [])
    before = list(dropwhile(OWN_COLUMN.fullmatch, reversed(names)))
    are_kept = {loose(name) for name in before[1:]} <= set(map(loose, keep))
    return before[:1] == ["prediction"] and (are_kept or len(before) < len(names))


def _is_report(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(15) == b"<!doctype html>" and b'<main class="autoens-report">' in stream.read(100_000)


REPORT = FileKind("an autoens report", _is_report)


def _batches(file: TableFile, model: Predictor) -> Iterator[Table]:
    return file.batches(BATCH_CELLS // model.objective.width)


def _column(batch: Table, name: Name) -> Any:
    return pd.Series(batch.raw_column(at := position_of(name, batch.names or ())), name=(batch.names or ())[at])


def predict(arguments: Namespace) -> None:
    """`autoens predict`. The whole file is checked before the first row is written."""
    out, keep = arguments.out, arguments.keep or []
    kind = FileKind("a file of such predictions", partial(_holds_predictions, keep))
    if out and out.suffix.lower() in OTHER_FORMATS:
        raise AutoEnsError(f"cannot write {out}: predictions are written as .csv, .csv.gz or .parquet")
    if out:
        check_writable(out, kind, [arguments.data, arguments.model])
    model = load(arguments.model, arguments.trust)
    file = TableFile(arguments.data, options_from(arguments), model.schema)
    for batch in file.batches():
        model.schema.audit(batch, model.wants_source, file.ledger)
    found = model.faults_in(file.ledger)
    ruined = [name for name in ruined_columns(model.schema, found) if model.clearly_matter.get(name, True)]
    if ruined and not arguments.force:
        causes = " ".join(found.about_cells(*key) for key in found.cells if key[0] == ruined[0])
        raise AutoEnsError(f"the model relies on a column that is unusable. {causes} --force predicts anyway.")

    def predictions() -> Iterator[pd.DataFrame]:
        for batch in _batches(file, model):
            kept = [_column(batch, name) for name in keep]
            yield pd.concat([*kept, model.frame_of(batch, arguments.interval, Ledger())], axis=1)

    _write(predictions(), out, kind)
    for note in [*found.notes(), *(model.summary.coverage_warnings if arguments.interval else [])]:
        tell(note)


def _write(frames: Iterable[pd.DataFrame], out: Path | None, kind: FileKind) -> None:
    if out is None:
        write_csv(frames, sys.stdout, on_a_terminal=sys.stdout.isatty())
        return
    with replacing(out, kind) as stream, ExitStack() as stack:
        if out.suffix.lower() in SUFFIXES:
            write_parquet(frames, stream)
            return
        packed: Any = stack.enter_context(gzip.open(stream, "wb")) if out.suffix.lower() == ".gz" else stream
        stack.callback((text := io.TextIOWrapper(packed, "utf-8", newline="")).detach)
        write_csv(frames, text)


def evaluate(arguments: Namespace) -> None:
    """`autoens evaluate`. Only the predictions, labels and weights are held."""
    model = load(arguments.model, arguments.trust)
    file = TableFile(arguments.data, options_from(arguments), model.schema)
    ledger, target = file.ledger, arguments.target or model.target.name
    wanted, held, outputs = [target, *filter(None, [arguments.weight or file.declared.weight])], [], []
    for batch in _batches(file, model):
        held.append([_column(batch, name) for name in wanted])
        outputs.append(model.output(batch, ledger))
    columns = [pd.concat(parts, ignore_index=True) for parts in zip(*held, strict=True)]
    clues = [batch.clues_for(position_of(name, batch.names or ())) for name in wanted]
    found, known = model.faults_in(ledger), np.zeros(0, bool)
    if len(columns[0]):
        labels, known = read_labels(columns[0], model.objective.reads, clues[0], found.column(columns[0].name))
    if not known.any():
        raise AutoEnsError(f"{arguments.data} has no rows with a value for {quoted(target)}")
    found.leave_out(f"with no value for {quoted(target)}", (~known).sum())
    weights = read_weights(columns[1].array[known], clues[1]) if len(wanted) > 1 else None
    scores = model.scores(model.target.encode(labels[known]), np.concatenate(outputs)[known], weights)
    for note in found.notes():
        tell(note)
    positive = model.pos_label_
    if arguments.json:
        print_json(scores)
        if positive is not None:
            tell(f"Positive class: {positive}.")
    else:
        about = {name: f"of {positive}" for name, one in METRICS.items() if one.of_one_class and positive is not None}
        rows = ((name, figure(score), about.get(name, "")) for name, score in scores.items())
        print_table(("metric", "score", ""), rows, right=(1,))


def report(arguments: Namespace) -> None:
    """`autoens report`."""
    out = arguments.out or Path(f"{arguments.model.stem}.html")
    check_writable(out, REPORT, [arguments.model])
    page = load(arguments.model, arguments.trust).report()
    with replacing(out, REPORT) as stream:
        stream.write(page.encode("utf-8"))
    print(out)
