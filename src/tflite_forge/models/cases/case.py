"""Prepares a model for checking: its inputs, its expected outputs and their tolerances.

A case passes when all its scenarios pass. There is one scenario for each sample. If the model's
outputs barely depend on its inputs, each sample gets a second scenario, whose model also outputs
inner tensors. Scenarios of one file share one `model` object, so it is sent to a device only once.

With `wrong_weights=True`, each scenario's model has a corrupted layer that at least one scenario is
known to detect. The expected outputs stay those of the intact model.
"""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from pydantic import SkipValidation

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import file_digest
from tflite_forge.config.model_spec import ModelSpec, TensorFiles
from tflite_forge.models.cases.inputs import (
    MAX_ELEMENTS,
    USUAL,
    Sampling,
    chosen_shapes,
    given_tensors,
    require_plain,
    sampling_notes,
)
from tflite_forge.models.cases.preparation import (
    CaseJob,
    Prepared,
    Sensitivity,
    prepare,
    why_cannot_fail,
)
from tflite_forge.models.cases.scenarios import CheckedOutput, Scenario, Steps
from tflite_forge.models.format.graph import ModelFile, work_of
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.format.signatures import at_signature, signatures
from tflite_forge.models.format.strings import tensor_bytes
from tflite_forge.models.inspect.obstacles import STOCK, Additions, obstacles
from tflite_forge.models.reference.mixed_kernels import Faults
from tflite_forge.models.reference.process import (
    ReferenceCrashed,
    ReferenceJob,
    ReferenceRefused,
    crashing_operator,
    describe,
    in_reference_process,
    run_reference,
)
from tflite_forge.models.reference.substitutes import CONVOLUTION
from tflite_forge.models.tensors.tolerances import PRECISIONS, Limits, Precision

MAX_SAMPLES = 1000
MAX_INVOKES = 10_000
# By default, a model with state runs as many steps as fit in this much work, within these bounds.
_WORK_BUDGET, _MIN_STEPS, _MAX_STEPS = 10**8, 4, 32


class ArraySpec(ModelSpec):
    """A ModelSpec whose samples come from memory, instead of from files or seeds."""

    # By the sample's label: one array for each input.
    arrays: SkipValidation[Mapping[str, Sequence[Any]]] = {}
    # Samples whose inputs change from step to step.
    sequences: SkipValidation[Mapping[str, Sequence[Sequence[Any]]]] = {}


_DEFAULTS = ModelSpec()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Case(Prepared):
    # The unmodified model, with the chosen signature as its main graph.
    model: ModelFile
    spec: ModelSpec
    # Identifies the model, inputs and tolerance in stored results. It holds no paths.
    identity: dict[str, object]
    wrong_weights: bool

    @property
    def dispute(self) -> str:
        """Why the expected outputs cannot be trusted, or "". If set, a mismatch does not fail."""
        disputes = (it.dispute for it in self.sensitivities if it.dispute)
        return next((f"{it}; give the right outputs to `smoke --expected`" for it in disputes), "")

    def why_unable(self, precision: Precision = "fp32") -> str:
        """Why a pass would prove nothing. Empty if the check could detect a fault."""
        if reason := self.dispute or why_cannot_fail(self.sensitivities, precision):
            return reason
        if self.rounding_hides_faults:
            return "rounding changes its outputs as much as another input does; give real inputs"
        results = self.wrong_weight_results(precision)
        if self.wrong_weights and all(it.passed for it in results):
            return "wrong weights change no value by more than the tolerance"
        return ""


def why_not_runnable(model: ModelFile, spec: ModelSpec = _DEFAULTS, tensorflow: str = "") -> str:
    """The message of `require_runnable`, or "" if it accepts the model."""
    try:
        require_runnable(model, spec, tensorflow)
    except InputError as error:
        return f"{error.message} {error.fix}".strip()
    return ""


def require_runnable(
    model: ModelFile, spec: ModelSpec, tensorflow: str, added: Additions = STOCK
) -> None:
    """Raises InputError if TensorFlow of that version, or the reference, cannot run the model.

    This is cheap: the model is run only if a dynamic input has no --shape.
    """
    selected = at_signature(model, spec.signature)
    _require_no_obstacle(selected, tensorflow, added)
    if not spec.outputs:
        _require_reference(selected, added)
        _require_sizes(selected, sampling_for(selected, spec), spec.signature)


def prepare_case(
    model: ModelFile, spec: ModelSpec = _DEFAULTS, *, wrong_weights: bool = False
) -> Case:
    return prepare_cases([(model, spec)], wrong_weights=wrong_weights)[0]


