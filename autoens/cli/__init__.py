"""The command line: it parses, calls and prints. A command's module is imported only when it runs."""

import contextlib
import errno
import gc
import io
import os
import pkgutil
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from autoens.cli.arguments import parser
from autoens.cli.output import tell
from autoens.core.errors import AutoEnsError, AutoEnsWarning

MISTAKE, INTERRUPTED = 2, 130


def program() -> NoReturn:
    """Garbage collection finds nothing among the libraries' own objects, yet takes a fifth of a short command."""
    gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # a file of predictions must not depend on the locale
    status = main()
    gc.freeze()
    sys.exit(status)


def _drop_output() -> None:
    """Python would try again to write what is left when it exits."""
    with contextlib.suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", AutoEnsWarning)
            warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
            pkgutil.resolve_name(f"autoens.cli.{arguments.run}")(arguments)
            sys.stdout.flush()
    except AutoEnsError as error:
        tell(f"autoens: {' '.join(str(error).splitlines())}")
        return MISTAKE
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        _drop_output()
    except (OSError, UnicodeEncodeError) as error:  # such as a full disk behind standard output
        _drop_output()
        is_full = getattr(error, "errno", None) == errno.ENOSPC and not getattr(error, "filename", None)
        tell(f"autoens: standard output: {os.strerror(errno.ENOSPC)}" if is_full else f"autoens: {error}")
        return MISTAKE
    finally:
        signal.signal(signal.SIGTERM, handler)
    return 0
