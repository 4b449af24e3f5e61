"""bisect with real builds of a small workspace."""

import json
import signal
import subprocess

import pytest
from support.cli import PROGRAM
from support.tiny import FILES, TinyProject, git, write_files

from tflite_forge.base.files import tree_digest

# The profile is for this machine, so the program's answer can be read without an emulator.
HOST = (
    "extends: tiny\narch: x86_64\nboard: host\nsystem: debian-trixie\nproducts: {replace: [tiny]}\n"
)
ANSWER_IS_42 = 'test "$("$FORGE_ARTIFACTS/bin/tiny")" = 42'


@pytest.mark.slow
def test_one_guilty_flag_among_eight_is_found_across_an_interruption(tmp_path):
    signed = "int two() { volatile char byte = -1; return byte < 0 ? 2 : 3; }\n"
    project = TinyProject.create(tmp_path, {"tiny/two.cc": signed})
    project.add_profile("good", HOST)
    flags = (
        "-fno-plt -DNDEBUG_TWO -fwrapv -fno-inline -fno-common -funsigned-char -Wall -fno-builtin"
    )
    project.add_profile("bad", f"extends: good\ncopts: {flags}\n")
    arguments = ["bisect", "--good", "good", "--bad", "bad", "--run", ANSWER_IS_42, "--json"]
    with subprocess.Popen(
        [*PROGRAM, *arguments],
        cwd=tmp_path,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as first:
        assert any("Step 3: trying" in line for line in first.stderr)
        first.send_signal(signal.SIGTERM)
        first.communicate()
    assert first.returncode == 130
    found = json.loads(project.run(*arguments, expect=0).stdout)
    assert found["guilty"] == ["copts: add -funsigned-char"] and len(found["differences"]) == 8
    assert found["resumed"] == 2 and len(found["steps"]) <= 8
    assert not (tmp_path / "artifacts").exists()


@pytest.mark.slow
def test_one_guilty_commit_is_found_past_commits_that_do_not_build(tmp_path):
    project = TinyProject.create(tmp_path / "project")
    project.add_profile("here", HOST)
    checkout = write_files(tmp_path / "my checkout", FILES)
    git(checkout, "init", "--quiet")
    for number, value in enumerate(["2", "1 + 1", "2 +", "2 + +", "2 + 0", "2 + 1", "3"]):
        write_files(checkout, {"tiny/two.cc": f"int two() {{ return {value}; }}\n"})
        git(checkout, "add", ".")
        git(checkout, "commit", "--quiet", "-m", f"Change {number}")
    before = tree_digest(checkout)
    common = ["bisect", "--profile", "here", "--source", f"tiny={checkout}", "--good", "HEAD~6"]
    found = json.loads(
        project.run(*common, "--bad", "HEAD", "--run", ANSWER_IS_42, "--json", expect=0).stdout
    )
    assert [it["subject"] for it in found["suspects"]] == ["Change 5"]
    assert "skip" in [step["outcome"] for step in found["steps"]]
    broken = project.run(*common, "--bad", "HEAD~3", "--check", "build", expect=0)
    assert git(checkout, "rev-parse", "HEAD~4") + " Change 2" in broken.stdout
    assert tree_digest(checkout) == before


@pytest.mark.slow
def test_the_default_checks_find_the_flag_that_the_audit_refuses(tmp_path):
    project = TinyProject.create(tmp_path)
    project.add_profile("bad", "extends: tiny\nlinkopts: '-Wl,-O1 -Wl,-z,execstack'\n")
    result = project.run("bisect", "--good", "tiny", "--bad", "bad", expect=0)
    assert "1 of 2 differences turn tiny bad:\n  linkopts: add -Wl,-z,execstack" in result.stdout
    assert "The audit check" in result.stdout
