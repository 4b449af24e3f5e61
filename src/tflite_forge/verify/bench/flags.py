"""The command line of benchmark_model: from the model, and from what the binary says it knows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tflite_forge.errors import InputError
from tflite_forge.verify.models.graph import ModelFile
from tflite_forge.verify.setups import BUILTIN, PLUGIN, Setup

DELEGATES = (BUILTIN, "xnnpack", "gpu", "nnapi", "hexagon", "coreml", "external")

_FP16_FLAGS = {
    "gpu": "gpu_precision_loss_allowed",
    "nnapi": "nnapi_allow_fp16",
    "xnnpack": "xnnpack_force_fp16",
}


class MissingFlag(Exception):
    """benchmark_model would ignore the flag, and measure something else than was asked for."""


@dataclass(frozen=True)
class Effort:
    """Each round starts the binary once, for at least `runs` inferences and `seconds`."""

    rounds: int = 7
    runs: int = 10
    seconds: float = 0.5


def known_flags(help_text: str) -> frozenset[str]:
    return frozenset(re.findall(r"(?<!\S)--(\w+)=\S*\s+(?:bool|float|int\d*|string)\b", help_text))


def input_flags(model: ModelFile, shapes: Sequence[Sequence[int]], files: bool) -> dict[str, str]:
    """Each input's values lie in the file `input<position>`."""
    names = [tensor.name for tensor in model.inputs]
    # The lists have no way to quote a comma. The tool goes by position, and only warns about names.
    if len(set(names)) < len(names) or not all(re.fullmatch(r"[\w./-]+", it, re.A) for it in names):
        names = [f"input{position}" for position in range(len(names))]
    sizes = [",".join(map(str, shape)) for shape in shapes]
    # Versions differ on a last shape that is empty, as a scalar's is. No flags suit them all.
    unchanged = all(
        tuple(shape) == it.shape for shape, it in zip(shapes, model.inputs, strict=True)
    )
    if not sizes or (not sizes[-1] and unchanged):
        return {}
    flags = {"input_layer": ",".join(names), "input_layer_shape": ":".join(sizes)}
    fed = [
        f"{name}:input{at}" for at, name in enumerate(names) if model.inputs[at].type != "string"
    ]
    if files and fed:
        flags["input_layer_value_files"] = ",".join(fed)
    return flags


def setup_flags(setup: Setup, known: frozenset[str], options: Mapping[str, str]) -> dict[str, str]:
    delegate = setup.delegate
    needed = {"num_threads": str(setup.threads)}
    if delegate == "external":
        needed["external_delegate_path"] = f"./{PLUGIN}"
        if stray := [it for pair in options.items() for it in pair if re.search("[:;]", it)]:
            raise InputError(f"benchmark_model cannot pass the ':' or ';' in {stray[0]!r}.")
        if options:
            needed["external_delegate_options"] = ";".join(map(":".join, options.items()))
    elif delegate != BUILTIN:
        needed[f"use_{delegate}"] = "true"
    precision = _FP16_FLAGS.get(delegate)
    if setup.precision == "fp16" and precision is None:
        raise MissingFlag(f"benchmark_model has no flag for the precision of {delegate}")
    # The GPU delegate's default is fp16, and the others' is fp32.
    if precision and (precision in known or (setup.precision == "fp16") != (delegate == "gpu")):
        needed[precision] = str(setup.precision == "fp16").lower()
    if missing := [name for name in needed if name not in known]:
        raise MissingFlag(f"this benchmark_model has no --{missing[0]}")
    # Left alone, newer runtimes give XNNPACK whatever no other delegate took.
    return ({"use_xnnpack": "false"} if "use_xnnpack" in known else {}) | needed


def effort_flags(effort: Effort, known: frozenset[str]) -> dict[str, str]:
    wanted = {
        "num_runs": effort.runs,
        "min_secs": effort.seconds,
        "warmup_runs": 2,
        "warmup_min_secs": effort.seconds / 5,
    }
    return {name: str(value) for name, value in wanted.items() if name in known}
