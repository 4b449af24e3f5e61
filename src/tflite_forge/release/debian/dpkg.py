"""Writes reproducible packages with dpkg-deb, and indexes them as a flat apt repository."""

import gzip
import hashlib
import os
import tempfile
from email.utils import formatdate
from pathlib import Path

from tflite_forge.audit.elf.file import is_elf, read_elf
from tflite_forge.base.errors import EnvironmentFault, InputError
from tflite_forge.base.files import file_digest, walk
from tflite_forge.base.processes import require, run
from tflite_forge.build.manifest import Artifacts
from tflite_forge.release.debian.depends import system_packages
from tflite_forge.release.debian.packages import DebianPackage
from tflite_forge.release.facts import checkouts_in, name_of, published
from tflite_forge.release.layouts import MTIME, TEMPLATES, Member, Members, checked_member

INDEXES = ("Packages", "Release")
_ABOUT = {
    "library": ("libs", "shared libraries"),
    "dev": ("libdevel", "development files"),
    "tools": ("utils", "programs"),
    "python": ("python", "Python module"),
}


def maintainer() -> str:
    """From the variables that Debian's own tools read."""
    name = os.environ.get("DEBFULLNAME", "").strip() or "tflite-forge"
    address = os.environ.get("DEBEMAIL", "").strip() or "noreply@tflite-forge.invalid"
    text = address if address.endswith(">") else f"{name} <{address}>"
    if not text.isprintable() or "@" not in address:
        raise InputError(
            "DEBFULLNAME and DEBEMAIL take a name and an email address, each on one line."
        )
    return text


def write_package(folder: Path, package: DebianPackage, artifacts: Artifacts, tag: str) -> Path:
    manifest, (section, contents) = artifacts.manifest, _ABOUT[package.part]
    licenses = {
        it.path: checked_member(artifacts, it)
        for it in published(artifacts)
        if it.kind == "license"
    }
    values = {
        "package": package,
        "manifest": manifest,
        "build": name_of(artifacts),
        "tag": tag,
        "section": section,
        "contents": contents,
        "checkouts": checkouts_in(manifest.inputs),
        "maintainer": maintainer(),
        "date": formatdate(MTIME).replace("-0000", "+0000"),
    }

    def render(name: str, **more: object) -> bytes:
        return TEMPLATES.get_template(f"debian/{name}.j2").render(values | more).encode()

    notes = licenses | {
        "copyright": Member(render("copyright")),
        "changelog.gz": Member(gzip.compress(render("changelog"), mtime=0)),
    }
    members = {f"usr/{path}": it for path, it in package.members.items()}
    members |= {f"usr/share/doc/{package.name}/{path}": it for path, it in notes.items()}
    with tempfile.TemporaryDirectory(prefix="forge-deb-") as scratch:
        root = Path(scratch, "root")
        _write_tree(root, members)
        elves = [
            read_elf(root / path)
            for path, it in members.items()
            if not it.target and is_elf(root / path)
        ]
        depends = [*system_packages(elves, manifest.platform.system), *package.depends]
        size = sum(len(it.content) // 1024 + 1 for it in members.values())
        sums = (
            f"{hashlib.md5(it.content, usedforsecurity=False).hexdigest()}  {path}\n"
            for path, it in sorted(members.items())
            if not it.target
        )
        control = {
            "control": Member(render("control", depends=depends, size=size)),
            "md5sums": Member("".join(sums).encode()),
        }
        if package.part == "library":
            control["triggers"] = Member(b"activate-noawait ldconfig\n")
        if package.part == "python":
            control |= {it: Member(render(it), executable=True) for it in ("postinst", "prerm")}
        _write_tree(root, {f"DEBIAN/{name}": it for name, it in control.items()})
        _dpkg_deb("--root-owner-group", "-Zxz", "-z6", "--build", root, folder / package.file)
    return folder / package.file


def _write_tree(root: Path, members: Members) -> None:
    """Sets every mode, so that the umask does not reach the package."""
    for name, member in members.items():
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        if member.target:
            path.symlink_to(member.target)
        else:
            path.write_bytes(member.content)
            path.chmod(0o755 if member.executable else 0o644)
    for folder in (
        root,
        *(Path(it.path) for _, it in walk(root) if it.is_dir(follow_symlinks=False)),
    ):
        folder.chmod(0o755)


def _dpkg_deb(*arguments: str | Path) -> str:
    env = {"PATH": os.environ.get("PATH", os.defpath), "SOURCE_DATE_EPOCH": str(MTIME)}
    result = run([require("dpkg-deb"), *arguments], env=env | {"TMPDIR": tempfile.gettempdir()})
    if result.returncode:
        raise EnvironmentFault(
            f"dpkg-deb failed: {result.stdout.strip()}",
            "Add --skip-debs to release without Debian packages.",
        )
    return result.stdout


def write_apt_index(folder: Path) -> None:
    """apt-ftparchive would do this too, but few machines have it, and it stamps the time."""
    stanzas = [
        f"{_dpkg_deb('--field', deb)}Filename: ./{deb.name}\nSize: {deb.stat().st_size}\n"
        f"SHA256: {file_digest(deb)}\n"
        for deb in sorted(folder.glob("*.deb"))
    ]
    if not stanzas:
        return
    packages, release = (folder / name for name in INDEXES)
    packages.write_text("\n".join(stanzas), encoding="utf-8")
    release.write_text(
        f"Origin: tflite-forge\nDate: {formatdate(MTIME, usegmt=True)}\n"
        f"SHA256:\n {file_digest(packages)} {packages.stat().st_size} {packages.name}\n"
    )
