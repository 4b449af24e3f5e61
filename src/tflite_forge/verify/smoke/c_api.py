"""Smoke for a library with the TFLite C API."""

from collections.abc import Sequence
from dataclasses import replace

from tflite_forge.checks import Check
from tflite_forge.verify.compare import EXACT, Limits, compare
from tflite_forge.verify.inference import BUILTIN, Backend, TfliteLibrary
from tflite_forge.verify.models.graph import Array, Graph, Tensor
from tflite_forge.verify.runner import Condition, Result, Runner
from tflite_forge.verify.smoke.cases import Case
from tflite_forge.verify.smoke.conditions import Experiment, Variation
from tflite_forge.verify.smoke.delegation import with_delegation

_ONE, _TWO, _FOUR = (Condition(threads) for threads in (1, 2, 4))
_THREADS = [
    Variation(it, _ONE, "the thread count", f"with {it.threads} threads") for it in (_TWO, _FOUR)
]
# Their float results do not depend on how the work is split.
_ORDERLESS = ("DEQUANTIZE", "RESHAPE", "SOFTMAX")


def check_c_api(
    library: TfliteLibrary, case: Case, delegate: str, demanded: bool, hosts: dict[str, Runner]
) -> list[Check]:
    name = f"C API, {case.name}, {delegate}"
    evidence: dict[str, object] = {"binary": library.path, "sha256": library.sha256}
    graph = case.model.main

    def run(runner: Runner, conditions: Sequence[Condition]) -> list[Result]:
        installed = replace(library, runner=runner)
        return installed.run(case.sent, case.inputs, Backend(delegate), conditions)

    def difference(usual: list[Array], other: list[Array], variation: Variation) -> str:
        if len(other) != len(usual):
            return f"{len(other)} outputs came back, not {len(usual)}"
        for tensor, wanted, got in zip(graph.outputs, usual, other, strict=False):
            lenient = variation in _THREADS and _sums_floats(graph, tensor)
            tolerance = Limits().for_output(graph, tensor) if lenient else EXACT
            if not (comparison := compare(tensor.name, wanted, got, tolerance)).passed:
                return f"{tensor.name}: {comparison.summary()}"
        return ""

    def judge(result: Result) -> Check:
        check = case.judge(name, _outputs(result), evidence)
        if delegate == BUILTIN.delegate:
            if "XNNPACK delegate" not in result.log:
                return check
            detail = f"the library applies XNNPACK by itself; {check.detail}"
            return check.model_copy(update={"detail": detail})
        nodes, total, partitions = result.trial.delegation
        counts = {"nodes": nodes, "total": total, "kernels": partitions}
        return with_delegation(check, counts, demanded=demanded)

    experiment = Experiment(name, run, _outputs, difference, evidence)
    return experiment.checks(library.runner, hosts, (_ONE, _FOUR), _THREADS, judge)


def _outputs(result: Result) -> list[Array]:
    return result.trial.runs[0] if result.trial.runs else []


def _sums_floats(graph: Graph, tensor: Tensor) -> bool:
    """Threads may add floats in another order. Sums of integers, as in hybrid layers, are exact."""
    return any(
        operator.name not in _ORDERLESS
        and not graph.is_hybrid(operator)
        and any(it.type.startswith("float") for it in graph.outputs_of(operator))
        for operator in graph.ancestors(tensor.index)
    )
