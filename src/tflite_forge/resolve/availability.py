"""Checks that all of a build's downloads are available, before any of them starts."""

import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.base.credentials import redact, without_secrets
from tflite_forge.base.git import GitFailed, probe_remote
from tflite_forge.config.forge import Forge
from tflite_forge.config.sources import PIP, Origin
from tflite_forge.config.variant import Variant
from tflite_forge.resolve import declared
from tflite_forge.resolve.host import Requirement
from tflite_forge.resolve.inputs import ResolveOptions, checkouts_by_tree
from tflite_forge.resolve.network.download import addresses_of, local_copy, mirror_advice
from tflite_forge.resolve.network.pip import probe_wheel
from tflite_forge.resolve.network.transfer import TransferFailed, probe
from tflite_forge.resolve.sources.trees import is_unpacked
from tflite_forge.resolve.tools.bazel import is_installed
from tflite_forge.resolve.tools.ndk import installed_ndk
from tflite_forge.resolve.tools.zig import is_zig_ready

_OFFLINE = "this run is offline"


@dataclass(frozen=True)
class Download:
    what: str
    origins: Sequence[Origin]
    # Advice on another way to supply the file.
    otherwise: str = ""
    is_toolchain: bool = False


def needed_downloads(forge: Forge, variant: Variant, how: ResolveOptions) -> list[Download]:
    """The pinned files and commits that neither the cache nor the site's archives hold."""

    def is_local(origin: Origin) -> bool:
        cached = forge.cache.area("downloads") / origin.pin
        return not origin.git and (cached.is_file() or local_copy(forge, origin) is not None)

    return [it for it in _not_unpacked(forge, variant, how) if not any(map(is_local, it.origins))]


def _not_unpacked(forge: Forge, variant: Variant, how: ResolveOptions) -> Iterator[Download]:
    source, toolchain = variant.source, variant.toolchain
    for origins in variant.compiler.downloads:
        yield Download(f"the toolchain {toolchain.name}", how.origins(origins), is_toolchain=True)
    has_ndk = toolchain.kind != "ndk" or installed_ndk(toolchain)
    if not (has_ndk or is_unpacked(forge, "ndk", toolchain.ndk)):
        otherwise = f"point ANDROID_NDK_HOME at an unpacked NDK {toolchain.version.split('.')[0]}"
        yield Download("the NDK", toolchain.ndk, otherwise, is_toolchain=True)
    arch, libc = variant.profile.arch, variant.platform.system.libc
    if toolchain.zig and not is_zig_ready(forge, toolchain, arch, libc):
        yield Download(f"the toolchain {toolchain.name}", toolchain.zig.origins, is_toolchain=True)
    if source.bazel.origins and not is_installed(forge, source.bazel):
        yield Download(f"Bazel {source.bazel.version}", source.bazel.origins)
    checkouts = checkouts_by_tree(variant, how.checkouts)
    for name, tree in declared.wanted_trees(variant).items():
        place = variant.place("source", "trees", name)
        patches = [forge.catalog.data(f"toolchains/patches/{it}", place) for it in tree.patches]
        origins = tree.origins
        if name not in checkouts and not is_unpacked(forge, name, origins, tree.keep, patches):
            otherwise = f"build with --source {name}=DIR, a clone with its submodules"
            yield Download(f"the source of {name}", origins, otherwise)


def probe_origins(forge: Forge, downloads: Sequence[Download]) -> list[Requirement]:
    """Whether each download has an origin that answers. Dead hosts time out in parallel."""
    with ThreadPoolExecutor(16) as pool:
        probes = [
            {
                address: pool.submit(address_error, forge, address, git=bool(origin.git))
                for origin in download.origins
                for address in addresses_of(forge, origin)
            }
            for download in downloads
        ]
        return [
            _requirement(download, {address: it.result() for address, it in answers.items()})
            for download, answers in zip(downloads, probes, strict=True)
        ]


def address_error(forge: Forge, address: str, *, git: bool = False) -> str:
    """Why an address cannot be fetched, or "". A busy server is fine, as a download would wait."""
    if forge.offline and not (git and address.startswith(("/", "file://"))):
        return _OFFLINE
    try:
        if git:
            probe_remote(Path(tempfile.gettempdir()), address, forge.site.stall_seconds / 2)
            return ""
        if address.startswith(PIP):
            probe_wheel(forge, address.removeprefix(PIP))
            return ""
        try:
            probe(forge, address)
        except TransferFailed as error:
            if error.kind == "permanent":
                raise
            probe(forge, address)
    except GitFailed as error:
        return redact(str(error), forge.site.secrets)
    except TransferFailed as error:
        return str(error)
    return ""


def _requirement(download: Download, errors: dict[str, str]) -> Requirement:
    """`errors` has the result of `address_error` for each address of the download."""
    first = download.origins[0]
    name = f"{first.file_name} ({download.what})"
    if answering := [address for address, error in errors.items() if not error]:
        return Requirement(name, True, f"{without_secrets(answering[0])} answers")
    lines = (it if it == _OFFLINE else f"{without_secrets(at)}: {it}" for at, it in errors.items())
    ways = [f"Put {first.file_name} (sha256 {first.pin}) in a folder of FORGE_ARCHIVES"]
    if first.git:
        ways = [f"For commit {first.pin} of {without_secrets(first.address)}"]
    ways += filter(None, [download.otherwise, mirror_advice(first)])
    fix = f"{ways[0]}, {', or '.join(ways[1:])}." if first.git else f"{', or '.join(ways)}."
    return Requirement(name, False, "; ".join(dict.fromkeys(lines)), fix)
