"""Finds where a contender's work goes, and which operators its delegate left to slower kernels."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from tflite_forge.base.errors import InputError
from tflite_forge.device.select import open_counter
from tflite_forge.models.format.graph import work_of
from tflite_forge.models.inspect.run import with_shapes
from tflite_forge.models.reference.mixed_kernels import computing_operators
from tflite_forge.models.reference.process import ReferenceJob, run_fast
from tflite_forge.run.benchmark_log import OperatorTime
from tflite_forge.run.drivers.base import Effort
from tflite_forge.run.drivers.benchmark_model import BenchmarkTool
from tflite_forge.run.setups import BUILTIN
from tflite_forge.verify.bench.contenders import Contender
from tflite_forge.verify.bench.report import OperatorShare
from tflite_forge.verify.setups import why_not_applicable

_ONE_RUN = Effort(rounds=1, runs=1, seconds=0)
# Each row is an operator's type, whether it runs on a built-in kernel, and its cost.
Rows = list[tuple[str, bool, float]]


def work_by_operator(
    contender: Contender,
) -> tuple[tuple[OperatorShare, ...], str, dict[str, int] | None]:
    """Returns the shares, what they are shares of, and how many operators of each type fell back.

    The last is None if that is not known, or if the setup has no delegate.
    """
    setup, graph = contender.setup, contender.case.model.main
    if profile := _profile(contender):
        types = {it.name for it in graph.operators}
        rows = [
            (it.type, it.type in types and not it.name.startswith("Delegate/"), it.time)
            for it in profile
        ]
        unit, is_known = "instructions" if contender.series.instructions else "time", True
    else:
        rows, unit = _estimate(contender), "multiply-adds and elements, estimated from the model"
        is_known = contender.plan is not None
    costs = Counter[tuple[str, bool]]()
    for name, is_builtin, cost in rows:
        costs[name, is_builtin or not setup.is_delegated] += round(cost)
    shares = tuple(
        OperatorShare(name, BUILTIN if is_builtin else setup.delegate, cost / (costs.total() or 1))
        for (name, is_builtin), cost in costs.most_common()
    )
    left = Counter(name for name, is_builtin, _ in rows if is_builtin)
    return shares, unit, dict(left.most_common()) if is_known and setup.is_delegated else None


def _profile(contender: Contender) -> Sequence[OperatorTime]:
    """Only benchmark_model has a profiler. It has the same kernels as its build's libraries."""
    installation, series = contender.tool.installation, contender.series
    binaries, setup, workload = installation.binaries, contender.setup, contender.case.workload
    file = binaries.by_role.get("benchmark")
    if series.operators or not file or why_not_applicable(setup.delegate, binaries, "benchmark"):
        return series.operators
    with open_counter(installation.device) as counter:
        if not counter or not series.instructions:
            return BenchmarkTool(installation, file).profile(setup, workload, contender.effort)
        tool = BenchmarkTool(binaries.install(counter, installation.prefix), file)
        with counter.counting_clock():
            return tool.profile(replace(setup, threads=1), workload, _ONE_RUN)


def _estimate(contender: Contender) -> Rows:
    case, plan = contender.case, contender.plan
    graph = case.model.main
    with suppress(InputError):
        job = ReferenceJob(case.path, case.workload.inputs, "peaks", signature=case.signature)
        graph = with_shapes(graph, run_fast([job])[0].shapes)
    # A wheel does not show who runs an operator that only writes a variable.
    feeding = {it.index for it in graph.ancestors(*(tensor.index for tensor in graph.outputs))}
    left = feeding.intersection(plan or ())
    return [(it.name, it.index in left, work_of(graph, it)) for it in computing_operators(graph)]
