"""Dask distributed as workers."""
