"""Proposers of trials: a recipe's own list, or a search that opens with the portfolio."""
