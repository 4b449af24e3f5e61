"""Runs `inspect`: collects all findings about one model."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from tflite_forge.base.errors import InputError
from tflite_forge.build.manifest import Artifacts, by_name
from tflite_forge.config.model_spec import ModelSpec
from tflite_forge.models.cases.case import sampling_for, why_not_runnable
from tflite_forge.models.cases.inputs import sampling_notes
from tflite_forge.models.format.graph import (
    Graph,
    ModelFile,
    Operator,
    Tensor,
    multiply_adds,
    work_of,
)
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.format.signatures import at_signature, signatures
from tflite_forge.models.inspect.delegation import (
    Prediction,
    delegates_to_analyse,
    needs_fp16_analysis,
    predict,
)
from tflite_forge.models.inspect.dynamic import first_dynamic_result
from tflite_forge.models.inspect.fp16 import Risk, fp16_risks
from tflite_forge.models.inspect.obstacles import BuildGaps, build_gaps, obstacles, stock_runtime
from tflite_forge.models.reference.process import ReferenceJob, ReferenceResult, run_fast
from tflite_forge.request.checking import InspectRequest


@dataclass(frozen=True)
class Branch:
    # A branch without inputs only returns constants. One without outputs is wasted work.
    inputs: list[str]
    outputs: list[str]
    operators: list[int]
    kinds: list[str]
    work: int
    work_share: float


def find_branches(graph: Graph, work: Mapping[int, int]) -> list[Branch]:
    """Finds the disconnected parts of a graph, largest first. Shared constants do not connect."""
    touching: dict[int, list[Operator]] = defaultdict(list)
    for operator in graph.operators:
        for index in _links(graph, operator):
            touching[index].append(operator)
    seen: set[int] = set()
    groups = []
    for start in graph.operators:
        waiting, members = [start] if _links(graph, start) else [], []
        while waiting:
            if (operator := waiting.pop()).index not in seen:
                seen.add(operator.index)
                members.append(operator)
                waiting += (it for at in _links(graph, operator) for it in touching.pop(at, []))
        groups.append(sorted(members, key=lambda it: it.index))
    outputs = {tensor.index for tensor in graph.outputs}
    groups.append(
        [it for it in graph.operators if it.index not in seen and outputs & {*it.outputs}]
    )
    total = max(1, sum(work.values()))
    branches = [_describe(graph, members, work, total) for members in groups if members]
    return sorted(branches, key=lambda branch: -branch.work)


def _links(graph: Graph, operator: Operator) -> list[int]:
    return [it for it in (*operator.inputs, *operator.outputs) if it >= 0 and it not in graph.fixed]


def _describe(graph: Graph, members: list[Operator], work: Mapping[int, int], total: int) -> Branch:
    tensors = {index for it in members for index in (*it.inputs, *it.outputs)}
    own = sum(work[operator.index] for operator in members)
    return Branch(
        [tensor.name for tensor in graph.inputs if tensor.index in tensors],
        [tensor.name for tensor in graph.outputs if tensor.index in tensors],
        [operator.index for operator in members],
        list(dict.fromkeys(operator.name for operator in members)),
        own,
        own / total,
    )


_SAMPLES = 3
_NOT_RUN = ReferenceResult([])


@dataclass(frozen=True)
class Port:
    """An input or an output."""

    name: str
    type: str
    # -1 is a dynamic dimension.
    shape: tuple[int, ...]
    scale: float | None
    zero_point: int | None


@dataclass(frozen=True)
class OperatorUse:
    name: str
    custom: bool
    versions: list[int]
    count: int
    work_share: float


@dataclass(frozen=True)
class Inspection:
    model: str
    size: int
    subgraphs: int
    quantization: str
    # The main graph's multiply-adds, plus the elements that its other operators process.
    work: int
    inputs: list[Port]
    outputs: list[Port]
    operators: list[OperatorUse]
    delegates: list[Prediction]
    branches: list[Branch]
    fp16_risks: list[Risk]
    # The inputs on which values were observed. Empty when only constants were looked at.
    fp16_samples: list[str]
    builds: list[BuildGaps]
    notes: list[str]
    signatures: list[str]
    stateful: bool
    multiply_adds: int
    # False if no analysed delegate uses fp16, so that fp16 risks were not looked for.
    fp16_checked: bool


def inspect_model(
    model: ModelFile, request: InspectRequest, builds: Sequence[Artifacts] = ()
) -> Inspection:
    spec = ModelSpec.taken_from(request).model_copy(update={"samples": _SAMPLES})
    analysed = delegates_to_analyse(request.delegates, [it.manifest for it in builds])
    model = at_signature(model, spec.signature)
    graph = model.main
    is_dynamic = any(it.dynamic for it in graph.tensors) or bool(first_dynamic_result(graph))
    is_given = bool(spec.inputs or spec.shapes)
    checks_fp16 = is_given or needs_fp16_analysis(analysed, request.delegates)
    # Running the model takes time, so it runs only for the fp16 check or for its real shapes.
    runs = (checks_fp16 or is_dynamic) and not request.static
    observed, samples, notes = _observe(model, spec) if runs else (_NOT_RUN, [], [])
    notes += [f"the profile has no {it} delegate" for it in request.delegates if it not in analysed]
    sized = with_shapes(graph, observed.shapes)
    work = {operator.index: work_of(sized, operator) for operator in graph.operators}
    if not observed.shapes and is_dynamic:
        notes.append("work is estimated from stored shapes, with 1 for each dynamic dimension")
    gaps = [build_gaps(model, name, it.manifest) for name, it in by_name(builds).items()]
    kinds = {it.manifest.own_xnnpack for it in builds if "xnnpack" in it.manifest.delegates}
    predictions = [
        predict(graph, name, work, own=own)
        for name in analysed
        for own in (sorted(kinds or {True}) if name == "xnnpack" else [False])
    ]
    if not gaps:
        found = obstacles(model, stock_runtime().tensorflow)
        notes += [f"a stock build cannot run {it.operator}: {it.reason}" for it in found]
    return Inspection(
        str(model.path),
        model.path.stat().st_size,
        len(model.graphs),
        _quantization(graph),
        sum(work.values()),
        [_port(tensor) for tensor in model.inputs],
        [_port(tensor) for tensor in model.outputs],
        _operator_uses(model, work),
        predictions,
        find_branches(graph, work),
        fp16_risks(sized, observed.peaks) if checks_fp16 else [],
        samples if checks_fp16 else [],
        gaps,
        [*(text for it in predictions for text in it.cautions), *_warnings(model), *notes],
        list(signatures(model)),
        model.stateful,
        sum(multiply_adds(sized, operator) for operator in graph.operators),
        checks_fp16,
    )


def _observe(model: ModelFile, spec: ModelSpec) -> tuple[ReferenceResult, list[str], list[str]]:
    """Runs the model. Returns its tensors' peaks and shapes, the samples' labels, and notes."""
    try:
        sampling = sampling_for(model, spec)
        samples = sampling.samples(model)
        jobs = [
            ReferenceJob(model.path, steps[-1], "peaks", steps[:-1], spec.signature)
            for steps in samples.values()
        ]
        results = run_fast(jobs)
    except InputError as error:
        if spec.inputs or spec.shapes:
            raise
        cause = why_not_runnable(read_model(model.path), spec) or error.message
        return _NOT_RUN, [], [f"only constants were checked against fp16's range. {cause}"]
    peaks: dict[int, float] = {}
    for index, peak in (item for result in results for item in result.peaks.items()):
        peaks[index] = max(peak, peaks.get(index, 0))
    observed = ReferenceResult([], peaks, shapes=results[0].shapes)
    return observed, list(samples), sampling_notes(model, sampling)


def with_shapes(graph: Graph, shapes: Mapping[int, tuple[int, ...]]) -> Graph:
    """Puts observed shapes into the graph, since a file stores 1 for each dynamic dimension."""
    tensors = (replace(it, shape=shapes.get(it.index, it.shape)) for it in graph.tensors)
    return replace(graph, tensors=tuple(tensors))


def _port(tensor: Tensor) -> Port:
    stored = tensor.quantization
    scale, zero_point = (stored.scales[0], stored.zero_points[0]) if stored else (None, None)
    return Port(tensor.name, tensor.type, tensor.signature, scale, zero_point)


def _operator_uses(model: ModelFile, work: Mapping[int, int]) -> list[OperatorUse]:
    versions: dict[tuple[str, bool], list[int]] = defaultdict(list)
    shares = Counter[tuple[str, bool]]()
    for graph in model.graphs:
        for operator in graph.operators:
            versions[key := (operator.name, operator.custom)].append(operator.version)
            shares[key] += work[operator.index] if graph is model.main else 0
    total = max(1, shares.total())
    return [
        OperatorUse(*key, sorted(set(versions[key])), len(versions[key]), share / total)
        for key, share in shares.most_common()
    ]


def _quantization(graph: Graph) -> str:
    quantized = [it for it in graph.tensors if it.quantization and it.index not in graph.fixed]
    packed = [
        it
        for it in graph.tensors
        if it.constant
        and (it.type == "float16" or it.quantization or it.scheme)
        and it.type not in ("int32", "int64")
    ]
    activations = " and ".join(sorted({it.type for it in quantized}))
    weights = " and ".join(sorted({it.type for it in packed}))
    per_channel = any(it.quantization and len(it.quantization.scales) > 1 for it in graph.tensors)
    stored = f"{weights} weights, per channel" if per_channel else f"{weights} weights"
    if schemes := sorted({it.scheme for it in graph.tensors if it.scheme}):
        stored += f", {' and '.join(schemes)}"
    if activations:
        return f"{activations} activations, {stored}" if weights else f"{activations} activations"
    return f"float activations, {stored}" if weights else "none"


def _warnings(model: ModelFile) -> list[str]:
    graph = model.main
    notes = []
    used = graph.ancestors(*(tensor.index for tensor in model.outputs))
    if (unused := len(graph.operators) - len(used)) and not model.stateful:
        notes.append(f"{unused} operator(s) feed no output, and every Invoke runs them")
    if len(model.graphs) > 1:
        notes.append("work, partitions, branches and fp16 risks cover only the main subgraph")
    return notes
