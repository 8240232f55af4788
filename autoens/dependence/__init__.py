"""Finds rows that depend on each other: copies, entities, dates and near twins. `pipeline.checks` measures the harm."""