def prepare_cases(
    wanted: Sequence[tuple[ModelFile, ModelSpec]], *, wrong_weights: bool = False
) -> list[Case]:
    """Prepares all cases in one reference process. Raises InputError if a model cannot run."""
    selected = [(at_signature(model, spec.signature), spec) for model, spec in wanted]
    planned = [(model, spec, _job(model, spec, wrong_weights)) for model, spec in selected]
    need_reference = [(model, job) for model, spec, job in planned if not spec.outputs]
    try:
        from_reference = iter(_prepare_all([job for _, job in need_reference]))
    except ReferenceRefused:
        for model, job in need_reference:
            _require_sizes(model, job.sampling, job.signature)
        raise
    cases = []
    for model, spec, job in planned:
        prepared = (
            _from_expected(model, job, spec.outputs) if spec.outputs else next(from_reference)
        )
        identity = _identity(model, job)
        if spec.outputs:
            arrays = (tensor_bytes(it) for step in prepared.scenarios[0].expected for it in step)
            identity["expected"] = hashlib.sha256(b"".join(arrays)).hexdigest()
        base = vars(replace(prepared, notes=[*_notes(model, job), *prepared.notes]))
        case = Case(**base, model=model, spec=spec, identity=identity, wrong_weights=wrong_weights)
        cases.append(case)
    return cases


def _job(model: ModelFile, spec: ModelSpec, wrong_weights: bool) -> CaseJob:
    if not spec.outputs:
        _require_no_obstacle(model, "", Additions(custom=[CONVOLUTION]))
    elif wrong_weights:
        raise InputError(
            "--wrong-weights needs the reference, so it cannot be used with --expected."
        )
    sampling = sampling_for(model, spec)
    return CaseJob(model.path, spec.signature, sampling, Limits.of(spec), wrong_weights)


def _from_expected(model: ModelFile, job: CaseJob, files: TensorFiles) -> Prepared:
    """Uses the user's expected outputs in place of the reference's."""
    sampling, graph = job.sampling, model.main
    if seeded := [repr(it.name) for it in sampling.seeded(model).values()]:
        raise InputError(
            f"Expected outputs need a file for each input. There is none for {', '.join(seeded)}.",
            "Give each input with --input, or under `inputs`.",
        )
    [(label, steps), *_] = sampling.samples(model).items()
    given = given_tensors(model, "output", files, {})
    for at, tensor in enumerate(model.outputs):
        count = len(given.get(at, ()))
        # A case that was cut to its first step still has files with the outputs of all steps.
        if count < len(steps) or (count > len(steps) and not sampling.ready):
            raise InputError(
                f"The output {tensor.name!r} is given for {count} of {len(steps)} inference(s).",
                "Give each output with --expected, or under `outputs`.",
            )
    expected = [[given[at][step] for at in sorted(given)] for step in range(len(steps))]
    outputs = tuple(
        CheckedOutput(
            tensor.name,
            tensor.index,
            {it: (job.limits.for_output(graph, tensor, it),) for it in PRECISIONS},
        )
        for tensor in model.outputs
    )
    # The outputs for other inputs are unknown, so only require that the tolerance rejects zeros.
    zeros = [[np.zeros_like(array) for array in step] for step in expected]
    sensitivity = Sensitivity([Scenario(label, model.content, steps, expected, outputs)], zeros)
    return Prepared([sensitivity], ["it is judged by the given outputs, not by the reference"])


def _prepare_all(jobs: Sequence[CaseJob]) -> list[Prepared]:
    try:
        return _prepare_together(jobs) if jobs else []
    except ReferenceCrashed as crash:
        at = crash.call
        recovered = _prepare_after_crash(jobs[at])
    return [*_prepare_all(jobs[:at]), recovered, *_prepare_all(jobs[at + 1 :])]


def _prepare_together(jobs: Sequence[CaseJob]) -> list[Prepared]:
    return in_reference_process([(it.path, partial(prepare, it)) for it in jobs])


def _prepare_after_crash(job: CaseJob) -> Prepared:
    """Retries without the optimised kernels, then without the reference kernel that crashed."""
    try:
        return _prepare_together([replace(job, cross_check=False)])[0]
    except ReferenceCrashed:
        model = at_signature(read_model(job.path), job.signature)
        samples = list(job.sampling.samples(model).values())
        samples.append(job.sampling.unlike(model, USUAL, samples[0]))
        if (culprit := crashing_operator(model, job.signature, samples)) is None:
            raise
    same_kind = (it.index for it in model.main.operators if it.name == culprit.name)
    crashes: Faults = dict.fromkeys(same_kind, frozenset({"BUILTIN_REF"}))
    try:
        return _prepare_together([replace(job, crashes=crashes)])[0]
    except ReferenceRefused as error:
        raise ReferenceCrashed(
            f"{job.path} crashed the reference interpreter at {describe(model.main, culprit)}.",
            "TFLite's kernels stop on scales or values that they cannot compute with. Check that "
            "operator's inputs, and if it is quantized, the ranges that it was calibrated with.",
        ) from error


