"""Gives a build's wheels the release's version, and writes an index for pip."""

from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path
from urllib.parse import quote

from packaging.utils import parse_wheel_filename

from tflite_forge.audit.packages.wheels import is_wheel
from tflite_forge.base.files import file_digest
from tflite_forge.build.manifest import Artifacts
from tflite_forge.release.layouts import checked_member
from tflite_forge.release.versions import wheel_version
from tflite_forge.wheels.pack import ALIAS, RUNTIME, litert_stand_in, with_version


def wheel_names(paths: Iterable[str], tag: str) -> dict[str, str]:
    """The file name that each wheel among `paths` gets. Only those that forge packed change."""
    names = {}
    for path in filter(is_wheel, map(Path, paths)):
        built = parse_wheel_filename(path.name)[1]
        is_ours = (built.local or "").startswith("forge.")
        names[str(path)] = (
            path.name.replace(str(built), wheel_version(built, tag)) if is_ours else path.name
        )
    return names


def write_wheels(folder: Path, artifacts: Artifacts, tag: str) -> list[Path]:
    written, files = [], {it.path: it for it in artifacts.binaries}
    for path, name in wheel_names(files, tag).items():
        file = files[path]
        source, content = artifacts.folder / file.path, checked_member(artifacts, file).content
        written.append(folder / name)
        if name == source.name:
            (folder / name).write_bytes(content)
            continue
        with_version(source, name.split("-")[1], folder)
        platform = artifacts.manifest.platform
        if file.role == "wheel" and (platform.system.musl or not platform.is_64_bit):
            written.append(litert_stand_in(folder / name))
    return written


def pins(files: Iterable[str]) -> list[str]:
    """The requirements that install the runtime among these files, and then its alias."""
    versions = dict(parse_wheel_filename(it)[:2] for it in files if is_wheel(Path(it)))
    return [
        f"{name}=={it}" for own in (RUNTIME, ALIAS) for name, it in versions.items() if name == own
    ]


def write_wheel_index(folder: Path) -> None:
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
