"""What users are told when something is wrong."""

import difflib
import traceback
from collections.abc import Iterable


class AutoEnsError(ValueError):
    """A problem that the user can mend. Its message is one line that names the cause."""


class AutoEnsWarning(UserWarning):
    """Something went wrong, and the work goes on without it."""


class FitError(AutoEnsError):
    """An exception from another process. `describe_failure` gives its arguments.

    Parameters
    ----------
    cause : str
        One line, which becomes the message.
    trace : str, default=""
        The traceback that it had there.
    """

    def __init__(self, cause: str, trace: str = "") -> None:
        super().__init__(cause)
        self.trace = trace


def describe_failure(error: BaseException) -> tuple[str, str]:
    """Describe an exception so that it can travel between processes.

    Parameters
    ----------
    error : BaseException

    Returns
    -------
    cause, trace : str
        The arguments of a `FitError`. An `AutoEnsError` says all in its message, so it has no trace.
    """
    if isinstance(error, AutoEnsError):
        return one_line(error), getattr(error, "trace", "")
    return one_line(error), "".join(traceback.format_exception(error))


def unknown(what: str, name: object, known: Iterable[object]) -> AutoEnsError:
    """The error for a name that is not among the known ones, with the nearest of those."""
    spellings = {str(option).casefold(): str(option) for option in known}
    nearest = difflib.get_close_matches(str(name).casefold(), spellings, n=3, cutoff=0.6)
    if nearest:
        advice = f"did you mean {' or '.join(repr(spellings[option]) for option in nearest)}?"
    else:
        advice = f"choose from {', '.join(list(spellings.values())[:25])}{', ...' if len(spellings) > 25 else ''}"
    return AutoEnsError(f"no {what} {name!r}; {advice}")


def one_line(error: BaseException) -> str:
    """Give an exception's type and message as one line, short enough for a leaderboard or a warning."""
    message = " ".join(str(error).split())[:300]
    return message if isinstance(error, AutoEnsError) else f"{type(error).__name__}: {message}"
