"""The nouns that every other part shares. Needs NumPy alone, so that workers start quickly."""
