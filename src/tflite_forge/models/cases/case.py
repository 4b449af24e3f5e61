"""Prepares a model for checking: its inputs, its expected outputs and their tolerances.

    spec = ModelSpec(shapes={"audio": (1, 1280)}, samples=3)
    require_runnable(model, spec, manifest.tensorflow)   # cheap enough to do before a build
    case = prepare_case(model, spec)                    # or prepare_cases, for several
    if reason := case.why_unable(precision):
        ...                                             # the check could not have failed
    for scenario in case.scenarios:
        # Make a new interpreter for `scenario.model`, and resize its inputs to the first step's
        # shapes. For each of `scenario.steps`, set the inputs, invoke, and keep the outputs.
        scenario.check(outputs_of_each_step, precision).passed

A case passes when all its scenarios pass. There is one scenario for each sample. If the model's
outputs barely depend on its inputs, each sample gets a second scenario, whose model also outputs
inner tensors. Scenarios of one file share one `model` object, so it is sent to a device only once.

With `wrong_weights=True`, each scenario's model has a corrupted layer that at least one scenario is
known to detect. The expected outputs stay those of the intact model.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

from pydantic import SkipValidation

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import file_digest
from tflite_forge.config.model_spec import ModelSpec
from tflite_forge.models.cases.expected import expected_digest, with_expected
from tflite_forge.models.cases.inputs import (
    MAX_ELEMENTS,
    USUAL,
    Sampling,
    chosen_shapes,
    given_tensors,
    require_plain,
    sampling_notes,
)
from tflite_forge.models.cases.preparation import CaseJob, Prepared, has_nonempty_output, prepare
from tflite_forge.models.cases.scenarios import Scenario
from tflite_forge.models.cases.sensitivity import why_cannot_fail
from tflite_forge.models.format.graph import ModelFile, work_of
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.format.signatures import at_signature, signatures
from tflite_forge.models.inspect.obstacles import STOCK, Additions, obstacles
from tflite_forge.models.reference.crashes import crashing_operator, describe
from tflite_forge.models.reference.mixed_kernels import Faults
from tflite_forge.models.reference.process import (
    ReferenceCrashed,
    ReferenceRefused,
    in_reference_process,
)
from tflite_forge.models.tensors.tolerances import Limits, Precision

MAX_SAMPLES = 1000
MAX_STEPS = 10_000
# By default, a model with state runs as many steps as fit in this much work, within these bounds.
_STEP_WORK, _FEWEST_STEPS, _MOST_STEPS = 10**8, 4, 32


class ArraySpec(ModelSpec):
    """Takes its samples from memory, instead of from files or seeds."""

    # By the sample's label: one array for each input.
    arrays: SkipValidation[Mapping[str, Sequence[Any]]]


_DEFAULTS = ModelSpec()


@dataclass(frozen=True, eq=False)
class Case:
    # The unmodified model, with the chosen signature as its main graph.
    model: ModelFile
    spec: ModelSpec
    # Identifies the model, inputs and tolerance in stored results. It holds no paths.
    identity: dict[str, object]
    notes: list[str]
    wrong_weights: bool
    _prepared: Prepared = field(repr=False)

    @property
    def scenarios(self) -> list[Scenario]:
        """The scenarios of the unmodified model come first."""
        return [
            scenario
            for sensitivity in self._prepared.sensitivities
            for scenario in sensitivity.scenarios
        ]

    @property
    def dispute(self) -> str:
        """Why the expected outputs are unknown, if they are. Then not even a mismatch counts."""
        disputes = filter(
            None, (sensitivity.dispute for sensitivity in self._prepared.sensitivities)
        )
        return next((f"{it}; give the right outputs to `smoke --expected`" for it in disputes), "")

    @property
    def reference_faults(self) -> Faults:
        return {at: it for one in self._prepared.sensitivities for at, it in one.faults.items()}

    def why_unable(self, precision: Precision = "fp32") -> str:
        """Why a pass would prove nothing. Empty if the check can fail."""
        if reason := self.dispute or why_cannot_fail(self._prepared.sensitivities, precision):
            return reason
        if self._prepared.rounding_hides_faults:
            return "rounding changes its outputs as much as another input does; give real inputs"
        faulty = zip(self.scenarios, self._prepared.wrong_weight_outputs, strict=False)
        if self.wrong_weights and all(
            scenario.check(it, precision).passed for scenario, it in faulty
        ):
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
    model: ModelFile,
    spec: ModelSpec = _DEFAULTS,
    tensorflow: str = "",
    added: Additions = STOCK,
) -> None:
    """Raises InputError if TensorFlow of that version, or the reference, cannot run the model.

    This is cheap: the model is run only if a dynamic input was given no size.
    """
    entered = at_signature(model, spec.signature)
    _require_no_obstacle(entered, tensorflow, added)
    if not spec.outputs:
        _require_reference(entered, added)
        _require_sizes(entered, sampling_for(entered, spec), spec.signature)


def prepare_case(
    model: ModelFile, spec: ModelSpec = _DEFAULTS, *, wrong_weights: bool = False
) -> Case:
    return prepare_cases([(model, spec)], wrong_weights=wrong_weights)[0]


def prepare_cases(
    wanted: Sequence[tuple[ModelFile, ModelSpec]], *, wrong_weights: bool = False
) -> list[Case]:
    """Prepares all cases in one reference process. Raises InputError if a model cannot run."""
    unknown = [(model, spec) for model, spec in wanted if not spec.outputs]
    referred = iter(_from_reference(unknown, wrong_weights) if unknown else ())
    return [
        _from_expected(model, spec, wrong_weights) if spec.outputs else next(referred)
        for model, spec in wanted
    ]


def _from_expected(model: ModelFile, spec: ModelSpec, wrong_weights: bool) -> Case:
    if wrong_weights:
        raise InputError(
            "--wrong-weights needs the reference, so it goes with no expected outputs."
        )
    model = at_signature(model, spec.signature)
    job = CaseJob(model.path, spec.signature, sampling_for(model, spec), Limits.of(spec), False)
    prepared = with_expected(job, spec.outputs)
    identity = _identity(model, job) | {"expected": expected_digest(prepared)}
    return Case(model, spec, identity, [*_notes(model, job), *prepared.notes], False, prepared)


def _from_reference(
    wanted: Sequence[tuple[ModelFile, ModelSpec]], wrong_weights: bool
) -> list[Case]:
    models = [at_signature(model, spec.signature) for model, spec in wanted]
    jobs = []
    for model, (_, spec) in zip(models, wanted, strict=True):
        _require_no_obstacle(model, "")
        sampling = sampling_for(model, spec)
        jobs.append(CaseJob(model.path, spec.signature, sampling, Limits.of(spec), wrong_weights))
    try:
        results = _prepare_all(jobs)
    except ReferenceRefused:
        for model, job in zip(models, jobs, strict=True):
            _require_sizes(model, job.sampling, job.signature)
        raise
    return [
        Case(
            model,
            spec,
            _identity(model, job),
            [*_notes(model, job), *prepared.notes],
            wrong_weights,
            prepared,
        )
        for model, (_, spec), job, prepared in zip(models, wanted, jobs, results, strict=True)
    ]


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
        if (guilty := crashing_operator(job.path, job.signature, samples)) is None:
            raise
    alike = (it.index for it in model.main.operators if it.name == guilty.name)
    crashes: Faults = dict.fromkeys(alike, frozenset({"BUILTIN_REF"}))
    try:
        return _prepare_together([replace(job, crashes=crashes)])[0]
    except ReferenceRefused as error:
        raise ReferenceCrashed(
            f"{job.path} crashed the reference interpreter at {describe(model.main, guilty)}.",
            "TFLite's kernels stop on scales or values that they cannot compute with. Check that "
            "operator's inputs, and if it is quantized, the ranges that it was calibrated with.",
        ) from error


def _require_reference(model: ModelFile, added: Additions) -> None:
    if own := [it.operator for it in obstacles(model) if it.operator in added.custom]:
        raise InputError(
            f"{model.path} uses {', '.join(own)}, which the reference lacks.",
            "Give its inputs and right outputs: --input and --expected, or `inputs` and `outputs` "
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
        raise InputError(f"The inputs of {model.path} are given for {counts} steps.")
    steps = lengths.pop() if lengths else _usual_steps(model)
    if steps > MAX_STEPS:
        raise InputError(f"A model is run for 1 to {MAX_STEPS:,} steps, not {steps:,}.")
    sizes = (math.prod(shapes.get(at, it.shape)) for at, it in enumerate(model.inputs))
    if steps > 1 and (total := sum(sizes) * steps * samples) > MAX_ELEMENTS:
        raise InputError(
            f"{samples:,} sample(s) of {steps:,} steps are {total:,} values; "
            f"the limit is {MAX_ELEMENTS:,}."
        )
    arrays = spec.arrays if isinstance(spec, ArraySpec) else {}
    return Sampling(shapes, given, spec.seed, samples, steps, arrays)


def _usual_steps(model: ModelFile) -> int:
    if not model.stateful:
        return 1
    work = sum(work_of(model.main, operator) for operator in model.main.operators)
    return max(_FEWEST_STEPS, min(_MOST_STEPS, _STEP_WORK // max(1, work)))


def _require_sizes(model: ModelFile, sampling: Sampling, signature: str) -> None:
    """Asks for --shape if the model does not run with its dynamic dimensions as stored, at 1."""
    unsized = [
        tensor
        for at, tensor in enumerate(model.inputs)
        if tensor.dynamic and at not in sampling.shapes and at not in sampling.given
    ]
    if not unsized or sampling.ready:
        return
    job = CaseJob(model.path, signature, replace(sampling, count=1, steps=1), Limits(), False)
    try:
        [works] = in_reference_process([(model.path, partial(has_nonempty_output, job))])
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
    sampling = job.sampling
    notes = [] if sampling.ready else sampling_notes(model, sampling)
    others = [name for name, number in signatures(model).items() if number]
    if others and not job.signature:
        notes.append(f"only the main graph is run; its other signatures: {', '.join(others)}")
    return notes
