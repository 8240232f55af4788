"""Which rows each fit learns from and which it predicts. Leakage is ruled out here and nowhere else."""
