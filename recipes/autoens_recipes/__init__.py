"""The built-in recipes, one TOML file per method, and the portfolio that seeds the search."""
