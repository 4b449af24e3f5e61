"""The steps of the pipelines that `init` writes, as their services would run them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support.cli import run_forge
from support.releases import actionlint_folder, sdk_project
from support.tiny import git, write_files

from tflite_forge.base.cache import Cache
from tflite_forge.config.catalog import BUILTIN_ROOT
from tflite_forge.project.init import start_project

# The real apt-get resolves the names, and changes nothing on the machine that runs the tests.
APT = '#!/bin/sh\n[ "$1" = update ] || exec /usr/bin/apt-get --simulate "$@"\n'


def test_the_github_workflow_passes_actionlint(tmp_path):
    start_project(tmp_path, "pi", "rpi3", "github", "git+https://example.invalid/forge")
    env = os.environ | {"PATH": f"{actionlint_folder()}:{os.environ['PATH']}"}
    subprocess.run(["actionlint", ".github/workflows/forge.yml"], cwd=tmp_path, env=env, check=True)


class Runner:
    """A CI runner with a fresh clone. The tests' cache plays the part of the restored cache."""

    def __init__(self, folder, service):
        self.project = sdk_project(folder / "project")
        (self.project.folder / "site.yaml").write_text("archives: [archives]\n")
        run_forge("init", "--name", "sdk", "--ci", service, cwd=self.project.folder, expect=0)
        git(self.project.folder, "init", "--quiet")
        git(self.project.folder, "add", ".")
        git(self.project.folder, "commit", "--quiet", "-m", "Start")
        git(folder, "clone", "--quiet", "project", "checkout")
        self.checkout = self.project.folder = folder / "checkout"
        (self.checkout / ".forge").mkdir()
        (self.checkout / ".forge/cache").symlink_to(Cache.from_environment().root)
        tools = write_files(folder / "tools", {"apt-get": APT})
        (tools / "apt-get").chmod(0o755)
        (tools / "python3").symlink_to(Path(sys.executable).resolve())
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(("FORGE_", "PYTHON"))}
        self.env |= {"PATH": f"{tools}:/usr/bin:/bin", "FORGE_ENGINE": "embedded"}
        self.env["PIP_COMPILE"] = "no"

    def run(self, script):
        command = ["sh", "-ec", script]
        done = subprocess.run(command, cwd=self.checkout, env=self.env, capture_output=True)
        assert done.returncode == 0, (done.stdout + done.stderr).decode()
        return done.stdout.decode()

    def require_results(self, cached):
        assert 'name="sdk"' in (self.checkout / "artifacts/junit.xml").read_text()
        assert (self.checkout / "releases/v1.0/SHA256SUMS").is_file()
        assert git(self.checkout, "status", "--porcelain") == ""
        cache = Cache((self.checkout / self.env["FORGE_CACHE"]).resolve())
        needed = {*map(cache.area, ("actions", "downloads", "repositories"))}
        needed.add((self.checkout / self.env["PIP_CACHE_DIR"]).resolve())
        assert {(self.checkout / it).resolve() for it in cached} == needed


@pytest.fixture
def runner(request, tmp_path):
    runner = Runner(tmp_path, request.param)
    yield runner
    runner.project.remove_state()
    shutil.rmtree(runner.checkout / ".forge/venv", ignore_errors=True)


@pytest.mark.slow
@pytest.mark.nightly
@pytest.mark.parametrize("runner", ["github"], indirect=True)
def test_the_github_workflow_releases_a_tag(runner, tmp_path):
    workflow = yaml.safe_load((runner.checkout / ".github/workflows/forge.yml").read_text())
    job, added = workflow["jobs"]["build"], tmp_path / "path"
    added.touch()
    runner.env |= job["env"] | {"GITHUB_ACTIONS": "true", "GITHUB_REF_NAME": "v1.0"}
    runner.env["GITHUB_PATH"] = str(added)
    for step in (it for it in job["steps"] if "run" in it):
        runner.run(step["run"])
        runner.env["PATH"] = ":".join([*added.read_text().splitlines(), runner.env["PATH"]])
    [cache] = [it for it in job["steps"] if it.get("uses", "").startswith("actions/cache")]
    runner.require_results(cache["with"]["path"].split())


@pytest.mark.slow
@pytest.mark.nightly
@pytest.mark.parametrize("runner", ["gitlab"], indirect=True)
def test_the_gitlab_job_releases_a_tag_on_the_lowest_versions_that_we_support(runner, tmp_path):
    lowest = subprocess.check_output([sys.executable, BUILTIN_ROOT / "scripts/lowest_versions.py"])
    (tmp_path / "lowest.txt").write_bytes(lowest)
    job = yaml.safe_load((runner.checkout / ".gitlab-ci.yml").read_text())["forge"]
    for name, value in job["variables"].items():
        runner.env[name] = value.replace("$CI_PROJECT_DIR", str(runner.checkout))
    runner.env |= {"GITLAB_CI": "true", "CI_COMMIT_TAG": "v1.0"}
    runner.env["PIP_CONSTRAINT"] = str(tmp_path / "lowest.txt")
    runner.run("\n".join([*job["before_script"], *job["script"]]))
    runner.require_results(job["cache"]["paths"])
    assert "cyclonedx-python-lib==11.6" in runner.run(".forge/venv/bin/pip freeze")
