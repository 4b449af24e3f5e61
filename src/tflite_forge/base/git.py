"""Runs git without the user's hooks, prompts or line-ending conversion."""

import os
import shutil
import subprocess
from pathlib import Path

from tflite_forge.base.processes import require, spawned

_SETTINGS = (
    "core.autocrlf=false",
    f"core.hooksPath={os.devnull}",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
)
# When forge runs inside a git hook, these variables point at the user's own repository.
_REPO_ENV = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")


class GitFailed(Exception):
    """The message is git's first error line, which may contain credentials."""


def run_git(folder: Path, *arguments: str, timeout: float | None = None) -> str:
    """Runs git in `folder`, and returns its standard output."""
    env = {key: value for key, value in os.environ.items() if key not in _REPO_ENV}
    env |= {"GIT_TERMINAL_PROMPT": "0", "GIT_LFS_SKIP_SMUDGE": "1", "LC_ALL": "C"}
    command = [require("git"), *(word for it in _SETTINGS for word in ("-c", it)), *arguments]
    with spawned(command, cwd=folder, env=env, stderr=subprocess.PIPE) as process:
        try:
            output, errors = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired as error:
            raise GitFailed(f"no answer in {timeout:g} s") from error
    if process.returncode:
        lines = errors.decode(errors="replace").strip().splitlines()
        first = lines[0] if lines else f"git ended with status {process.returncode}"
        raise GitFailed(next((it for it in lines if it.startswith(("fatal", "error"))), first))
    return os.fsdecode(output).strip()


def head_of(folder: Path) -> tuple[str, bool]:
    """The commit that is checked out, or "" if none, and whether tracked files differ from it."""
    if not shutil.which("git"):
        return "", False
    try:
        changes = run_git(folder, "status", "--porcelain", "--untracked-files=no")
        return run_git(folder, "rev-parse", "HEAD"), bool(changes)
    except GitFailed:
        return "", False


def probe_remote(folder: Path, remote: str, timeout: float) -> None:
    """Raises GitFailed unless the remote answers in time.

    git has no timeout for connecting, so a firewall that drops packets would cost minutes.
    """
    run_git(folder, "ls-remote", "--tags", "--", remote, "none", timeout=timeout)
