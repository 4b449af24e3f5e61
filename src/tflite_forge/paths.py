"""Paths that people type, and paths that must stay inside a folder."""

import os
from pathlib import Path, PurePosixPath


def user_path(text: str) -> Path:
    """Expands `~`. As in a shell, `~name` stays as it is where there is no such user."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def confined(root: Path, relative: str) -> Path:
    """The place to write `relative` below `root`. A link on the way that leads out is removed."""
    path, boundary = root, os.path.realpath(root)
    for part in PurePosixPath(relative).parts:
        path /= part
        if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(boundary):
            path.unlink()
    return path
