"""compare."""

from pathlib import Path
from typing import cast

from invoke.context import Context

from tflite_forge.base.errors import CheckFailed, EnvironmentFault, InputError, did_you_mean
from tflite_forge.cli.options import REQUIRED, Option
from tflite_forge.cli.output import write_json
from tflite_forge.cli.setup_options import keywords_of
from tflite_forge.cli.task import command, required


@command(
    "--expected cpu.npy --actual gpu.npy --precision fp16",
    expected=Option("The right values: .npy, .npz, .txt or raw bytes", "cpu.npy", REQUIRED),
    actual=Option("The values to judge", "gpu.npy", REQUIRED),
    precision=Option("fp32, or fp16 to allow for half-precision arithmetic", "fp16", "fp32"),
    dtype=Option("The type of a raw file", "float32", "the other file's"),
    shape=Option("The shape of both", "1,64,64,96", "what the files say"),
)
def compare(
    context: Context,
    expected: str = "",
    actual: str = "",
    precision: str = "",
    dtype: str = "",
    shape: str = "",
    atol: str = "",
    rtol: str = "",
    steps: str = "",
    json: bool = False,
) -> None:
    """Give parity's verdict for tensors from anywhere."""
    from dataclasses import asdict

    from tflite_forge.api.model_options import JudgedOptions, limits_of, precision_of
    from tflite_forge.cli.parity_text import show_comparisons
    from tflite_forge.config.shapes import parse_shape
    from tflite_forge.models.format.graph import PLAIN_TYPES
    from tflite_forge.models.tensors.causes import causes_in_values
    from tflite_forge.models.tensors.from_files import compare_files, why_inconclusive

    if dtype and dtype.lower() not in PLAIN_TYPES:
        raise InputError(f"There is no type {dtype!r}.", did_you_mean(dtype, PLAIN_TYPES))
    results = compare_files(
        Path(required(expected, "--expected")),
        Path(required(actual, "--actual")),
        limits_of(cast(JudgedOptions, keywords_of({"atol": atol, "rtol": rtol, "steps": steps}))),
        precision_of(precision or "fp32"),
        dtype.lower(),
        parse_shape(shape) if shape else None,
    )
    causes = [causes_in_values(result) for result in results]
    wrong = [result for result in results if not result.passed]
    doubts = [why_inconclusive(result) for result in results]
    if json:
        outputs = [
            result.evidence()
            | {"causes": [asdict(cause) for cause in found]}
            | ({"passed": False, "summary": doubt} if doubt else {})
            for result, found, doubt in zip(results, causes, doubts, strict=True)
        ]
        state = "failed" if wrong else "unable" if any(doubts) else "passed"
        write_json({"format": 1, "state": state, "outputs": outputs})
    else:
        show_comparisons(results, causes, doubts)
    if wrong:
        raise CheckFailed(f"{actual} does not match {expected}.")
    if any(doubts):
        raise EnvironmentFault(
            f"{actual} is not equal to {expected}, and may or may not be right.",
            "Give the tolerance: --steps 0 for masks and class ids, or --steps, --atol or --rtol.",
        )
