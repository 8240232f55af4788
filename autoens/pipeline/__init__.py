"""From a table and a recipe to a fitted model. Start reading at `fitting.fit`."""
