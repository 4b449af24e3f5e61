"""The six main commands as functions, which docs/api.md describes.

Each takes its command's options as keywords, and prints nothing. It returns a value or raises a
`ForgeError`. With `check=False`, a failed check is returned instead of raised.
"""

from tflite_forge.api.functions import audit, bench, build, parity, release, smoke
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
