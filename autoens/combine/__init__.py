"""The solvers that combiners share, the default combiner, and the blends that a model file can hold."""
