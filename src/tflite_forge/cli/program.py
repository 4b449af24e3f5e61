"""The `tflite-forge` program: invoke, with forge's exit codes for its own errors too."""

import atexit
import gc
import sys

from invoke.exceptions import ParseError
from invoke.parser.argument import Argument
from invoke.program import Program

from tflite_forge import __version__
from tflite_forge.cli import completion, namespace
from tflite_forge.errors import INTERRUPTED, InputError, did_you_mean

# The rest of invoke's own options configure `run()`, which no task here calls.
_CORE_OPTIONS = ("complete", "dry", "help", "list", "print-completion-script", "version")


def _flag(name: str | None) -> str:
    return f"--{str(name).strip('_').replace('_', '-')}"


def _demand_values(words: list[str]) -> None:
    """invoke lets a repeatable option go without its value, and misreads any other given twice."""
    arguments: dict[str, Argument] = {}
    seen: set[str] = set()
    pending = iter(words)
    for word in pending:
        flag, joined, _ = word.partition("=")
        if word in namespace.task_names:
            arguments, seen = {_flag(it.name): it for it in namespace[word].get_arguments()}, set()
        elif (argument := arguments.get(flag)) and argument.takes_value:
            if not joined and next(pending, flag) in arguments:
                raise ParseError(f"{flag} needs a value.")
            if flag in seen and argument.kind is not list:
                raise ParseError(f"{flag} can be given only once.")
            seen.add(flag)


class ForgeProgram(Program):
    def print_help(self) -> None:
        print(f"Usage: {self.binary} COMMAND [OPTIONS]    ({self.binary} COMMAND --help)\n")
        self.scoped_collection = self.collection
        self.list_tasks()

    def parse_core(self, argv: list[str] | None) -> None:
        words = (argv or sys.argv)[1:]
        if words[:2] == ["--complete", "--"]:
            sys.stdout.writelines(f"{it}\n" for it in completion.candidates(namespace, words[2:]))
            sys.exit()
        try:
            super().parse_core(argv)
        except (ParseError, InputError) as error:
            self._refuse(error)

    def parse_core_args(self) -> None:
        super().parse_core_args()
        if shell := self.args["print-completion-script"].value:
            print(completion.script(shell))
            sys.exit()

    def parse_tasks(self) -> None:
        try:
            _demand_values(self.core.unparsed)
            super().parse_tasks()
        except ParseError as error:
            self._refuse(error)
        given = [name for name, it in self.args.items() if it.got_value]
        if stray := [name for name in given if name not in _CORE_OPTIONS]:
            self._refuse(ParseError(f"No idea what '--{stray[0]}' is!"))

    def execute(self) -> None:
        try:
            super().execute()
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)

    def _refuse(self, error: Exception) -> None:
        message = str(error)
        if message.startswith("No idea what"):
            word = message.split("'")[1]
            task = next((it for it in self.argv[1:] if it in namespace.task_names), None)
            flags = [_flag(it.name) for it in namespace[task].get_arguments()] if task else []
            kind, choices = ("option", flags) if task else ("command", list(namespace.task_names))
            message = f"unknown {kind} {word!r}. {did_you_mean(word, choices)}"
            if "--profile" in flags and not word.startswith("-"):
                message = f"{word!r} needs an option before it, as in `{task} --profile {word}`."
        print(f"error: {message}", file=sys.stderr)
        sys.exit(InputError.exit_code)


def main() -> None:
    # Imports make many objects and little garbage; searching them slows every short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    ForgeProgram(
        name="tflite-forge",
        namespace=namespace,
        version=__version__,
        binary="tflite-forge",
        binary_names=["tflite-forge", "forge"],
    ).run()
