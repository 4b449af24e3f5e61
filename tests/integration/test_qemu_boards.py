"""qemu imitates a board. Debian's own build of cpuinfo says what a library would find."""

import dataclasses
import shutil

import pytest

from tflite_forge.base.errors import InputError
from tflite_forge.config.catalog import BUILTIN_ROOT, Catalog
from tflite_forge.config.variant import load_variant
from tflite_forge.config.yaml_files import ConfigError
from tflite_forge.device.notes import STAND_IN
from tflite_forge.device.select import open_counter, open_device, open_other_boards
from tflite_forge.plan.plan import make_plan

RELEASED_PI3 = BUILTIN_ROOT / "tests/data/released/dc18b32/rpi3.yaml"
ZYNQ = "arches: {armv7: {core: cortex-a9, isa: armv7-a, features: [neon], qemu_cpu: cortex-a9}}"


def qemu(forge, board, arch, spec="qemu"):
    platform = forge.catalog.platform(board, "raspios-trixie", arch)
    return open_device(forge, spec, platform, packages=["cpuinfo"])


def found_on(device, tool="cpu-info"):
    return device.run([device.program(tool)]).log


def with_board(forge, folder, name, text):
    (folder / "configs/boards").mkdir(parents=True)
    (folder / f"configs/boards/{name}.yaml").write_text(text)
    return dataclasses.replace(forge, catalog=Catalog(folder))


@pytest.mark.parametrize(
    ("board", "arch", "core"),
    [
        ("rpi2", "armv7", "A7"),
        ("rpi3", "armv7", "A53"),
        ("rpi4", "armv7", "A72"),
        ("rpi5", "armv7", "A76"),
        ("rpi3", "aarch64", "A53"),
        ("rpi4", "aarch64", "A72"),
        ("rpi5", "aarch64", "A76"),
    ],
)
def test_cpuinfo_finds_the_boards_cores_when_running_and_when_counting(
    shared_forge, board, arch, core
):
    with (
        qemu(shared_forge, "rpi4", arch, f"qemu://{board}") as plain,
        open_counter(plain) as counter,
    ):
        for device in (plain, counter):
            assert f"4x Cortex-{core}\n" in found_on(device)
            features = found_on(device, "isa-info")
            assert ("FP16 arithmetics: yes" in features) == (board == "rpi5")
            has_dot = "VUDOT: yes" in features or "dot product: yes" in features
            assert has_dot == (board == "rpi5")
    assert plain.fingerprint["cpu"] == f"cortex-{core.lower()}"
    assert counter.core.startswith(f"cortex-{core.lower()} (0x")


def test_a_board_file_from_an_earlier_release_still_runs_as_its_pi(shared_forge, tmp_path):
    forge = with_board(shared_forge, tmp_path, "rpi3", RELEASED_PI3.read_text())
    with qemu(forge, "rpi3", "armv7") as device:
        assert device.platform.cpu.cpuinfo is None
        assert "4x Cortex-A53" in found_on(device)
    assert not any("cpuinfo" in note for note in device.notes)
    assert device.notes and all(note.startswith(STAND_IN) for note in device.notes)


def test_a_board_with_an_unknown_core_runs_and_says_what_it_lacks(shared_forge, tmp_path):
    with qemu(with_board(shared_forge, tmp_path, "zynq", ZYNQ), "zynq", "armv7") as device:
        assert "NEON: yes" in found_on(device, "isa-info")
    assert any("zynq has no `cpuinfo`" in note for note in device.notes)


def test_a_users_board_describes_itself(shared_forge, tmp_path):
    cpuinfo = "cpuinfo: {cores: 2, architecture: 7, variant: 0x3, part: 0xc09, revision: 0}"
    text = ZYNQ.replace("isa:", f"{cpuinfo}, isa:")
    with qemu(with_board(shared_forge, tmp_path, "zynq", text), "zynq", "armv7") as device:
        assert "2x Cortex-A9" in found_on(device)
    shutil.rmtree(tmp_path / "configs")
    forge = with_board(shared_forge, tmp_path, "zynq", text.replace("0xc09", "A9"))
    with pytest.raises(ConfigError, match="'A9' is not a number such as 0xd03"):
        forge.catalog.platform("zynq", "raspios-trixie", "armv7")


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [("qemu://rpi2", "rpi2 runs armv7 programs, not aarch64"), ("qemu://pi5", "no board 'pi5'")],
)
def test_a_board_that_cannot_be_emulated_is_refused(shared_forge, spec, complaint):
    with pytest.raises(InputError, match=complaint), qemu(shared_forge, "rpi4", "aarch64", spec):
        pass


@pytest.mark.parametrize(
    ("profile", "overrides", "spec", "wanted"),
    [
        ("rpi3-ruy", [], "qemu", ["rpi2", "rpi4", "rpi5"]),
        ("rpi3-ruy", ["copts=[-mfpu=neon-fp-armv8]"], "qemu", ["rpi4", "rpi5"]),
        ("rpi3-ruy", [], "qemu://rpi2", []),
        ("rpi4-arm64", [], "qemu", ["rpi3", "rpi5"]),
        ("rpi5", [], "qemu", []),
    ],
)
def test_the_other_boards_are_those_that_the_builds_flags_allow(
    shared_forge, profile, overrides, spec, wanted
):
    variant = load_variant(shared_forge.catalog, profile, overrides)
    flags = [flag.text for flag in make_plan(variant).flags]
    with (
        open_device(shared_forge, spec, variant.platform) as device,
        open_other_boards(device, flags) as others,
    ):
        assert [it.name for it in others] == [f"qemu://{board}" for board in wanted]
        assert [it.platform.board.name for it in others] == wanted
