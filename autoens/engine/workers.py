"""Where fits run. The engine knows only this interface, so a cluster is one more plugin."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple, Protocol


class Usage(NamedTuple):
    """What a running call has done with its time. Waiting for a busy core is in neither figure."""

    cpu_seconds: float
    idle_seconds: float  # spent asleep or blocked


class Workers(Protocol):
    """Where fits run. A plugin returns its own from the hook `autoens_executor`.

    It may also have `usage(future) -> Usage`. Without that, a call counts as hung by its wall-clock time alone.
    """

    @property
    def slots(self) -> int:
        """How many calls can run at once."""

    def share(self, value: Any) -> None:
        """Send what all later calls need, once to each worker."""

    def submit(self, function: Callable[[Any, Any], Any], argument: Any) -> Future[Any]:
        """Call `function(shared value, argument)` on one core. An argument's `until` is by the caller's clock."""

    def abort(self, future: Future[Any]) -> None:
        """Give up on a call, and free its core if that is possible."""

    def close(self) -> None:
        """Release the workers at the end of a run."""
