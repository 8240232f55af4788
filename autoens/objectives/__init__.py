"""The built-in objectives, one in each file. Workers import them, so they need only NumPy."""
