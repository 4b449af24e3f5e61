"""Makes a compiler and a sysroot for one target, from the pinned Zig."""

import json
import shutil
from pathlib import Path

from tflite_forge.base.credentials import without_secrets
from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.files import file_digest, remove, value_digest, write_json
from tflite_forge.config.catalog import COMMAND_LINE
from tflite_forge.config.fields import Arch
from tflite_forge.config.forge import Forge
from tflite_forge.config.platforms import TRIPLE, Libc
from tflite_forge.config.toolchains import Toolchain
from tflite_forge.engine.base import Mount
from tflite_forge.resolve.components import Component
from tflite_forge.resolve.network.download import fetch_file
from tflite_forge.resolve.store import Tool, ensure_entry, is_stored
from tflite_forge.resolve.tools.image import run_in_image

MOUNT = "/forge/sdk"
DRIVER = f"{MOUNT}/bin/cc"


def setup_script(forge: Forge) -> Path:
    return forge.catalog.data("toolchains/zig/make_toolchain.sh", COMMAND_LINE)


def zig_target(toolchain: Toolchain, arch: Arch, libc: Libc) -> str:
    """Such as arm-linux-gnueabihf.2.28. All glibc systems share it, and so their objects."""
    if libc == "musl":
        return TRIPLE[arch].replace("gnu", "musl")
    return ".".join(filter(None, [TRIPLE[arch], toolchain.arches[arch].glibc]))


def _entry_name(forge: Forge, toolchain: Toolchain, arch: Arch, libc: Libc) -> str:
    assert toolchain.zig
    pins = [origin.pin for origin in toolchain.zig.origins]
    key = [pins, toolchain.zig.runtime_for(libc), toolchain.arches[arch].zig_cpu]
    key += [zig_target(toolchain, arch, libc), file_digest(setup_script(forge))]
    return f"zig-{arch}-{libc}-{value_digest(list(map(str, key)))[:16]}"


def is_zig_ready(forge: Forge, toolchain: Toolchain, arch: Arch, libc: Libc) -> bool:
    return is_stored(forge, "trees", _entry_name(forge, toolchain, arch, libc))


def ensure_zig(forge: Forge, toolchain: Toolchain, arch: Arch, libc: Libc) -> Tool:
    """Returns the folder to mount at MOUNT."""
    zig, target = toolchain.zig, zig_target(toolchain, arch, libc)
    assert zig

    def make(folder: Path) -> None:
        from tflite_forge.resolve.unpack import unpack

        archive, origin = fetch_file(forge, f"the toolchain {toolchain.name}", zig.origins)
        forge.reporter.note(f"Building Zig's run-time libraries for {target}")
        unpack(archive, origin.file_name, folder / "scratch/archive")
        (folder / "scratch/archive" / zig.folder).rename(folder / "zig")
        script = setup_script(forge).read_text(encoding="utf-8")
        arguments = (target, toolchain.arches[arch].zig_cpu, f"{TRIPLE[arch]}-")
        work = [Mount(folder, "/work", writable=True)]
        command = ("sh", "-ec", script, "sh", *arguments)
        status, log = run_in_image(forge, command, work, toolchain.image)
        if status:
            raise EnvironmentFault(
                f"Zig cannot build its libraries for {target}:\n{log.strip()[-2000:]}",
                f"Check `zig_cpu` and `glibc` in the toolchain {toolchain.name}.",
            )
        for name, library in zig.runtime_for(libc).items():
            (licenses := folder / "toolchain/licenses" / name).mkdir(parents=True)
            shutil.copy(folder / "zig" / library.file, licenses)
        remove(folder / "zig")
        remove(folder / "scratch")
        facts = {"digest": origin.pin, "origin": without_secrets(origin.address)}
        write_json(folder / "origin.json", facts)

    entry = ensure_entry(forge, "trees", _entry_name(forge, toolchain, arch, libc), make)
    origin = json.loads((entry.path / "origin.json").read_bytes())
    component = Component(kind="toolchain", name="zig", version=toolchain.version, **origin)
    return Tool(entry.path / "toolchain", component, entry)


def runtime_components(toolchain: Toolchain, zig: Tool, libc: Libc) -> list[Component]:
    """The parts of Zig that are linked into the products."""
    assert toolchain.zig
    # They have no version of their own but the Zig that carries them.
    common = {"kind": "runtime", "version": f"zig-{toolchain.version}"}
    return [
        zig.component.model_copy(update=common | {"name": name, "license": it.license})
        for name, it in toolchain.zig.runtime_for(libc).items()
    ]
