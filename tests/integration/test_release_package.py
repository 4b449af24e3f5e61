import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from support.cli import run_forge
from support.releases import EMBEDDED
from support.tiny import git, write_files

from tflite_forge.base.files import tree_digest
from tflite_forge.config.catalog import BUILTIN_ROOT

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
SCRIPTS = Path(sysconfig.get_path("scripts"))


def output(*command, cwd=None, env=None):
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit, so that what is not committed yet is tested too."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("src", "configs", "native", "scripts", "toolchains"):
        shutil.copytree(
            BUILTIN_ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(BUILTIN_ROOT / name, folder)
    git(folder, "init", "--quiet")
    git(folder, "add", ".")
    git(folder, "commit", "--quiet", "-m", "all")
    return folder


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, repository, tmp_path_factory):
    """A new environment that borrows the dependencies, but cannot see the checkout."""
    folder = tmp_path_factory.mktemp(request.param)
    venv.create(folder)
    [packages] = folder.glob("lib/*/site-packages")
    source = f"git+{repository.as_uri()}"
    if request.param == "wheel":
        output(*PIP, "wheel", "--no-deps", f"--wheel-dir={folder}", repository)
        [source] = folder.glob("*.whl")
    output(*PIP, "--python", folder / "bin/python", "install", "--no-deps", "--no-compile", source)
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin/tflite-forge", packages / "tflite_forge"


def test_the_installed_package_has_every_file_and_builds(installed, repository, tiny):
    program, package = installed
    for name in ("configs", "native", "toolchains"):
        assert tree_digest(package / "builtin" / name) == tree_digest(repository / name)
    own_code = tree_digest(repository / "src/tflite_forge")
    plan = output(program, "build", "--profile", "rpi3-ruy", "--dry-run", cwd=tiny.folder)
    assert "--config=forge-rpi3-ruy" in plan
    command = (program, "build", "--profile", "tiny", "--json", *EMBEDDED)
    assert tiny.answer(json.loads(output(*command, cwd=tiny.folder))) == 42
    [used] = [it for it in tiny.artifacts().manifest.inputs if it.kind == "forge"]
    assert used.digest == own_code


@pytest.mark.slow
def test_the_installed_package_builds_rpi3_ruy(installed, tmp_path):
    summary = output(installed[0], "build", "--profile", "rpi3-ruy", "--json", cwd=tmp_path)
    assert [record["state"] for record in json.loads(summary)["checks"]] == ["passed", "passed"]


def test_init_installs_from_where_forge_itself_came(installed, repository, tmp_path):
    program = installed[0]
    output(program, "init", cwd=tmp_path)
    line = (tmp_path / "ci/forge-requirements.txt").read_text().splitlines()[-1]
    if wheels := list(program.parents[1].glob("*.whl")):
        assert (tmp_path / line).read_bytes() == wheels[0].read_bytes()
    else:
        commit = git(repository, "rev-parse", "HEAD")
        assert line == f"tflite-forge @ git+{repository.as_uri()}@{commit}"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("rel", ["release"]),
        ("build --loc", ["--locked"]),
        ("build --locked --profile my", ["my-pi"]),
        ("build --engine = d", ["docker"]),
        ("build --bundle ''", []),
    ],
)
def test_bash_completes_commands_options_and_values(tmp_path, typed, offered):
    write_files(tmp_path, {"configs/profiles/my-pi.yaml": "extends: rpi3\n"})
    script = f"""
        source <(tflite-forge --print-completion-script bash)
        COMP_WORDS=(tflite-forge {typed})
        COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        [[ $(complete -p tflite-forge) =~ -F\\ ([a-z_]+) ]] && ${{BASH_REMATCH[1]}}
        echo "${{COMPREPLY[@]}}"
    """
    env = os.environ | {"PATH": f"{SCRIPTS}:{os.environ['PATH']}"}
    assert output("bash", "--norc", "-c", script, cwd=tmp_path, env=env).split() == offered


def test_completion_for_an_unknown_shell_is_refused():
    assert "zsh" in run_forge("--print-completion-script", "csh", expect=2).stderr
