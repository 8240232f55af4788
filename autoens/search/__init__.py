"""Sources of candidates for the engine: a fixed menu, or a search seeded by the portfolio."""
