"""Measures of held-out predictions, from which objectives choose: metrics, curves, conformal bounds and leak tests."""
