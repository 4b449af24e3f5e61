"""Writes a release's folder: each build's files, then the index, the report and the checksums."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from urllib.parse import quote

from packaging.utils import parse_wheel_filename

from tflite_forge import __version__
from tflite_forge.audit.packages.wheels import is_wheel
from tflite_forge.base.errors import InputError
from tflite_forge.base.files import file_digest
from tflite_forge.build.manifest import Artifacts
from tflite_forge.records.gate import DEFAULT_CHECKS, with_audit
from tflite_forge.records.history import records_of
from tflite_forge.records.results import Record
from tflite_forge.release.facts import INDEX, AarFacts, BuildFacts, ReleaseIndex, facts_of, name_of
from tflite_forge.release.layouts import archives, checked_member, write_archive
from tflite_forge.release.provenance import provenance
from tflite_forge.release.sbom import sbom
from tflite_forge.verify.html.page import write_page

SUMS = "SHA256SUMS"
PAGE = "report.html"


@dataclass(frozen=True)
class Packed:
    """One build as it was released."""

    facts: BuildFacts
    required: tuple[str, ...]
    records: list[Record]
    # The size and SHA-256 of each file, by name.
    files: dict[str, tuple[int, str]]


def pack(folder: Path, artifacts: Artifacts, tag: str, required: Sequence[str]) -> Packed:
    """Writes one build's archives, wheels, SBOM and provenance."""
    digests = {}
    for name, members in archives(artifacts, tag).items():
        write_archive(folder / name, members)
        digests[name] = file_digest(folder / name)
    digests |= _copy_wheels(folder, artifacts)
    stem = f"{name_of(artifacts)}-{tag}"
    documents = {
        f"{stem}.cdx.json": sbom(artifacts, tag, next(iter(digests.values()))),
        f"{stem}.intoto.jsonl": provenance(artifacts, digests),
    }
    for name, text in documents.items():
        (folder / name).write_text(text, encoding="utf-8")
        digests[name] = file_digest(folder / name)
    files = {name: ((folder / name).stat().st_size, it) for name, it in digests.items()}
    records = records_of(artifacts)
    return Packed(facts_of(artifacts, records), with_audit(required), records, files)


def finish(folder: Path, tag: str, builds: Sequence[Packed], aars: Sequence[AarFacts]) -> None:
    """Writes the files that cover the whole release."""
    facts = tuple(build.facts for build in builds)
    index = ReleaseIndex(forge_version=__version__, tag=tag, builds=facts, aars=tuple(aars))
    (folder / INDEX).write_text(index.model_dump_json(indent=1) + "\n", encoding="utf-8")
    seen = sorted({record.kind for build in builds for record in build.records})
    kinds = list(dict.fromkeys((*DEFAULT_CHECKS, *seen)))
    write_page(folder / PAGE, "release/page.html", tag=tag, builds=builds, kinds=kinds, aars=aars)
    _write_wheel_index(folder)
    sums = "".join(f"{file_digest(folder / name)}  {name}\n" for name in _files_in(folder))
    (folder / SUMS).write_text(sums)


def require_replaceable(folder: Path) -> None:
    """Refuses a folder that holds a user's file, because a release replaces its whole folder."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.", "Give --output a new or empty folder.")
    is_release = (folder / INDEX).is_file() and (folder / SUMS).is_file()
    lines = (folder / SUMS).read_text(errors="replace").splitlines() if is_release else []
    own = {line.partition("  ")[2] for line in lines} | ({SUMS} if is_release else set())
    if foreign := [name for name in _files_in(folder) if name not in own]:
        raise InputError(
            f"{folder} holds {foreign[0]}, which `release` did not write.",
            "Move the file away, or give --output a new or empty folder.",
        )


def _files_in(folder: Path) -> list[str]:
    files = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(str(path.relative_to(folder)) for path in files)


def _copy_wheels(folder: Path, artifacts: Artifacts) -> dict[str, str]:
    """Returns each wheel's digest by name. Builds may share a wheel, such as the alias wheel."""
    digests = {}
    for file in artifacts.binaries:
        if not is_wheel(place := folder / Path(file.path).name):
            continue
        if place.exists() and file_digest(place) != file.sha256:
            raise InputError(
                f"{name_of(artifacts)} and another build have different wheels named {place.name}, "
                "and pip could not tell them apart.",
                "Release the two builds separately, with --profile and --output.",
            )
        place.write_bytes(checked_member(artifacts, file).content)
        digests[place.name] = file.sha256
    return digests


def _write_wheel_index(folder: Path) -> None:
    """Writes index.html for pip's --find-links, and simple/ for its --extra-index-url."""
    wheels = {path.name: file_digest(path) for path in sorted(folder.glob("*.whl"))}
    if not wheels:
        return

    def links(names: Iterable[str], base: str) -> dict[str, str]:
        return {name: f"{base}{quote(name)}#sha256={wheels[name]}" for name in names}

    projects: dict[str, list[str]] = {}
    for name in wheels:
        projects.setdefault(parse_wheel_filename(name)[0], []).append(name)
    _write_links(folder, links(wheels, ""))
    _write_links(folder / "simple", {project: f"{project}/" for project in projects})
    for project, names in projects.items():
        _write_links(folder / "simple" / project, links(names, "../../"))


def _write_links(folder: Path, links: Mapping[str, str]) -> None:
    anchors = "".join(f'<a href="{escape(to)}">{escape(it)}</a><br>\n' for it, to in links.items())
    folder.mkdir(exist_ok=True)
    page = f"<!DOCTYPE html>\n<title>Wheels</title>\n{anchors}"
    (folder / "index.html").write_text(page, encoding="utf-8")
