"""Copies a release's wheels, and writes the index pages that pip reads from a web server."""

from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path
from urllib.parse import quote

from packaging.utils import parse_wheel_filename

from tflite_forge.audit.packages.wheel_file import is_wheel
from tflite_forge.base.errors import InputError
from tflite_forge.base.files import file_digest
from tflite_forge.build.manifest import Artifacts
from tflite_forge.release.facts import name_of
from tflite_forge.release.layouts import checked_member


def copy_wheels(folder: Path, artifacts: Artifacts) -> dict[str, str]:
    """Returns each wheel's digest by name. Builds may share an identical wheel, like the alias."""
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


def write_index(folder: Path) -> None:
    """Writes index.html for pip's --find-links, and simple/ for its --extra-index-url."""
    wheels = {path.name: file_digest(path) for path in sorted(folder.glob("*.whl"))}
    if not wheels:
        return

    def links(names: Iterable[str], base: str) -> dict[str, str]:
        return {name: f"{base}{quote(name)}#sha256={wheels[name]}" for name in names}

    projects: dict[str, list[str]] = {}
    for name in wheels:
        projects.setdefault(parse_wheel_filename(name)[0], []).append(name)
    _write_page(folder, links(wheels, ""))
    _write_page(folder / "simple", {project: f"{project}/" for project in projects})
    for project, names in projects.items():
        _write_page(folder / "simple" / project, links(names, "../../"))


def _write_page(folder: Path, links: Mapping[str, str]) -> None:
    anchors = "".join(f'<a href="{escape(to)}">{escape(it)}</a><br>\n' for it, to in links.items())
    folder.mkdir(exist_ok=True)
    page = f"<!DOCTYPE html>\n<title>Wheels</title>\n{anchors}"
    (folder / "index.html").write_text(page, encoding="utf-8")
