"""What stops a release, and that `matrix`, `profiles` and `evidence` say the same."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.cli import PROGRAM, run_forge
from support.machines import new_machine
from support.releases import EMBEDDED, built_project, save_result
from support.smoke_miniatures import c_api_miniature, identity_model
from support.stand_ins import artifact_folder
from support.tiny import git, write_files

from tflite_forge.build.manifest import Artifacts

RELEASE = ("release", "--profile", "sdk", "--tag", "v1", "--skip-debs")


@pytest.fixture
def project(tmp_path):
    project = built_project(tmp_path / "project")
    write_files(project.folder, {"configs/matrix.yaml": "axes: {profile: sdk}"})
    yield project
    project.remove_state()


def local_state(project):
    rows = json.loads(project.run("profiles", "--json", expect=0).stdout)
    return next(it["here"] for it in rows if it["name"] == "sdk")


@pytest.mark.parametrize("kind", ["smoke", "parity", "bench"])
def test_a_failure_of_any_kind_on_any_device_blocks_whatever_is_required(project, kind):
    save_result(project.artifacts("sdk"), "failed", kind, device="pi")
    save_result(project.artifacts("sdk"), "passed", "parity", model="b")
    for required in ((), ("--require", "parity@qemu"), ("--require", "audit")):
        refused = project.run(*RELEASE, *required, expect=1)
        assert f"{kind} failed on pi: a.tflite, " in refused.stderr
    save_result(project.artifacts("sdk"), "passed", kind, device="pi")
    project.run(*RELEASE, expect=0)


def test_a_required_pass_must_be_of_that_kind_and_device(project):
    refused = project.run(*RELEASE, "--require", "smoke@phone", expect=1)
    assert "smoke@phone has not run on these binaries\n" in refused.stderr
    assert "Did you mean 'smoke'" in project.run(*RELEASE, "--require", "smoek", expect=1).stderr
    project.run(*RELEASE, "--require", "smoke@qemu", expect=0)


def test_every_command_shows_a_failure_until_its_model_is_withdrawn(project):
    git(project.folder, "init", "--quiet")
    git(project.folder, "commit", "--quiet", "--allow-empty", "--message=Start")

    def states(status):
        listed = project.run("matrix", "--failed", "--list", expect=0).stdout.split()
        project.run("matrix", *EMBEDDED, "--junit", "junit.xml", expect=status)
        failures = ElementTree.parse(project.folder / "junit.xml").getroot().get("failures")
        return listed, failures, local_state(project), reached()

    def reached():
        project.run("evidence", "--write", "out", expect=0)
        return json.loads((project.folder / "out/sdk.json").read_text())["reached"]

    project.run("matrix", *EMBEDDED, expect=0)
    for kind, device in (("parity", "qemu"), ("parity", "pi"), ("bench", "pi")):
        save_result(project.artifacts("sdk"), "failed", kind, device=device)
    assert states(1) == (["sdk"], "1", "failed", "failed")

    [hint] = [
        it for it in project.run(*RELEASE, expect=1).stderr.splitlines() if "--withdraw" in it
    ]
    assert hint.endswith("--withdraw a.tflite --reason WHY")
    assert "--reason" in project.run(*shlex.split(hint)[1:-2], expect=2).stderr
    assert "credential" in project.run(*shlex.split(hint)[1:-1], "http://a:b@c", expect=2).stderr
    project.run(*shlex.split(hint)[1:-1], "<b>retired</b> model", expect=0)
    assert not (project.folder / "releases").exists()
    assert reached() == "built and run"
    assert states(0) == (["sdk"], "0", "releasable", "built and run")
    assert "3 of a.tflite, because: <b>retired</b> model" in project.run(*RELEASE, expect=0).stdout
    page = (project.folder / "releases/v1/report.html").read_text()
    assert page.count("3 results of a.tflite. Reason: &lt;b&gt;retired") == 1


def test_the_matrix_does_not_pass_a_build_that_lacks_a_required_pass(project):
    with (project.folder / "configs/matrix.yaml").open("a") as matrix:
        matrix.write("\nrequired_checks: {sdk: [parity]}")
    assert "1 skipped" in project.run("matrix", *EMBEDDED, expect=0).stdout
    assert local_state(project) == "unchecked"
    project.run(*RELEASE, expect=1)


def test_an_older_build_with_a_credential_in_a_flag_is_not_released(project, tmp_path):
    folder = shutil.copytree(project.artifacts("sdk").folder, tmp_path / "old")
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["flags"].append("--action_env=AWS_SECRET_ACCESS_KEY=wJalrXUtnFEMI")
    (folder / "manifest.json").write_text(json.dumps(manifest))
    error = run_forge("release", "--profile", folder, cwd=tmp_path, expect=1).stderr
    assert "holds a credential" in error and "wJalr" not in error


@pytest.mark.parametrize("clean", [("--profile", "sdk"), ("--all",)])
def test_clean_and_build_keep_a_failure_and_the_users_files(project, tmp_path, clean):
    folder = project.artifacts("sdk").folder
    project.run(*RELEASE, "--output", folder / "dist", expect=0)
    write_files(folder, {"lib/notes.txt": "mine"})
    save_result(project.artifacts("sdk"), "failed")
    if "--profile" in clean:
        write_files(project.folder, {"speech/deepspeech.h": "/* later */"})
        assert not project.build(*EMBEDDED, profile="sdk")["up_to_date"]
    project.run("clean", *clean, env={"FORGE_CACHE": tmp_path / "cache"}, expect=0)
    assert not (folder / "lib/libtiny.so").exists()
    assert (folder / "lib/notes.txt").read_text() == "mine"
    subprocess.run(["sha256sum", "--check", "SHA256SUMS"], cwd=folder / "dist", check=True)
    assert len(list(folder.glob("checks/**/*.json"))) == 1
    if "--profile" in clean:
        project.build(*EMBEDDED, profile="sdk")
        assert local_state(project) == "failed" and (folder / "lib/notes.txt").exists()


def test_a_rejected_build_is_named_as_the_way_on(project):
    shutil.copytree(project.folder / "artifacts/sdk", project.folder / "artifacts/sdk.failed")
    assert "sdk.failed" not in project.run(*RELEASE, expect=0).stderr
    write_files(project.folder, {"speech/deepspeech.h": "/* later */"})
    assert "--profile artifacts/sdk.failed" in project.run(*RELEASE, expect=1).stderr


@pytest.fixture
def wrong(tmp_path):
    """A build whose library gives a wrong value, and the arguments of a check that shows it."""
    folder = tmp_path / "disk/build"
    c_api_miniature(folder / "lib", "values[2] += 1", arch="x86_64")
    artifact_folder(folder, {"lib/libtensorflowlite_c.so": "tflite-c"}, delegates=())
    save_result(Artifacts.open(folder), "passed", "audit", device="")
    check = ["parity", "--profile", folder, "--model", identity_model(tmp_path), "--threads=1"]
    return folder, [*check, "--samples=1"]


# Runs a check while $0 is full or read-only, and then keeps the folder as that left it.
_DISKS = {
    "full": """
        cp -a "$0" "$0.copy"; mount -t tmpfs -o size=4m none "$0"; cp -a "$0.copy/." "$0"
        cat /dev/zero >"$0/filler" 2>/dev/null
        "$@"; rm "$0/filler"; cp -a "$0/." "$0.copy"; umount "$0"; cp -a "$0.copy/." "$0"
    """,
    "read-only": 'mount --bind -o ro "$0" "$0"; "$@"',
}


@pytest.mark.parametrize(
    ("disk", "has_spare", "named"),
    [
        ("full", False, "the disk was full"),
        ("full", True, "parity failed"),
        ("read-only", True, "parity failed"),
    ],
)
def test_a_failure_that_its_folder_cannot_hold_still_blocks(
    wrong, tmp_path, disk, has_spare, named
):
    folder, check = wrong
    release = ("release", "--profile", folder, "--require", "audit", "--skip-debs")
    with new_machine() as env:
        if not has_spare:
            # The cache is on the same full disk.
            (folder.parent / "spare").mkdir()
            Path(env["FORGE_CACHE"], "unsaved-results").symlink_to(folder.parent / "spare")
        run_forge(*release, cwd=tmp_path, env=env, expect=0)
        inside = ["unshare", "--map-root-user", "--mount", "sh", "-c", _DISKS[disk], folder.parent]
        done = subprocess.run(
            [*inside, *PROGRAM, *check], env=os.environ | env, capture_output=True
        )
        assert b"values differ" in done.stdout, done.stderr
        assert named in run_forge(*release, cwd=tmp_path, env=env, expect=1).stderr
        run_forge(*check, env=env, expect=1)
        assert "parity failed" in run_forge(*release, cwd=tmp_path, env=env, expect=1).stderr
        run_forge(
            *release,
            "--withdraw",
            check[4],
            "--reason=x",
            "--tag=v2",
            cwd=tmp_path,
            env=env,
            expect=0,
        )
