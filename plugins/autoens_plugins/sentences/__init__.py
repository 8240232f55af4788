"""The kind of column "sentence": text as the embedding of a pretrained model. It needs `pip install ".[text]"`."""

from autoens.plugin import ColumnEncoder, hookimpl


@hookimpl
def autoens_encoders() -> list[type[ColumnEncoder]]:
    """Register the encoder. It claims no column by itself, so nothing is downloaded unless it is asked for."""
    from autoens_plugins.sentences.encoder import Sentences

    return [Sentences]
