"""The lock command."""

import os

from tflite_forge.cli.console import open_forge
from tflite_forge.cli.output import say, table, write_json
from tflite_forge.pipeline.locking import write_lock
from tflite_forge.pipeline.matrix import choose_cells
from tflite_forge.request.building import LockRequest
from tflite_forge.resolve.inputs import ResolveOptions


def run(request: LockRequest) -> None:
    forge = open_forge(offline=request.offline)
    locks = []
    for cell in choose_cells(forge, request.profiles, request.overrides, request.select):
        written = write_lock(forge, cell, ResolveOptions({}, request.strict))
        lock, changes = written.lock, written.changes
        locks.append({"build": lock.build, "path": written.path, "changes": changes})
        for substitution in lock.substitutions:
            forge.reporter.note(f"SUBSTITUTED: {substitution.used} for {substitution.wanted}")
        if not request.as_json:
            state = "new" if changes is None else "changed" if changes else "unchanged"
            packages = sum(len(component.packages) for component in lock.components)
            counts = f"{len(lock.components)} inputs, {packages} packages"
            say(f"{os.path.relpath(written.path)}: {state} ({counts})")
            table([(change,) for change in changes or ()], "  ")
    if request.as_json:
        write_json({"locks": locks})
