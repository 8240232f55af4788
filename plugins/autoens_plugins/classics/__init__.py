"""Classic learners."""
