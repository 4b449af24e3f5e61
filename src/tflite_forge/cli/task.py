"""Makes an invoke task keep forge's promises: described options, and no invented flags."""

import functools
import importlib
import inspect
import math
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from invoke.collection import Collection
from invoke.context import Context
from invoke.parser.argument import Argument
from invoke.tasks import Task

from tflite_forge.base.errors import InputError
from tflite_forge.cli.endings import orderly_ending
from tflite_forge.cli.options import REQUIRED, SHARED, Option, flag_of

Body = Callable[..., None]


@dataclass(frozen=True)
class CommandOption:
    flag: str
    text: str
    default: str
    example: str
    takes_value: bool
    repeatable: bool

    @property
    def usage(self) -> str:
        return shlex.join([self.flag, self.example]) if self.takes_value else self.flag

    @property
    def terms(self) -> str:
        default = "Required." if self.default == REQUIRED else f"Default: {self.default}."
        return f"Repeatable. {default}" if self.repeatable else default


class Command(Task[Body]):
    def __init__(
        self, body: Body, examples: Sequence[str], described: Mapping[str, Option | str]
    ) -> None:
        parameters = list(inspect.signature(body).parameters.values())[1:]
        self.summary = inspect.getdoc(body) or ""
        self.examples = tuple(examples)
        self.options = [_option(it, described[it.name]) for it in parameters]
        super().__init__(
            body,
            name=body.__name__.rstrip("_"),
            auto_shortflags=False,
            positional=[],
            iterable=[it.name for it in parameters if it.default is None],
        )

    def get_arguments(self, ignore_unknown_help: bool | None = None) -> list[Argument]:
        """invoke uses up a task's help texts the first time that it asks for them."""
        arguments = super().get_arguments(ignore_unknown_help)
        for argument, it in zip(arguments, self.options, strict=True):
            details = f". {it.terms} Example: {it.usage}" if it.takes_value else ""
            argument.help = it.text + details
        return arguments


def _option(parameter: inspect.Parameter, described: Option | str) -> CommandOption:
    option = Option(described) if isinstance(described, str) else described
    takes_value = parameter.default is not False
    return CommandOption(
        flag_of(parameter.name),
        option.text,
        option.default if takes_value else "off",
        option.example,
        takes_value,
        repeatable=parameter.default is None,
    )


def command(*examples: str, **described: Option | str) -> Callable[[Body], Command]:
    """Declares a task. Options default to "", False, or None for those that may be repeated.

    Each example is the arguments of one run. An option that is not described here is in SHARED.
    """

    def declare(body: Body) -> Command:
        @functools.wraps(body)
        def guarded(context: Context, *args: Any, **kwargs: Any) -> None:
            with orderly_ending(as_json=bool(kwargs.get("json"))):
                if context.config.run.dry:
                    if "dry_run" not in inspect.signature(body).parameters:
                        raise InputError("This command has no dry run.", "Leave out --dry.")
                    kwargs["dry_run"] = True
                body(context, *args, **kwargs)

        return Command(guarded, examples, SHARED | described)

    return declare


def commands_of(collection: Collection) -> dict[str, Command]:
    return dict(sorted(collection.tasks.items()))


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
