"""Pickled messages between a process and its child."""

from typing import IO

HEADER_BYTES = 8


def send(pipe: IO[bytes], payload: bytes) -> None:
    """Write one message.

    Parameters
    ----------
    pipe : binary file
    payload : bytes
    """
    pipe.write(len(payload).to_bytes(HEADER_BYTES, "little"))
    pipe.write(payload)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes:
    """Read one message, or raise `EOFError` once the other end has closed or died.

    Parameters
    ----------
    pipe : binary file
    """
    size = int.from_bytes(pipe.read(HEADER_BYTES), "little")
    payload = pipe.read(size)
    if not size or len(payload) < size:
        raise EOFError
    return payload
