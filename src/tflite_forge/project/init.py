"""`init`: writes a new project's profile, matrix and CI pipeline. It overwrites no file."""

import json
import re
import tempfile
import zipfile
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from tflite_forge.base.errors import EnvironmentFault, InputError, did_you_mean
from tflite_forge.base.files import user_path, walk, write_atomically
from tflite_forge.base.hints import PROGRAM
from tflite_forge.config.catalog import BUILTIN_ROOT, COMMAND_LINE, FOLDERS, PACKAGE, Catalog
from tflite_forge.config.fields import NAME
from tflite_forge.config.matrix import FILE, last_match, load_matrix
from tflite_forge.config.profile import Profile
from tflite_forge.config.yaml_files import with_either_suffix

_SERVICES = ("github", "gitlab", "none")
REQUIREMENTS = "ci/forge-requirements.txt"
_GITHUB_FILE, _GITLAB_FILE = ".github/workflows/forge.yml", ".gitlab-ci.yml"
# Used if the project already has a .gitlab-ci.yml, which can then include this file.
_GITLAB_INCLUDE = "ci/forge.gitlab-ci.yml"
_TEMPLATES = Path(__file__).parent / "templates"
_PROFILE = """\
format: 1
# Every key that is not set here comes from this profile. `tflite-forge profiles` lists the others.
extends: "{extends}"
description: Our own build of {extends}

# Lists are appended to the inherited ones:
# copts: [-funsafe-math-optimizations]

# Builds only what these models need, and tests the build on them. Paths are relative to this file:
# models: [../../models/model.tflite]
"""
_MATRIX = """\
format: 1
# The builds that `matrix`, `lock`, `fetch` and `release` work on. Any profile key can be an axis.
axes:
  profile: ["{name}"]
"""
_REQUIRED = """\
# No emulator can run this build, so `release` requires only these checks.
# Delete this setting once you run `smoke` on a real device.
required_checks:
  "{name}": [{checks}]
"""
_TASKS = '''\
"""Makes tflite-forge's commands available as `invoke build` and so on."""

from tflite_forge.cli import namespace

__all__ = ["namespace"]
'''
_IGNORED = ("/artifacts/", "/releases/", "/.forge/", "/site.yaml", "/site.yml")
_WHEEL_NAME = r"tflite_forge-[\w.+!-]+\.whl"
_FIX = "Give a tflite_forge wheel's path or URL, or a git URL such as git+https://HOST/PATH@TAG."


def start_project(
    folder: Path, name: str, extends: str, ci: str = "none", install: str = ""
) -> dict[str, str]:
    """Returns the path of each file, with "written", "extended" or "kept"."""
    name, extends = name.lower(), extends.lower()
    if not re.fullmatch(NAME, name) or name.startswith("_"):
        raise InputError(f"--name takes letters, digits and .+-_, such as my-pi, not {name!r}.")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    # Refuse an unknown parent. A profile that names itself extends the built-in one of that name.
    catalog = Catalog(BUILTIN_ROOT if name == extends else folder.resolve())
    catalog.files(Profile, extends, COMMAND_LINE)
    profile, matrix = (
        str(with_either_suffix(folder / it).relative_to(folder))
        for it in (f"{FOLDERS[Profile]}/{name}.yaml", FILE)
    )
    files: dict[str, str | bytes] = {
        profile: _PROFILE.format(extends=extends),
        matrix: _MATRIX.format(name=name) + _inherited_required_checks(name, extends),
        "tasks.py": _TASKS,
        **_pipeline_files(folder, ci, install),
    }
    done = {}
    for path, text in files.items():
        # A tasks.py would conflict with a package of that name.
        exists = (folder / path).exists() or (path == "tasks.py" and (folder / "tasks").is_dir())
        done[path] = "kept" if exists else "written"
        if not exists:
            write_atomically(folder / path, text)
    return done | {".gitignore": _ignore_outputs(folder / ".gitignore")}


