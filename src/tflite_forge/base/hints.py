"""Commands for messages to suggest, written so that the user can paste them into a shell."""

import os
import shlex
from collections.abc import Sequence

# A launcher that is not on the PATH, such as ./forge, puts its own name in this variable.
PROGRAM_VARIABLE = "FORGE_PROGRAM"
PROGRAM = "tflite-forge"


def command_line(*words: str) -> str:
    return shlex.join([os.environ.get(PROGRAM_VARIABLE) or PROGRAM, *words])


def profile_command(name: str, profile: str, overrides: Sequence[str], *options: str) -> str:
    settings = (word for override in overrides for word in ("--set", override))
    return command_line(name, "--profile", profile, *settings, *options)


def room_in_cache() -> str:
    return f"Free some space with `{command_line('clean')}`, or point FORGE_CACHE at a larger disk."


def install_command(package: str) -> str:
    """The apt command for a package. Root gets no `sudo`, which containers often lack."""
    return f"{'sudo ' if os.getuid() else ''}apt-get install {package}"
