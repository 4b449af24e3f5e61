"""Checks out one pinned commit, with the submodules that it points at."""

import os
from pathlib import Path

from tflite_forge.config.forge import Forge
from tflite_forge.config.sources import Origin
from tflite_forge.files import remove
from tflite_forge.processes import require, run
from tflite_forge.resolve.download import Unavailable, mirrored, without_secrets


def _git(folder: Path, *arguments: str) -> tuple[bool, str]:
    settings = ["core.autocrlf=false", "http.lowSpeedLimit=1", "http.lowSpeedTime=60"]
    env = {
        key: value for key, value in os.environ.items() if key not in ("GIT_DIR", "GIT_WORK_TREE")
    }
    result = run(
        [require("git"), *(word for it in settings for word in ("-c", it)), *arguments],
        cwd=folder,
        env=env | {"GIT_TERMINAL_PROMPT": "0", "GIT_LFS_SKIP_SMUDGE": "1", "LC_ALL": "C"},
    )
    return result.returncode == 0, without_secrets(result.stdout.strip())


def check_out(forge: Forge, origin: Origin, folder: Path) -> None:
    """Leaves the files of the commit in `folder`, without git's own."""
    _check_out(forge, str(origin.git), origin.pin, folder)
    for path in origin.submodules:
        _, entry = _git(folder, "ls-tree", "HEAD", "--", path)
        if not entry.startswith("160000 commit "):
            raise Unavailable(f"{path} is no submodule of {origin.git} at {origin.pin}.")
        address = _submodule_address(folder, path, str(origin.git))
        _check_out(forge, address, entry.split()[2], folder / path)
        remove(folder / path / ".git")
    remove(folder / ".git")


def _submodule_address(folder: Path, path: str, parent: str) -> str:
    _, listing = _git(folder, "config", "--file", ".gitmodules", "--list")
    settings = dict(line.partition("=")[::2] for line in listing.splitlines())
    key = next((k for k, v in settings.items() if k.endswith(".path") and v == path), "")
    address = settings.get(key.removesuffix("path") + "url", "")
    if not address.startswith(("./", "../")):
        return address
    while address.startswith("../"):
        parent, address = parent.rstrip("/").rpartition("/")[0], address[3:]
    return f"{parent}/{address.removeprefix('./')}"


def _check_out(forge: Forge, address: str, commit: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    _git(folder, "init", "--quiet", "--template=")
    failures = ["this run is offline"] if forge.offline else []
    for remote in () if forge.offline else mirrored(forge.site, address):
        forge.reporter.note(f"Fetching {commit[:12]} from {without_secrets(remote)}")
        fetched, output = _git(folder, "fetch", "--quiet", "--depth=1", "--", remote, commit)
        if not fetched and ("unadvertised" in output or "shallow" in output):
            # Older servers hand out only whole branches and tags.
            fetched, output = _git(folder, "fetch", "--quiet", "--", remote, "+refs/*:refs/all/*")
        if fetched:
            fetched, output = _git(folder, "checkout", "--quiet", "--detach", commit)
        if fetched:
            return
        failures.append(f"{without_secrets(remote)}: {output.splitlines()[0] if output else ''}")
    raise Unavailable(
        "\n  ".join([f"Cannot fetch commit {commit} of {without_secrets(address)}:", *failures]),
        "Clone it elsewhere, with its submodules, and build with --source NAME=DIR; or name a "
        "mirror under url_mirrors in site.yaml.",
    )
