"""Starts a project. No file that exists is overwritten.

The pipeline of a new project, and the files that tell it where forge comes from.

Where a project's CI gets forge from. Never by its bare name, which anybody may register.
"""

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

_WHEEL_NAME = r"tflite_forge-[\w.+!-]+\.whl"
_TAKES = "Give a tflite_forge wheel's path or URL, or a git URL such as git+https://HOST/PATH@TAG."
_NO_CACHES = frozenset({"__pycache__"})


@dataclass(frozen=True)
class InstallSource:
    """A URL for pip, or else a wheel to be kept in the project."""

    url: str = ""
    wheel_name: str = ""
    wheel: bytes = b""


def given_installation(text: str) -> InstallSource:
    if scp_style := re.fullmatch(r"(git@[\w.-]+):(\S+)", text):
        text = f"ssh://{scp_style[1]}/{scp_style[2].lstrip('/')}"
    if "://" not in text:
        return _wheel_file(user_path(text))
    try:
        parts = urlsplit(text)
    except ValueError as error:
        raise InputError("--install is not a URL.", _TAKES) from error
    if re.search(r"\s", text):
        raise InputError("The URL of --install holds a space.", "Write it as %20.")
    login = parts.password or ("" if "ssh" in parts.scheme else parts.username)
    secrets = [login, *(value for _, value in parse_qsl(parts.query))]
    if any(it and not re.fullmatch(r"\$\{[A-Z0-9_]+\}", it) for it in secrets):
        raise InputError(
            "The URL of --install holds a login or a query, which would be committed.",
            "Write ${TOKEN} in its place, and set that variable in your CI's secrets.",
        )
    if re.fullmatch(_WHEEL_NAME, unquote(parts.path).rpartition("/")[2]):
        is_local = parts.scheme == "file"
        return _wheel_file(Path(unquote(parts.path))) if is_local else InstallSource(text)
    if parts.scheme.removeprefix("git+") not in ("https", "http", "ssh", "file", "git"):
        raise InputError(f"--install cannot use a URL of the kind {parts.scheme!r}.", _TAKES)
    if parts.path.endswith((".whl", ".zip", ".tar.gz")):
        raise InputError("--install names an archive that is no wheel of tflite-forge.", _TAKES)
    return InstallSource(f"git+{text.removeprefix('git+')}")


def own_installation() -> InstallSource:
    """As pip recorded it. A folder, or a wheel that is gone, gives way to a copy of this forge."""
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
        return _repacked(distribution)
    return InstallSource(f"{url}#{'&'.join(fragments)}" if fragments else url)


def _wheel_file(path: Path) -> InstallSource:
    if not re.fullmatch(_WHEEL_NAME, path.name, re.ASCII) or not path.is_file():
        raise InputError(f"{path} is not a wheel of tflite-forge.", _TAKES)
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path} is cut short or damaged.", "Copy it again.")
    return InstallSource(wheel_name=path.name, wheel=path.read_bytes())


def _repacked(distribution: metadata.Distribution) -> InstallSource:
    from wheel.wheelfile import WheelFile

    stem = f"tflite_forge-{distribution.version}"
    name = f"{stem}-py3-none-any.whl"
    folders = {"tflite_forge": PACKAGE}
    folders |= {f"tflite_forge/builtin/{it}": BUILTIN_ROOT / it for it in ("configs", "toolchains")}
    files = {
        f"{place}/{relative}": entry.path
        for place, folder in folders.items()
        for relative, entry in walk(folder, _NO_CACHES)
        if entry.is_file()
    }
    with tempfile.TemporaryDirectory() as scratch:
        with WheelFile(path := Path(scratch, name), "w") as wheel:
            for place, file in files.items():
                wheel.write(file, place)
            for part in ("METADATA", "WHEEL", "entry_points.txt"):
                wheel.writestr(f"{stem}.dist-info/{part}", distribution.read_text(part) or "")
        return InstallSource(wheel_name=name, wheel=path.read_bytes())


SERVICES = ("github", "gitlab", "none")
REQUIREMENTS = "ci/forge-requirements.txt"
GITHUB_FILE, GITLAB_FILE = ".github/workflows/forge.yml", ".gitlab-ci.yml"
# For a project whose .gitlab-ci.yml is its own.
GITLAB_INCLUDE = "ci/forge.gitlab-ci.yml"
_TEMPLATES = Path(__file__).parent / "templates"


def pipeline_files(folder: Path, service: str, install: str) -> dict[str, bytes]:
    service = service.lower() or _usual_service(folder)
    if service not in SERVICES:
        raise InputError(f"--ci cannot be {service!r}. {did_you_mean(service, SERVICES)}")
    if service == "none":
        if install:
            raise InputError("--install is for a pipeline, and --ci none writes none.")
        return {}
    path = GITHUB_FILE if service == "github" else _gitlab_place(folder)
    files = {path: (_TEMPLATES / f"{service}.yml").read_bytes()}
    if (folder / REQUIREMENTS).exists():
        if install:
            raise InputError(
                f"{folder / REQUIREMENTS} already says where forge comes from.",
                "Edit it, or delete it and run this again.",
            )
        return files | {REQUIREMENTS: b""}
    found = given_installation(install) if install else own_installation()
    line = f"{PROGRAM} @ {found.url}"
    if found.wheel_name:
        line = f"./ci/{found.wheel_name}"
        if (kept := folder / line).exists() and kept.read_bytes() != found.wheel:
            raise InputError(f"{kept} is another wheel of that name.", "Delete it first.")
        files[f"ci/{found.wheel_name}"] = found.wheel
    return files | {REQUIREMENTS: f"# Where the pipeline gets {PROGRAM} from.\n{line}\n".encode()}