def _require_reference(model: ModelFile, added: Additions) -> None:
    lacking = {*added.custom, *added.versions} - {CONVOLUTION}
    if custom := [it.operator for it in obstacles(model) if it.operator in lacking]:
        raise InputError(
            f"{model.path} uses {', '.join(custom)}, which the reference lacks.",
            "Give its inputs and outputs with --input and --expected, or as `inputs` and `outputs` "
            "in its entry under the profile's `models`.",
        )


def _require_no_obstacle(model: ModelFile, tensorflow: str, added: Additions = STOCK) -> None:
    if not model.outputs:
        raise InputError(f"{model.path} has no output, so there is nothing to compare.")
    if found := obstacles(model, tensorflow, added):
        causes = "; ".join(f"{it.operator}: {it.reason}" for it in found)
        raise InputError(f"{model.path} cannot be run. {causes}.", found[0].fix)


def sampling_for(model: ModelFile, spec: ModelSpec) -> Sampling:
    """Checks the spec's shapes and files against the model, and reads the files."""
    if (samples := spec.samples or 1) > MAX_SAMPLES:
        raise InputError(f"{samples:,} samples are too many; the limit is {MAX_SAMPLES:,}.")
    for tensor in model.inputs:
        require_plain(model, tensor)
    shapes = chosen_shapes(model, spec.shapes)
    given = given_tensors(model, "input", spec.inputs, shapes)
    lengths = {len(arrays) for arrays in given.values() if len(arrays) > 1}
    if spec.invokes is not None:
        lengths.add(spec.invokes)
    if len(lengths) > 1:
        counts = " and ".join(map(str, sorted(lengths)))
        raise InputError(
            f"The input files and --invokes of {model.path} disagree: {counts} inferences."
        )
    invokes = lengths.pop() if lengths else _default_invokes(model)
    if invokes > MAX_INVOKES:
        raise InputError(f"A model is run for 1 to {MAX_INVOKES:,} inferences, not {invokes:,}.")
    sizes = (math.prod(shapes.get(at, it.shape)) for at, it in enumerate(model.inputs))
    if invokes > 1 and (total := sum(sizes) * invokes * samples) > MAX_ELEMENTS:
        raise InputError(
            f"{samples:,} sample(s) of {invokes:,} inferences are {total:,} values; "
            f"the limit is {MAX_ELEMENTS:,}."
        )
    ready: dict[str, Steps] = {}
    if isinstance(spec, ArraySpec):
        ready = {**{label: [it] * invokes for label, it in spec.arrays.items()}, **spec.sequences}
    return Sampling(shapes, given, spec.seed, samples, invokes, ready)


def _default_invokes(model: ModelFile) -> int:
    if not model.stateful:
        return 1
    work = sum(work_of(model.main, operator) for operator in model.main.operators)
    return max(_MIN_STEPS, min(_MAX_STEPS, _WORK_BUDGET // max(1, work)))


def _require_sizes(model: ModelFile, sampling: Sampling, signature: str) -> None:
    """Asks for --shape if the model does not run with its dynamic dimensions set to 1."""
    if not (unsized := sampling.unsized(model)):
        return
    [[inputs]] = replace(sampling, count=1, invokes=1).samples(model).values()
    try:
        [result] = run_reference([ReferenceJob(model.path, inputs, signature=signature)])
        works = any(array.size for array in result.outputs)
    except ReferenceRefused:
        works = False
    if not works:
        tensor = unsized[0]
        example = ",".join("N" if size < 0 else str(size) for size in tensor.signature)
        raise InputError(
            f"{model.path} does not run with its dynamic input {tensor.name!r} "
            f"as {list(tensor.shape)}.",
            f"Give its size, as --shape {tensor.name}={example} with a number for each N.",
        )


def _identity(model: ModelFile, job: CaseJob) -> dict[str, object]:
    named = {number: name for name, number in signatures(model).items()}
    return {
        "model": {"sha256": file_digest(model.path), "signature": named.get(0, "")},
        "inputs": job.sampling.identity(model),
        "tolerance": {key: it for key, it in asdict(job.limits).items() if it is not None},
    }


def _notes(model: ModelFile, job: CaseJob) -> list[str]:
    notes = sampling_notes(model, job.sampling)
    others = [name for name, number in signatures(model).items() if number]
    if others and not job.signature:
        notes.append(f"only the main graph is run; its other signatures: {', '.join(others)}")
    return notes
