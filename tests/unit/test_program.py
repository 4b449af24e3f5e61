"""The command line's own promises: exit codes, JSON, and no surprises from invoke."""

import json
import subprocess
import sys

import pytest
from support.cli import run_forge

from tflite_forge.config.catalog import BUILTIN_ROOT


@pytest.fixture
def run(forge):
    def run(*arguments, env=None, **options):
        env = {"FORGE_CACHE": forge.cache.root} | (env or {})
        return run_forge(*arguments, cwd=forge.catalog.project, env=env, **options)

    return run


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("biuld", "Did you mean 'build'?"),
        ("build --profle rpi3", "Did you mean '--profile'?"),
        ("build --profile", "--profile needs a value"),
        ("build --set", "--set needs a value"),
        ("release --require --locked", "--require needs a value"),
        ("build --profile rpi3 --profile=rpi2", "only once"),
        ("build rpi3", "`tflite-forge build --profile rpi3`"),
        ("build --skip-check", "Did you mean '--skip-checks'?"),
        ("build --profile rpi3 --device qmeu", "Did you mean 'qemu'?"),
        ("build --profile rpi3 --device ftp://x --dry-run", "not the address of a device"),
        ("build --profile rpi3 --device qemu --skip-checks", "cannot be used with"),
        ("build --profile rpi3 --source tensorflow=~no-such-user --dry-run", "not a folder"),
        ("render --profile ~no-such-user/x.yaml", "there is no file"),
        ("render --check --stdout", "Leave out"),
        ("build", "needs --profile"),
        ("build --profile rpi3-rui", "Did you mean 'rpi3-ruy'?"),
        ("build --profile nowhere/x.yaml", "there is no file"),
        ("build --profile rpi3 --engine dokcer", "Did you mean 'docker'?"),
        ("build --profile rpi3 --source x", "NAME=DIR"),
        ("build --profile rpi3 --source tensorflwo=. --dry-run", "Did you mean 'tensorflow'?"),
        ("build -p rpi3", "needs an option"),
        ("inspect a.tflite", "inspect --model a.tflite"),
        ("smoke a.so", "smoke --library a.so"),
        ("build --profile rpi3 --set models=absent.tflite --dry-run", "does not exist"),
        ("render --dry", "no dry run"),
        ("--strict build", "goes after the command's name"),
        ("biuld --help", "Did you mean 'build'?"),
    ],
)
def test_bad_arguments_exit_2(run, arguments, message):
    assert message in run(*arguments.split(), expect=2).stderr


@pytest.mark.parametrize("arguments", ["build --dry-run", "build --dry", "--dry build"])
def test_a_dry_run_shows_the_command_and_does_nothing(run, forge, arguments):
    shown = run(*arguments.split(), "--profile", "rpi3-ruy", expect=0).stdout
    assert "build --config=forge-rpi3-ruy -- //forge/merged" in shown
    assert not forge.cache.root.exists() and not forge.artifacts.exists()


def test_plain_invoke_runs_the_same_tasks(run):
    arguments = ["render", "--profile", "rpi3", "--stdout"]
    command = [sys.executable, "-m", "invoke", *arguments]
    assert subprocess.check_output(command, cwd=BUILTIN_ROOT, text=True) == run(*arguments).stdout


@pytest.mark.parametrize("arguments", ["profiles", "lint", "doctor", "clean", "render --stdout"])
def test_json_is_all_that_is_written(run, arguments):
    assert json.loads(run(*arguments.split(), "--json", expect=0).stdout)


def test_listing_tasks_loads_nothing_heavy():
    code = "import sys, tflite_forge.cli.program; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "invoke" in loaded
    assert not {"numpy", "rich", "requests", "docker", "jinja2"} & set(loaded)


def test_a_missing_program_is_found_before_any_download(run, forge, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/bash").symlink_to("/bin/bash")
    for arguments in (["doctor"], ["build", "--profile", "rpi3"]):
        result = run(*arguments, env={"PATH": tmp_path / "bin"}, expect=3)
        assert "apt-get install mmdebstrap" in result.stderr
    assert not (forge.cache.root / "downloads").exists()


def test_a_daemon_that_does_not_answer_fails_docker_but_not_auto(run, tmp_path):
    env = {"DOCKER_HOST": f"unix://{tmp_path}/none.sock"}
    failed = run("build", "--profile", "rpi3", "--engine", "docker", env=env, expect=3)
    assert "--engine embedded" in failed.stderr
    assert "offline" in run("build", "--profile", "rpi3", "--offline", env=env, expect=3).stderr


def test_an_accent_survives_an_ascii_terminal(run, forge):
    (forge.catalog.project / "configs/profiles/p.yaml").write_text("extends: rpi3\ndescription: é")
    assert "\\xe9" in run("profiles", env={"PYTHONIOENCODING": "ascii"}, expect=0).stdout


def test_a_project_that_does_not_exist_is_refused(run, tmp_path):
    assert "FORGE_PROJECT" in run("lint", env={"FORGE_PROJECT": tmp_path / "x"}, expect=2).stderr


def test_a_build_never_replaces_a_folder_of_the_user(run, forge):
    (forge.artifacts / "rpi3").mkdir(parents=True)
    (forge.artifacts / "rpi3/thesis.tex").write_text("mine")
    assert "did not write" in run("build", "--profile", "rpi3", "--offline", expect=2).stderr
    assert (forge.artifacts / "rpi3/thesis.tex").read_text() == "mine"
