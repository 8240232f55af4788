"""Fitted models as plain arrays, with one predictor per kind and no training library."""
