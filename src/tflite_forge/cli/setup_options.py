"""The options that parity and bench share."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tflite_forge.cli.task import real_number, required, whole_number
from tflite_forge.errors import InputError

if TYPE_CHECKING:
    from tflite_forge.build.manifest import Artifacts
    from tflite_forge.checks import Record
    from tflite_forge.config.forge import Forge
    from tflite_forge.verify.compare import Limits, Precision
    from tflite_forge.verify.setups import Choices

MAX_THREADS = 1024

SETUP_HELP = {
    "profile": "A profile's name or file, or an artifact folder; repeatable",
    "model": "A .tflite file",
    "delegate": "builtin, xnnpack, gpu, ...; repeatable or a list (default: all that were built)",
    "precision": "fp32, fp16 or both, for delegates (default: fp32, and both for gpu)",
    "delegate_library": "The shared library of an external delegate, on this machine",
    "delegate_option": "KEY=VALUE for the external delegate; repeatable",
    "shape": "NAME=1,64 sets an input's dynamic dimensions; repeatable",
    "html": "Also write one self-contained page to this file",
}
TOLERANCE_HELP = {
    "atol": "The absolute error that a float may have",
    "rtol": "The relative error that a float may have",
    "steps": "The steps by which a quantized value may be off (default: 3)",
}


def listed(values: Sequence[str] | None) -> list[str]:
    """The words of an option that may be repeated and may hold commas."""
    words = (word.strip().lower() for value in values or () for word in value.split(","))
    return list(dict.fromkeys(filter(None, words)))


def precision_of(word: str) -> "Precision":
    match word.strip().lower():
        case "fp32":
            return "fp32"
        case "fp16":
            return "fp16"
    raise InputError(f"--precision takes fp32 or fp16, not {word!r}.")


def limits_of(atol: str, rtol: str, steps: str) -> "Limits":
    from tflite_forge.verify.compare import Limits

    return Limits(
        real_number(atol, "--atol") if atol else None,
        real_number(rtol, "--rtol") if rtol else None,
        whole_number(steps, "--steps") if steps else None,
    )


def choices_of(
    delegates: Sequence[str] | None,
    precisions: Sequence[str] | None,
    threads: Sequence[str],
    library: str,
    options: Sequence[str] | None,
) -> "Choices":
    from tflite_forge.verify.setups import BUILTIN, Choices

    names = [BUILTIN if word in ("cpu", "none") else word for word in listed(delegates)]
    if library:
        names = [*(names or [BUILTIN]), "external"]
        if not Path(library).is_file():
            raise InputError(f"The delegate library {library} does not exist.")
    elif "external" in names or options:
        raise InputError("An external delegate needs --delegate-library.")
    if stray := [option for option in options or () if "=" not in option]:
        raise InputError(f"--delegate-option takes KEY=VALUE, not {stray[0]!r}.")
    counts = [whole_number(word, "--threads", 1) for word in listed(threads) or [""]]
    if max(counts) > MAX_THREADS:
        raise InputError(f"--threads takes at most {MAX_THREADS}.")
    return Choices(
        tuple(dict.fromkeys(names)),
        tuple(map(precision_of, listed(precisions))),
        tuple(dict.fromkeys(counts)),
        Path(library) if library else None,
        dict(option.split("=", 1) for option in options or ()),
    )


def builds_of(forge: "Forge", profiles: Sequence[str] | None) -> list["Artifacts"]:
    from tflite_forge.pipeline.locate import find_artifacts

    names = [
        name.strip()
        for value in profiles or [""]
        for name in ([value] if Path(value).exists() else value.split(","))
    ]
    return [find_artifacts(forge, required(name, "--profile")) for name in names]


def page_path(html: str) -> Path | None:
    if html and Path(html).is_dir():
        raise InputError(f"--html takes the name of a file, and {html} is a folder.")
    return Path(html) if html else None


def save_records(forge: "Forge", records: Iterable[tuple["Artifacts", "Record"]]) -> None:
    """Artifacts may lie in a folder that is only to be read, which is no reason to fail."""
    for artifacts, record in records:
        try:
            record.save(artifacts.folder)
        except OSError as error:
            forge.reporter.note(f"No record was saved in {artifacts.folder}: {error.strerror}")
