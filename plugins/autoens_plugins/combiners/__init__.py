"""The ways to combine candidates."""

from __future__ import annotations

import autoens


@autoens.hookimpl
def autoens_combiners() -> list[autoens.Combiner]:
    return [
        autoens.Combiner(
            "pool",
            autoens.Deferred("autoens:pool"),
            description="Shrunken non-negative weights, in log space for classes",
            options=("trim", "max_predict_ms"),
        )
    ]