def pipeline_advice(folder: Path, files: dict[str, str]) -> list[str]:
    """Returns the steps left for the user, given what `start_project` returned."""
    advice = []
    if files.get(_GITLAB_INCLUDE) == "written":
        advice.append(f"Add this to your {_GITLAB_FILE}: include: [{_GITLAB_INCLUDE}]")
    if files.get(REQUIREMENTS) == "written" and b"file://" in (folder / REQUIREMENTS).read_bytes():
        advice.append(f"{REQUIREMENTS} names a repository on this machine. Can your CI reach it?")
    top = _repository_of(folder)
    if top != folder.resolve() and files.get(REQUIREMENTS) == "written":
        advice.append(
            f"CI looks for the pipeline in {top}. Move it there, and set its working directory."
        )
    return advice


def _inherited_required_checks(name: str, extends: str) -> str:
    """Copies the required checks of `extends` from the built-in matrix, which the new one hides."""
    patterns = load_matrix(Catalog(BUILTIN_ROOT)).required_checks
    pattern = last_match(extends, patterns)
    return _REQUIRED.format(name=name, checks=", ".join(patterns[pattern])) if pattern else ""


def _ignore_outputs(path: Path) -> str:
    """Appends forge's outputs and the site settings to a .gitignore that lacks them."""
    old = path.read_bytes() if path.exists() else b""
    present = {line.strip().strip(b"/") for line in old.splitlines()}
    if not (missing := [it for it in _IGNORED if it.strip("/").encode() not in present]):
        return "kept"
    separator = "\n" if old and not old.endswith(b"\n") else ""
    try:
        with path.open("a") as stream:
            stream.write(separator + "\n".join(missing) + "\n")
    except OSError as error:
        # The error of a failed write has no file name, which the message about a full disk needs.
        error.filename = str(path)
        raise
    return "extended" if old else "written"


def _pipeline_files(folder: Path, service: str, install: str) -> dict[str, bytes]:
    """Returns the CI pipeline, and the files from which it installs forge."""
    service = service.lower() or _detect_service(folder)
    if service not in _SERVICES:
        raise InputError(f"--ci cannot be {service!r}. {did_you_mean(service, _SERVICES)}")
    if service == "none":
        if install:
            raise InputError("--install cannot be used with --ci none, which writes no pipeline.")
        return {}
    path = _GITHUB_FILE if service == "github" else _gitlab_path(folder)
    files = {path: (_TEMPLATES / f"{service}.yml").read_bytes()}
    if (folder / REQUIREMENTS).exists():
        if install:
            raise InputError(
                f"{folder / REQUIREMENTS} already says where forge comes from.",
                "Edit it, or delete it and run this again.",
            )
        return files | {REQUIREMENTS: b""}
    found = parse_install_source(install) if install else current_install_source()
    line = f"{PROGRAM} @ {found.url}"
    if found.wheel_name:
        line = f"./ci/{found.wheel_name}"
        if (kept := folder / line).exists() and kept.read_bytes() != found.wheel:
            raise InputError(f"{kept} exists with different contents.", "Delete it first.")
        files[f"ci/{found.wheel_name}"] = found.wheel
    return files | {REQUIREMENTS: f"# Where the pipeline gets {PROGRAM} from.\n{line}\n".encode()}


def _repository_of(folder: Path) -> Path:
    here = folder.resolve()
    return next((up for up in (here, *here.parents) if (up / ".git").exists()), here)


def _detect_service(folder: Path) -> str:
    top = _repository_of(folder)
    settings = top / ".git/config"
    is_on_gitlab = settings.is_file() and b"gitlab" in settings.read_bytes().lower()
    return "gitlab" if is_on_gitlab or (top / _GITLAB_FILE).exists() else "github"


def _gitlab_path(folder: Path) -> str:
    own = folder / _GITLAB_FILE
    is_users_own = own.is_file() and REQUIREMENTS.encode() not in own.read_bytes()
    return _GITLAB_INCLUDE if is_users_own else _GITLAB_FILE


@dataclass(frozen=True)
class InstallSource:
    """Where CI installs forge from: a URL for pip, or a wheel to keep in the project.

    forge is never installed by its bare name, since anybody could register that on a package index.
    """

    url: str = ""
    wheel_name: str = ""
    wheel: bytes = b""


def parse_install_source(text: str) -> InstallSource:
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
    """Returns where pip installed this copy from. If that is a folder or is gone, packs a wheel."""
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
