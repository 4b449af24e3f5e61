"""However a command ends, it has its exit code, no traceback and, if asked, JSON."""

import errno
import json
import os
import shlex
import subprocess
import sys

import numpy as np
import pytest
from support.cli import PROGRAM, run_forge

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.processes import WAKE_UP, spawned
from tflite_forge.base.system_errors import as_forge_errors
from tflite_forge.base.units import duration_text, size_text

# Runs the program, and does something at the moment that it imports a module.
ON_IMPORT = """
import os, resource, runpy, signal, sys
def hook(event, details):
    if event == "import" and details[0] == {module!r}:
        {action}
sys.addaudithook(hook)
runpy.run_module("tflite_forge", run_name="__main__")
"""


def on_import(module, action, *arguments):
    code = ON_IMPORT.format(module=module, action=action)
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)


def in_shell(line, cwd=None):
    script = f'forge() {{ {shlex.join(PROGRAM)} "$@"; }}; {line}'
    done = subprocess.run(["bash", "-c", script], cwd=cwd, capture_output=True, text=True)
    assert "Traceback" not in done.stderr and "Exception" not in done.stderr, done.stderr
    return done


@pytest.mark.parametrize(
    "arguments",
    ["biuld", "build --profle x", "build --set", "build", "lint --profile x", "shell", "-e lint"],
)
def test_a_usage_error_is_json(arguments):
    report = json.loads(run_forge(*arguments.split(), "--json", expect=2).stdout)
    assert (report["format"], report["exit_code"]) == (1, 2) and report["error"]


@pytest.mark.parametrize(
    "arguments",
    ["--version", "--help", "lint --help", "matrix --list", "build --profile rpi3 --dry-run"],
)
def test_an_object_has_a_format(arguments):
    assert json.loads(run_forge(*arguments.split(), "--json", expect=0).stdout)["format"] == 1


def test_a_list_stays_a_list_and_the_schema_a_schema(tmp_path):
    assert isinstance(json.loads(run_forge("profiles", "--json", cwd=tmp_path).stdout), list)
    schema = json.loads(run_forge("schema", "--json", expect=0).stdout)
    assert "$schema" in schema and "format" not in schema


@pytest.mark.parametrize(
    ("module", "name"), [("invoke", "SIGINT"), ("invoke", "SIGTERM"), ("pydantic", "SIGINT")]
)
def test_an_interrupt_is_answered_from_the_start(module, name):
    done = on_import(module, f"os.kill(os.getpid(), signal.{name})", "lint", "--json")
    assert done.returncode == json.loads(done.stdout)["exit_code"] == 130
    assert done.stderr == "Interrupted. Run the command again to continue.\n"


def test_an_interrupt_that_a_blocking_call_missed_is_answered_on_waking():
    script = """
import _thread, os, threading
from tflite_forge.cli.endings import orderly_ending
with orderly_ending(as_json=False):
    threading.Timer(0.5, lambda: (_thread.interrupt_main(), os.write(1, b"missed\\n"))).start()
    os.read(os.pipe()[0], 1)
"""
    with spawned([sys.executable, "-c", script]) as program:
        program.stdout.readline()
        program.send_signal(WAKE_UP)
        assert program.wait(60) == 130


def test_a_fault_of_our_own_is_not_taken_for_a_failed_check():
    done = on_import("pydantic", "1 / 0", "lint", "--json")
    assert done.returncode == 3 and "ZeroDivisionError" in json.loads(done.stdout)["error"]


def test_a_missing_package_is_named():
    action = "sys.modules['ai_edge_litert'] = None"
    done = on_import("invoke", action, "inspect", "--model", "x.tflite")
    assert done.returncode == 3 and "ai_edge_litert" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("command", ["compare", "audit"])
def test_a_lack_of_memory_is_the_machines_fault(tmp_path, command):
    big = tmp_path / "big.npy"
    np.lib.format.open_memmap(big, "w+", np.float32, (100_000_000,))
    arguments = ["--expected", big, "--actual", big]
    module = "tflite_forge.models.tensors.from_files"
    if command == "audit":
        with big.open("r+b") as stream:
            stream.write(b"\x7fELF")
        arguments = ["--file", big, "--board", "rpi4", "--system", "raspios-trixie"]
        module = "tflite_forge.audit.run"
    limit = (
        "import numpy, pydantic; used = int(open('/proc/self/statm').read().split()[0]) * 4096; "
        "resource.setrlimit(resource.RLIMIT_AS, (used + (200 << 20),) * 2)"
    )
    done = on_import(module, limit, command, *arguments)
    assert done.returncode == 3 and "out of memory" in done.stderr, done.stderr


@pytest.mark.parametrize("arguments", ["--help", "build --help", "schema"])
def test_a_pipe_that_nobody_reads_ends_it_quietly(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*PROGRAM, *arguments.split()], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_closed_and_full_streams(tmp_path):
    assert in_shell("forge render --profile rpi3 >&- <&-", tmp_path).returncode == 0
    assert (tmp_path / "bazelrc.d/rpi3.bazelrc").is_file()
    assert in_shell("forge biuld --json 2>&-").stdout.startswith("{")
    for arguments in ("--help", "schema --json"):
        full = in_shell(f"forge {arguments} >/dev/full")
        assert full.returncode == 3 and "Standard output cannot be written" in full.stderr


def test_a_full_disk_is_named_and_the_cache_blamed_only_for_its_own(tmp_path):
    fill = 'mount -t tmpfs -o size=4k none "$0"; echo >"$0/x"; cd "$0"; "$@"'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-ec", fill, tmp_path, *PROGRAM]
    for cache, is_blamed in ((tmp_path / "cache", True), (tmp_path.parent / "cache", False)):
        done = subprocess.run(
            [*command, "render", "--profile", "rpi3"],
            env=os.environ | {"FORGE_CACHE": str(cache)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 3 and f"{tmp_path}/bazelrc.d: No space left" in done.stderr
        assert ("FORGE_CACHE" in done.stderr) == is_blamed


def test_a_copy_blames_its_target(tmp_path):
    error = OSError(errno.ENOSPC, "No space left", str(tmp_path / "a"), None, "/dev/shm/b")
    with pytest.raises(EnvironmentFault, match="/dev/shm: No") as caught, as_forge_errors(tmp_path):
        raise error
    assert "FORGE_CACHE" not in caught.value.fix


def test_a_hint_can_be_pasted(tmp_path):
    options = ["--profile", "rpi3", "--set", "copts=-O2 -DX='a'"]
    env = {"FORGE_PROGRAM": "forge"}
    fix = json.loads(run_forge("audit", *options, "--json", cwd=tmp_path, env=env).stdout)["fix"]
    hint = fix.split("`")[1]
    assert shlex.split(hint) == ["forge", "build", *options]
    assert "--copt=-O2" in in_shell(f"{hint} --dry-run", tmp_path).stdout


def test_no_figure_is_printed_with_an_exponent():
    sizes = [size_text(it) for it in (999, 999_400, 999_600, 999_600_000, 2e12)]
    assert sizes == ["999 B", "999 kB", "1 MB", "1 GB", "2,000 GB"]
    assert duration_text(99.99) == "100 us"
