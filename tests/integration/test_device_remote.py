"""ssh and adb, against a real sshd and a real adbd."""

import dataclasses
import hashlib
import json
import os
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.builds import built
from support.cli import PROGRAM, run_forge
from support.lab import ADB_SERIAL, ARM_LAUNCHER, running_lab, wait_until, write_script
from support.smoke_miniatures import c_api_miniature, identity_model
from support.wheels import mozilla_armv7_library

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.reporter import Reporter
from tflite_forge.device.select import open_device

RUNNER = "./compiled/forge_runner"
KINDS = ["ssh", "adb"]
OLD_ADB = "-x -tt"
AWKWARD = "a b;'\"$(touch /work/ran) `touch /work/ran` \\ é * -n"


@pytest.fixture(scope="module")
def lab(shared_forge, tmp_path_factory):
    with running_lab(shared_forge, tmp_path_factory.mktemp("lab")) as lab:
        yield lab


@pytest.fixture
def board(lab, shared_forge, tmp_path, monkeypatch):
    """Opens the lab. Afterwards, nothing of the session may be left on it."""

    def connect(kind, shell_flags="", platform=None, forge=shared_forge, **settings):
        for name, value in lab.environment(tmp_path, kind, shell_flags, **settings).items():
            monkeypatch.setenv(name, value)
        platform = platform or ("host", "debian-trixie", "x86_64")
        return open_device(forge, "board", forge.catalog.platform(*platform))

    yield connect
    wait_until(lambda: not lab.strangers() and not lab.leftovers())


@pytest.fixture(scope="module")
def endless_smoke(tmp_path_factory):
    folder = tmp_path_factory.mktemp("endless")
    library = c_api_miniature(folder, "if (!fork()) setsid(); for (;;) pause();", arch="x86_64")
    return ["smoke", "--library", library, "--board", "host", "--model", identity_model(folder)]


@pytest.mark.parametrize(("kind", "flags"), [("ssh", ""), ("adb", ""), ("adb", OLD_ADB)])
def test_arguments_bytes_and_exit_codes_arrive_unchanged(lab, board, kind, flags):
    every_byte = bytes(range(256)) * 40 + b"\r\n\n"
    script = b'#!/bin/sh\nprintf "%s\\n" "$1" "$VALUE"; cp "$1" out; echo oops >&2; exit 7\n'
    with board(kind, flags) as device:
        device.put({"bin/show": script, AWKWARD: every_byte})
        outcome = device.run(["bin/show", AWKWARD], {"VALUE": AWKWARD})
        assert (outcome.status, outcome.log) == (7, f"{AWKWARD}\n{AWKWARD}\noops\n")
        assert device.take("out") == every_byte
        assert device.take("out") is None
        assert device.run(["sh", "-c", "kill -ILL $$"]).status == 128 + signal.SIGILL
        assert device.run(["sh", "-c", "exit 255"]).status == 255
        assert device.fingerprint["system"] == "Lab Linux"
        assert device.fingerprint["libc"] == "glibc 2.41"
    assert not lab.leftovers()
    assert not (lab.folder / "ran").exists()


@pytest.mark.parametrize("kind", ["ssh", "adb"])
def test_a_device_keeps_an_upload_unless_it_is_told_to_forget(board, kind):
    contents = {name: f"{name} over {kind}".encode() for name in ("model", "sample")}
    with board(kind) as device:
        device.put(contents)
        device.forget(["sample"])
        stored = device.run(["ls", f"{device._home}/store"]).log
    kept = [hashlib.sha256(it).hexdigest() in stored for it in contents.values()]
    assert kept == [True, False]


@pytest.mark.parametrize(("shell", "tools"), [("mksh", "toybox"), ("busybox", "busybox")])
def test_a_session_works_with_androids_shell_and_with_busybox(lab, board, shell, tools):
    used = "cat chmod cp env find ln mkdir mv readlink rm sha256sum sleep touch uname wc"
    links = {lab.folder / "bin" / name: tools for name in used.split()}
    links[lab.folder / "bin/sh"] = shell
    try:
        for link, program in links.items():
            link.symlink_to(f"/usr/bin/{program}")
        with board("adb") as device:
            device.put({"deep/file": shell.encode()})
            script = "readlink /proc/$$/exe; cp deep/file out; sleep 1000 >/dev/null 2>&1 & exit 7"
            outcome = device.run(["sh", "-c", script])
            assert (outcome.status, outcome.log) == (7, f"/usr/bin/{shell}\n")
            assert device.take("out") == shell.encode()
        assert not lab.leftovers()
    finally:
        for link in links:
            link.unlink()


