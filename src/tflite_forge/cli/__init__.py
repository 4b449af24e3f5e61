"""The command line. `namespace` holds its commands, as invoke tasks."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tflite_forge.cli.task import namespace

__all__ = ["namespace"]


def __getattr__(name: str) -> object:
    """Imports the tasks on first use, so that `cli.endings` can report a failure to import them."""
    if name != "namespace":
        raise AttributeError(name)
    from tflite_forge.cli.task import namespace

    return namespace
