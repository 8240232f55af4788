"""Listening on a port, or saying why that cannot be done."""

import os
import socket

from autoens.plugin import AutoEnsError


def listen(host: str, port: int) -> socket.socket:
    """A socket that accepts connections."""
    if not 0 < port < 2**16:
        raise AutoEnsError(f"there is no port {port}; choose one from 1 to 65535")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise AutoEnsError(f"cannot listen on {host}, port {port}: {cause.lower()}; see --port") from error


def address(host: str, port: int) -> str:
    """As a URL."""
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"
