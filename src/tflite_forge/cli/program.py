"""The `tflite-forge` program: invoke, with forge's own help, messages and exit codes."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path

from invoke.exceptions import ParseError
from invoke.program import Program

from tflite_forge import __version__
from tflite_forge.base.errors import InputError, did_you_mean
from tflite_forge.base.hints import PROGRAM, PROGRAM_VARIABLE, command_line
from tflite_forge.cli import completion
from tflite_forge.cli.endings import orderly_ending
from tflite_forge.cli.output import say, write_json
from tflite_forge.cli.task import Command, commands_of, namespace, option_help
from tflite_forge.request.base import RequestOption

# The rest of invoke's own options configure `run()`, which no task here calls.
_CORE_OPTIONS = ("complete", "dry", "help", "list", "print-completion-script", "version")
_JSON = "--json"
_INDENT = 22
_OPTION_KEYS = ("flag", "text", "default", "example", "takes_value", "repeatable")
_FLAGS_BY_SUFFIX = {
    ".tflite": ("--model",),
    ".log": ("--log",),
    ".so": ("--file", "--library"),
    ".whl": ("--file", "--library"),
}


def _require_values(words: list[str]) -> None:
    """Refuses a missing value or a repeat of a non-repeatable option. invoke accepts both."""
    arguments: dict[str, RequestOption] = {}
    seen: set[str] = set()
    pending = iter(words)
    for word in pending:
        flag, joined, _ = word.partition("=")
        if word in namespace.task_names:
            arguments = {it.flag: it for it in namespace[word].options}
            seen = set()
        elif (argument := arguments.get(flag)) and argument.takes_value:
            if not joined and next(pending, flag) in arguments:
                raise ParseError(f"{flag} needs a value.")
            if flag in seen and not argument.repeatable:
                raise ParseError(f"{flag} can be given only once.")
            seen.add(flag)


class ForgeProgram(Program):
    def run(self, argv: list[str] | None = None, exit: bool = True) -> None:
        """Replaces invoke's `run`, which exits with 1 on a usage error or an interrupt."""
        argv = argv or sys.argv
        with orderly_ending(as_json=_JSON in argv):
            if self._handled_without_task(argv[1:]):
                return
            self.parse(argv)
            self.update_config()
            self.execute()

    def parse(self, argv: list[str]) -> None:
        try:
            self.create_config()
            self.parse_core(argv)
            self.parse_collection()
            _require_values(self.core.unparsed)
            self.parse_tasks()
            given = [name for name, it in self.args.items() if it.got_value]
            if stray := [name for name in given if name not in _CORE_OPTIONS]:
                raise ParseError(f"No idea what '--{stray[0]}' is!")
            if not self.tasks:
                raise ParseError("no command was given.")
        except ParseError as error:
            raise _usage_error(str(error), argv[1:]) from error

    def parse_core_args(self) -> None:
        super().parse_core_args()
        if shell := self.args["print-completion-script"].value:
            say(completion.script(shell))
            sys.exit()

    def _handled_without_task(self, words: list[str]) -> bool:
        """Handles --help, --version, --list and completion. Returns False for a real command."""
        if words[:2] == ["--complete", "--"]:
            sys.stdout.writelines(f"{it}\n" for it in completion.candidates(namespace, words[2:]))
            return True
        as_json, rest = _JSON in words, [it for it in words if it != _JSON]
        commands, name = commands_of(namespace), _command_in(words)
        wants_help = bool({"--help", "-h"} & set(rest)) or rest[:1] == ["help"]
        if rest[:1] in (["--version"], ["-V"]):
            text, value = f"{PROGRAM} {__version__}", {"version": __version__}
            write_json(value) if as_json else say(text)
        elif wants_help and name:
            _show_command(commands[name], as_json=as_json)
        elif wants_help and (unknown := [it for it in rest if it not in ("help", "--help", "-h")]):
            raise _usage_error(f"No idea what '{unknown[0]}' is!", words)
        elif wants_help or not rest or rest[0] in ("--list", "-l"):
            _show_commands(commands.values(), as_json=as_json)
        else:
            return False
        return True


def _show_commands(commands: Iterable[Command], *, as_json: bool) -> None:
    if as_json:
        write_json({"commands": [{"name": it.name, "summary": it.summary} for it in commands]})
        return
    say(f"Usage: {command_line()} COMMAND [OPTIONS]\n\nCommands:")
    for command in commands:
        _show_entry(command.name, command.summary, indent=12)
    say(f"\n`{command_line('COMMAND', '--help')}` describes a command's options.")


def _show_command(command: Command, *, as_json: bool) -> None:
    examples = [f"{command_line(command.name)} {it}".strip() for it in command.request.examples]
    if as_json:
        options = [{key: getattr(it, key) for key in _OPTION_KEYS} for it in command.options]
        about = {"name": command.name, "summary": command.summary}
        write_json(about | {"options": options, "examples": examples})
        return
    say(f"Usage: {command_line(command.name)} [OPTIONS]\n\n{command.summary}\n\nOptions:")
    for option in command.options:
        if option.takes_value:
            _show_entry(f"{option.flag} VALUE", option_help(option))
            say(f"{'':{_INDENT}}Example: {option.usage}")
        else:
            _show_entry(option.flag, option.text)
    say("\nExamples:")
    for example in examples:
        say(f"  {example}")


def _show_entry(name: str, text: str, indent: int = _INDENT) -> None:
    width = min(max(shutil.get_terminal_size().columns, 60), 100)
    lines = textwrap.wrap(text, width - indent, break_on_hyphens=False, break_long_words=False)
    first = lines.pop(0) if len(name) + 4 <= indent else ""
    say(f"  {name:{indent - 2}}{first}".rstrip())
    for line in lines:
        say(" " * indent + line)


def _command_in(words: list[str]) -> str | None:
    return next((word for word in words if word in namespace.task_names), None)


def _flag_for(word: str, flags: list[str]) -> str | None:
    """The option that a bare word most likely belongs to."""
    likely = _FLAGS_BY_SUFFIX.get(Path(word).suffix, ())
    return next((flag for flag in (*likely, "--profile") if flag in flags), None)


def _usage_error(message: str, words: list[str]) -> InputError:
    task = _command_in(words)
    if message.startswith("No idea what"):
        word = message.removeprefix("No idea what ").removesuffix(" is!")[1:-1]
        flags = [it.flag for it in namespace[task].options] if task else []
        kind, choices = ("option", flags) if task else ("command", list(namespace.task_names))
        message = f"unknown {kind} {word!r}. {did_you_mean(word, choices)}"
        if word in flags:
            message = f"{word} goes after the command's name."
        elif task and not word.startswith("-") and (flag := _flag_for(word, flags)):
            example = command_line(task, flag, word)
            message = f"{word!r} needs an option before it, as in `{example}`."
    return InputError(message, f"See `{command_line(*filter(None, [task]), '--help')}`.")


def main() -> None:
    called_as = sys.argv[0]
    if Path(called_as).name == PROGRAM and shutil.which(PROGRAM) != called_as:
        os.environ.setdefault(PROGRAM_VARIABLE, called_as)
    ForgeProgram(name=PROGRAM, namespace=namespace, version=__version__, binary=PROGRAM).run()
