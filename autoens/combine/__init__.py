"""The solvers behind the default combiner. Plugins offer them, and others, by name."""
