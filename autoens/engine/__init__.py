"""Runs fits in parallel against one deadline, and fills the level-one matrix."""
