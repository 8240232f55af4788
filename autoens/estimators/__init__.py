"""Thin scikit-learn fronts over the pipeline."""
