"""Addresses, the inventory, and parsing a device's replies."""

import sys

import pytest
from support.lab import write_script

from tflite_forge.base.errors import EnvironmentFault, InputError
from tflite_forge.device.adb import parse_devices
from tflite_forge.device.base import NoDevice
from tflite_forge.device.capture import capture
from tflite_forge.device.inventory import load_inventory
from tflite_forge.device.remote import incompatibility, parse_probe
from tflite_forge.device.select import open_device

PI = ("rpi3", "raspios-trixie", "armv7")


@pytest.fixture(autouse=True)
def _no_inventory_of_the_users(monkeypatch):
    monkeypatch.delenv("FORGE_DEVICES", raising=False)


def refusal(forge, spec, error, platform=PI):
    with (
        pytest.raises(error) as caught,
        open_device(forge, spec, forge.catalog.platform(*platform)),
    ):
        pass
    return str(caught.value)


@pytest.fixture
def stub(tmp_path, monkeypatch):
    """Stands in for a client, so that nothing here can reach a real one."""

    def install(name, body):
        write_script(tmp_path / "stubs" / name, body)
        monkeypatch.setenv("PATH", f"{tmp_path}/stubs:/usr/bin:/bin")

    return install


@pytest.mark.parametrize(
    "spec",
    [
        "ssh://-oProxyCommand=x",
        "ssh://-l@board",
        "ssh://board;reboot",
        "ssh://board:99999",
        "ssh://pi:secret@board",
        "ssh://board/home/pi",
        "ssh://",
        "ssh://board\nx",
        "telnet://board",
    ],
)
def test_an_address_cannot_add_an_option_or_a_command(forge, stub, spec):
    stub("ssh", "exit 255")
    assert "secret" not in refusal(forge, spec, InputError)


def test_user_port_and_host_reach_ssh_as_separate_arguments(forge, stub, tmp_path):
    stub("ssh", f'printf "%s\\n" "$@" >{tmp_path}/words; echo "No route to host"; exit 255')
    assert "the board is on" in refusal(forge, "SSH://pi@[::1]:2222", EnvironmentFault)
    words = (tmp_path / "words").read_text().splitlines()
    assert words[-8:-1] == ["-l", "pi", "-p", "2222", "-oControlMaster=yes", "--", "::1"]


@pytest.mark.parametrize(
    ("state", "advice"),
    [
        ("unauthorized", "allow USB debugging"),
        ("offline", "adb reconnect"),
        ("no permissions (user is not in the plugdev group)", "udev rule"),
        ("recovery", "Boot it"),
    ],
)
def test_an_unusable_phone_is_a_device_fault(forge, stub, state, advice):
    stub("adb", f"printf 'List of devices attached\\nR58M\\t{state}\\n'")
    assert advice in refusal(forge, "adb://R58M", EnvironmentFault)


def test_two_phones_need_a_serial(forge, stub):
    stub("adb", "printf 'A\\tdevice\\r\\nB\\tdevice\\r\\n'")
    assert "2 devices are attached: A, B" in refusal(forge, "adb://", InputError)


def test_android_serial_chooses_as_it_does_for_adb(forge, stub, monkeypatch):
    stub("adb", "printf 'A\\tunauthorized\\nB\\toffline\\n'")
    monkeypatch.setenv("ANDROID_SERIAL", "B")
    assert "offline" in refusal(forge, "adb://", EnvironmentFault)
    assert "unauthorized" in refusal(forge, "adb://A", EnvironmentFault)


def test_the_adb_servers_messages_are_not_taken_for_devices():
    listing = "List of devices attached\n* daemon started successfully *\nA 1\tdevice\n\n"
    assert parse_devices(listing) == {"A 1": "device"}


def test_android_cannot_be_emulated(forge):
    assert "no default device" in refusal(forge, "", NoDevice, ("android", "android-26", "aarch64"))


def test_local_refuses_another_architecture(forge):
    assert "cannot run armv7 programs" in refusal(forge, "local", EnvironmentFault)


def test_the_inventory_is_read_as_people_save_it(forge):
    text = "format: 1\r\ndevices:\r\n  Lab-Pi:\r\n    address: ssh://pi\r\n    env: {A: 1}\r\n"
    (forge.catalog.project / "devices.yml").write_bytes(text.encode("utf-16"))
    assert load_inventory(forge.catalog.project)["lab-pi"].env == {"A": "1"}
    assert "Did you mean 'lab-pi'?" in refusal(forge, "lab-p", InputError)


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ("{adress: qemu}", "devices.yaml:2: unknown key 'devices.pi.adress'. Did you mean"),
        ("{address: pi.local}", "not the address of a device"),
        ("{address: qemu, timeout: -1}", "greater than 0"),
        ("{address: qemu, env: {'A;B': c}}", "not the name of a variable"),
        ("{address: 'ssh://pi', packages: [nodejs]}", "only to qemu and local"),
    ],
)
def test_mistakes_in_the_inventory(forge, stub, entry, complaint):
    stub("ssh", "exit 255")
    (forge.catalog.project / "devices.yaml").write_text(f"devices:\n  pi: {entry}\n")
    assert complaint in refusal(forge, "pi", InputError)


def test_a_64_bit_kernel_is_not_a_64_bit_userland(forge):
    pi = forge.catalog.platform("rpi4", "raspios-trixie", "aarch64")
    assert "userland has no /lib/ld-linux-aarch64" in incompatibility({"machine": "aarch64"}, pi)
    assert incompatibility({"machine": "aarch64", "loader": "there"}, pi) == ""
    assert (
        incompatibility({"machine": "aarch64", "loader": "there"}, forge.catalog.platform(*PI))
        == ""
    )
    assert "armv6l" in incompatibility(
        {"machine": "armv6l", "loader": "x"}, forge.catalog.platform(*PI)
    )


def test_a_fingerprint_holds_only_short_plain_answers():
    facts = parse_probe(f"model=Pi\x1b[2J 4\nkind=qemu\ngovernor=\ncpu={'x' * 999}\nWelcome!")
    assert facts == {"model": "Pi[2J 4", "cpu": "x" * 200}


def test_a_device_that_never_stops_printing_is_cut_off():
    babble = [sys.executable, "-c", "while True: print('x' * 999)"]
    with pytest.raises(EnvironmentFault, match="more than the limit of 16 MB"):
        capture("pi", babble, 60)
