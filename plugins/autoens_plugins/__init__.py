"""The built-in plugins. Each uses only the public names of `autoens`, as a third party would."""
