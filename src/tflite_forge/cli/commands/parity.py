"""The parity command."""

from tflite_forge.api import execute
from tflite_forge.cli.commands.compare import show_cause, show_wrong_values
from tflite_forge.cli.console import open_forge
from tflite_forge.cli.output import say, table, write_json
from tflite_forge.cli.results import record_json, show_record
from tflite_forge.request.checking import ParityRequest
from tflite_forge.verify.parity.report import Report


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


def _show(report: Report) -> None:
    for build in report.builds:
        say(f"{report.request.model.name} with {build.name}")
        show_record(report.record(build))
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
