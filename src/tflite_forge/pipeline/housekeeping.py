"""OLD IMPORT PATH."""

from importlib import import_module
from typing import Any

clean: Any = import_module("tflite_forge.project.clean").clean
