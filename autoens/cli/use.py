"""The commands that use a saved model. Files are streamed, so they may be larger than memory."""

from __future__ import annotations

import io
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from autoens.cli.output import check_writable, figure, print_json, print_table, tell
from autoens.core.errors import AutoEnsError
from autoens.predictor import load
from autoens.store.archive import replacing
from autoens.table.prepare import read_labels, read_weights
from autoens.table.read import iter_cells
from autoens.table.target import find_column
from autoens.table.write import write_csv


def predict(arguments: Namespace) -> None:
    if arguments.out:
        check_writable(arguments.out, [arguments.data, arguments.model])
    model = load(arguments.model, arguments.trust)

    def predictions() -> Iterator[pd.DataFrame]:
        for batch in iter_cells(arguments.data, model.schema):
            kept = batch[[find_column(batch, name) for name in arguments.keep or ()]].reset_index(drop=True)
            yield pd.concat([kept, model.predict_frame(batch, arguments.interval)], axis=1)

    if arguments.out is None:
        write_csv(predictions(), sys.stdout)
        return
    with replacing(arguments.out) as stream:
        text = io.TextIOWrapper(stream, "utf-8", newline="")  # type: ignore[type-var]
        write_csv(predictions(), text)
        text.detach()


def evaluate(arguments: Namespace) -> None:
    model, unlabelled = load(arguments.model, arguments.trust), 0
    truths, outputs, weights = [], [], []
    for batch in iter_cells(arguments.data, model.schema):
        name = find_column(batch, arguments.target or model.target.name)
        if not len(batch):
            continue
        labels, known, _ = read_labels(batch.loc[:, [name]].iloc[:, -1], name, model.target.kind)
        unlabelled += int((~known).sum())
        truths.append(model.target.encode(labels[known]))
        outputs.append(model.output(batch)[known])
        if arguments.weight:
            weights.append(read_weights(batch[find_column(batch, arguments.weight)])[known])
    if not sum(map(len, truths)):
        raise AutoEnsError(f"{arguments.data} has no rows with a value for {model.target.name!r}")
    if unlabelled:
        tell(f"Left out {unlabelled:,} of the rows: they have no value for {model.target.name!r}.")
    scores = model.scores(np.concatenate(truths), np.concatenate(outputs), np.concatenate(weights) if weights else None)
    if arguments.json:
        print_json(scores)
    else:
        print_table(("metric", "score"), ((name, figure(score)) for name, score in scores.items()), right=(1,))


def report(arguments: Namespace) -> None:
    out = arguments.out or Path(f"{arguments.model.stem}.html")
    check_writable(out, [arguments.model])
    page = load(arguments.model, arguments.trust).report()
    with replacing(out) as stream:
        stream.write(page.encode("utf-8"))
    print(out)
