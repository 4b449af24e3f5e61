"""Where a project's CI installs tflite-forge from: a URL, or a wheel kept in the project.

It is never installed by its bare name, because anybody could register that on a package index.
"""

import json
import re
import tempfile
import zipfile
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from tflite_forge.base.errors import EnvironmentFault, InputError
from tflite_forge.base.files import user_path, walk
from tflite_forge.base.hints import PROGRAM
from tflite_forge.config.catalog import BUILTIN_ROOT, PACKAGE

_WHEEL_NAME = r"tflite_forge-[\w.+!-]+\.whl"
_FIX = "Give a tflite_forge wheel's path or URL, or a git URL such as git+https://HOST/PATH@TAG."


@dataclass(frozen=True)
class InstallSource:
    """Either a URL for pip, or the name and content of a wheel to keep in the project."""

    url: str = ""
    wheel_name: str = ""
    wheel: bytes = b""


def parse_install_source(text: str) -> InstallSource:
    """Parses the value of --install."""
    if scp_style := re.fullmatch(r"(git@[\w.-]+):(\S+)", text):
        text = f"ssh://{scp_style[1]}/{scp_style[2].lstrip('/')}"
    if "://" not in text:
        return _wheel_file(user_path(text))
    try:
        parts = urlsplit(text)
    except ValueError as error:
        raise InputError("--install is not a URL.", _FIX) from error
    if re.search(r"\s", text):
        raise InputError("The URL of --install contains a space.", "Write it as %20.")
    login = parts.password or ("" if "ssh" in parts.scheme else parts.username)
    secrets = [login, *(value for _, value in parse_qsl(parts.query))]
    if any(it and not re.fullmatch(r"\$\{[A-Z0-9_]+\}", it) for it in secrets):
        raise InputError(
            "The URL of --install contains a login or a query, which would be committed.",
            "Write ${TOKEN} in its place, and set that variable in your CI's secrets.",
        )
    if re.fullmatch(_WHEEL_NAME, unquote(parts.path).rpartition("/")[2]):
        is_local = parts.scheme == "file"
        return _wheel_file(Path(unquote(parts.path))) if is_local else InstallSource(text)
    if parts.scheme.removeprefix("git+") not in ("https", "http", "ssh", "file", "git"):
        raise InputError(f"--install cannot use the URL scheme {parts.scheme!r}.", _FIX)
    if parts.path.endswith((".whl", ".zip", ".tar.gz")):
        raise InputError("--install names an archive that is not a tflite-forge wheel.", _FIX)
    return InstallSource(f"git+{text.removeprefix('git+')}")


def current_install_source() -> InstallSource:
    """Returns where pip installed this copy from. For a folder or a lost wheel, packs this copy."""
    try:
        distribution = metadata.distribution(PROGRAM)
    except metadata.PackageNotFoundError as error:
        raise EnvironmentFault(
            "This copy of tflite-forge is not installed, so its origin is unknown.",
            "Name a wheel or a git URL with --install.",
        ) from error
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    url, inner = origin.get("url", ""), origin.get("subdirectory")
    fragments = [f"subdirectory={inner}"] if inner else []
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    elif "archive_info" in origin and not url.startswith("file:"):
        if digest := origin["archive_info"].get("hashes", {}).get("sha256"):
            fragments.insert(0, f"sha256={digest}")
    elif url.endswith(".whl") and (file := Path(unquote(urlsplit(url).path))).is_file():
        return _wheel_file(file)
    else:
        return _repack(distribution)
    return InstallSource(f"{url}#{'&'.join(fragments)}" if fragments else url)


def _wheel_file(path: Path) -> InstallSource:
    if not re.fullmatch(_WHEEL_NAME, path.name, re.ASCII) or not path.is_file():
        raise InputError(f"{path} is not a wheel of tflite-forge.", _FIX)
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path} is truncated or damaged.", "Copy it again.")
    return InstallSource(wheel_name=path.name, wheel=path.read_bytes())


def _repack(distribution: metadata.Distribution) -> InstallSource:
    """Makes a wheel from the files of the running copy."""
    from wheel.wheelfile import WheelFile

    stem = f"tflite_forge-{distribution.version}"
    name = f"{stem}-py3-none-any.whl"
    folders = {"tflite_forge": PACKAGE}
    for folder_name in ("configs", "native", "toolchains"):
        folders[f"tflite_forge/builtin/{folder_name}"] = BUILTIN_ROOT / folder_name
    files = {
        f"{place}/{relative}": entry.path
        for place, folder in folders.items()
        for relative, entry in walk(folder, frozenset({"__pycache__"}))
        if entry.is_file()
    }
    with tempfile.TemporaryDirectory() as scratch:
        with WheelFile(path := Path(scratch, name), "w") as wheel:
            for place, file in files.items():
                wheel.write(file, place)
            for part in ("METADATA", "WHEEL", "entry_points.txt"):
                wheel.writestr(f"{stem}.dist-info/{part}", distribution.read_text(part) or "")
        return InstallSource(wheel_name=name, wheel=path.read_bytes())
