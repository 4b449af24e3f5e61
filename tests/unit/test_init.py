"""`init`: what it writes, what it keeps, and where its pipeline gets forge from."""

import json
import subprocess
import sys
import zipfile

import pytest
from support.cli import run_forge
from support.tiny import git, write_files
from wheel.wheelfile import WheelFile

from tflite_forge.base.errors import InputError
from tflite_forge.config.catalog import BUILTIN_ROOT, Catalog
from tflite_forge.config.matrix import load_matrix
from tflite_forge.project.init import (
    REQUIREMENTS,
    parse_install_source,
    pipeline_advice,
    start_project,
)

URL = "git+https://git.example.invalid/forge@v1"


def invoke(*arguments, cwd):
    return subprocess.check_output([sys.executable, "-m", "invoke", *arguments], cwd=cwd, text=True)


def start(folder, ci="", install=URL):
    return start_project(folder, "pi", "rpi3", ci, install)


def test_it_starts_a_project_whose_profile_extends_a_built_in_one(tmp_path):
    run_forge("init", "--folder", "new", "--extends", "rpi3-ruy", cwd=tmp_path, expect=0)
    below = tmp_path / "new/configs"
    assert run_forge("matrix", "--list", cwd=below, expect=0).stdout.split() == ["my-board"]
    fragment = invoke("render", "--profile", "my-board", "--stdout", cwd=below)
    assert "TFLITE_WITH_RUY_GEMV" in fragment


@pytest.mark.parametrize(("extends", "checks"), [("android-arm64", ["audit"]), ("rpi3", [])])
def test_a_release_asks_for_smoke_only_where_an_emulator_can_run_it(tmp_path, extends, checks):
    start_project(tmp_path, "mine", extends)
    assert list(load_matrix(Catalog(tmp_path)).required_checks.get("mine", [])) == checks


def test_it_keeps_what_exists_and_its_advice_for_tasks_py_works(tmp_path):
    tasks = "from invoke import Collection, task\n@task\ndef mine(c): pass\nns = Collection(mine)\n"
    write_files(tmp_path, {"tasks.py": tasks, ".gitignore": "releases/\n*.o"})
    advice = run_forge("init", "--install", URL, cwd=tmp_path, expect=0).stdout
    assert (tmp_path / "tasks.py").read_text() == tasks
    added = "/artifacts/\n/.forge/\n/site.yaml\n/site.yml\n"
    assert (tmp_path / ".gitignore").read_text() == f"releases/\n*.o\n{added}"
    again = json.loads(run_forge("init", "--json", cwd=tmp_path, expect=0).stdout)
    assert set(again["files"].values()) == {"kept"}
    assert URL in (tmp_path / REQUIREMENTS).read_text()
    added = [line.strip() for line in advice.splitlines() if line.startswith("  ")]
    (tmp_path / "tasks.py").write_text(tasks + "\n".join(added))
    assert "my-board" in invoke("mine", "forge.profiles", cwd=tmp_path)


@pytest.mark.parametrize(
    "option",
    [
        ("--extends", "rpi44"),
        ("--name", "../up"),
        ("--ci", "gitlob"),
        ("--install", "tflite-forge"),
    ],
)
def test_it_writes_nothing_for_a_bad_option(tmp_path, option):
    run_forge("init", *option, cwd=tmp_path, expect=2)
    assert not list(tmp_path.iterdir())


def test_a_checkout_gives_the_project_a_complete_wheel_of_itself(tmp_path):
    start(tmp_path, install="")
    line = (tmp_path / REQUIREMENTS).read_text().splitlines()[-1]
    with WheelFile(tmp_path / line) as wheel:
        packed = {name: wheel.read(name) for name in wheel.namelist()}
    for path in ("configs/profiles/rpi3.yaml", "native/callers/caller.c"):
        assert packed[f"tflite_forge/builtin/{path}"] == (BUILTIN_ROOT / path).read_bytes()
    assert "tflite_forge/project/templates/github.yml" in packed
    assert not [name for name in packed if name.endswith(".pyc")]


@pytest.mark.parametrize(
    ("given", "url"),
    [
        (URL, URL),
        ("https://example.invalid/forge.git@v1", "git+https://example.invalid/forge.git@v1"),
        ("git@example.invalid:team/forge.git", "git+ssh://git@example.invalid/team/forge.git"),
        ("git+https://ci:${TOKEN}@example.invalid/f", "git+https://ci:${TOKEN}@example.invalid/f"),
        ("https://example.invalid/tflite_forge-1-py3-none-any.whl#sha256=00", None),
        ("https://example.invalid/tflite_forge-1-py3-none-any.whl?token=${TOKEN}", None),
    ],
)
def test_a_url_is_converted_for_pip(given, url):
    assert parse_install_source(given).url == (url or given)


@pytest.mark.parametrize(
    "given",
    [
        "tflite-forge==0.1.0",
        "git+https://ci:hunter2@example.invalid/forge",
        "https://hunter2@example.invalid/forge",
        "https://example.invalid/forge.git?private_token=hunter2",
        "git+https://example.invalid/forge\n--index-url=x",
        "https://example.invalid/other-1-py3-none-any.whl",
        "ftp://example.invalid/forge",
    ],
)
def test_anything_else_is_refused_without_repeating_a_login(given):
    with pytest.raises(InputError) as refused:
        parse_install_source(given)
    assert "hunter2" not in str(refused.value)


def test_a_given_wheel_is_copied_and_a_damaged_one_refused(tmp_path):
    wheel = tmp_path / "tflite_forge-9-py3-none-any.whl"
    wheel.write_text("version https://git-lfs")
    with pytest.raises(InputError, match="damaged"):
        start(tmp_path / "new", install=str(wheel))
    zipfile.ZipFile(wheel, "w").close()
    start(tmp_path / "new", install=str(wheel))
    assert (tmp_path / "new/ci" / wheel.name).read_bytes() == wheel.read_bytes()
    with pytest.raises(InputError, match="already says"):
        start(tmp_path / "new")


def test_the_service_follows_the_repository(tmp_path):
    assert ".github/workflows/forge.yml" in start(tmp_path / "plain")
    assert REQUIREMENTS not in start(tmp_path / "bare", "none", "")
    git(tmp_path, "init", "--quiet", "hosted")
    git(tmp_path / "hosted", "remote", "add", "origin", "git@gitlab.example.invalid:a/b.git")
    assert start(tmp_path / "hosted")[".gitlab-ci.yml"] == "written"
    assert set(start(tmp_path / "hosted", install="").values()) == {"kept"}
    below = tmp_path / "hosted/below"
    assert "Move it there" in pipeline_advice(below, start(below))[0]


def test_a_gitlab_pipeline_that_exists_gets_a_file_to_include(tmp_path):
    write_files(tmp_path, {".gitlab-ci.yml": "mine: {script: [make]}\n"})
    [advice] = pipeline_advice(tmp_path, start(tmp_path))
    assert "include: [ci/forge.gitlab-ci.yml]" in advice
    assert (tmp_path / "ci/forge.gitlab-ci.yml").is_file()
    assert (tmp_path / ".gitlab-ci.yml").read_text() == "mine: {script: [make]}\n"
