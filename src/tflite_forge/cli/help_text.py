"""What --help prints."""

import shutil
import textwrap
from collections.abc import Iterable

from tflite_forge.base.hints import command_line
from tflite_forge.cli.output import say, write_json
from tflite_forge.cli.task import Command, option_help

_INDENT = 22
_JSON_KEYS = ("flag", "text", "default", "example", "takes_value", "repeatable")


def show_commands(commands: Iterable[Command], *, as_json: bool) -> None:
    if as_json:
        write_json({"commands": [{"name": it.name, "summary": it.summary} for it in commands]})
        return
    say(f"Usage: {command_line()} COMMAND [OPTIONS]\n\nCommands:")
    for command in commands:
        _entry(command.name, command.summary, indent=12)
    say(f"\n`{command_line('COMMAND', '--help')}` describes a command's options.")


def show_command(command: Command, *, as_json: bool) -> None:
    examples = [f"{command_line(command.name)} {it}".strip() for it in command.request.examples]
    if as_json:
        options = [{key: getattr(it, key) for key in _JSON_KEYS} for it in command.options]
        about = {"name": command.name, "summary": command.summary}
        write_json(about | {"options": options, "examples": examples})
        return
    say(f"Usage: {command_line(command.name)} [OPTIONS]\n\n{command.summary}\n\nOptions:")
    for option in command.options:
        if option.takes_value:
            _entry(f"{option.flag} VALUE", option_help(option))
            say(f"{'':{_INDENT}}Example: {option.usage}")
        else:
            _entry(option.flag, option.text)
    say("\nExamples:")
    for example in examples:
        say(f"  {example}")


def _entry(name: str, text: str, indent: int = _INDENT) -> None:
    width = min(max(shutil.get_terminal_size().columns, 60), 100)
    lines = textwrap.wrap(text, width - indent, break_on_hyphens=False, break_long_words=False)
    first = lines.pop(0) if len(name) + 4 <= indent else ""
    say(f"  {name:{indent - 2}}{first}".rstrip())
    for line in lines:
        say(" " * indent + line)
