"""Runs the fits of trials in parallel, on a schedule."""
