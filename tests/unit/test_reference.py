"""--help and the reference describe all that the code has."""

import runpy
import shlex
import subprocess
import sys

import pytest
from support.cli import run_forge

from tflite_forge.cli import namespace
from tflite_forge.cli.program import ForgeProgram
from tflite_forge.cli.task import commands_of, option_help
from tflite_forge.config.catalog import BUILTIN_ROOT

COMMANDS = commands_of(namespace)
SCRIPT = runpy.run_path(str(BUILTIN_ROOT / "scripts/write_reference.py"))


def test_the_reference_is_current():
    stale = [
        path
        for path, text in SCRIPT["files"]().items()
        if (BUILTIN_ROOT / path).read_text() != text
    ]
    assert not stale, f"Run: {SCRIPT['COMMAND']}"


@pytest.mark.parametrize("model", [model for _, _, model in SCRIPT["FILES"]])
def test_every_key_is_described(model):
    assert [key for key, _, text in SCRIPT["keys_of"](model) if not text] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_examples_that_parse(name, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", sys.dont_write_bytecode)
    command = COMMANDS[name]
    lacking = [it.flag for it in command.options if it.takes_value and not it.example]
    assert not lacking, "Describe each as Option(text, example, default)"
    assert command.summary and command.request.examples
    assert all(len(it.names) == 1 for it in command.get_arguments())
    for example in (*command.request.examples, " ".join(it.usage for it in command.options)):
        program = ForgeProgram(namespace=namespace)
        program.parse(["tflite-forge", name, *shlex.split(example)])
        assert [it.name for it in program.tasks] == [name]


def test_help_gives_each_option_its_meaning_default_and_example():
    through_invoke = [sys.executable, "-m", "invoke", "--help", "parity"]
    for shown in (
        run_forge("parity", "--help", expect=0).stdout,
        subprocess.check_output(through_invoke, cwd=BUILTIN_ROOT, text=True),
    ):
        words = "".join(shown.split())
        for it in COMMANDS["parity"].options:
            parts = (option_help(it), it.usage)
            assert all("".join(part.split()) in words for part in parts), it.flag


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        ("--set", "audit bench bisect build diff fetch inspect lint lock parity release render"),
        ("--set --shape --input --seed --signature", "smoke parity bench inspect"),
        ("--atol --rtol --steps", "smoke parity compare"),
        ("--json", " ".join(COMMANDS.keys() - {"shell", "test"})),
    ],
    ids=lambda it: it.split()[0] if it.startswith("-") else "",
)
def test_an_option_is_wherever_it_makes_sense(flags, names):
    for name in names.split():
        assert set(flags.split()) <= {it.flag for it in COMMANDS[name].options}, name


def test_set_reaches_both_sides_of_a_diff_unless_they_are_one(tmp_path):
    def added(old):
        options = ("--old", old, "--new", "rpi3", "--set", "copts=-O1", "--plan")
        return "--copt=-O1 was added" in run_forge("diff", *options, cwd=tmp_path, expect=0).stdout

    assert added("rpi3") and not added("rpi2")
