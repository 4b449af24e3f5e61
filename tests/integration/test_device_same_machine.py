"""qemu and local."""

import dataclasses
import os

import pytest
from filelock import FileLock, Timeout
from support.compile import compile_binary
from support.lab import write_script

from tflite_forge.base.errors import InputError
from tflite_forge.config.catalog import Catalog
from tflite_forge.device.select import open_device
from tflite_forge.project.clean import clean

REPORT = """
#include <gnu/libc-version.h>
#include <stdio.h>
#include <stdlib.h>
int main(void) { printf("%s %s", gnu_get_libc_version(), getenv("WORD")); return 5; }
"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return compile_binary(tmp_path_factory.mktemp("report") / "report", REPORT, arch="x86_64")


def pc(forge, glibc):
    """A trixie PC whose system claims another glibc, so that this machine's own does not matter."""
    platform = forge.catalog.platform("host", "debian-trixie", "x86_64")
    system = platform.system.model_copy(update={"ceilings": {"GLIBC": glibc}})
    return platform.model_copy(update={"system": system})


def run_report(device, report):
    device.put({"report": report})
    outcome = device.run(["./report"])
    assert outcome.status == 5
    return outcome.log.split(" ", 1)


@pytest.mark.parametrize("bubblewrap_works", [True, False])
def test_an_older_machine_uses_the_systems_root_and_says_so(
    shared_forge, report, tmp_path, monkeypatch, bubblewrap_works
):
    if not bubblewrap_works:
        write_script(tmp_path / "bwrap", "echo No permissions to create a namespace; exit 1")
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with open_device(shared_forge, "", pc(shared_forge, "9.9"), env={"WORD": "a, b"}) as device:
        assert run_report(device, report) == ["2.41", "a, b"]
    assert "inside that system's root file system" in device.notes[-1]
    assert not device.folder.exists()


def test_a_new_enough_machine_runs_programs_itself(shared_forge, report):
    with open_device(shared_forge, "local", pc(shared_forge, "2.17")) as device:
        assert run_report(device, report)[0] == os.confstr("CS_GNU_LIBC_VERSION").split()[1]
        with pytest.raises(InputError, match="outside the device's folder"):
            device.put({"../escape": b""})
    assert (device.notes, device.emulated) == ([], False)


def test_a_named_device_has_its_settings_and_a_lock(shared_forge, report, tmp_path):
    (tmp_path / "devices.yaml").write_text("devices: {test-pc: {address: qemu, env: {WORD: mine}}}")
    forge = dataclasses.replace(shared_forge, catalog=Catalog(tmp_path))
    lock = FileLock(forge.cache.lock_file("the device test-pc"), blocking=False)
    with open_device(forge, "Test-PC", pc(forge, "2.41")) as device:
        assert run_report(device, report) == ["2.41", "mine"]
        assert (device.emulated, device.fingerprint["cpu"]) == (True, "Nehalem")
        with pytest.raises(Timeout):
            lock.acquire()
    with lock:
        pass


@pytest.mark.parametrize("alignment", [4096, 16384])
def test_the_record_has_the_page_size_that_qemu_really_gave(shared_forge, tmp_path, alignment):
    source = '#include <stdio.h>\n#include <unistd.h>\nint main() { printf("%d", getpagesize()); }'
    flag = f"-Wl,-z,max-page-size={alignment}"
    program = compile_binary(tmp_path / "pages", source, flag, arch="aarch64")
    pi5 = shared_forge.catalog.platform("rpi5", "raspios-trixie", "aarch64")
    with open_device(shared_forge, "qemu", pi5) as device:
        device.put({"pages": program})
        assert device.run(["./pages"]).log == device.fingerprint["page_size"] == str(alignment)
    assert any("pages of 4096" in note for note in device.notes) == (alignment == 4096)


@pytest.mark.parametrize(("suite", "size"), [("bookworm", "4096"), ("trixie", "16384")])
def test_a_system_that_is_aligned_for_small_pages_runs_as_a_pi_5(shared_forge, suite, size):
    pi5 = shared_forge.catalog.platform("rpi5", f"raspios-{suite}", "armv7")
    with open_device(shared_forge, "qemu", pi5) as device:
        assert device.fingerprint["page_size"] == size
    assert any("pages of 4096" in note for note in device.notes) == (size == "4096")


def test_this_machine_says_that_it_lacks_the_boards_page_size(shared_forge):
    platform = pc(shared_forge, "2.17")
    board = platform.board.model_copy(update={"page_size": 65536})
    with open_device(shared_forge, "local", platform.model_copy(update={"board": board})) as device:
        assert device.notes == ["local has pages of 4096 bytes, but host has 65536"]


@pytest.mark.slow
def test_a_damaged_root_file_system_is_unpacked_again(forge, report):
    platform = pc(forge, "9.9")
    with open_device(forge, "local", platform):
        [libc] = forge.cache.area("rootfs").glob("*/root/usr/lib/*/libc.so.6")
    libc.write_bytes(b"")
    with open_device(forge, "local", platform) as device:
        assert run_report(device, report)[0] == "2.41"


def test_clean_leaves_the_folder_of_a_run_under_way(forge):
    (left := forge.cache.area("runs") / "of-a-killed-run").mkdir()
    with open_device(forge, "local", pc(forge, "2.0")) as device:
        clean(forge, everything=True)
        assert device.folder.is_dir()
    clean(forge, everything=True)
    assert not left.exists()
