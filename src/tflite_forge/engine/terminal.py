"""Joins this process's standard streams to a container's socket."""

import os
import socket
import sys
import termios
import threading
import tty
from collections.abc import Iterable
from contextlib import suppress


def relay(connection: socket.socket, output: Iterable[bytes]) -> None:
    """Returns when `output` ends."""

    def forward_input() -> None:
        with suppress(OSError):
            while typed := os.read(sys.stdin.fileno(), 4096):
                connection.sendall(typed)
            connection.shutdown(socket.SHUT_WR)

    saved = termios.tcgetattr(sys.stdin) if sys.stdin.isatty() else None
    try:
        if saved:
            tty.setraw(sys.stdin)
        threading.Thread(target=forward_input, daemon=True).start()
        for chunk in output:
            os.write(sys.stdout.fileno(), chunk)
    finally:
        if saved:
            termios.tcsetattr(sys.stdin, termios.TCSADRAIN, saved)
