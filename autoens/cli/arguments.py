"""Every command and option."""

import argparse
from pathlib import Path
from typing import NoReturn

from autoens import __version__


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"autoens: {message} (see '{self.prog} --help')\n")


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _kind(text: str) -> str:
    """A kind's option may be a path, so it keeps its letter case."""
    name, colon, option = text.strip().partition(":")
    return name.lower() + colon + option


def column_kinds(text: str) -> list[tuple[str, str]]:
    if "=" not in text:
        raise argparse.ArgumentTypeError(f"expected COL=KIND, such as zip=category, not {text!r}")
    parts = names(text) if text.count("=") == text.count(",") + 1 else [text]
    return [(column.strip(), _kind(kind)) for column, _, kind in (part.rpartition("=") for part in parts)]


def add_file_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("data", type=Path, metavar="DATA", help="delimited text, or an Excel, Parquet or ARFF file")
    add = command.add_argument_group("reading the file").add_argument
    add("--sheet", metavar="NAME", help="the sheet of a workbook (default: the largest)")
    add("--encoding", metavar="NAME", help="that of a text file, such as cp1250 (default: UTF-8, UTF-16 or cp1252)")
    add("--decimal", choices=[".", ","], metavar=".|,", help="the decimal mark, where a column does not show it")
    add("--date-order", choices=["day", "month"], help="what comes first in 01/02/2024, where nothing shows it")


def add_table_options(command: argparse.ArgumentParser) -> None:
    add_file_options(command)
    add = command.add_argument
    add("--target", metavar="COL", help="the column to predict (default: target, label, class or y; else the last)")
    add("--task", type=str.lower, choices=["binary", "multiclass", "regression"], help="default: from the target")
    add("--positive", metavar="LABEL", help="the class that F1 and the like are about (default: 1, yes, or the rarer)")
    add("--group", metavar="COL", help="rows that share this value are never split")
    add("--time", metavar="COL", help="validate forward in the order of this column")
    add("--weight", metavar="COL", help="each row's weight")
    add("--drop", type=names, action="extend", metavar="A,B", help="columns to leave out")
    add(
        "--kind",
        type=column_kinds,
        action="extend",
        metavar="COL=KIND",
        help="number, category, datetime, text, sentence, ignored",
    )
    add("--json", action="store_true", help="print the result as JSON")


def add_run_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--budget", type=float, metavar="SECONDS", help="or inf (default: 60, ending sooner once nothing is gained)")
    add("--metric", metavar="NAME", help="default: roc_auc, log_loss or rmse, by task")
    add("--objective", metavar="NAME", help="the loss to learn by; see 'autoens plugins' (default: from the target)")
    add("--jobs", type=int, default=-1, metavar="N", help="cores to use (default: all)")
    add("--seed", type=int, metavar="N", help="default: 0")
    add("--cluster", metavar="ADDRESS", help="a Dask scheduler's address, or 'local'")
    add("--no-tracking", action="store_true", help="record nothing in MLflow")


def parser() -> argparse.ArgumentParser:
    root = _Parser(prog="autoens", description="AutoML for tables: fit a cross-validated ensemble, then use it.")
    root.add_argument("--version", action="version", version=f"autoens {__version__}")
    commands = root.add_subparsers(metavar="COMMAND", required=True)

    def command(name: str, run: str, summary: str, model: bool = False) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
        added.set_defaults(run=run)
        if model:
            added.add_argument("model", type=Path, metavar="MODEL", help="a .autoens file")
            added.add_argument("--trust", action="store_true", help="open a model that holds foreign code")
        return added

    fit = command("fit", "fit:fit", "fit an ensemble to a table and save it")
    add_table_options(fit)
    add_run_options(fit)
    fit.add_argument("--recipe", default="default", metavar="NAME|FILE", help="see 'autoens recipes'")
    fit.add_argument("--learners", type=names, action="extend", metavar="A,B", help="see 'autoens plugins'")
    fit.add_argument("--valid", type=Path, metavar="FILE", help="validate on these rows, in place of folds")
    fit.add_argument("--out", type=Path, metavar="FILE", help="default: <data's name>.autoens")
    fit.add_argument(
        "--resume", action="store_true", help="go on with a killed run, or with the search of a saved model"
    )
    fit.add_argument("--trust", action="store_true", help="with --resume, open a model that holds foreign code")

    compare = command("compare", "compare:compare", "score whole recipes in the same outer folds")
    add_table_options(compare)
    add_run_options(compare)
    compare.add_argument("--recipes", type=names, action="extend", required=True, metavar="A,B", help="names or files")
    compare.add_argument("--folds", type=int, metavar="N", help="outer folds, each with the whole budget (default: 5)")

    predict = command("predict", "use:predict", "write a prediction for each row", model=True)
    add_file_options(predict)
    predict.add_argument("--out", type=Path, metavar="FILE", help="CSV, or Parquet by its suffix (default: print CSV)")
    predict.add_argument("--force", action="store_true", help="go on although a column that matters is unusable")
    predict.add_argument(
        "--keep", type=names, action="extend", metavar="A,B", help="input columns to copy, such as an id"
    )
    predict.add_argument("--interval", type=float, metavar="LEVEL", help="add intervals or sets at a level such as 0.9")

    evaluate = command("evaluate", "use:evaluate", "score a model on labelled rows", model=True)
    add_file_options(evaluate)
    evaluate.add_argument("--target", metavar="COL", help="default: the column that the model was fitted to")
    evaluate.add_argument("--weight", metavar="COL", help="each row's weight")
    evaluate.add_argument("--json", action="store_true", help="print the result as JSON")

    add_table_options(command("inspect", "table:inspect", "show how a table is understood"))

    report = command("report", "use:report", "write a model's report as one HTML page", model=True)
    report.add_argument("--out", type=Path, metavar="FILE", help="default: <model's name>.html")

    serve = command("serve", "plugins:serve", "answer prediction requests over HTTP", model=True)
    serve.add_argument("--port", type=int, default=5001, metavar="N", help="default: 5001")
    serve.add_argument("--host", default="127.0.0.1", help="default: this machine only")

    ui = command("ui", "plugins:ui", "browse and compare tracked runs in MLflow")
    ui.add_argument("--port", type=int, default=5000, metavar="N", help="default: 5000")

    command("plugins", "plugins:plugins", "list the learners, combiners and other plugins")
    recipes = command("recipes", "recipes:recipes", "list the recipes, or print one, or the one that retrains a model")
    recipes.add_argument("name", nargs="?", metavar="NAME|MODEL")
    recipes.add_argument("--trust", action="store_true", help="open a model that holds foreign code")
    return root
