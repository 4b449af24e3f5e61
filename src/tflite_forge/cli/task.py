"""Makes an invoke task from each request class."""

import importlib
import inspect
from typing import Any

from invoke.collection import Collection
from invoke.context import Context
from invoke.parser.argument import Argument
from invoke.tasks import Task

from tflite_forge.base.errors import InputError
from tflite_forge.cli.endings import orderly_ending
from tflite_forge.request import building, checking, project
from tflite_forge.request.base import Request, RequestOption


class Command(Task[Any]):
    """Parses the flags into the request, and gives it to `run` in cli/commands/NAME.py."""

    def __init__(self, request: type[Request]) -> None:
        self.request = request
        self.summary = inspect.getdoc(request) or ""
        self.options = request.options()

        def body(context: Context, **flags: Any) -> None:
            self._run(context, flags)

        body.__name__, body.__doc__ = request.command(), self.summary
        super().__init__(body, name=request.command(), auto_shortflags=False, positional=[])

    def get_arguments(self, ignore_unknown_help: bool | None = None) -> list[Argument]:
        return [_argument(option) for option in self.options]

    def _run(self, context: Context, flags: dict[str, Any]) -> None:
        names = {_attribute(it): it.name for it in self.options}
        given = {names[key.rstrip("_")]: value for key, value in flags.items() if value}
        with orderly_ending(as_json="as_json" in given):
            if context.config.run.dry:
                if "dry_run" not in names:
                    raise InputError("This command has no dry run.", "Leave out --dry.")
                given["dry_run"] = True
            request = self.request.parse(given)
            # Imported only now, so that a command loads no more than it needs.
            importlib.import_module(f"tflite_forge.cli.commands.{self.name}").run(request)


def commands_of(collection: Collection) -> dict[str, Command]:
    return dict(sorted(collection.tasks.items()))


def option_help(option: RequestOption) -> str:
    if not option.takes_value:
        return option.text
    sentences = [option.text, *["Repeatable"] * option.repeatable]
    if option.default != "none":
        sentences.append("Required" if option.field.is_required() else f"Default: {option.default}")
    return f"{'. '.join(sentences)}."


def _attribute(option: RequestOption) -> str:
    return option.flag.removeprefix("--").replace("-", "_")


def _argument(option: RequestOption) -> Argument:
    example = f" Example: {option.usage}" if option.takes_value else ""
    return Argument(
        name=_attribute(option),
        kind=list if option.repeatable else str if option.takes_value else bool,
        default=None if option.repeatable else "" if option.takes_value else False,
        help=option_help(option) + example,
    )


namespace = Collection(
    *(
        Command(value)
        for module in (building, checking, project)
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, Request)
        and value.__module__ == module.__name__
    )
)
