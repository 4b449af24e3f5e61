"""Options that mean the same in several commands."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import user_path
from tflite_forge.config.option import Option, as_texts


def as_words(value: Any) -> tuple[str, ...]:
    """Names in any letter case, repeated or separated by commas."""
    words = (word.strip().lower() for text in as_texts(value) for word in text.split(","))
    return tuple(dict.fromkeys(filter(None, words)))


def as_assignments(value: Any) -> tuple[str, ...]:
    """KEY=VALUE texts, from such texts or from a mapping."""
    if not isinstance(value, Mapping):
        return as_texts(value)
    return tuple(
        f"{key}={str(it).lower() if isinstance(it, bool) else it}" for key, it in value.items()
    )


def as_checkouts(value: Any) -> dict[str, Path]:
    pairs = value.items() if isinstance(value, Mapping) else map(_checkout, as_texts(value))
    return {name.lower(): user_path(os.fspath(folder)).resolve() for name, folder in pairs}


def _checkout(text: str) -> tuple[str, str]:
    name, _, folder = text.partition("=")
    if not name or not folder:
        raise InputError(f"--source takes NAME=DIR, such as tensorflow=../tf, not {text!r}.")
    return name, folder


def _as_profiles(value: Any) -> tuple[str, ...]:
    """Commas separate profiles, except in a path that exists."""
    lists = ([text] if Path(text).exists() else text.split(",") for text in as_texts(value))
    return tuple(name.strip() for names in lists for name in names)


PROFILE = "A profile's name, or the path of its YAML file"
BUILT_PROFILE = "A profile's name or file, or an artifact folder"


def profiles_option(text: str, default: str = "") -> Option:
    return Option(text, "rpi3-ruy", default, flag="profile", parse=_as_profiles)


ProfileName = Annotated[str, Option(PROFILE, "rpi3-ruy")]
Overrides = Annotated[
    tuple[str, ...],
    Option("Override a profile key, as KEY=VALUE", "copts=-O3", flag="set", parse=as_assignments),
]
Checkouts = Annotated[
    dict[str, Path],
    Option(
        "Build a source tree from your own checkout, as NAME=DIR",
        "tensorflow=../tensorflow",
        flag="source",
        parse=as_checkouts,
    ),
]
Select = Annotated[
    tuple[str, ...],
    Option("Only the matrix builds whose names match. A leading ! excludes", "rpi*", "all"),
]
EngineName = Annotated[
    str, Option("auto, docker, podman or embedded", "embedded", "FORGE_ENGINE, or auto")
]
DeviceName = Annotated[
    str,
    Option(
        "qemu, qemu://board, local, ssh://user@host:port, adb://serial, or a name in the inventory",
        "ssh://pi@raspberrypi.local",
        "local if this machine can run the build, else qemu",
    ),
]
BundleFile = Annotated[
    Path | None,
    Option("Take downloads from this archive of `fetch --bundle`. Implies --offline", "inputs.tar"),
]
Strict = Annotated[bool, Option("Fail rather than substitute an input that cannot be had")]
Refresh = Annotated[bool, Option("Retry the downloads that failed earlier")]
Locked = Annotated[bool, Option("Fail if any input, flag or setting differs from the lock file")]
SkipChecks = Annotated[bool, Option("Do not run audit and smoke after building")]
Offline = Annotated[
    bool, Option("Use no network, only the cache and the site's archives", command_line_only=True)
]
Json = Annotated[
    bool,
    Option(
        "Write only JSON to standard output, even on error", flag="json", command_line_only=True
    ),
]
