"""Tasks made straight from arrays."""

from autoens.plugin import Binary, Multiclass, SquaredError


def objective_of(n_classes):
    """The default objective for this many classes; 0 is a number."""
    return (Binary if n_classes == 2 else Multiclass)(tuple(range(n_classes)), "int64") if n_classes else SquaredError()
