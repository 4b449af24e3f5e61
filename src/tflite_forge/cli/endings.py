"""Turns errors and signals into a command's exit code, message and JSON."""

import io
import os
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn, TextIO

from tflite_forge.base.errors import INTERRUPTED, EnvironmentFault, ForgeError
from tflite_forge.base.processes import WAKE_UP
from tflite_forge.base.system_errors import as_forge_errors
from tflite_forge.cli import output

_INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def orderly_ending(*, as_json: bool) -> Iterator[None]:
    _open_closed_streams()
    output.json_documents.clear()
    for signum in _INTERRUPTS:
        if signal.getsignal(signum) == signal.SIG_DFL:
            signal.signal(signum, signal.default_int_handler)
    signal.signal(WAKE_UP, lambda *_: None)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _INTERRUPTS)
        with as_forge_errors():
            try:
                yield
            except SystemExit:
                output.flush()
                raise
            output.flush()
    except ForgeError as error:
        _end(f"error: {error}", error.message, error.fix, error.exit_code, as_json)
    except KeyboardInterrupt:
        fix = "Run the command again to continue."
        _end(f"Interrupted. {fix}", "Interrupted.", fix, INTERRUPTED, as_json)
    except BrokenPipeError:
        _discard(sys.stdout)
        sys.exit(128 + signal.SIGPIPE)
    except Exception as error:
        # An uncaught exception would exit with 1, which means that a check failed.
        fault = EnvironmentFault(
            f"{traceback.format_exc()}This is a fault in tflite-forge: {type(error).__name__}.",
            "Please report it, with the command and these lines.",
        )
        _end(str(fault), fault.message, fault.fix, fault.exit_code, as_json)


def _end(text: str, message: str, fix: str, exit_code: int, as_json: bool) -> NoReturn:
    try:
        if as_json and not output.json_documents:
            output.write_json({"error": message, "fix": fix, "exit_code": exit_code})
        output.flush()
    except (OSError, EnvironmentFault):
        _discard(sys.stdout)
    try:
        print(output.printable(text), file=sys.stderr, flush=True)
    except OSError:
        _discard(sys.stderr)
    sys.exit(exit_code)


def _discard(stream: TextIO) -> None:
    """Redirects a broken stream, because Python flushes it again on exit and would fail again."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _open_closed_streams() -> None:
    """Opens /dev/null for closed streams, or the next opened file would receive their output."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode))
