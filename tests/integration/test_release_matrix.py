import json
import os
import re
import shutil
import signal
import socket
import subprocess
from xml.etree import ElementTree

import pytest
import yaml
from support.cli import PROGRAM, run_forge
from support.releases import EMBEDDED, actionlint_folder, built_project
from support.tiny import write_files

from tflite_forge.config.catalog import BUILTIN_ROOT, PACKAGE

MATRIX = """\
axes: {profile: [away, misspelt, sdk, tiny]}
not_built: {tiny: it needs a Mac}
"""


def add_remote_source(project, url):
    """The profile `away`, whose source no cache holds."""
    origin = {"url": url, "sha256": os.urandom(32).hex()}
    source = project.source | {"trees": {"tiny": {"path": ".", "origins": [origin]}}}
    write_files(project.folder, {"configs/sources/away.yaml": yaml.safe_dump(source)})
    project.add_profile("away", "extends: tiny\nsource: away\n")


@pytest.fixture
def project(tmp_path):
    project = built_project(tmp_path / "project")
    add_remote_source(project, "http://127.0.0.1:1/away.tar")
    project.add_profile("misspelt", "extends: tiny\nbord: rpi3\n")
    write_files(project.folder, {"configs/matrix.yaml": MATRIX})
    yield project
    project.remove_state()


def outcomes(result):
    return {it["name"]: it for it in json.loads(result.stdout)["builds"]}


def test_it_carries_on_reports_each_state_and_reruns_only_what_failed(project):
    summary = project.folder / "summary.md"
    summary.write_text("earlier step\n")
    result = project.run(
        *("matrix", *EMBEDDED, "--json", "--parallel", "2", "--junit", "out/junit.xml"),
        env={"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": summary},
        expect=2,
    )
    found = outcomes(result)
    states = {"away": "unable", "misspelt": "failed", "sdk": "passed", "tiny": "skipped"}
    assert {name: it["state"] for name, it in found.items()} == states
    assert found["sdk"]["checks"] == {"audit": "passed", "smoke": "passed"}

    suite = ElementTree.parse(project.folder / "out/junit.xml").find("testsuite")
    assert [suite.get(it) for it in ("tests", "failures", "errors", "skipped")] == list("4111")
    assert "Did you mean 'board'" in suite.find("*[@name='misspelt']/failure").text
    assert summary.read_text().startswith("earlier step\n### tflite-forge: 1 failed, 1 passed")
    assert project.artifacts("sdk").digests["lib/libtiny.so"] in summary.read_text()
    lines = result.stderr.splitlines()
    assert sum(line.startswith("::group::") for line in lines) == lines.count("::endgroup::") == 3
    [error] = [i for i, line in enumerate(lines) if line.startswith("::error title=misspelt::")]
    assert lines[error - 1] == "::endgroup::"

    project.add_profile("misspelt", "extends: tiny\ncopts: [-include, absent.h]\n")
    again = project.run("matrix", *EMBEDDED, "--failed", "--json", env={"GITLAB_CI": 1}, expect=4)
    assert list(outcomes(again)) == ["away", "misspelt"]
    assert "absent.h" in outcomes(again)["misspelt"]["detail"]
    assert again.stderr.count("section_start:") == again.stderr.count("section_end:") == 2


def test_a_build_that_nothing_ran_is_not_shown_as_passed(project):
    result = project.run("matrix", *EMBEDDED, "--select", "sdk", "--skip-checks", expect=0)
    assert result.stdout.splitlines()[-1] == "1 skipped"
    assert "no check was run" in result.stdout


def test_without_an_engine_each_build_is_unable(project):
    project.add_profile("other", "extends: tiny\n")
    write_files(project.folder, {"m.yaml": "axes: {profile: other}"})
    arguments = ("matrix", "--file", "m.yaml", "--engine", "docker", "--json")
    result = project.run(*arguments, env={"DOCKER_HOST": f"unix://{project.folder}/none"}, expect=3)
    assert outcomes(result)["other"]["state"] == "unable"


def test_the_github_matrix_names_builds_that_select_finds_again(tmp_path):
    [line] = run_forge("matrix", "--github", cwd=tmp_path, expect=0).stdout.splitlines()
    names = [row["name"] for row in json.loads(line)["include"]]
    assert {"android-arm64", "deepspeech-rpi3-bundled", "rpi3-ruy"} <= set(names)
    assert "ios-coreml" not in names
    name = next(it for it in names if "+" in it)
    listed = run_forge("matrix", "--list", "--select", name, cwd=tmp_path, expect=0)
    assert listed.stdout.split() == [name]


def test_an_interrupt_stops_the_running_build_and_starts_no_other(project):
    with socket.create_server(("127.0.0.1", 0)) as server:
        add_remote_source(project, f"http://127.0.0.1:{server.getsockname()[1]}/away.tar")
        command = [*PROGRAM, "matrix", *EMBEDDED, "--parallel", "1"]
        with subprocess.Popen(command, cwd=project.folder, stderr=subprocess.PIPE) as matrix:
            server.settimeout(120)
            connection, _ = server.accept()
            with connection:
                matrix.send_signal(signal.SIGTERM)
                assert matrix.wait() == 130
    logs = list((project.folder / "artifacts/_matrix").iterdir())
    assert [path.name for path in logs] == ["away.log"]
    assert "Interrupted" in logs[0].read_text()


def test_the_workflows_pass_actionlint(tmp_path):
    shutil.copytree(BUILTIN_ROOT / ".github", tmp_path / ".github")
    (tmp_path / ".git").mkdir()
    tools = actionlint_folder()

    def lint():
        command = [tools / "actionlint", f"-shellcheck={tools / 'shellcheck'}"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    result = lint()
    assert result.returncode == 0, result.stdout + result.stderr
    workflow = tmp_path / ".github/workflows/matrix.yml"
    workflow.write_text(workflow.read_text().replace('--tag "$TAG"', "--tag $TAG"))
    assert "SC2086" in lint().stdout


# The first major version of each action that runs on Node 24. GitHub has removed Node 20.
NODE_24 = {"cache": 5, "checkout": 5, "download-artifact": 7, "upload-artifact": 6}


def outdated_actions(text):
    used = re.findall(r"uses: actions/([\w-]+)\S*@v(\d+)", text)
    return [name for name, major in used if int(major) < NODE_24[name]]


def test_no_workflow_uses_an_action_that_needs_node_20():
    assert outdated_actions("uses: actions/upload-artifact/merge@v4") == ["upload-artifact"]
    for path in (*BUILTIN_ROOT.glob(".github/**/*.yml"), PACKAGE / "project/templates/github.yml"):
        assert outdated_actions(path.read_text()) == [], path
