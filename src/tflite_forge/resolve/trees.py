"""Source trees in the cache: fetched or copied from a checkout, and patched."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.config.forge import Forge
from tflite_forge.config.sources import Origin, Tree
from tflite_forge.credentials import without_secrets
from tflite_forge.errors import InputError
from tflite_forge.files import file_digest, lay, remove, value_digest
from tflite_forge.processes import require, run
from tflite_forge.resolve.components import Component, Kind
from tflite_forge.resolve.download import Unavailable, fetch_file
from tflite_forge.resolve.snapshot import snapshot
from tflite_forge.resolve.store import SEAL, Stored, stored


@dataclass(frozen=True)
class ResolvedTree:
    """`path` is where it goes in the build folder; `folder` is where it lies in the cache."""

    path: str
    entry: Stored
    component: Component

    @property
    def folder(self) -> Path:
        return self.entry.path / "tree"


def _entry_name(name: str, origin: Origin, keep: Sequence[str], patches: Sequence[Path]) -> str:
    shape = [keep, [file_digest(patch) for patch in patches]]
    if origin.git and keep:
        # Older releases cached the whole commit under the name that this would otherwise have.
        shape.append(["kept"])
    return f"{name}-{value_digest([origin.pin, origin.submodules, shape])[:16]}"


def is_unpacked(
    forge: Forge,
    name: str,
    origins: Sequence[Origin],
    keep: Sequence[str] = (),
    patches: Sequence[Path] = (),
) -> bool:
    names = (_entry_name(name, origin, keep, patches) for origin in origins)
    return any((forge.cache.area("trees") / it / SEAL).is_file() for it in names)


def ensure_tree(forge: Forge, name: str, tree: Tree, patches: Sequence[Path]) -> ResolvedTree:
    """Takes an origin that is unpacked already, or else the first that can be fetched."""

    def resolved(origin: Origin, fill: Callable[[Path], None]) -> ResolvedTree:
        def make(folder: Path) -> None:
            fill(folder / "tree")
            _patch(folder / "tree", name, patches)

        component = Component(
            kind="source",
            name=name,
            digest=origin.pin,
            version=origin.version or tree.version,
            origin=without_secrets(origin.address),
            license=tree.license,
            cpe=tree.cpe or "",
        )
        entry = stored(forge, "trees", _entry_name(name, origin, tree.keep, patches), make)
        return ResolvedTree(tree.path, entry, component)

    def from_git(origin: Origin) -> ResolvedTree:
        def fill(folder: Path) -> None:
            from tflite_forge.resolve.git import check_out
            from tflite_forge.resolve.unpack import move_kept

            check_out(forge, origin, clone := folder.with_name("clone"))
            move_kept(clone, without_secrets(origin.address), folder, tree.keep)
            remove(clone)

        return resolved(origin, fill)

    def from_archive(origin: Origin) -> ResolvedTree:
        def fill(folder: Path) -> None:
            from tflite_forge.resolve.unpack import unpack

            archive, _ = fetch_file(forge, name, [origin])
            forge.reporter.note(f"Unpacking {origin.file_name}")
            unpack(archive, origin.file_name, folder, tree.keep)

        return resolved(origin, fill)

    for origin in tree.origins:
        if is_unpacked(forge, name, [origin], tree.keep, patches):
            return from_git(origin) if origin.git else from_archive(origin)
    failures: list[Unavailable] = []
    if archives := [origin for origin in tree.origins if not origin.git]:
        try:
            return from_archive(fetch_file(forge, f"the source of {name}", archives)[1])
        except Unavailable as failure:
            failures.append(failure)
    for origin in (origin for origin in tree.origins if origin.git):
        try:
            return from_git(origin)
        except Unavailable as failure:
            failures.append(failure)
    fix = failures[0].fix.replace("NAME=", f"{name}=")
    message = "\n".join(failure.message for failure in failures)
    raise Unavailable(message, fix, may_pass=any(failure.may_pass for failure in failures))


def from_folder(
    forge: Forge, kind: Kind, name: str, tree: Tree, folder: Path, patches: Sequence[Path] = ()
) -> ResolvedTree:
    """A checkout or an overlay, frozen as it is now."""
    with snapshot(forge, folder, keep_folder_links=kind == "source") as (copy, digest):

        def make(staging: Path) -> None:
            lay(copy, staging / "tree", os.link, only=tree.keep)
            _patch(staging / "tree", name, patches)

        key = value_digest([digest, tree.keep, [file_digest(patch) for patch in patches]])
        entry = stored(forge, "trees", f"{kind}-{key[:16]}", make)
    component = Component(
        kind=kind, name=name, digest=digest, origin="checkout", license=tree.license
    )
    return ResolvedTree(tree.path, entry, component)


def _patch(folder: Path, name: str, patches: Sequence[Path]) -> None:
    """patch(1) writes a new file in place of the old, so hard links to the original are safe."""
    for patch in patches:
        command = [require("patch"), "-p1", "--force", "--fuzz=0", "--no-backup-if-mismatch"]
        command += ["--input", str(patch)]
        trial = run([*command, "--dry-run"], cwd=folder)
        if trial.returncode and not run([*command, "--dry-run", "-R"], cwd=folder).returncode:
            continue  # A checkout may hold the change already.
        if trial.returncode or (trial := run(command, cwd=folder)).returncode:
            raise InputError(
                f"{patch} does not apply to {name}:\n{trial.stdout.strip()}",
                "Refresh the patch against this tree, or take it out of the source's file.",
            )
