"""Settings of a machine or a CI system, which never change what is built."""

import os
from pathlib import Path

from pydantic import PositiveFloat, PositiveInt

from tflite_forge.config.fields import Line, Model, Size
from tflite_forge.config.nodes import ConfigError, Node, Place, Problem
from tflite_forge.config.reader import read_file
from tflite_forge.config.validation import validate, without_format
from tflite_forge.paths import user_path


class Site(Model):
    """Each key can also be set as the variable FORGE_<KEY>, which wins over the file."""

    debian_mirror: Line | None = None
    conda_mirror: Line | None = None
    # The start of a URL or git address, and what to try in its place first.
    url_mirrors: dict[Line, Line] = {}
    # Folders that are searched for a download, by checksum, before the network is.
    archives: tuple[Line, ...] = ()
    # How long a download may stay silent before it is tried again.
    stall_seconds: PositiveFloat = 30
    jobs: PositiveInt | None = None
    cache_limit: Size = 30 * 1000**3
    remote_cache: Line | None = None
    remote_cache_read_only: bool = False
    remote_executor: Line | None = None
    # Such as `Authorization=Bearer ...`. Like a password in a URL, it is never logged.
    remote_header: Line | None = None


def load_site(project: Path) -> Site:
    """Reads the file that FORGE_SITE names, or else the project's site.yaml if it has one."""
    problems: list[Problem] = []
    entries: dict[str, Node] = {}
    path = user_path(os.environ.get("FORGE_SITE") or str(project / "site.yaml"))
    if os.environ.get("FORGE_SITE") or path.exists():
        entries = without_format(read_file(path, str(path), problems), problems).entries
    for key in Site.model_fields:
        if text := os.environ.get(variable := f"FORGE_{key.upper()}"):
            place = Place(variable)
            entries[key] = Node(text, place)
            if key == "archives":
                entries[key] = Node([Node(it, place) for it in text.split(os.pathsep)], place)
            elif key == "url_mirrors":
                pairs = (pair.partition("=") for pair in text.split())
                entries[key] = Node({old: Node(new, place) for old, _, new in pairs}, place)
    site = validate(Site, Node(entries, Place(str(path))), problems)
    if site is None or problems:
        raise ConfigError(problems)
    start = entries["archives"].place.folder if "archives" in entries else Path()
    archives = tuple(str((start / user_path(it)).absolute()) for it in site.archives)
    return site.model_copy(update={"archives": archives})
