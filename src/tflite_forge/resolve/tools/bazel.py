"""Installs a Bazel release: the official binary, or conda-forge's build."""

import os
import shutil
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from tflite_forge.base.credentials import BLANK, basic_token, redact, split_login, without_secrets
from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.files import remove, value_digest, walk, write_json
from tflite_forge.base.text import decode_text
from tflite_forge.config.fields import version_tuple
from tflite_forge.config.forge import Forge
from tflite_forge.config.sources import Bazel, Source
from tflite_forge.resolve.components import Component, Package, Substitution
from tflite_forge.resolve.network.download import fetch_file
from tflite_forge.resolve.store import Tool, ensure_entry, is_stored, require_network

if TYPE_CHECKING:
    from rattler.networking import Client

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
    import asyncio

    fix = "Check the network. FORGE_CONDA_MIRROR names a mirror of the conda-forge channel."
    require_network(forge, f"Bazel {bazel.version}")
    forge.reporter.note(f"Installing Bazel {bazel.version} from conda-forge")
    try:
        packages = asyncio.run(_install(forge, bazel, folder))
    except Exception as error:  # rattler's errors share no base class.
        reason = redact(str(error).strip(), forge.site.secrets)
        raise EnvironmentFault(f"Cannot install Bazel {bazel.version}: {reason}", fix) from None
    remove(folder.parent / "packages")
    for installation in list((folder / "share/bazel/install").glob("*/A-server.jar")):
        base = installation.parent.rename(installation.parent.with_name("base"))
        for _, entry in walk(base):
            os.utime(entry.path, (_FAR_FUTURE, _FAR_FUTURE), follow_symlinks=False)
    return packages


async def _install(forge: Forge, bazel: Bazel, folder: Path) -> tuple[Package, ...]:
    import rattler

    build = rattler.BuildString("0")
    pin = f"[sha256={bazel.conda_sha256}]" if bazel.conda_sha256 else ""
    channel, client = conda_access(forge.site.conda_mirror or "conda-forge")
    records = await rattler.solve(
        [channel],
        [f"bazel=={bazel.version}{pin}"],
        gateway=rattler.Gateway(cache_dir=forge.cache.area("conda") / "index", client=client),
        platforms=["linux-64", "noarch"],
        # Bazel runs in the image, so this machine's glibc must not affect the choice of packages.
        virtual_packages=[
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(version), build
            )
            for name, version in (("__unix", "0"), ("__linux", "4.18"), ("__glibc", "2.31"))
        ],
    )
    await rattler.install(
        records,
        folder,
        cache_dir=folder.parent / "packages",
        client=client,
        show_progress=False,
        alternative_target_prefix=MOUNT,
    )
    packages = (
        Package(
            name=record.name.normalized,
            version=f"{record.version}-{record.build}",
            sha256=(record.sha256 or b"").hex(),
        )
        for record in records
    )
    return tuple(sorted(packages, key=lambda package: package.name))


def conda_access(mirror: str) -> "tuple[str, Client | None]":
    """The channel's URL without credentials, and a client that adds them to each request.

    rattler writes the channel's URL to disk, so it must not contain a login or a token.
    """
    from rattler.networking import AddHeadersMiddleware, Client, MirrorMiddleware, RetryMiddleware

    address, login = split_login(mirror)
    channel = without_secrets(address).replace(f"/t/{BLANK}", "")
    if channel == mirror:
        return mirror, None
    host = urlsplit(address).hostname
    headers = {"Authorization": f"Basic {basic_token(login)}"} if login else None
    layers: list[Any] = [
        RetryMiddleware(),
        MirrorMiddleware({f"{channel.rstrip('/')}/": [f"{address.rstrip('/')}/"]}),
        AddHeadersMiddleware(lambda asked, _: headers if asked == host else None),
    ]
    return channel, Client(layers)
