"""The folder that a release goes to. What it already holds is kept, or the release is refused."""

import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import file_digest
from tflite_forge.release.debian.dpkg import INDEXES
from tflite_forge.release.facts import INDEX, AarFacts, BuildFacts, read_index
from tflite_forge.request.building import UNTAGGED

SUMS = "SHA256SUMS"
PAGE = "report.html"
_WHOLE_RELEASE = (INDEX, PAGE, SUMS, "index.html", *INDEXES)
# These describe a build and its checks, so a repeated release may bring them up to date.
_DOCUMENTS = (".cdx.json", ".intoto.jsonl")
NEW_TAG = "Give a new --tag. If that release was never published, delete its folder instead."


@dataclass(frozen=True)
class Destination:
    folder: Path
    tag: str
    builds: Sequence[BuildFacts] = ()
    aars: Sequence[AarFacts] = ()
    # The SHA-256 of each file that belongs to one of those builds or AARs, by name.
    files: dict[str, str] = field(default_factory=dict)

    @property
    def is_draft(self) -> bool:
        """An untagged release is a trial, whose builds may be replaced by newer ones."""
        return self.tag == UNTAGGED

    def carry_over(self, staging: Path, repacked: Collection[str]) -> None:
        """Copies the earlier files into `staging`. `repacked` names the builds that are there."""
        owned = [(it.name in repacked, {*it.released.files}) for it in self.builds if it.released]
        needed = {name for is_repacked, names in owned if not is_repacked for name in names}
        replaceable = {
            name for is_repacked, names in owned if is_repacked for name in names
        } - needed
        for name, digest in self.files.items():
            old, new = self.folder / name, staging / name
            if self.is_draft and name not in needed and (name in replaceable or new.exists()):
                continue
            if not new.exists():
                if not old.is_file() or file_digest(old) != digest:
                    raise InputError(
                        f"{old} changed or went missing after it was released.",
                        "Restore it, or give another --output.",
                    )
                shutil.copy2(old, new)
            elif file_digest(new) != digest and not name.endswith(_DOCUMENTS):
                raise InputError(
                    f"{self.tag} was already released with another {name}, in {self.folder}.",
                    NEW_TAG,
                )


def open_destination(folder: Path, tag: str) -> Destination:
    """Refuses a folder with a user's file or another release, which rewriting it would delete."""
    if not folder.exists():
        return Destination(folder, tag)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.", "Give --output a new or empty folder.")
    is_release = (folder / INDEX).is_file() and (folder / SUMS).is_file()
    lines = (folder / SUMS).read_text(errors="replace").splitlines() if is_release else []
    sums = {name: digest for digest, _, name in (line.partition("  ") for line in lines)}
    own = {*sums, SUMS} if is_release else set()
    if foreign := [name for name in files_in(folder) if name not in own]:
        raise InputError(
            f"{folder} holds {foreign[0]}, which `release` did not write.",
            "Move the file away, or give --output a new or empty folder.",
        )
    if not is_release:
        return Destination(folder, tag)
    index = read_index(folder / INDEX)
    if index.tag != tag:
        raise InputError(
            f"{folder} holds the release {index.tag}, which would be lost.",
            "Give --output another folder, or delete that one.",
        )
    files = {
        name: it for name, it in sums.items() if name not in _WHOLE_RELEASE and "/" not in name
    }
    return Destination(folder, tag, index.builds, index.aars, files)


def files_in(folder: Path) -> list[str]:
    files = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(str(path.relative_to(folder)) for path in files)
