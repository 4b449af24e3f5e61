"""The keywords that say how a model is fed, run and judged, in smoke, parity and bench."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from tflite_forge.api import arguments
from tflite_forge.api.arguments import Paths, PathText, Words, real, texts, whole, words
from tflite_forge.base.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from tflite_forge.models.cases.case import CaseSettings
    from tflite_forge.models.tensors.tolerances import Limits, Precision
    from tflite_forge.verify.setups import Choices

MAX_THREADS = 1024
# Tensors by name or position. The command line's texts, such as "0=audio.npy", do as well.
Files = Paths | Mapping[str, PathText] | Mapping[int, PathText]
Shapes = Words | Mapping[str, Sequence[int]] | Mapping[int, Sequence[int]]


class RunOptions(TypedDict, total=False):
    shapes: Shapes
    inputs: Files
    seed: int
    signature: str
    delegates: Words
    delegate_library: PathText | None
    delegate_options: Words | Mapping[str, str]


class JudgedOptions(RunOptions, total=False):
    expected: Files
    samples: int
    invokes: int
    atol: float
    rtol: float
    steps: int


def demand_known(given: Mapping[str, object], known: Mapping[str, object]) -> None:
    """A misspelt keyword would be ignored, and its check would pass without it."""
    if stray := [name for name in given if name not in known]:
        raise TypeError(f"unexpected keyword {stray[0]!r}. {did_you_mean(stray[0], known)}")


def limits_of(options: JudgedOptions) -> "Limits":
    from tflite_forge.models.tensors.tolerances import Limits

    return Limits(
        real(options["atol"], "--atol") if "atol" in options else None,
        real(options["rtol"], "--rtol") if "rtol" in options else None,
        whole(options["steps"], "--steps") if "steps" in options else None,
    )


def settings_of(options: JudgedOptions, usual_samples: int = 1) -> "CaseSettings":
    from tflite_forge.models.cases.case import CaseSettings

    shapes = options.get("shapes", ())
    if isinstance(shapes, Mapping):
        shapes = [f"{name}={','.join(map(str, sizes))}" for name, sizes in shapes.items()]
    return CaseSettings(
        texts(shapes),
        _files(options.get("inputs", ())),
        whole(options.get("seed", 0), "--seed"),
        whole(options.get("samples", usual_samples), "--samples", 1),
        limits_of(options),
        options.get("signature", ""),
        whole(options["invokes"], "--invokes", 1) if "invokes" in options else None,
        expected=_files(options.get("expected", ())),
    )


def _files(files: Files) -> tuple[str, ...]:
    if isinstance(files, Mapping):
        return tuple(f"{name}={os.fspath(path)}" for name, path in files.items())
    return texts(files)


def precision_of(word: str) -> "Precision":
    match word.strip().lower():
        case "fp32":
            return "fp32"
        case "fp16":
            return "fp16"
    raise InputError(f"--precision takes fp32 or fp16, not {word!r}.")


def choices_of(
    options: RunOptions,
    precisions: Words = (),
    threads: int | Sequence[int] = 1,
    wheel: bool = False,
) -> "Choices":
    from tflite_forge.run.binaries import ANY_PLUGIN
    from tflite_forge.run.setups import BUILTIN
    from tflite_forge.verify.setups import Choices

    counts = [
        whole(it, "--threads", 1)
        for it in (threads if isinstance(threads, Iterable) else [threads])
    ]
    if not counts or max(counts) > MAX_THREADS:
        raise InputError(f"--threads takes at least one count, and at most {MAX_THREADS} threads.")
    names = [BUILTIN if it in ("cpu", "none") else it for it in words(options.get("delegates", ()))]
    library, plugin_options = _plugin(options)
    if library:
        names = [*(names or [BUILTIN]), ANY_PLUGIN]
    return Choices(
        tuple(dict.fromkeys(names)),
        tuple(map(precision_of, words(precisions))),
        tuple(dict.fromkeys(counts)),
        library,
        plugin_options,
        wheel=wheel,
    )


def _plugin(options: RunOptions) -> tuple[Path | None, dict[str, str]]:
    library = arguments.path_or_none(options.get("delegate_library"))
    if library and not library.is_file():
        raise InputError(f"The delegate library {library} does not exist.")
    pairs = arguments.overrides_of(options.get("delegate_options", ()))
    if stray := [pair for pair in pairs if "=" not in pair]:
        raise InputError(f"--delegate-option takes KEY=VALUE, not {stray[0]!r}.")
    return library, dict(pair.split("=", 1) for pair in pairs)
