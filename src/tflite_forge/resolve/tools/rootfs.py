"""Makes Debian root file systems for images and sysroots, without needing to be root."""

import json
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.base.credentials import redact
from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.files import confined, file_digest, remove, value_digest, walk, write_json
from tflite_forge.base.processes import require, run
from tflite_forge.config.forge import Forge
from tflite_forge.config.toolchains import Recipe
from tflite_forge.resolve.components import Package
from tflite_forge.resolve.network.debian import (
    CHROOTLESS,
    apt_logins,
    apt_source,
    suite_advice,
    suite_mirror,
)
from tflite_forge.resolve.store import Stored, ensure_entry, is_stored, require_network

# Mount points must exist beforehand, because a container's root is read-only.
MOUNT_POINTS = (
    *("dev", "proc", "sys", "tmp", "work"),
    *(f"forge/{name}" for name in ("actions", "bazel", "downloads", "ndk", "run", "sdk")),
    *(f"forge/{name}" for name in ("state", "sysroot", "workspace")),
)
# Part of each entry's name and digest. Raise it when `_finish` changes the result.
_LAYOUT_VERSION = 1
_UNUSED = ("usr/share/man", "usr/share/info", "usr/share/locale", "var/cache", "var/lib/apt")
# These would tie the result to this machine and its mirror.
_MACHINE_SPECIFIC = ("etc/apt", "etc/hostname", "etc/resolv.conf", "var/log", "dev")


@dataclass(frozen=True)
class RootFs:
    path: Path
    digest: str
    packages: tuple[Package, ...]
    entry: Stored


def recipe_digest(recipe: Recipe) -> str:
    wanted = [recipe.suite, recipe.architecture, sorted(recipe.packages), _without_deps(recipe)]
    return value_digest([[_LAYOUT_VERSION, recipe.links], wanted])[:16]


def _entry_name(recipe: Recipe) -> str:
    return f"{recipe.name}-{recipe_digest(recipe)}"


def is_bootstrapped(forge: Forge, recipe: Recipe) -> bool:
    return is_stored(forge, "rootfs", _entry_name(recipe))


def ensure_rootfs(forge: Forge, recipe: Recipe) -> RootFs:
    """Unpacks the recipe once. Its packages are not updated until it is removed from the cache."""
    shape, name = [_LAYOUT_VERSION, recipe.links], _entry_name(recipe)
    entry = ensure_entry(forge, "rootfs", name, lambda folder: _bootstrap(forge, recipe, folder))
    listed = json.loads((entry.path / "packages.json").read_bytes())
    suites = {name: suite for suite, names in recipe.borrowed.items() for name in names}
    packages = tuple(Package(**it | {"suite": suites.get(it["name"], "")}) for it in listed)
    digest = value_digest([shape, [package.sha256 for package in packages]])
    return RootFs(entry.path / "root", digest, packages, entry)


def _without_deps(recipe: Recipe) -> list[str]:
    borrowed = (f"{name}/{suite}" for suite, names in recipe.borrowed.items() for name in names)
    return sorted((*recipe.alone, *borrowed))


def _bootstrap(forge: Forge, recipe: Recipe, folder: Path) -> None:
    require_network(forge, f"The root file system {recipe.name}")
    require("mmdebstrap")
    forge.reporter.note(f"Unpacking Debian {recipe.suite} packages for {recipe.name}")
    root, debs = folder / "root", folder / "debs"
    debs.mkdir()
    # The hook saves the .deb files for their checksums, and unpacks the `alone` packages.
    hook = 'cd "$FORGE_DEBS" && find "$1/var/cache/apt/archives" -name "*.deb" -exec ln {} . ";"'
    if alone := _without_deps(recipe):
        hook += (
            ' && mkdir alone && cd alone && APT_CONFIG="$MMDEBSTRAP_APT_CONFIG"'
            f" apt-get -q -o APT::Sandbox::User=root download {shlex.join(alone)}"
            ' && for deb in *.deb; do dpkg-deb --fsys-tarfile "$deb"'
            ' | tar -x --keep-directory-symlink -C "$1" || exit 1; done'
        )
    mirrors = {it: suite_mirror(forge, it) for it in (recipe.suite, *recipe.borrowed)}
    command = [
        *("mmdebstrap", *CHROOTLESS),
        *("--variant=extract", f"--architectures={recipe.architecture}"),
        f"--include={','.join(sorted({'base-files', *recipe.packages}))}",
        '--aptopt=Acquire::Retries "3"',
        f'--aptopt=APT::Default-Release "{recipe.suite}"',
        f"--extract-hook={hook}",
        *(recipe.suite, str(root)),
        *(apt_source(forge.site, suite, mirror) for suite, mirror in mirrors.items()),
    ]
    env = os.environ | {"FORGE_DEBS": str(debs), "LC_ALL": "C.UTF-8"}
    with apt_logins(mirrors.values()) as logins:
        result = run([command[0], *logins, *command[1:]], env=env)
    if result.returncode:
        lines = redact(result.stdout, forge.site.secrets).splitlines()
        errors = [line for line in lines if line.startswith(("E:", "Err:"))][:4] or lines[-8:]
        raise EnvironmentFault(
            "\n  ".join([f"mmdebstrap could not unpack {recipe.name} ({recipe.suite}):", *errors]),
            f"Check the package names and the network. {suite_advice(recipe.suite)}",
        )
    packages = {package.name: package for package in map(_identify, sorted(debs.rglob("*.deb")))}
    write_json(folder / "packages.json", [packages[name].model_dump() for name in sorted(packages)])
    remove(debs)
    _finish(root, recipe)


def _identify(deb: Path) -> Package:
    fields = "${Package} ${Version} ${Architecture} ${source:Package}@${source:Version}"
    shown = subprocess.check_output(["dpkg-deb", f"--showformat={fields}", "-W", deb], text=True)
    known = dict(zip(("name", "version", "architecture", "source"), shown.split(), strict=True))
    return Package(**known, sha256=file_digest(deb))


def _finish(root: Path, recipe: Recipe) -> None:
    """Makes the unpacked packages relocatable, and usable as a container's root."""
    for path in (*_UNUSED, *_MACHINE_SPECIFIC):
        remove(root / path)
    for name in ("bin", "sbin", "lib", "lib64"):
        _merge_into_usr(root, name)
    for path, target in recipe.links.items():
        link = confined(root, path.lstrip("/"))
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(target)
    # An absolute link would point outside a sysroot, at the files of the system that reads it.
    for _, entry in list(walk(root)):
        link = Path(entry.path)
        if entry.is_symlink() and (pointee := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(root / pointee.relative_to("/"), link.parent))
    for path in MOUNT_POINTS:
        (root / path).mkdir(parents=True, exist_ok=True)
    for path in ("etc/resolv.conf", "etc/hosts"):
        (root / path).touch()


def _merge_into_usr(root: Path, name: str) -> None:
    """Gives older suites the layout of trixie, in which /lib is a link to /usr/lib."""
    old, new = root / name, root / "usr" / name
    if old.is_dir() and not old.is_symlink():
        new.mkdir(exist_ok=True)
        for relative, entry in list(walk(old)):
            if entry.is_dir(follow_symlinks=False):
                (new / relative).mkdir(exist_ok=True)
            else:
                Path(entry.path).replace(new / relative)
        remove(old)
    if new.is_dir() and not old.is_symlink():
        old.symlink_to(f"usr/{name}")
