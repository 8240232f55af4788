"""Turns the first Ctrl-C into a request, so that it cannot land halfway through a step and lose the model."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from autoens.core.run import Run


@contextmanager
def noting_interrupts(run: Run) -> Iterator[None]:
    """Only signals that would raise KeyboardInterrupt are taken over. A second one still raises it."""

    def note(*_: object) -> None:
        if run.interrupted:
            raise KeyboardInterrupt
        run.interrupted = True

    on_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main else ()
    taken = [number for number in numbers if signal.getsignal(number) is signal.default_int_handler]
    for number in taken:
        signal.signal(number, note)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.default_int_handler)
