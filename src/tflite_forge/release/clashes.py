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
    for artifacts in builds:
        name = name_of(artifacts)
        if not destination.is_draft and _has_other_binaries(destination.builds, artifacts):
            text = f"{destination.folder} already has other binaries of {name} as {tag}."
            raise InputError(text, NEW_TAG)
        for twin in (it for it in twins if _has_other_binaries(it.builds, artifacts)):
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
    claims = [(it.name, *claim) for it in kept for claim in _earlier_claims(it)]
    claims += [(name_of(it), *claim) for it in builds for claim in _claims(it, tag, with_debs)]
    taken: dict[str, tuple[str, str]] = {}
    for build, what, identity in claims:
        other, other_identity = taken.setdefault(what, (build, identity))
        if other_identity != identity:
            raise InputError(
                f"{other} and {build} would both have {what}, so an installer could mix them up.",
                "Release the two builds separately, with --profile and --output.",
            )


def _has_other_binaries(released: Sequence[BuildFacts], artifacts: Artifacts) -> bool:
    digests = {file.path: file.sha256 for file in published_binaries(artifacts)}
    same_name = (it for it in released if it.name == name_of(artifacts))
    return any(
        {path: it.sha256 for path, it in old.binaries.items()} != digests for old in same_name
    )


def _claims(artifacts: Artifacts, tag: str, with_debs: bool) -> Iterator[tuple[str, str]]:
    """Yields what the build takes, each with a value that any other taker must share."""
    for file, name in wheel_names(artifacts, tag).items():
        yield f"a wheel named {name}", file.sha256
        yield from _wheel_slot(
            name, artifacts.manifest.platform.arch, artifacts.manifest.platform.board.name
        )
    if with_debs and has_packages(artifacts):
        yield from (
            (f"a package named {it}", name_of(artifacts))
            for it in package_names(artifacts).values()
        )


def _earlier_claims(build: BuildFacts) -> Iterator[tuple[str, str]]:
    for name in build.released.files if build.released else ():
        if name.endswith(".deb"):
            yield f"a package named {name.partition('_')[0]}", build.name
        elif name.endswith(".whl") and not name.endswith("-any.whl"):
            yield f"a wheel named {name}", build.name
            yield from _wheel_slot(name, build.settings["arch"], build.settings["board"])


def _wheel_slot(name: str, arch: str, board: str) -> Iterator[tuple[str, str]]:
    """pip chooses by Python and glibc, and knows nothing of boards."""
    if not name.endswith("-any.whl"):
        project, *_, python, _, _ = name.split("-")
        yield f"a {project} wheel for {python} on {arch}", board
