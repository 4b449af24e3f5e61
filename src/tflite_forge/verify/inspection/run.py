"""`inspect`: gathers all findings on one model."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from tflite_forge.build.manifest import Artifacts
from tflite_forge.errors import InputError, did_you_mean
from tflite_forge.verify.inspection.branches import Branch, find_branches
from tflite_forge.verify.inspection.delegation import Prediction, predict
from tflite_forge.verify.inspection.fp16 import Risk, fp16_risks
from tflite_forge.verify.inspection.support import BuildGaps, build_gaps, support
from tflite_forge.verify.inspection.work import work_of
from tflite_forge.verify.models.graph import Graph, ModelFile, Tensor
from tflite_forge.verify.models.reference import Job, run_reference
from tflite_forge.verify.parity.causes import channel_broadcasts
from tflite_forge.verify.parity.samples import make_samples
from tflite_forge.verify.setups import by_name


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
    # Multiply-adds of the main graph.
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


@dataclass(frozen=True)
class Probe:
    """The inputs with which the model is run to observe its values, as for `make_samples`."""

    files: Sequence[str] = ()
    shapes: Sequence[str] = ()
    seed: int = 0
    count: int = 3


def inspect_model(
    model: ModelFile,
    delegates: Sequence[str] = (),
    builds: Sequence[Artifacts] = (),
    probe: Probe | None = None,
) -> Inspection:
    known = support().delegates
    if stray := [name for name in delegates if name not in known]:
        raise InputError(f"inspect has no table for {stray[0]!r}.", did_you_mean(stray[0], known))
    graph = model.main
    work = {operator.index: work_of(graph, operator) for operator in graph.operators}
    peaks, samples, notes = _observe(model, probe) if probe else ({}, [], [])
    return Inspection(
        str(model.path),
        model.path.stat().st_size,
        len(model.graphs),
        _quantization(graph),
        sum(work.values()),
        [_port(tensor) for tensor in model.inputs],
        [_port(tensor) for tensor in model.outputs],
        _operator_uses(model, work),
        [predict(graph, name, work) for name in delegates or known],
        find_branches(graph, work),
        fp16_risks(graph, peaks),
        samples,
        [build_gaps(model, name, it.manifest) for name, it in by_name(builds).items()],
        [*_warnings(model), *notes],
    )


def _observe(model: ModelFile, probe: Probe) -> tuple[dict[int, float], list[str], list[str]]:
    try:
        samples = make_samples(model, probe.files, probe.shapes, probe.seed, probe.count)
        answers = run_reference([Job(model.path, it, "peaks") for it in samples.inputs.values()])
    except InputError as error:
        if probe.files or probe.shapes:
            raise
        return {}, [], [f"only constants were checked against fp16's range. {error.message}"]
    peaks: dict[int, float] = {}
    for index, peak in (item for answer in answers for item in answer.peaks.items()):
        peaks[index] = max(peak, peaks.get(index, 0))
    return peaks, list(samples.inputs), samples.notes


def _port(tensor: Tensor) -> Port:
    stored = tensor.quantization
    scale, zero_point = (stored.scales[0], stored.zero_points[0]) if stored else (None, None)
    return Port(tensor.name, tensor.type, tensor.signature, scale, zero_point)


def _operator_uses(model: ModelFile, work: Mapping[int, int]) -> list[OperatorUse]:
    counts, shares = Counter[tuple[str, bool]](), Counter[tuple[str, bool]]()
    versions: dict[tuple[str, bool], set[int]] = {}
    for graph in model.graphs:
        for operator in graph.operators:
            counts[key := (operator.name, operator.custom)] += 1
            shares[key] += work[operator.index] if graph is model.main else 0
            versions.setdefault(key, set()).add(operator.version)
    total = max(1, shares.total())
    return [
        OperatorUse(*key, sorted(versions[key]), counts[key], share / total)
        for key, share in shares.most_common()
    ]


def _quantization(graph: Graph) -> str:
    def types(wanted: Callable[[Tensor], bool]) -> str:
        return " and ".join(sorted({it.type for it in graph.tensors if wanted(it)}))

    activations = types(lambda it: bool(it.quantization) and it.index not in graph.fixed)
    weights = types(
        lambda it: (
            it.constant
            and (
                it.type == "float16"
                or (bool(it.quantization) and it.type not in ("int32", "int64"))
            )
        )
    )
    per_channel = any(it.quantization and len(it.quantization.scales) > 1 for it in graph.tensors)
    stored = f"{weights} weights{', per channel' * per_channel}"
    if activations:
        return f"{activations} activations" + f", {stored}" * bool(weights)
    return f"float activations, {stored}" if weights else "none"


def _warnings(model: ModelFile) -> list[str]:
    graph = model.main
    notes = [
        f"operator {it.index} ({it.name}) has a one-channel tensor as its first operand, which the "
        "GPU delegate can fail to broadcast; check it with `parity --delegate gpu`"
        for it in channel_broadcasts(graph, list(graph.operators))[:5]
    ]
    used = graph.ancestors(*(tensor.index for tensor in model.outputs))
    if (unused := len(graph.operators) - len(used)) and not model.stateful:
        notes.append(f"{unused} operator(s) feed no output, and every Invoke runs them")
    if any(tensor.dynamic for tensor in model.inputs):
        notes.append("work is estimated with 1 for each dynamic dimension")
    if len(model.graphs) > 1:
        notes.append("work, partitions, branches and fp16 risks cover only the main subgraph")
    return notes
