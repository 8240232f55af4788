"""Results go to standard output and all else to standard error. Text from the data cannot steer the terminal."""

import json
import math
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from autoens.core.errors import AutoEnsError
from autoens.store.files import FileKind, check_replaceable, is_stream

CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")  # with the marks that reverse text


def printable(text: object) -> str:
    return CONTROL.sub(lambda match: repr(match[0])[1:-1], str(text))


def tell(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def figure(value: float) -> str:
    if not math.isfinite(value):
        return "-"
    return (
        f"{value:,.0f}"
        if 1e4 <= abs(value) < 1e12
        else f"{value:.4f}"
        if 0.1 <= abs(value) < 1
        else f"{value:#.4g}".rstrip(".")
    )


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], right: Sequence[int] = ()) -> None:
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell.rjust(widths[at]) if at in right else cell.ljust(widths[at]) for at, cell in enumerate(line))
        print("  ".join(cells).rstrip())


def print_json(result: Any) -> None:
    """Strict JSON: a number that is not finite becomes null."""
    print(json.dumps(json.loads(json.dumps(result, default=str), parse_constant=lambda _: None), indent=2))


def check_writable(path: Path, kind: FileKind, inputs: Sequence[Path], room: int = 0) -> None:
    """Find a bad output path before the work, not after it."""
    for other in filter(Path.exists, inputs):
        if path.exists() and path.samefile(other):
            raise AutoEnsError(f"will not write over the input file {path}; choose another --out")
        if path.suffix != ".autoens" and other.is_dir() and other.resolve() in path.resolve().parents:
            raise AutoEnsError(f"will not write {path} among the parts of the input; choose another --out")
    check_replaceable(path, kind)
    if is_stream(path):
        return
    try:
        with tempfile.TemporaryFile(dir=path.resolve().parent) as probe:
            probe.write(os.urandom(room))
            probe.flush()
    except OSError as error:
        raise AutoEnsError(f"cannot write {path}: {error.strerror}") from error
