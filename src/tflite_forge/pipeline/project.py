"""Starts a project. No file that exists is overwritten."""

import re
from pathlib import Path

from tflite_forge.config.catalog import BUILTIN, COMMAND_LINE, FOLDERS, Catalog
from tflite_forge.config.fields import NAME
from tflite_forge.config.matrix import FILE
from tflite_forge.config.profile import Profile
from tflite_forge.errors import InputError
from tflite_forge.files import write_atomically

_PROFILE = """\
format: 1
# Every key that is not set here comes from this profile. `tflite-forge profiles` lists the others.
extends: "{extends}"
description: Our own build of {extends}

# Lists are appended to the inherited ones:
# copts: [-funsafe-math-optimizations]
"""
_MATRIX = """\
format: 1
# What `matrix`, `lock`, `fetch` and `release` work on. Any key of a profile can be a further axis.
axes:
  profile: ["{name}"]
"""
_TASKS = '''\
"""Makes tflite-forge's commands available as `invoke build` and so on."""

from tflite_forge.cli import namespace

__all__ = ["namespace"]
'''
_IGNORED = ("/artifacts/", "/releases/")


def start_project(folder: Path, name: str, extends: str) -> dict[str, str]:
    """Returns each file, and whether it was written, extended or kept."""
    name, extends = name.lower(), extends.lower()
    if not re.fullmatch(NAME, name) or name.startswith("_"):
        raise InputError(f"--name takes letters, digits and .+-_, such as my-pi, not {name!r}.")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    own = Catalog(folder.resolve())
    (Catalog(BUILTIN) if name == extends else own).files(Profile, extends, COMMAND_LINE)
    profile = f"{FOLDERS[Profile]}/{name}"
    suffix = ".yml" if (folder / f"{profile}.yml").exists() else ".yaml"
    done = {}
    for path, text in (
        (profile + suffix, _PROFILE.format(extends=extends)),
        (FILE, _MATRIX.format(name=name)),
        ("tasks.py", _TASKS),
    ):
        # A tasks.py would compete with a package of that name.
        exists = (folder / path).exists() or (path == "tasks.py" and (folder / "tasks").is_dir())
        done[path] = "kept" if exists else "written"
        if not exists:
            write_atomically(folder / path, text)
    return done | {".gitignore": _ignore_outputs(folder / ".gitignore")}


def _ignore_outputs(path: Path) -> str:
    old = path.read_bytes() if path.exists() else b""
    present = {line.strip().strip(b"/") for line in old.splitlines()}
    if not (missing := [it for it in _IGNORED if it.strip("/").encode() not in present]):
        return "kept"
    with path.open("a") as stream:
        stream.write("\n" * (old[-1:] not in (b"", b"\n")) + "\n".join(missing) + "\n")
    return "extended" if old else "written"
