"""Puts a source tree into the cache from an archive, a git commit or a folder, and patches it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tflite_forge.base.credentials import redact, without_secrets
from tflite_forge.base.errors import InputError
from tflite_forge.base.files import (
    copy_tree_over,
    file_digest,
    remove,
    tree_digest,
    value_digest,
)
from tflite_forge.base.git import GitFailed, probe_remote, run_git
from tflite_forge.base.processes import require, run
from tflite_forge.config.forge import Forge
from tflite_forge.config.sources import Origin, Tree
from tflite_forge.resolve.components import Component, Kind
from tflite_forge.resolve.network.download import Unavailable, fetch_file, mirrored
from tflite_forge.resolve.sources.snapshot import snapshot
from tflite_forge.resolve.store import Stored, ensure_entry, is_stored, scanned


@dataclass(frozen=True)
class ResolvedTree:
    """`path` is the tree's place in the build folder, and `folder` its place in the cache."""

    path: str
    entry: Stored
    component: Component

    @property
    def folder(self) -> Path:
        return self.entry.path / "tree"


def ensure_tree(forge: Forge, name: str, tree: Tree, patches: Sequence[Path]) -> ResolvedTree:
    """Uses an origin that is already in the cache, or else the first that can be fetched."""
    for origin in tree.origins:
        if is_unpacked(forge, name, [origin], tree.keep, patches):
            return _from_origin(forge, name, tree, origin, patches)
    what, failures = f"the source of {name}", []
    archives = [origin for origin in tree.origins if not origin.git]
    for group in filter(None, [archives, *([origin] for origin in tree.origins if origin.git)]):
        try:
            origin = group[0] if group[0].git else fetch_file(forge, what, group)[1]
            return _from_origin(forge, name, tree, origin, patches)
        except Unavailable as failure:
            failures.append(failure)
    fix = failures[0].fix.replace("NAME=", f"{name}=")
    message = "\n".join(failure.message for failure in failures)
    raise Unavailable(message, fix)


def _from_origin(
    forge: Forge, name: str, tree: Tree, origin: Origin, patches: Sequence[Path]
) -> ResolvedTree:
    address = without_secrets(origin.address)

    def make(staging: Path) -> None:
        from tflite_forge.resolve.unpack import move_kept, unpack

        if origin.git:
            check_out(forge, origin, staging / "clone")
            move_kept(staging / "clone", address, staging / "tree", tree.keep)
            remove(staging / "clone")
        else:
            archive, _ = fetch_file(forge, name, [origin])
            forge.reporter.note(f"Unpacking {origin.file_name}")
            unpack(archive, origin.file_name, staging / "tree", tree.keep)
        _patch(staging / "tree", name, patches)

    component = Component(
        kind="source",
        name=name,
        digest=origin.pin,
        version=origin.version or tree.version,
        origin=address,
        license=tree.license,
        cpe=tree.cpe or "",
    )
    entry = ensure_entry(forge, "trees", _entry_name(name, origin, tree.keep, patches), make)
    return ResolvedTree(tree.path, entry, component)


def from_folder(
    forge: Forge, kind: Kind, name: str, tree: Tree, folder: Path, patches: Sequence[Path] = ()
) -> ResolvedTree:
    """A tree made from a copy of the user's checkout or overlay."""
    with snapshot(forge, folder, keep_folder_links=kind == "source") as (copy, digest):

        def make(staging: Path) -> None:
            copy_tree_over(copy, staging / "tree", os.link, only=tree.keep)
            _patch(staging / "tree", name, patches)

        key = value_digest([digest, tree.keep, [file_digest(patch) for patch in patches]])
        entry = ensure_entry(forge, "trees", f"{kind}-{key[:16]}", make)
    component = Component(
        kind=kind, name=name, digest=digest, origin="checkout", license=tree.license
    )
    return ResolvedTree(tree.path, entry, component)


def is_unpacked(
    forge: Forge,
    name: str,
    origins: Sequence[Origin],
    keep: Sequence[str] = (),
    patches: Sequence[Path] = (),
) -> bool:
    names = (_entry_name(name, origin, keep, patches) for origin in origins)
    return any(is_stored(forge, "trees", it) for it in names)


def _entry_name(name: str, origin: Origin, keep: Sequence[str], patches: Sequence[Path]) -> str:
    shape = [keep, [file_digest(patch) for patch in patches]]
    if origin.git and keep:
        # Older releases ignored `keep` for git origins, so their cache entries must not be reused.
        shape.append(["kept"])
    return f"{name}-{value_digest([origin.pin, origin.submodules, shape])[:16]}"


def _patch(folder: Path, name: str, patches: Sequence[Path]) -> None:
    """patch(1) writes a new file in place of the old, so hard links to the original are safe."""
    for patch in patches:
        command = [require("patch"), "-p1", "--force", "--fuzz=0", "--no-backup-if-mismatch"]
        command += ["--input", str(patch)]
        result = run([*command, "--dry-run"], cwd=folder)
        if result.returncode and not run([*command, "--dry-run", "-R"], cwd=folder).returncode:
            continue  # The user's checkout already has this change.
        if result.returncode or (result := run(command, cwd=folder)).returncode:
            raise InputError(
                f"{patch} does not apply to {name}:\n{result.stdout.strip()}",
                "Refresh the patch against this tree, or take it out of the source's file.",
            )


