"""Runs a sentence model with ONNX Runtime."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import numpy as np

from autoens.plugin import Array, AutoEnsError, ColumnEncoder, storable, usable_cores

USUAL_MODEL = "Xenova/all-MiniLM-L6-v2"
FILES = GRAPH, TOKENIZER = "onnx/model.onnx", "tokenizer.json"
LIBRARIES = ("onnxruntime", "tokenizers", "huggingface_hub")
MOST_TOKENS = 128  # of each cell; all-MiniLM-L6-v2 was trained on no more


def _require_libraries() -> None:
    if absent := [name for name in LIBRARIES if not find_spec(name)]:
        raise AutoEnsError(f"sentence columns need {absent[0]}; install autoens with the extra `text`")


def _read(model: str, name: str) -> bytes:
    from huggingface_hub import hf_hub_download

    try:
        folder = Path(model).expanduser()
        # A path is never sent to the hub, even if it is misspelt.
        is_local = folder.is_dir() or folder.is_absolute() or model.startswith(".")
        return Path(folder / name if is_local else hf_hub_download(model, name)).read_bytes()
    except Exception as error:
        raise AutoEnsError(f"cannot get {name} of the sentence model {model!r}: {error}") from error


@storable("sentences")
@dataclass(frozen=True, eq=False)
class Sentences(ColumnEncoder):
    """The mean of a transformer's last layer over a cell's tokens, at length 1.

    It holds the whole model, so that a saved ensemble needs neither the hub nor the folder again.

    Parameters
    ----------
    graph : uint8 ndarray
        The bytes of the ONNX file.
    tokenizer : str
        The text of tokenizer.json.
    """

    graph: Array
    tokenizer: str

    kind = "sentence"
    keeps_words = True

    def __reduce__(self) -> tuple[Any, ...]:
        return Sentences, tuple(getattr(self, field.name) for field in fields(self))  # a session cannot be pickled

    @classmethod
    def learn(cls, cells: Sequence[str | None]) -> Self:
        """Take all-MiniLM-L6-v2 from the Hugging Face hub."""
        return cls.learn_with(cells, USUAL_MODEL)

    @classmethod
    def learn_with(cls, cells: Sequence[str | None], option: str) -> Self:
        """Take the model in the folder `option`, or else the one of that name on the Hugging Face hub."""
        _require_libraries()
        graph, tokenizer = (_read(option, name) for name in FILES)
        return cls(np.frombuffer(graph, np.uint8), tokenizer.decode())

    @cached_property
    def _running(self) -> tuple[Any, Any]:
        _require_libraries()
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is on by default, and starts with the library
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            tokenizer = Tokenizer.from_str(self.tokenizer)
            tokenizer.padding, tokenizer.truncation = None, Truncation(MOST_TOKENS)
            session = onnxruntime.InferenceSession(self.graph.tobytes(), options, ["CPUExecutionProvider"])
            return tokenizer.compile(), session
        except Exception as error:
            raise AutoEnsError(f"cannot load the sentence model: {error}") from error

    def _embed(self, cell: str | None) -> Array:
        tokenizer, session = self._running
        ids = np.array([tokenizer.encode(cell or "").ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        layer = session.run(None, {one.name: inputs[one.name] for one in session.get_inputs()})[0]
        mean = layer[0].mean(axis=0)
        return mean / (np.linalg.norm(mean) if cell else np.nan)

    def encode(self, cells: Sequence[str | None]) -> Array:
        """Give cells x dimensions. Each cell is run alone, so that its numbers never depend on its batch."""
        first = self._embed(cells[0])  # which loads the model before the threads share it
        with ThreadPoolExecutor(usable_cores()) as pool:
            return np.array([first, *pool.map(self._embed, cells[1:])])
