"""The parity command."""

from collections.abc import Sequence

from tflite_forge.api import execute
from tflite_forge.cli.commands.compare import show_cause, show_wrong_values
from tflite_forge.cli.console import open_forge
from tflite_forge.cli.output import say, table, write_json
from tflite_forge.cli.results import record_json, show_record
from tflite_forge.request.checking import ParityRequest
from tflite_forge.verify.parity.report import Report
from tflite_forge.verify.parity.sweep import DatasetResult, percent

_MAX_UNFIT = 20


def run(request: ParityRequest) -> None:
    result = execute.parity(open_forge(offline=request.offline), request)
    if request.as_json:
        profiles = [
            {"profile": build.name} | record_json(record)
            for build, record in zip(result.details.builds, result.records, strict=True)
        ]
        write_json({"state": result.state, "model": request.model, "profiles": profiles})
    else:
        _show(result.details)
    result.demand_pass()


def _show_samples(sweeps: Sequence[DatasetResult]) -> None:
    first = sweeps[0]
    rows = [("", "fail", "top-1 agreement", "accuracy", "largest error of a sample")]
    for it in sweeps:
        shares = (percent(it.top1_agreement), percent(it.accuracy))
        rows.append((it.setup, f"{it.failed:,} of {it.samples:,}", *shares, it.spread))
    if first.labelled:
        rows.append(("the reference", "", "", percent(first.reference_accuracy), ""))
    classes = f"classes from {first.scores!r}" if first.scores else "no output holds class scores"
    say(f"\nThe data set {first.dataset} ({classes})")
    table(rows, "  ")
    for it in sweeps:
        if it.worst:
            say(f"\nThe worst samples with {it.setup}")
            table(
                [("passed" if w.passed else "failed", w.sample, w.detail) for w in it.worst], "  "
            )
    if first.unfit:
        say("\nThese samples do not fit the model, so the data set cannot pass with them")
        table([(it.sample, it.reason) for it in first.unfit[:_MAX_UNFIT]], "  ")
        if (more := len(first.unfit) - _MAX_UNFIT) > 0:
            say(f"  and {more:,} more, which --json and --html list")


def _show(report: Report) -> None:
    for build in report.builds:
        say(f"{report.request.model.name} with {build.name}")
        show_record(report.record(build))
    if sweeps := list(report.sweeps.values()):
        _show_samples(sweeps)
    shown = set()
    for trial in report.trials:
        setup = trial.setup
        if trial.wrong_outputs and (setup.profile, setup.delegate, trial.detail) not in shown:
            shown.add((setup.profile, setup.delegate, trial.detail))
            say(f"\n{setup}")
            for wrong in trial.wrong:
                result, shape = wrong.comparison, list(wrong.comparison.expected.shape)
                step = f", step {wrong.step + 1}" if len(wrong.scenario.steps) > 1 else ""
                say(f"  {result.name} {shape} on {wrong.scenario.sample}{step}: {result.summary()}")
                show_wrong_values(result, "    ")
    for cause, setups in report.findings():
        say(f"\n{'; '.join(map(str, setups))}")
        show_cause(cause)
    for setup, bug in report.reduced.items():
        say(
            f"\n{setup}: the first operator that diverges is {bug.guilty_index} ({bug.guilty_name})"
        )
        count = f"{len(bug.operators)} of {bug.original_operators} operators"
        say(f"  {bug.folder} holds the smallest failing model, with {count}:")
        table([(line,) for line in bug.operators], "    ")
        say(f"  {bug.symptom}")
        say(f"  replay: {bug.replay}")
