"""What the core itself offers through the hooks: its objectives, and the default combiner."""

from autoens.core.combiner import Combiner
from autoens.core.learner import ANY_TASK, Deferred
from autoens.core.objective import Objective
from autoens.hooks import hookimpl
from autoens.objectives.absolute import AbsoluteError
from autoens.objectives.binary import Binary
from autoens.objectives.multiclass import Multiclass
from autoens.objectives.regression import SquaredError


@hookimpl
def autoens_objectives() -> list[type[Objective]]:
    """Offer the built-in objectives."""
    return [Binary, Multiclass, SquaredError, AbsoluteError]


@hookimpl
def autoens_combiners() -> list[Combiner]:
    """Offer the pool, which the search also steers by."""
    pool = Combiner(
        "pool",
        Deferred("autoens.combine.pool:pool"),
        ANY_TASK,
        "Shrunken non-negative weights, in log space for classes",
        options=("trim", "max_predict_ms", "evenness"),
        replay_options={"trim": False},
    )
    return [pool]