def pipeline_advice(folder: Path, files: dict[str, str]) -> list[str]:
    """What is left for the user to do, given the state of each file."""
    advice = []
    if files.get(GITLAB_INCLUDE) == "written":
        advice.append(f"Add this to your {GITLAB_FILE}: include: [{GITLAB_INCLUDE}]")
    if files.get(REQUIREMENTS) == "written" and b"file://" in (folder / REQUIREMENTS).read_bytes():
        advice.append(f"{REQUIREMENTS} names a repository on this machine. Can your CI reach it?")
    top = _repository_of(folder)
    if top != folder.resolve() and files.get(REQUIREMENTS) == "written":
        advice.append(f"CI looks for its file in {top}. Move it there, and set its working folder.")
    return advice


def _repository_of(folder: Path) -> Path:
    here = folder.resolve()
    return next((up for up in (here, *here.parents) if (up / ".git").exists()), here)


def _usual_service(folder: Path) -> str:
    top = _repository_of(folder)
    settings = top / ".git/config"
    is_hosted_there = settings.is_file() and b"gitlab" in settings.read_bytes().lower()
    return "gitlab" if is_hosted_there or (top / GITLAB_FILE).exists() else "github"


def _gitlab_place(folder: Path) -> str:
    own = folder / GITLAB_FILE
    is_foreign = own.is_file() and REQUIREMENTS.encode() not in own.read_bytes()
    return GITLAB_INCLUDE if is_foreign else GITLAB_FILE


_PROFILE = """\
format: 1
# Every key that is not set here comes from this profile. `tflite-forge profiles` lists the others.
extends: "{extends}"
description: Our own build of {extends}

# Lists are appended to the inherited ones:
# copts: [-funsafe-math-optimizations]

# Keeps only what these models need, and tests the build on them. Paths start from this file:
# models: [../../models/model.tflite]
"""
_MATRIX = """\
format: 1
# What `matrix`, `lock`, `fetch` and `release` work on. Any key of a profile can be a further axis.
axes:
  profile: ["{name}"]
"""
_REQUIRED = """\
# No emulator runs this build, so `release` asks only for these. With a device, delete the lines.
required_checks:
  "{name}": [{checks}]
"""
_TASKS = '''\
"""Makes tflite-forge's commands available as `invoke build` and so on."""

from tflite_forge.cli import namespace

__all__ = ["namespace"]
'''
_IGNORED = ("/artifacts/", "/releases/", "/.forge/")


def start_project(
    folder: Path, name: str, extends: str, ci: str = "none", install: str = ""
) -> dict[str, str]:
    """Returns each file, and whether it was written, extended or kept."""
    name, extends = name.lower(), extends.lower()
    if not re.fullmatch(NAME, name) or name.startswith("_"):
        raise InputError(f"--name takes letters, digits and .+-_, such as my-pi, not {name!r}.")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    own = Catalog(folder.resolve())
    (Catalog(BUILTIN_ROOT) if name == extends else own).files(Profile, extends, COMMAND_LINE)
    profile = f"{FOLDERS[Profile]}/{name}"
    suffix = ".yml" if (folder / f"{profile}.yml").exists() else ".yaml"
    files: dict[str, str | bytes] = {
        profile + suffix: _PROFILE.format(extends=extends),
        FILE: _MATRIX.format(name=name) + _lesser_checks(name, extends),
        "tasks.py": _TASKS,
        **pipeline_files(folder, ci, install),
    }
    done = {}
    for path, text in files.items():
        # A tasks.py would compete with a package of that name.
        exists = (folder / path).exists() or (path == "tasks.py" and (folder / "tasks").is_dir())
        done[path] = "kept" if exists else "written"
        if not exists:
            write_atomically(folder / path, text)
    return done | {".gitignore": _ignore_outputs(folder / ".gitignore")}


def _lesser_checks(name: str, extends: str) -> str:
    """The project's matrix hides the built-in one, and with it what that says of `extends`."""
    patterns = load_matrix(Catalog(BUILTIN_ROOT)).required_checks
    pattern = last_match(extends, patterns)
    return _REQUIRED.format(name=name, checks=", ".join(patterns[pattern])) if pattern else ""


def _ignore_outputs(path: Path) -> str:
    old = path.read_bytes() if path.exists() else b""
    present = {line.strip().strip(b"/") for line in old.splitlines()}
    if not (missing := [it for it in _IGNORED if it.strip("/").encode() not in present]):
        return "kept"
    with path.open("a") as stream:
        if old and not old.endswith(b"\n"):
            stream.write("\n")
        stream.write("\n".join(missing) + "\n")
    return "extended" if old else "written"