def check_out(forge: Forge, origin: Origin, folder: Path) -> None:
    """Puts the files of a pinned commit and its submodules in `folder`, without `.git`."""
    _check_out(forge, str(origin.git), origin.pin, origin.tag, folder)
    for path in origin.submodules:
        try:
            address, commit = _submodule(folder, path, str(origin.git))
        except GitFailed as error:
            raise Unavailable(
                f"{path} is not a submodule of {without_secrets(origin.address)} at {origin.pin}.",
                "Correct `submodules` in the source's file.",
            ) from error
        _check_out(forge, address, commit, None, folder / path)
        remove(folder / path / ".git")
    remove(folder / ".git")


def _submodule(folder: Path, path: str, parent: str) -> tuple[str, str]:
    """A submodule's address, and the commit that the parent repository points at."""
    entry = run_git(folder, "ls-tree", "HEAD", "--", path)
    listing = run_git(folder, "config", "--file", ".gitmodules", "--list")
    settings = dict(line.partition("=")[::2] for line in listing.splitlines())
    key = next((k for k, v in settings.items() if k.endswith(".path") and v == path), "")
    address = settings.get(key.removesuffix("path") + "url", "")
    if not (address and entry.startswith("160000 commit ")):
        raise GitFailed
    if address.startswith(("./", "../")):
        while address.startswith("../"):
            parent, address = parent.rstrip("/").rpartition("/")[0], address[3:]
        address = f"{parent}/{address.removeprefix('./')}"
    return address, entry.split()[2]


def _check_out(forge: Forge, address: str, commit: str, tag: str | None, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    failures = ["this run is offline"] if forge.offline else []
    for remote in mirrored(forge.site, address):
        if forge.offline and not remote.startswith(("/", "file://")):
            continue
        forge.reporter.note(f"Fetching {commit[:12]} from {without_secrets(remote)}")
        try:
            run_git(folder, "init", "--quiet", "--template=")
            probe_remote(folder, remote, forge.site.stall_seconds / 2)
            run_git(folder, "checkout", "--quiet", "--detach", _fetch(folder, remote, commit, tag))
        except GitFailed as error:
            reason = redact(str(error), forge.site.secrets)
            failures.append(f"{without_secrets(remote)}: {reason}")
        else:
            return
    raise Unavailable(
        "\n  ".join([f"Cannot fetch commit {commit} of {without_secrets(address)}:", *failures]),
        "Clone it elsewhere, with its submodules, and build with --source NAME=DIR; or name a "
        "mirror under url_mirrors in site.yaml.",
    )


def _fetch(folder: Path, remote: str, commit: str, tag: str | None) -> str:
    """Fetches a commit or its tag, and returns the commit's full id."""
    wanted = f"+refs/tags/{tag}:refs/tags/{tag}" if tag else commit
    try:
        run_git(folder, "fetch", "--quiet", "--depth=1", "--", remote, wanted)
    except GitFailed as error:
        if not any(word in str(error) for word in ("unadvertised", "shallow")):
            raise
        # Older servers support neither shallow fetches nor fetching a commit by its id.
        run_git(folder, "fetch", "--quiet", "--", remote, wanted if tag else "+refs/*:refs/all/*")
    if not tag:
        return commit
    found = run_git(folder, "rev-parse", f"refs/tags/{tag}^{{commit}}")
    if not found.startswith(commit):
        raise GitFailed(f"the tag {tag} points at {found}, not at {commit}")
    return found


def locked_tree(
    forge: Forge, tree: Tree, patches: Sequence[Path], locked: Component
) -> ResolvedTree:
    """Uses the locked origin, or else the first other origin that has the same files."""

    def from_origins(*origins: Origin) -> ResolvedTree:
        narrowed = tree.model_copy(update={"origins": origins})
        found = ensure_tree(forge, locked.name, narrowed, patches)
        is_locked = found.component.digest == locked.digest
        return found if is_locked else with_content(forge, tree, found)

    failure = None
    if same := [it for it in tree.origins if it.pin == locked.digest]:
        try:
            return from_origins(*same)
        except Unavailable as error:
            failure = error
    reasons = []
    for origin in (it for it in tree.origins if locked.content and it not in same):
        try:
            found = from_origins(origin)
        except Unavailable as error:
            reasons.append(error.message)
            continue
        if found.component.content == locked.content:
            forge.reporter.note(f"{found.component.origin} has the locked files of {locked.name}")
            return found
        reasons.append(f"{found.component.origin} has other files than the lock.")
    if failure:
        message = "\n".join([failure.message, *reasons])
        fix = f"{failure.fix}\nOr run `lock` again, which picks an origin that is available."
        raise Unavailable(message, fix)
    # The source's YAML no longer lists the locked origin. The caller reports that as drift.
    return from_origins(*tree.origins)


def with_content(forge: Forge, tree: Tree, found: ResolvedTree) -> ResolvedTree:
    unread = frozenset(f"/{it.strip('/')}" for it in tree.unread)
    key = ["content", found.entry.path.name, tree.unread]
    content = scanned(forge, key, lambda: tree_digest(found.folder, unread))
    return replace(found, component=found.component.model_copy(update={"content": content}))
