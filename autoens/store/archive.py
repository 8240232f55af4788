"""One versioned zip file, written atomically. docs/format.md describes it."""

import json
import pickle
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import pyarrow

from autoens import __version__
from autoens.core.errors import AutoEnsError, one_line
from autoens.core.rows import Array
from autoens.store.codec import Encoder, decode
from autoens.store.files import FileKind, replacing

FORMAT = 3
MOST_UNPACKED_BYTES = 16 * 2**30


def _is_archive(path: Path) -> bool:
    """A zip that bears the suffix counts even if it is cut short."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return {"manifest.json", "arrays.bin"} <= set(archive.namelist())
    with path.open("rb") as stream:
        return path.suffix == ".autoens" and stream.read(2) == b"PK"


ARCHIVE = FileKind("an autoens model", _is_archive)


def holds_foreign_code(value: Any) -> bool:
    encoder = Encoder()
    encoder.encode(value)
    return bool(encoder.foreign)


def write_archive(value: Any, path: str | PathLike[str]) -> None:
    encoder = Encoder()
    content = encoder.encode(value)
    with ThreadPoolExecutor() as pool:
        packed = list(pool.map(_pack, encoder.arrays))
    manifest = {
        "format": FORMAT,
        "written_by": __version__,
        "foreign": sorted({type(getattr(item, "estimator", item)).__name__ for item in encoder.foreign}),
        "arrays": [
            [array.dtype.str, array.shape, len(part)] for array, part in zip(encoder.arrays, packed, strict=True)
        ],
        "content": content,
    }
    manifest["checksum"] = _checksum(manifest)
    with replacing(path, ARCHIVE) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest), zipfile.ZIP_DEFLATED, 1)
        archive.writestr("arrays.bin", b"".join(packed))
        if encoder.foreign:
            archive.writestr("foreign.pkl", cloudpickle.dumps(encoder.foreign), zipfile.ZIP_DEFLATED, 1)


def read_archive(path: str | PathLike[str], trust: bool) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(sum(entry.file_size for entry in archive.infolist()), path)
            manifest = json.loads(archive.read("manifest.json"))
            if manifest["format"] > FORMAT:
                raise AutoEnsError(
                    f"{path} has format {manifest['format']} and this autoens reads up to {FORMAT}; upgrade autoens"
                )
            if manifest["foreign"] and not trust:
                raise AutoEnsError(
                    f"{path} holds foreign code ({', '.join(manifest['foreign'])}) that would run on opening; "
                    "if you trust its source, pass trust=True or --trust"
                )
            arrays = _unpack(archive.read("arrays.bin"), manifest["arrays"], path)
            if manifest["format"] >= 3 and manifest["checksum"] != _checksum(manifest):
                raise AutoEnsError(f"{path} was changed after it was saved: its manifest does not match its checksum")
            foreign = pickle.loads(archive.read("foreign.pkl")) if manifest["foreign"] else []
        return decode(manifest["content"], arrays.__getitem__, foreign, manifest["format"])
    except AutoEnsError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise AutoEnsError(f"cannot read {path}: {error.strerror}") from error
    except ImportError as error:
        raise AutoEnsError(f"{path} needs a package that is not installed: {error}") from error
    except Exception as error:
        raise AutoEnsError(f"{path} is truncated, damaged or not an autoens model ({one_line(error)})") from error


def _checksum(manifest: dict[str, Any]) -> int:
    """The zip's own checksums show damage, but not an edit, which could break a model or change what it predicts."""
    return zlib.crc32(json.dumps([manifest["arrays"], manifest["content"]]).encode())


def _check_size(size: float, path: str | PathLike[str]) -> None:
    if size > MOST_UNPACKED_BYTES:
        raise AutoEnsError(f"{path} unpacks to more than the limit of {MOST_UNPACKED_BYTES // 2**30} GB")


def _pack(array: Array) -> bytes:
    """Bytes of equal significance go side by side, where they compress far better."""
    planes = np.frombuffer(array.tobytes(), np.uint8).reshape(-1, max(array.itemsize, 1)).T
    return pyarrow.compress(planes.tobytes(), "zstd", asbytes=True)


def _unpack(blob: bytes, index: list[Any], path: str | PathLike[str]) -> list[Array]:
    sizes = [np.dtype(dtype).itemsize * np.prod(shape, dtype=float) for dtype, shape, _ in index]
    _check_size(sum(map(abs, sizes)), path)
    arrays, start, view = [], 0, memoryview(blob)
    for (dtype, shape, length), size in zip(index, sizes, strict=True):
        planes = np.frombuffer(pyarrow.decompress(view[start : start + length], int(size), "zstd"), np.uint8)
        arrays.append(planes.reshape(np.dtype(dtype).itemsize, -1).T.copy().view(dtype).reshape(shape))
        start += length
    return arrays