@pytest.mark.parametrize("kind", KINDS)
def test_only_changed_and_damaged_files_are_uploaded(lab, board, kind):
    def stored(content):
        [path] = [it for it in (lab.home / "store").iterdir() if it.read_bytes() == content]
        return path

    kept, damaged = f"kept {kind}".encode(), f"damaged {kind}".encode()
    with board(kind) as device:
        device.put({"kept": kept, "damaged": damaged, "changed": b"before"})
    with stored(kept).open() as held:
        stored(damaged).write_bytes(bytes(len(damaged)))
        with board(kind) as device:
            device.put({"kept": kept, "damaged": damaged, "changed": b"after"})
            assert device.run(["cat", "damaged", "changed"]).log == f"{damaged.decode()}after"
        assert stored(kept).samefile(f"/proc/self/fd/{held.fileno()}")


@pytest.mark.parametrize(("pull", "got"), [("true", "no file"), ('printf s >"$5"', "1 bytes")])
def test_a_pull_that_delivers_nothing_or_a_part_is_a_device_fault(board, tmp_path, pull, got):
    """The real adb cannot be made to do this, so a script stands in for its second pull."""
    with board("adb") as device:
        device.put({"out": b"first!"})
        assert device.take("out") == b"first!"
        device.put({"out": b"second"})
        real = shutil.copy(tmp_path / "clients/adb", tmp_path / "real-adb")
        body = f'if [ "$3" = pull ]; then {pull}; else exec {real} "$@"; fi'
        write_script(tmp_path / "adb", body)
        (tmp_path / "adb").replace(tmp_path / "clients/adb")
        with pytest.raises(EnvironmentFault, match=f"`adb pull` gave {got} for out, which has 6"):
            device.take("out")


def test_a_file_that_ssh_delivers_in_part_is_a_device_fault(board, tmp_path):
    """The real ssh runs `head` on the device where forge asks for `cat`."""
    swapped = f'exec {shutil.which("ssh")} "${{@/cat \\//head -c 2 /}}"'
    write_script(tmp_path / "clients/ssh", f"exec bash -c '{swapped}' ssh \"$@\"")
    with board("ssh") as device:
        device.put({"out": b"second", "empty": b""})
        assert device.take("empty") == b""
        with pytest.raises(EnvironmentFault, match="ssh gave 2 bytes for out"):
            device.take("out")


@pytest.mark.parametrize(("name", "arch", "said"), [("rpi5", "aarch64", 1), ("rpi4", "aarch64", 0)])
def test_a_board_with_another_page_size_says_so(board, name, arch, said):
    with board("ssh", platform=(name, "raspios-trixie", arch), launcher=["env"]) as device:
        assert device.notes.count("board has pages of 4096 bytes, but rpi5 has 16384") == said
        assert len(device.notes) == 1 + said


