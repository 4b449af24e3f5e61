"""The six main commands as functions. docs/api.md describes them.

Each keyword means what the command's option of that name means. A function prints nothing. It
returns a value, or raises a `ForgeError`; with `check=False` a failed check is a value too.
The stages are imported late, so that each function loads only what it needs.
"""

from tflite_forge.api.building import build, release
from tflite_forge.api.checking import audit, smoke
from tflite_forge.api.comparing import bench, parity
from tflite_forge.api.results import Bench, Build, Measurement, Parity, Release, Verdict
from tflite_forge.base.errors import (
    BuildFailed,
    CheckFailed,
    EnvironmentFault,
    ForgeError,
    InputError,
)
from tflite_forge.base.reporter import Reporter
from tflite_forge.config.forge import Forge
from tflite_forge.records.results import Check, Record

__all__ = [
    "Bench",
    "Build",
    "BuildFailed",
    "Check",
    "CheckFailed",
    "EnvironmentFault",
    "Forge",
    "ForgeError",
    "InputError",
    "Measurement",
    "Parity",
    "Record",
    "Release",
    "Reporter",
    "Verdict",
    "audit",
    "bench",
    "build",
    "parity",
    "release",
    "smoke",
]
