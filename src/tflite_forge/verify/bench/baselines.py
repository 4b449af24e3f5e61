"""The baseline file: saved measurements by device, model and settings."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import Field, ValidationError

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import write_atomically
from tflite_forge.base.versioned import check_format
from tflite_forge.config.fields import Model

FORMAT = 1
MAX_BYTES = 2**26
MIN_ROUNDS, MAX_ROUNDS = 5, 1000

Times = Annotated[
    list[Annotated[float, Field(ge=0, allow_inf_nan=False)]],
    Field(min_length=MIN_ROUNDS, max_length=MAX_ROUNDS),
]


class Key(Model):
    device: str
    hardware: dict[str, str]
    model_sha256: str
    # Empty for the main graph.
    signature: str = ""
    shapes: list[list[int]]
    delegate: str
    delegate_options: dict[str, str]
    precision: str
    threads: int
    product: str = "benchmark_model"


class Baseline(Model):
    key: Key
    profile: str
    model: str
    # The start-up time and the fastest inference of each round, in microseconds.
    init_us: Times
    inference_us: Times


class CountedBaseline(Model):
    """An instruction count. The `hardware` of its key is the CPU that qemu emulated."""

    key: Key
    profile: str
    model: str
    instructions: Annotated[int, Field(gt=0)]


AnyBaseline = Baseline | CountedBaseline
B = TypeVar("B", bound=AnyBaseline)


class _File(Model):
    format: Literal[1]
    baselines: list[AnyBaseline]


def load_baselines(path: Path) -> list[AnyBaseline]:
    if not path.is_file():
        raise InputError(f"There is no baseline file {path}.", "Make one with --save-baseline.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the {MAX_BYTES:,} bytes that baselines may have.")
    try:
        data = json.loads(path.read_bytes())
        check_format(data, FORMAT, path)
        return _File.model_validate(data).baselines
    except (ValidationError, ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not a baseline file, or is damaged.",
            "Restore it, or give --save-baseline another name.",
        ) from error


def save_baselines(path: Path, new: Sequence[AnyBaseline]) -> None:
    """Adds or replaces baselines, and keeps those of other keys and other profiles."""
    old = load_baselines(path) if path.exists() else []
    kept = [it for it in old if all((it.key, it.profile) != (by.key, by.profile) for by in new)]
    file = _File(format=1, baselines=[*kept, *new])
    write_atomically(path, file.model_dump_json(indent=2) + "\n")


def find_baseline(baselines: Sequence[B], key: Key, profile: str) -> B | str:
    """Returns the profile's baseline, else the only one for the key, else why there is none."""
    matching = [it for it in baselines if it.key == key]
    if own := [it for it in matching if it.profile == profile or len(matching) == 1]:
        return own[0]
    if matching:
        return f"there are baselines for {', '.join(it.profile for it in matching)}, not {profile}"
    differences = (
        [name for name, value in key if value != getattr(it.key, name)] for it in baselines
    )
    nearest = min(differences, key=len, default=[])
    return f"no baseline: the nearest differs in {', '.join(nearest)}" if nearest else "no baseline"