@pytest.mark.parametrize("kind", KINDS)
def test_mozillas_library_passes_over_the_link(lab, tmp_path, kind):
    env = lab.environment(tmp_path, kind, launcher=ARM_LAUNCHER)
    arguments = ["--library", mozilla_armv7_library(), "--board", "rpi3", "--device", "board"]
    record = json.loads(run_forge("smoke", *arguments, "--json", env=env, expect=0).stdout)
    assert (record["device"], record["fingerprint"]["kind"]) == ("board", kind)
    assert [check["state"] for check in record["checks"]] == ["passed", "passed"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_artifacts_pass_over_the_link(lab, tmp_path, kind):
    folder = shutil.copytree(built("rpi3-ruy").folder, tmp_path / "artifacts")
    env = lab.environment(tmp_path, kind, launcher=ARM_LAUNCHER)
    result = run_forge("smoke", "--profile", folder, "--device", "board", env=env, expect=0)
    assert "smoke on board: passed (23 of 27" in result.stdout
    assert not lab.leftovers()


@pytest.mark.parametrize(
    ("kind", "mishap"),
    [("ssh", "cut"), ("adb", "cut"), ("ssh", "killed"), ("adb", "silence")],
)
def test_a_failure_mid_run_leaves_nothing_behind(lab, tmp_path, endless_smoke, kind, mishap):
    env = lab.environment(tmp_path, kind, link_timeout=2 if mishap == "silence" else 60)
    command = [*PROGRAM, *endless_smoke, "--device", "board"]
    with subprocess.Popen(command, env=os.environ | env, stderr=subprocess.PIPE, text=True) as run:
        try:
            wait_until(lambda: sum(it.startswith(RUNNER) for it in lab.strangers()) == 2)
            if mishap == "killed":
                run.kill()
            else:
                lab.signal_link(kind, signal.SIGKILL if mishap == "cut" else signal.SIGSTOP)
            wait_until(lambda: not lab.strangers() and not lab.leftovers())
            errors = run.communicate(timeout=30)[1]
        finally:
            run.kill()
            lab.signal_link(kind, signal.SIGKILL)
            lab.reconnect_adb()
    if mishap != "killed":
        assert run.returncode == 3
        assert "the connection was lost" in errors


@pytest.mark.parametrize("kind", KINDS)
def test_a_command_that_hangs_is_a_device_fault(board, kind):
    with pytest.raises(EnvironmentFault, match=r"no answer in 0\.5 s"), board(kind) as device:
        device.run(["sleep", "1000"], timeout=0.5)


def test_the_lock_blocks_a_second_job_on_any_transport(board, shared_forge):
    notes = []

    class Listener(Reporter):
        note = notes.append

    def second_job(session):
        with session as device:
            return device.run(["true"]).status

    listening = dataclasses.replace(shared_forge, reporter=Listener())
    with ThreadPoolExecutor() as pool:
        with board("ssh") as first:
            with pytest.raises(EnvironmentFault, match="Another job has been using board"):
                second_job(board("ssh", lock_timeout=0.1))
            second = pool.submit(second_job, board("adb", forge=listening))
            wait_until(lambda: notes)
            assert first.run(["true"]).status == 0
            assert not second.done()
        assert second.result() == 0
    assert notes == ["Waiting for another job that is using board"]


def test_what_a_power_cut_left_is_cleared(lab, board):
    (lab.home / "run-old").mkdir(parents=True)
    (lab.home / "lock").symlink_to("1")
    with board("ssh", lock_timeout=0.1):
        assert "run-old" not in lab.leftovers()


@pytest.mark.parametrize("kind", KINDS)
def test_a_full_or_read_only_disk_is_a_device_fault(board, kind):
    with pytest.raises(EnvironmentFault, match="Read-only") as caught, board(kind, folder="/usr"):
        pass
    assert "`folder`" in caught.value.fix
    with board(kind, folder="/forge/state") as device, pytest.raises(EnvironmentFault) as caught:
        device.put({"large": bytes(200_000)})
    assert "No space left" in caught.value.message
    assert "free space" in caught.value.fix


def test_a_host_that_the_device_lacks_is_a_device_fault(lab, tmp_path, endless_smoke):
    env = lab.environment(tmp_path, "ssh")
    result = run_forge(*endless_smoke, "--device=board", "--host=node", env=env, expect=3)
    assert "Install Node.js for x86_64" in result.stderr


def test_a_device_of_another_architecture_is_refused(board):
    pi = ("rpi4", "raspios-trixie", "aarch64")
    with pytest.raises(EnvironmentFault, match="processor is x86_64"), board("ssh", platform=pi):
        pass


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        ("known_hosts", "no_hosts", "accept the host key"),
        ("known_hosts", "other_hosts", "ssh-keygen -R"),
        ("user_key", "other_key", "ssh-copy-id"),
    ],
)
def test_ssh_honours_host_keys_and_never_prompts(lab, board, tmp_path, old, new, advice):
    other_key = (lab.folder / "etc/other_key.pub").read_text()
    (lab.folder / "other_hosts").write_text(f"board {other_key}")
    (tmp_path / "config").write_text((lab.folder / "ssh_config").read_text().replace(old, new))
    with pytest.raises(EnvironmentFault) as caught, board("ssh", ssh_config="config"):
        pass
    assert advice in caught.value.fix


def test_adb_finds_the_only_device_and_misses_an_absent_one(board):
    with board("adb", address="adb://") as device:
        assert device.fingerprint["serial"] == ADB_SERIAL
    with pytest.raises(EnvironmentFault, match="not attached"), board("adb", address="adb://R58M"):
        pass


def test_on_android_the_log_has_the_programs_own_logcat_lines(lab, board):
    """Debian's adbd has no Android behind it, so scripts stand in for three of its tools."""
    tools = {
        "getprop": "case $1 in *.sdk) echo 28;; *.abilist) echo arm64-v8a;; *) echo Phone;; esac",
        "log": 'echo "I/$2 (${4:-1}): $3" >>/tmp/logcat',
        "logcat": "cat /tmp/logcat",
    }
    try:
        for name, body in tools.items():
            write_script(lab.folder / "bin" / name, body)
        with board("adb", platform=("android", "android-30", "aarch64")) as device:
            outcome = device.run(["sh", "-c", "log -t tflite mine $$; log -t tflite theirs 2"])
            assert outcome.log.split() == ["mine"]
            assert "API level 28" in device.too_old
        old_phone = board("adb", platform=("android", "android-21", "armv7"))
        with pytest.raises(EnvironmentFault, match="its ABIs are arm64-v8a"), old_phone:
            pass
    finally:
        for name in tools:
            (lab.folder / "bin" / name).unlink()
