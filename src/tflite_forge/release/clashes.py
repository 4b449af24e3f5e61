"""Refuses, before anything is packed, to give two different things one name or one version."""

from collections.abc import Iterator, Mapping, Sequence

from tflite_forge.base.errors import InputError
from tflite_forge.build.manifest import Artifacts
from tflite_forge.release.aar import Slice
from tflite_forge.release.debian.packages import has_packages, package_names
from tflite_forge.release.destination import NEW_TAG, Destination
from tflite_forge.release.facts import BuildFacts, ReleaseIndex, name_of, published_binaries
from tflite_forge.release.versions import tag_version
from tflite_forge.release.wheels import wheel_names


def refuse_clashes(
    builds: Sequence[Artifacts],
    aars: Mapping[str, Sequence[Slice]],
    destination: Destination,
    others: Sequence[ReleaseIndex],
    *,
    with_debs: bool,
) -> None:
    tag, version = destination.tag, tag_version(destination.tag)
    twins = [it for it in others if it.tag != tag and version and tag_version(it.tag) == version]
    packaged = {it.name for it in destination.builds if _has_debs(it)}
    for artifacts in builds:
        name = name_of(artifacts)
        if not destination.is_draft and has_other_binaries(destination.builds, artifacts):
            text = f"{destination.folder} already has other binaries of {name} as {tag}."
            raise InputError(text, NEW_TAG)
        if not destination.is_draft and not with_debs and name in packaged:
            raise InputError(f"{tag} already has packages of {name}.", "Leave out --skip-debs.")
        for twin in (it for it in twins if has_other_binaries(it.builds, artifacts)):
            text = (
                f"pip and apt would take {tag} for {twin.tag}, which has other binaries of {name}."
            )
            raise InputError(text, NEW_TAG)
    for old in destination.aars:
        if old.file in aars and (
            lost := {*old.abis.values()} - {name_of(it.artifacts) for it in aars[old.file]}
        ):
            raise InputError(f"{old.file} would lose {min(lost)}.", "Release its builds together.")
    repacked = {name_of(it) for it in builds}
    kept = [it for it in destination.builds if it.name not in repacked]
    claims = [(it.name, *claim) for it in kept for claim in _earlier_claims(it, tag)]
    claims += [(name_of(it), *claim) for it in builds for claim in _claims(it, tag, with_debs)]
    taken: dict[str, tuple[str, str]] = {}
    for build, what, identity in claims:
        other, other_identity = taken.setdefault(what, (build, identity))
        if other_identity != identity:
            raise InputError(
                f"{other} and {build} would both have {what}, so an installer could mix them up.",
                "Release the two builds separately, with --profile and --output.",
            )


def has_other_binaries(released: Sequence[BuildFacts], artifacts: Artifacts) -> bool:
    digests = {file.path: file.sha256 for file in published_binaries(artifacts)}
    same_name = (it for it in released if it.name == name_of(artifacts))
    return any(
        {path: it.sha256 for path, it in old.binaries.items()} != digests for old in same_name
    )


def _has_debs(build: BuildFacts) -> bool:
    return any(it.endswith(".deb") for it in (build.released.files if build.released else ()))


def _claims(artifacts: Artifacts, tag: str, with_debs: bool) -> Iterator[tuple[str, str]]:
    """Yields what the build takes, each with a value that any other taker must share."""
    platform = artifacts.manifest.platform
    yield from _wheel_claims(artifacts.digests, tag, platform.arch, platform.board.name)
    if with_debs and has_packages(artifacts):
        yield from _package_claims(name_of(artifacts))


def _earlier_claims(build: BuildFacts, tag: str) -> Iterator[tuple[str, str]]:
    digests = {path: it.sha256 for path, it in build.binaries.items()}
    yield from _wheel_claims(digests, tag, build.settings["arch"], build.settings["board"])
    if _has_debs(build):
        yield from _package_claims(build.name)


def _package_claims(build: str) -> Iterator[tuple[str, str]]:
    return ((f"a package named {it}", build) for it in package_names(build).values())


def _wheel_claims(
    digests: Mapping[str, str], tag: str, arch: str, board: str
) -> Iterator[tuple[str, str]]:
    for path, name in wheel_names(digests, tag).items():
        yield f"a wheel named {name}", digests[path]
        # pip chooses by Python and glibc, and knows nothing of boards.
        if not name.endswith("-any.whl"):
            project, *_, python, _, platform = name.split("-")
            libc = " with musl" if platform.startswith("musl") else ""
            yield f"a {project} wheel for {python} on {arch}{libc}", board
            if platform.startswith(("linux", "musl")):
                # A plain `linux` tag does not say that it needs glibc.
                yield f"a {project} wheel that pip takes on {arch} with musl", libc
