"""The inspect command."""

from collections.abc import Sequence
from dataclasses import asdict

from tflite_forge.base.errors import CheckFailed
from tflite_forge.base.units import size_text
from tflite_forge.cli.console import open_forge
from tflite_forge.cli.output import say, table, write_json
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.inspect.delegation import Prediction
from tflite_forge.models.inspect.fp16 import MEANINGS
from tflite_forge.models.inspect.obstacles import stock_runtime
from tflite_forge.models.inspect.run import Inspection, Port, inspect_model
from tflite_forge.pipeline.locate import built_or_declared
from tflite_forge.request.checking import InspectRequest

_MAX_ROWS = 10


def run(request: InspectRequest) -> None:
    builds = [built_or_declared(open_forge(), it, request.overrides) for it in request.profiles]
    found = inspect_model(read_model(request.model), request, builds)
    if request.as_json:
        write_json(asdict(found))
    else:
        _show(found)
    if lacking := next((build for build in found.builds if build.missing), None):
        causes = "; ".join(f"{name}: {reason}" for name, reason in lacking.missing.items())
        raise CheckFailed(f"{lacking.profile} cannot run {request.model}. {causes}.")


def _listed(items: Sequence[object], most: int = 6) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more


def _percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def _show_rows(rows: Sequence[Sequence[object]], indent: str = "  ") -> None:
    table(rows[:_MAX_ROWS], indent)
    if len(rows) > _MAX_ROWS:
        say(f"{indent}and {len(rows) - _MAX_ROWS} more; --json lists them all")


def _port_row(side: str, port: Port) -> tuple[object, ...]:
    scale = f"scale {port.scale:.6g}, zero point {port.zero_point}" if port.scale else ""
    return side, port.name, port.type, list(port.shape), scale


def _show(found: Inspection) -> None:
    count = sum(use.count for use in found.operators)
    size = size_text(found.size)
    say(f"{found.model}: {size}, {count} operators, {found.multiply_adds:,} multiply-adds")
    say(f"quantization: {found.quantization}")
    if found.signatures:
        say(f"signatures: {_listed(found.signatures)}")
    if found.stateful:
        say("state: it keeps values from one Invoke to the next")
    say()
    sides = (("input", found.inputs), ("output", found.outputs))
    table([_port_row(side, port) for side, ports in sides for port in ports])
    say()
    rows = [
        (
            f"{it.name} (custom)" if it.custom else it.name,
            _listed(it.versions),
            it.count,
            _percent(it.work_share),
        )
        for it in found.operators
    ]
    table([("operator", "version", "count", "work"), *rows])
    if found.delegates:
        _show_delegates(found)
    _show_branches(found)
    if found.fp16_checked:
        _show_fp16(found)
    for build in found.builds:
        lacks = f"{len(build.missing)} operator(s) or type(s)" if build.missing else "no operator"
        note = f" ({build.note})" if build.note else ""
        say(f"\n{build.profile} lacks {lacks}{note}")
        table(build.missing.items(), "  ")
    shown = {text for prediction in found.delegates for text in prediction.cautions}
    if notes := [note for note in found.notes if note not in shown]:
        say("\n" + "\n".join(f"note: {note}" for note in notes))


def _show_delegates(found: Inspection) -> None:
    say(f"\nDelegates, as predicted for TFLite {stock_runtime().tensorflow}")
    shown = {prediction.delegate for prediction in found.delegates}
    for build in found.builds:
        if absent := [it for it in build.absent_delegates if it in shown]:
            say(f"  {build.profile} was built without {' and '.join(absent)}")
    for prediction in found.delegates:
        _show_prediction(prediction)


def _show_prediction(it: Prediction) -> None:
    name = f"forge's {it.delegate}" if it.own else it.delegate
    if it.blocked_by:
        say(f"  {name} cannot be applied, since a tensor has a dynamic size: {it.blocked_by}.")
        name = f"Without that, {name}"
    pieces = f" in {len(it.partitions)} partition(s)" if it.partitions else ""
    if len(it.partitions) > 1:
        pieces += f" of {_listed(it.partitions)}"
    say(
        f"  {name} takes {it.delegated} of {it.operators} operators{pieces}: "
        f"{_percent(it.work_share)} of the work"
    )
    rows = [(op.operator, op.reason, f"at {_listed(op.indices)}") for op in it.refusals]
    _show_rows(rows, "    ")
    if it.stranded:
        say(f"    {it.stranded} more stay on the CPU, since it takes only its largest partition")
    for caution in it.cautions:
        say(f"    but {caution}")


def _show_branches(found: Inspection) -> None:
    if len(found.branches) < 2:
        return
    say(f"\n{len(found.branches)} disconnected branches, all of which every Invoke runs")
    _show_rows(
        [
            (
                f"{_percent(it.work_share)} of the work",
                f"{len(it.operators)} operator(s)",
                f"{_listed(it.inputs, 3) or 'constants'} -> {_listed(it.outputs, 3) or 'nothing'}",
            )
            for it in found.branches
        ]
    )
    if side := next((it for it in found.branches[1:] if it.inputs and it.outputs), None):
        say(
            f"  An Invoke for {_listed(side.outputs, 3)} alone does "
            f"{found.work / max(1, side.work):,.1f} times the work that it needs."
        )
        say("  Export that branch as a model of its own, or select it with SetExecutionPlan.")


def _show_fp16(found: Inspection) -> None:
    basis = f"on {_listed(found.fp16_samples, 3)}" if found.fp16_samples else "among the constants"
    say(f"\nfp16: {len(found.fp16_risks) or 'none'} of its tensors at risk {basis}")
    worst_first = sorted(found.fp16_risks, key=lambda risk: list(MEANINGS).index(risk.kind))
    _show_rows(
        [
            (
                f"operator {it.operator} ({it.operator_name})",
                it.tensor,
                f"{it.magnitude:,.0f}" if 1 < it.magnitude < 1e9 else f"{it.magnitude:.3g}",
                MEANINGS[it.kind],
            )
            for it in worst_first
        ]
    )
