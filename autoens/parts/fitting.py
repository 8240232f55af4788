"""Whether a table is fitted in parts, and from what.

The driver sees two bounded samples: one settles the column kinds, and one is held out for the combiner and the score.
Each fit reads its own shard from the parts, on its worker. All else is the ordinary pipeline.
"""

from numbers import Integral
from typing import Any

import pandas as pd

from autoens.core.errors import AutoEnsError
from autoens.parts.planning import InParts
from autoens.parts.source import GROUP, TARGET, TIME, WEIGHT, computed_together, of_lazy_frame
from autoens.pipeline.settings import Settings
from autoens.pipeline.sources import InMemory, Source
from autoens.table.prepare import Prepared, prepare


def suits(settings: Settings) -> bool:
    """Whether no step of the recipe needs all the rows at once."""
    recipe = settings.recipe
    return isinstance(recipe.plan.subsets, int) and not (recipe.search or recipe.distil) and settings.subsets is None


def refuse(options: dict[str, Any]) -> None:
    if given := [name for name, value in options.items() if value is not None]:
        raise AutoEnsError(f"{given[0]} cannot be used on a table in parts; give the table as one file or frame")


def lazy_source(X: Any, y: Any, weight: Any, settings: Settings, given: dict[str, Any]) -> Source:
    """`given` holds the other arguments of `prepare`. A recipe that needs all the rows computes the frame whole."""
    if not suits(settings):
        whole = computed_together(X, given | {"y": y, "weight": weight})
        return InMemory(lambda source: prepare(source=source, **whole))
    splitter = None if isinstance(settings.cv, Integral) else settings.cv
    refuse({"a splitter as cv": splitter})

    def prepare_sample(sample: pd.DataFrame, source: bool) -> Prepared:
        features = sample.drop(columns=[TARGET, WEIGHT, GROUP, TIME], errors="ignore")
        own = {"weight": sample.get(WEIGHT), "groups": sample.get(GROUP), "time": sample.get(TIME)}
        return prepare(features, sample[TARGET].rename(y.name), source=source, **given | own)

    return InParts(of_lazy_frame(X, y, weight, given["groups"], given["time"]), prepare_sample)
