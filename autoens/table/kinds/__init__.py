"""What a column holds, and how each of its cells is read."""
