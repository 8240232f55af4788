from commands import call, folder  # noqa: F401
