"""Installs a Bazel release: the official binary, or conda-forge's build."""

import os
import shutil
from fnmatch import fnmatchcase
from pathlib import Path

from tflite_forge.base.credentials import without_secrets
from tflite_forge.base.files import value_digest, walk, write_json
from tflite_forge.base.text import decode_text
from tflite_forge.config.fields import version_tuple
from tflite_forge.config.forge import Forge
from tflite_forge.config.sources import Bazel, Source
from tflite_forge.resolve.components import Component, Package, Substitution
from tflite_forge.resolve.network.conda import install_from_conda
from tflite_forge.resolve.network.download import fetch_file
from tflite_forge.resolve.store import Tool, ensure_entry, is_stored

MOUNT = "/forge/bazel"
# ./configure asks the `bazel` on the path for its version.
PATH_WITH_BAZEL = f"/usr/bin:{MOUNT}/bin"
# Bazel trusts an unpacked installation only while its files are dated years ahead.
_FAR_FUTURE = 4_102_444_800


def writes_to_itself(bazel: Bazel) -> bool:
    """Before release 6, conda's Bazel fails if it cannot set the mtime of its install base."""
    return not bazel.origins and version_tuple(bazel.version) < (6,)


def launcher(bazel: Bazel) -> tuple[str, ...]:
    """The start of a Bazel command line in the container."""
    if bazel.origins:
        return (f"{MOUNT}/bin/bazel",)
    # The helper programs of conda's Bazel find their libraries only from this install base.
    return (f"{MOUNT}/bin/bazel-real", f"--install_base={MOUNT}/share/bazel/install/base")


def launcher_env(bazel: Bazel) -> dict[str, str]:
    return {} if bazel.origins else {"JAVA_HOME": f"{MOUNT}/lib/jvm"}


def other_bazel_wanted(source: Source, workspace: Path) -> Substitution | None:
    """The pinned Bazel is always used. Returns a substitution if .bazelversion asks for another."""
    file = workspace / ".bazelversion"
    words = decode_text(file.read_bytes()).split() if file.is_file() else []
    if not words or fnmatchcase(source.bazel.version, words[0].replace(".x", ".*")):
        return None
    return Substitution(
        wanted=f"Bazel {words[0][:40]}",
        used=f"Bazel {source.bazel.version}",
        reason=f"the checkout's .bazelversion differs from the pin of {source.name}",
        consequence="the tree may refuse it; a source file of your own can pin the other release",
    )


def _entry_name(bazel: Bazel) -> str:
    pins = [bazel.conda_sha256, list(dict.fromkeys(origin.pin for origin in bazel.origins))]
    return f"{bazel.version}-{value_digest(pins)[:16]}"


def is_installed(forge: Forge, bazel: Bazel) -> bool:
    return is_stored(forge, "bazel", _entry_name(bazel))


def ensure_bazel(forge: Forge, bazel: Bazel) -> Tool:
    def make(folder: Path) -> None:
        packages: tuple[Package, ...] = ()
        if bazel.origins:
            download, origin = fetch_file(forge, f"Bazel {bazel.version}", bazel.origins)
            (folder / "env/bin").mkdir(parents=True)
            shutil.copyfile(download, folder / "env/bin/bazel").chmod(0o755)
            digest, address = origin.pin, without_secrets(origin.address)
        else:
            packages = _from_conda(forge, bazel, folder / "env")
            digest, address = value_digest([it.sha256 for it in packages]), "conda-forge"
        component = Component(
            kind="bazel",
            name="bazel",
            version=bazel.version,
            digest=digest,
            origin=address,
            license="Apache-2.0",
            packages=packages,
        )
        write_json(folder / "component.json", component.model_dump())

    entry = ensure_entry(forge, "bazel", _entry_name(bazel), make)
    described = (entry.path / "component.json").read_bytes()
    return Tool(entry.path / "env", Component.model_validate_json(described), entry)


def _from_conda(forge: Forge, bazel: Bazel, folder: Path) -> tuple[Package, ...]:
    pin = f"[sha256={bazel.conda_sha256}]" if bazel.conda_sha256 else ""
    what, specs = f"Bazel {bazel.version}", [f"bazel=={bazel.version}{pin}"]
    # The oldest image is bullseye's.
    packages = install_from_conda(forge, what, specs, folder, "linux-64", "2.31", MOUNT)
    for installation in list((folder / "share/bazel/install").glob("*/A-server.jar")):
        base = installation.parent.rename(installation.parent.with_name("base"))
        for _, entry in walk(base):
            os.utime(entry.path, (_FAR_FUTURE, _FAR_FUTURE), follow_symlinks=False)
    return packages
