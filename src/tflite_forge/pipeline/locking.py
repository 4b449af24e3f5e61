"""Writes a build's lock file, and refuses a build that differs from its lock."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tflite_forge import __version__
from tflite_forge.base.errors import InputError
from tflite_forge.base.files import write_atomically
from tflite_forge.base.hints import profile_command
from tflite_forge.config.forge import Forge
from tflite_forge.config.matrix import Cell, build_name
from tflite_forge.config.variant import Variant, load_variant
from tflite_forge.pipeline.prepare import prepare_inputs
from tflite_forge.plan.plan import make_plan
from tflite_forge.resolve.inputs import Inputs, ResolveOptions
from tflite_forge.resolve.lock import Lock, drift, flattened, read_lock

_MAX_SHOWN = 20
# Keys that a lock omits, because its flags or components cover them or they do not affect output.
_PROFILE_OMITS = {
    *("name", "description", "proven", "waive", "size_budgets", "overlays", "models"),
    *("copts", "cxxopts", "linkopts", "defines", "bazel_flags", "products", "own_products"),
}
_SOURCE_OMITS: dict[str, Any] = {
    **dict.fromkeys(("name", "description", "bazel", "bazel_flags", "configs", "sysroots"), True),
    "clones": True,
    "trees": {"__all__": {"origins", "version", "license", "cpe", "unread"}},
}


@dataclass(frozen=True)
class Locked:
    path: Path
    lock: Lock
    # The differences from the previous lock. None if there was no readable lock.
    changes: tuple[str, ...] | None


def write_lock(forge: Forge, cell: Cell, how: ResolveOptions) -> Locked:
    variant = load_variant(forge.catalog, cell.profile, cell.overrides)
    lock = _make_lock(variant, prepare_inputs(forge, variant, replace(how, contents=True)))
    path = _lock_path(forge, variant.name, variant.overrides)
    try:
        changes = tuple(drift(read_lock(path, ""), lock))
    except InputError:
        changes = None
    write_atomically(path, lock.text)
    return Locked(path, lock, changes)


def load_lock(forge: Forge, profile: str, overrides: Sequence[str], *, name: str = "") -> Lock:
    """Reads a build's lock. If `profile` is a file, `name` must give the profile's name."""
    fix = f"Run {_lock_command(profile, overrides)}, and commit the file."
    return read_lock(_lock_path(forge, name or profile, overrides), fix)


def require_no_drift(lock: Lock, variant: Variant, inputs: Inputs) -> None:
    refuse_drift(drift(lock, _make_lock(variant, inputs)), variant.name, variant.overrides)


def refuse_drift(changes: Sequence[str], profile: str, overrides: Sequence[str]) -> None:
    if not changes:
        return
    more = [f"and {len(changes) - _MAX_SHOWN} more"] if len(changes) > _MAX_SHOWN else []
    fix = f"If this is intended, run {_lock_command(profile, overrides)} and build again."
    if any(": package " in change for change in changes):
        fix += " To restore the locked packages, use --bundle with a bundle made from this lock."
    head = f"{build_name(profile, overrides)} has drifted from its lock:"
    raise InputError("\n  ".join([head, *changes[:_MAX_SHOWN], *more]), fix)


def _lock_path(forge: Forge, profile: str, overrides: Sequence[str]) -> Path:
    return forge.catalog.project / "locks" / f"{build_name(profile, overrides)}.json"


def _lock_command(profile: str, overrides: Sequence[str]) -> str:
    return f"`{profile_command('lock', profile, overrides)}`"


def _make_lock(variant: Variant, inputs: Inputs) -> Lock:
    plan = make_plan(variant, inputs.macro_readers)
    settings = {
        "profile": variant.profile.model_dump(exclude=_PROFILE_OMITS, exclude_defaults=True),
        "source": variant.source.model_dump(exclude=_SOURCE_OMITS, exclude_defaults=True),
        "compiler": variant.compiler.model_dump(exclude={"downloads"}, exclude_defaults=True),
        "product": {output.file: output.label for output in plan.outputs},
        "configure": plan.configure_env,
    }
    return Lock(
        build=build_name(variant.name, variant.overrides),
        forge_version=__version__,
        settings=dict(flattened("", settings)),
        flags=tuple(flag.text for flag in plan.flags),
        substitutions=inputs.substitutions,
        components=tuple(it for it in inputs.components if it.kind != "forge"),
    )
