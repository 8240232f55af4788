"""From files and data frames to a Task: reading, column kinds and encoding."""
