"""The text of parity and compare."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tflite_forge.cli.output import say, show_record, table
from tflite_forge.models.tensors.causes import Cause
from tflite_forge.models.tensors.compare import TensorComparison

# It needs LiteRT, which a 32-bit Pi lacks, and compare does not.
if TYPE_CHECKING:
    from tflite_forge.verify.parity.report import Report


def _show_places(result: TensorComparison, indent: str) -> None:
    if where := result.where():
        say(f"{indent}wrong only along {'; '.join(where)}")
    rows = [
        (f"at {it['index']}", f"expected {_number(it['expected'])}", f"got {_number(it['actual'])}")
        for it in result.examples()
    ]
    table(rows, indent)


def _number(value: object) -> str:
    return f"{value:.7g}" if isinstance(value, float) else str(value)[:60]


def _show_cause(cause: Cause) -> None:
    for label, text in (("cause", cause.text), ("next", cause.fix)):
        say(textwrap.fill(f"{label}: {text}", 100, subsequent_indent="  ", break_on_hyphens=False))


def show_comparisons(
    results: Sequence[TensorComparison], causes: Sequence[Sequence[Cause]], doubts: Sequence[str]
) -> None:
    for result, found, doubt in zip(results, causes, doubts, strict=True):
        state = "unable" if doubt else "passed" if result.passed else "failed"
        table([(state, result.name, doubt or result.summary())])
        _show_places(result, "  ")
        for cause in found:
            _show_cause(cause)


def show_parity(report: "Report") -> None:
    for session in report.sessions:
        say(f"{report.request.model.path.name} with {session.name}")
        show_record(report.record(session))
    shown = set()
    for trial in report.trials:
        setup = trial.setup
        if trial.wrong_outputs and (setup.profile, setup.delegate, trial.detail) not in shown:
            shown.add((setup.profile, setup.delegate, trial.detail))
            say(f"\n{setup}")
            for wrong in trial.wrong:
                result, shape = wrong.comparison, list(wrong.comparison.expected.shape)
                step = f", step {wrong.step + 1}" if len(wrong.feed.steps) > 1 else ""
                say(f"  {result.name} {shape} on {wrong.feed.sample}{step}: {result.summary()}")
                _show_places(result, "    ")
    for cause, setups in report.findings():
        say(f"\n{'; '.join(map(str, setups))}")
        _show_cause(cause)
    for setup, bug in report.reduced.items():
        say(
            f"\n{setup}: the first operator that diverges is {bug.guilty_index} ({bug.guilty_name})"
        )
        count = f"{len(bug.operators)} of {bug.original_operators} operators"
        say(f"  {bug.folder} holds the smallest failing model, with {count}:")
        table([(line,) for line in bug.operators], "    ")
        say(f"  {bug.symptom}")
        say(f"  replay: {bug.replay}")
