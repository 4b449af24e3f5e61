"""Writes a release's files: those of each build, then the indexes, the report and the checksums."""

from collections.abc import Sequence
from pathlib import Path

from tflite_forge import __version__
from tflite_forge.base.files import file_digest
from tflite_forge.build.manifest import Artifacts
from tflite_forge.records.results import Record
from tflite_forge.release.debian.dpkg import write_apt_index, write_package
from tflite_forge.release.debian.packages import debian_packages, has_packages
from tflite_forge.release.destination import PAGE, SUMS, files_in
from tflite_forge.release.facts import INDEX, AarFacts, BuildFacts, ReleaseIndex, name_of
from tflite_forge.release.layouts import archives, write_archive
from tflite_forge.release.provenance import provenance
from tflite_forge.release.report import write_report
from tflite_forge.release.sbom import sbom
from tflite_forge.release.wheels import write_wheel_index, write_wheels


def pack(
    folder: Path, artifacts: Artifacts, records: Sequence[Record], tag: str, *, with_debs: bool
) -> dict[str, tuple[int, str]]:
    """Writes one build's files, and returns the size and SHA-256 of each by name."""
    wheels = write_wheels(folder, artifacts, tag)
    digests = {}
    for name, members in archives(artifacts, tag, wheels).items():
        write_archive(folder / name, members)
        digests[name] = file_digest(folder / name)
    debs = debian_packages(artifacts, tag, wheels) if with_debs and has_packages(artifacts) else []
    written = [*wheels, *(write_package(folder, it, artifacts, tag) for it in debs)]
    packages = {path.name: file_digest(path) for path in written}
    stem = f"{name_of(artifacts)}-{tag}"
    documents = {
        f"{stem}.cdx.json": sbom(artifacts, tag, digests[f"{stem}.tar.xz"], packages),
        f"{stem}.intoto.jsonl": provenance(artifacts, records, digests | packages),
    }
    for name, text in documents.items():
        (folder / name).write_text(text, encoding="utf-8")
    paths = (folder / name for name in (*digests, *packages, *documents))
    return {path.name: (path.stat().st_size, file_digest(path)) for path in paths}


def finish(folder: Path, tag: str, builds: Sequence[BuildFacts], aars: Sequence[AarFacts]) -> None:
    """Writes the files that cover the whole release."""
    ordered = tuple(sorted(builds, key=lambda it: it.name))
    index = ReleaseIndex(forge_version=__version__, tag=tag, builds=ordered, aars=tuple(aars))
    (folder / INDEX).write_text(index.model_dump_json(indent=1) + "\n", encoding="utf-8")
    write_report(folder / PAGE, index)
    write_wheel_index(folder)
    write_apt_index(folder)
    sums = "".join(f"{file_digest(folder / name)}  {name}\n" for name in files_in(folder))
    (folder / SUMS).write_text(sums)
