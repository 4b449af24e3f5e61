"""Each fault ends with the right exit code, keeps the last good artifacts and cleans up."""

import json
import os
import signal
import subprocess

import pytest
from support.cli import PROGRAM
from support.tiny import FILES, TinyProject
from support.watch import children, marker, running, wait_until

from tflite_forge.config.variant import load_variant
from tflite_forge.resolve.inputs import ResolveOptions, resolve_inputs


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    tiny = TinyProject.create(tmp_path_factory.mktemp("faults"))
    tiny.good = tiny.build("--skip-checks")["files"]
    yield tiny
    tiny.remove_state()


def start(project, *arguments, profile="tiny", prefix=(), env=None):
    return subprocess.Popen(
        [*prefix, *PROGRAM, "build", "--profile", profile, "--json", *arguments],
        cwd=project.folder,
        env=os.environ | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def hang_in_bazel(project):
    """Makes an action sleep, and returns the text that marks its process."""
    token = marker()
    rule = f'genrule(name = "slow", outs = ["slow.h"], cmd = "sleep {token}")\n'
    build = rule + FILES["tiny/BUILD"].replace('["tiny.h"]', '["tiny.h", "slow.h"]')
    project.pin_tree("tiny", ".", FILES | {"tiny/BUILD": build})
    return f"sleep\0{token}"


def assert_nothing_lost(project):
    artifacts = project.artifacts()
    assert [file.model_dump(mode="json") for file in artifacts.binaries] == project.good
    assert not artifacts.damaged()
    project.pin_tree("tiny", ".", FILES)
    assert project.build("--skip-checks")["files"] == project.good


@pytest.mark.parametrize(
    ("engine", "sent", "status"),
    [
        ("embedded", signal.SIGINT, 130),
        ("embedded", signal.SIGKILL, -9),
        ("docker", signal.SIGTERM, 130),
    ],
)
def test_a_signal_during_bazel(project, request, engine, sent, status):
    if engine == "docker":
        request.getfixturevalue("docker_host")
    action = hang_in_bazel(project)
    with start(project, "--engine", engine) as forge:
        wait_until(lambda: running(action))
        forge.send_signal(sent)
        assert forge.wait() == status
    wait_until(lambda: not running(action))
    assert_nothing_lost(project)


# The program signals itself on entering the named function, which needs no timing.
AT_STAGE = """
import importlib, os, sys
module, name = sys.argv.pop(1).rsplit(".", 1)
sent = int(sys.argv.pop(1))
module = importlib.import_module("tflite_forge." + module)
getattr(module, name)  # Fails if the function was renamed.
setattr(module, name, lambda *a, **k: os.kill(os.getpid(), sent))
from tflite_forge.cli.program import main
main()
"""
STAGES = {
    "fetch": "resolve.sources.trees._patch",
    "workspace": "build.lean.flag_file_digests",
    "collect": "build.collect._add_runtime_libraries",
    "checks": "audit.run.audit_artifacts",
}


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_a_signal_at_each_other_stage_and_then_a_build_that_succeeds(project, sent):
    project.pin_tree("tiny", ".", FILES | {"unused": marker()})
    for stage in STAGES.values():
        command = [PROGRAM[0], "-c", AT_STAGE, stage, str(int(sent)), "build", "--profile", "tiny"]
        result = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)
        assert result.returncode == (130 if sent == signal.SIGINT else -9), result.stderr
        assert not project.artifacts().damaged()
    assert project.build()["files"] == project.good
    assert [path.name for path in (project.folder / "artifacts").iterdir()] == ["tiny"]


def test_the_engine_dying(project):
    action = hang_in_bazel(project)
    with start(project, "--engine", "embedded") as forge:
        wait_until(lambda: running(action))
        (container,) = children(forge.pid)
        os.kill(container, signal.SIGKILL)
        assert forge.wait() == 3 and "again" in json.load(forge.stdout)["fix"]
    wait_until(lambda: not running(action))
    assert_nothing_lost(project)


def test_a_compiler_killed_as_if_for_memory(project):
    """GCC runs each of its programs through the wrapper, which dies as if out of memory."""
    script = {"tiny/die.sh": "kill -KILL $$\n"}
    project.pin_tree("tiny", ".", FILES | script)
    wrapper = "copts=['-wrapper', 'sh,/forge/workspace/tiny/die.sh']"
    failure = project.build("--set", wrapper, expect=3)
    assert "Killed" in failure["error"] and "memory" in failure["error"] + failure["fix"]
    assert_nothing_lost(project)


def test_a_full_disk(project):
    mount = 'mount -t tmpfs -o size=65536 none artifacts && exec "$@"'
    full = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    with start(project, "--engine", "embedded", prefix=full) as forge:
        output, errors = forge.communicate()
    assert forge.returncode == 3, errors
    assert "artifacts: No space left" in errors and "FORGE_CACHE" not in json.loads(output)["fix"]
    assert_nothing_lost(project)


def test_a_damaged_cache_entry_is_recreated(project):
    project.pin_tree("tiny", ".", FILES | {"unused": marker()})
    inputs = resolve_inputs(
        project.forge, load_variant(project.forge.catalog, "tiny"), ResolveOptions()
    )
    (inputs.trees[0].folder / "tiny/forty.cc").write_text("int forty() { return 400; }\n")
    result = project.run("build", "--profile", "tiny", "--json", "--skip-checks", expect=0)
    assert "is damaged, and will be recreated" in result.stderr
    assert project.answer(json.loads(result.stdout)) == 42


def test_four_builds_at_once(project):
    project.pin_tree("tiny", ".", FILES | {"unused": marker()})
    project.add_profile("other", "extends: tiny\nfeatures: {ruy_gemv: true}\n")
    builds = [start(project, profile=name) for name in ("tiny", "other") * 2]
    summaries = [json.loads(build.communicate()[0]) for build in builds]
    assert [build.returncode for build in builds] == [0] * 4
    assert [project.answer(summary) for summary in summaries] == [42, 43] * 2
    assert sum(summary["up_to_date"] for summary in summaries) == 2
