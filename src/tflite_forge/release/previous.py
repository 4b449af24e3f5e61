"""Finds the release before this one, and compares sizes and instruction counts with it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tflite_forge.base.errors import InputError
from tflite_forge.release.facts import (
    INDEX,
    BuildFacts,
    Change,
    ReleaseIndex,
    find_index,
    read_index,
)
from tflite_forge.release.versions import tag_version


def other_releases(project: Path, folder: Path) -> list[ReleaseIndex]:
    """The readable releases in the project's releases/ and beside `folder`, oldest first."""
    found = {
        it.resolve()
        for up in (project / "releases", folder.parent)
        for it in up.glob(f"[!.]*/{INDEX}")
    }
    releases = []
    for path in sorted(found - {folder / INDEX}, key=lambda it: it.stat().st_mtime):
        with suppress(InputError, OSError):
            releases.append(read_index(path))
    return releases


def named_release(project: Path, named: str) -> ReleaseIndex:
    if not (path := find_index(project, named)):
        raise InputError(
            f"--previous {named} is not a release.", f"Give its tag, its folder or its {INDEX}."
        )
    return read_index(path)


def release_before(tag: str, build: str, releases: list[ReleaseIndex]) -> ReleaseIndex | None:
    """The release of this build with the highest lower version. Without a version, the latest."""
    having = [it for it in releases if it.tag != tag and any(b.name == build for b in it.builds)]
    if not (own := tag_version(tag)):
        return having[-1] if having else None
    lower = {version: it for it in having if (version := tag_version(it.tag)) and version < own}
    return lower[max(lower)] if lower else None


def changes_since(previous: ReleaseIndex | None, build: BuildFacts) -> Iterator[Change]:
    old = next((it for it in previous.builds if it.name == build.name), None) if previous else None
    sizes = _sizes(old) if old else {}
    for label, size in _sizes(build).items():
        yield Change(label=label, before=sizes.get(label), after=size)
    counts = {it.key: it.instructions for it in old.counts} if old else {}
    for it in build.counts:
        yield Change(label=it.label, cpu=it.cpu, before=counts.get(it.key), after=it.instructions)


def _sizes(build: BuildFacts) -> dict[str, int]:
    """Leaves out the parts of a wheel's file name that change between releases."""
    return {
        re.sub(r"-[^-]+-[^-]+-([^-]+)-.*\.whl", r", the \1 wheel", Path(path).name): it.size
        for path, it in build.binaries.items()
        if not path.endswith("-any.whl")
    }
