"""Parquet: a file, or a folder of parts that may lie in folders named key=value."""

import re
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from autoens.core.errors import AutoEnsError
from autoens.core.wording import listed
from autoens.table.ledger import Ledger
from autoens.table.limits import MAX_COLUMNS
from autoens.table.reading.files import Source, as_file, blaming, signature

SUFFIXES = (".parquet", ".parq", ".pq")
UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
HIDDEN = re.compile(r"(^|/)[._][^=/]*(/|$)")  # such as _SUCCESS and checksums
NO_KEY = "__HIVE_DEFAULT_PARTITION__"
BATCH_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class ParquetPart:
    """One file, read with the types that suit all the files of its folder."""

    source: Source
    schema: pa.Schema  # the folders' keys and a saved index come first, where they are not taken for the target
    keys: dict[str, str | None]
    index: list[str]

    def tables(self, names: list[str] | None = None) -> Iterator[pa.Table]:
        """Bounded batches, of every column or of those named."""
        schema = pa.schema(map(self.schema.field, names)) if names else self.schema
        with pq.ParquetFile(as_file(self.source), pre_buffer=False) as file:
            held = dict.fromkeys(set(schema.names) & set(file.schema_arrow.names))
            for batch in file.iter_batches(max(100, BATCH_CELLS // max(len(schema), 1)), columns=list(held)):
                batch.validate(full=True)
                absent = {name: pa.repeat(self.keys.get(name), len(batch)) for name in schema.names if name not in held}
                columns = [batch[name] if name in held else absent[name] for name in schema.names]
                yield pa.table(columns, schema.names).cast(schema, safe=False)


def is_parquet(source: Source) -> bool:
    """Told from the content or, so that a damaged file is not taken for text, from the name."""
    named = isinstance(source, Path) and (source.is_dir() or source.suffix.lower() in SUFFIXES)
    return named or signature(source).startswith(b"PAR1")


def parquet_parts(source: Source, ledger: Ledger) -> list[ParquetPart]:
    """A file, or a folder's files in the order of their numbers. Only their footers are read."""
    found: dict[Source, dict[str, str | None]] = {source: {}}
    if isinstance(source, Path) and source.is_dir():
        found = {file: _keys(file.relative_to(source)) for file in _files(source, ledger)}
    schemas = []
    for file in found:
        with nullcontext() if file is source else blaming(file):
            schemas.append(pq.read_schema(as_file(file)))
    # One part may hold as integers, or as nothing but gaps, what another holds as fractions.
    whole = pa.unify_schemas(schemas, promote_options="permissive") if len(schemas) > 1 else schemas[0]
    if len(whole) > MAX_COLUMNS:
        raise AutoEnsError(f"the table has {len(whole):,} columns, and the limit is {MAX_COLUMNS:,}")
    if lacking := sorted({name for schema in schemas for name in set(whole.names) - set(schema.names)}):
        ledger.guesses.append(f"Some parts lack {listed(lacking)}, which counts as missing there.")
    keys = dict.fromkeys(key for own in found.values() for key in own if key not in whole.names)
    index = [name for name in (whole.pandas_metadata or {}).get("index_columns", []) if name in whole.names]
    fields = [one.with_nullable(True) for one in whole if not UNNAMED_INDEX.fullmatch(one.name)]
    fields.sort(key=lambda one: one.name not in index)
    schema = pa.schema([*(pa.field(key, pa.string()) for key in keys), *fields])
    return [ParquetPart(file, schema, {key: own.get(key) for key in keys}, index) for file, own in found.items()]


def _files(folder: Path, ledger: Ledger) -> list[Path]:
    seen = (file for file in folder.rglob("*") if not HIDDEN.search(file.relative_to(folder).as_posix()))
    files = sorted(filter(Path.is_file, seen), key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))
    parts = [file for file in files if is_parquet(file)]
    if not parts:
        raise AutoEnsError("the folder holds no Parquet files")
    if others := [file.name for file in files if not is_parquet(file)]:
        ledger.guesses.append(f"Files that are not Parquet were not read: {listed(others)}.")
    return parts


def _keys(file: Path) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in file.parent.parts if "=" in part)
    return {unquote(key): None if value == NO_KEY else unquote(value) for key, value in pairs}
