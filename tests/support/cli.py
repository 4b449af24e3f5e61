"""Runs the command line as a user would, and captures what it prints."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, chdir, contextmanager
from unittest import mock

from tflite_forge import __main__ as entry_point
from tflite_forge.base.errors import INTERRUPTED

PROGRAM = [sys.executable, "-m", "tflite_forge"]
# Prefixes of the variables that Python or the C library reads only when a process starts.
_STARTUP_VARIABLES = ("PYTHON", "LD_", "LC_", "LANG", "TZ", "TMPDIR")
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGURG)


def run_forge(*arguments, cwd=None, env=None, expect=None, input="", new_process=False):
    """Runs one command and returns a `CompletedProcess`. `expect` is the required exit code.

    The command runs in this process, which saves its imports, unless `new_process` is set or the
    call needs a process of its own. A test that sends signals starts `PROGRAM` itself.
    """
    words = [str(it) for it in arguments]
    env = {key: str(value) for key, value in (env or {}).items()}
    if (
        new_process
        or input
        or any(key.startswith(_STARTUP_VARIABLES) for key in env)
        or threading.current_thread() is not threading.main_thread()
    ):
        result = subprocess.run(
            [*PROGRAM, *words],
            cwd=cwd,
            env=os.environ | env,
            input=input,
            capture_output=True,
            text=True,
        )
    else:
        result = _run_in_process(words, cwd, env)
    assert "Traceback" not in result.stderr, result.stderr
    assert expect is None or result.returncode == expect, result.stdout + result.stderr
    return result


def _run_in_process(words, cwd, env):
    with ExitStack() as stack:
        stdin, stdout, stderr = (stack.enter_context(tempfile.TemporaryFile("w+")) for _ in "012")
        with (
            chdir(cwd or os.curdir),
            mock.patch.dict(os.environ, env),
            mock.patch.object(sys, "argv", [entry_point.__file__, *words]),
            _signal_handlers_restored(),
            _fresh_caches(),
            _redirected("stdin", 0, stdin),
            _redirected("stdout", 1, stdout),
            _redirected("stderr", 2, stderr),
        ):
            try:
                entry_point.main()
                status = 0
            except SystemExit as ending:
                status = ending.code or 0
        if status == INTERRUPTED:
            # The command caught a Ctrl-C that was meant for pytest.
            raise KeyboardInterrupt
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(words, status, stdout.read(), stderr.read())


@contextmanager
def _redirected(name, descriptor, file):
    """Redirects both `sys.<name>` and its file descriptor, which child processes inherit."""
    saved = os.dup(descriptor)
    os.dup2(file.fileno(), descriptor)
    mode = "r" if name == "stdin" else "w"
    errors = "backslashreplace" if name == "stderr" else "strict"
    try:
        with (
            open(descriptor, mode, buffering=1, errors=errors, closefd=False) as stream,
            mock.patch.object(sys, name, stream),
        ):
            yield
    finally:
        os.dup2(saved, descriptor)
        os.close(saved)


@contextmanager
def _fresh_caches():
    """Keeps cached results, which may depend on PATH or the like, within one command."""
    _clear_caches()
    try:
        yield
    finally:
        _clear_caches()


def _clear_caches():
    for name, module in list(sys.modules.items()):
        if name.startswith("tflite_forge."):
            for value in vars(module).values():
                if hasattr(type(value), "cache_clear"):
                    value.cache_clear()


@contextmanager
def _signal_handlers_restored():
    handlers = {number: signal.getsignal(number) for number in _SIGNALS}
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, ())
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
