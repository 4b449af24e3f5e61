"""The compare command."""

import textwrap
from dataclasses import asdict
from functools import reduce
from operator import or_

from tflite_forge.base.errors import CheckFailed, EnvironmentFault
from tflite_forge.cli.output import say, table, write_json
from tflite_forge.models.tensors.causes import Cause, causes_in_values
from tflite_forge.models.tensors.compare import TensorComparison
from tflite_forge.models.tensors.from_files import compare_files, why_inconclusive
from tflite_forge.models.tensors.shortfall import Shortfall
from tflite_forge.request.checking import CompareRequest


def run(request: CompareRequest) -> None:
    findings = [(it, causes_in_values(it), why_inconclusive(it)) for it in compare_files(request)]
    failed = any(not result.passed for result, _, _ in findings)
    inconclusive = any(doubt for _, _, doubt in findings)
    if request.as_json:
        outputs = [
            result.evidence()
            | {"causes": [asdict(cause) for cause in causes]}
            | ({"passed": False, "summary": doubt} if doubt else {})
            for result, causes, doubt in findings
        ]
        state = "failed" if failed else "unable" if inconclusive else "passed"
        write_json({"state": state, "outputs": outputs})
    else:
        for result, causes, doubt in findings:
            state = "unable" if doubt else "passed" if result.passed else "failed"
            table([(state, result.name, doubt or result.summary())])
            show_wrong_values(result, "  ")
            for cause in causes:
                show_cause(cause)
    if failed:
        advice = reduce(or_, (Shortfall.of(result) for result, _, _ in findings)).advice
        raise CheckFailed(f"{request.actual} does not match {request.expected}: {advice}.")
    if inconclusive:
        raise EnvironmentFault(
            f"{request.actual} is not equal to {request.expected}, and may or may not be right.",
            "Give the tolerance: --steps 0 for masks and class ids, or --steps, --atol or --rtol.",
        )


def show_wrong_values(result: TensorComparison, indent: str) -> None:
    if where := result.where():
        say(f"{indent}wrong only along {'; '.join(where)}")
    rows = [
        (f"at {it['index']}", f"expected {_number(it['expected'])}", f"got {_number(it['actual'])}")
        for it in result.examples()
    ]
    table(rows, indent)


def _number(value: object) -> str:
    return f"{value:.7g}" if isinstance(value, float) else str(value)[:60]


def show_cause(cause: Cause) -> None:
    for label, text in (("cause", cause.text), ("next", cause.fix)):
        say(textwrap.fill(f"{label}: {text}", 100, subsequent_indent="  ", break_on_hyphens=False))
