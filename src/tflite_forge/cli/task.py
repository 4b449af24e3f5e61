"""Makes an invoke task keep forge's promises: exit codes, no tracebacks, no invented flags."""

import errno
import functools
import importlib
import inspect
import io
import math
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from invoke.collection import Collection
from invoke.context import Context
from invoke.tasks import Task

from tflite_forge.errors import INTERRUPTED, EnvironmentFault, ForgeError, InputError

Body = Callable[..., None]

_COMMON_HELP = {
    "device": "qemu, local, ssh://user@host:port, adb://serial, or a name from the inventory",
    "engine": "auto, docker or embedded",
    "json": "Write only JSON to standard output",
    "offline": "Use no network",
    "profile": "A profile's name, or the path of its YAML file",
    "set_": "Override a key of the profile, as key=value; repeatable",
}


def command(**help_texts: str) -> Callable[[Body], Task[Body]]:
    """Declares a task. Options default to "", False, or None for those that may be repeated."""

    def declare(body: Body) -> Task[Body]:
        options = dict(list(inspect.signature(body).parameters.items())[1:])

        @functools.wraps(body)
        def guarded(context: Context, *args: Any, **kwargs: Any) -> None:
            for name in (signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(name) == signal.SIG_DFL:
                    signal.signal(name, signal.default_int_handler)
            if isinstance(sys.stdout, io.TextIOWrapper):
                sys.stdout.reconfigure(errors="backslashreplace")
            try:
                if context.config.run.dry:
                    if "dry_run" not in options:
                        raise InputError("This command has no dry run.", "Leave out --dry.")
                    kwargs["dry_run"] = True
                body(context, *args, **kwargs)
                sys.stdout.flush()
            except ForgeError as error:
                _fail(error, bool(kwargs.get("json")))
            except KeyboardInterrupt:
                print("Interrupted. Run the command again to continue.", file=sys.stderr)
                sys.exit(INTERRUPTED)
            except BrokenPipeError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                sys.exit(128 + signal.SIGPIPE)
            except OSError as error:
                _fail(_from_os(error), bool(kwargs.get("json")))

        texts = _COMMON_HELP | help_texts
        return Task(
            guarded,
            name=body.__name__.rstrip("_"),
            auto_shortflags=False,
            positional=[],
            iterable=[name for name, option in options.items() if option.default is None],
            help={name: texts[name] for name in options},
        )

    return declare


def _from_os(error: OSError) -> EnvironmentFault:
    subject = f"{error.filename}: " if error.filename else ""
    fix = "Check that path and its permissions, then run the command again."
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        fix = "Free some space with `clean`, or point FORGE_CACHE at a larger disk."
    return EnvironmentFault(f"{subject}{error.strerror or error}.", fix)


def _fail(error: ForgeError, as_json: bool) -> NoReturn:
    from tflite_forge.cli import output

    print(f"error: {output.printable(str(error))}", file=sys.stderr)
    if as_json and not output.wrote_json():
        output.write_json({"error": error.message, "fix": error.fix, "exit_code": error.exit_code})
    sys.exit(error.exit_code)


def required(value: str, flag: str) -> str:
    if not value:
        raise InputError(f"This command needs {flag}.", "Add --help to see its options.")
    return value


def whole_number(text: str, flag: str, minimum: int = 0) -> int:
    if not text.strip().isdecimal() or int(text) < minimum:
        raise InputError(f"{flag} takes a whole number from {minimum} up, not {text!r}.")
    return int(text)


def real_number(text: str, flag: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise InputError(f"{flag} takes a number from 0 up, not {text!r}.")
    return number


def collect_tasks() -> Collection:
    collection = Collection()
    for path in sorted((Path(__file__).parent / "tasks").glob("[!_]*.py")):
        module = importlib.import_module(f"tflite_forge.cli.tasks.{path.stem}")
        for value in vars(module).values():
            if isinstance(value, Task):
                collection.add_task(value)
    return collection
