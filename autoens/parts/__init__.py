"""Subsemble and the average mixtures on a table that no single process holds."""
