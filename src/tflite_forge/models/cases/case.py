"""A model and the user's settings, as something that can be run and judged.

    settings = CaseSettings(shapes=["1,1280"], samples=3)
    demand_runnable(model, settings, manifest.tensorflow)     # cheap, so also before a build
    case = prepare_case(model, settings)                      # or prepare_cases, for several
    if reason := case.why_unable(precision):
        ...                                                   # "unable": it could not have failed
    for feed in case.feeds:
        # One new interpreter for `feed.model`, a path or bytes. Resize its inputs to the first
        # step's shapes, and allocate. Then for each of `feed.steps`: set all inputs, invoke, and
        # keep all outputs. `strings.tensor_bytes` gives any input's bytes.
        judgement = feed.judge(outputs_of_each_step, precision)
        judgement.passed, judgement.summary(), judgement.evidence(), judgement.comparisons

A case passes when all its feeds do. There is one feed for each sample, and where the model's
outputs say too little, a second with a copy that has inner tensors as further outputs. Feeds of one
file share the very same `model` object, so it need be sent only once. A model with state has to
get a new interpreter to be run again. Show `case.notes`, and key a record by `case.identity`.

With `wrong_weights=True` each feed's model is a copy with a fault that the judge is known to
notice in at least one feed, while the expected outputs stay those of the sound model.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import file_digest
from tflite_forge.models.cases.expected import expected_digest, with_expected
from tflite_forge.models.cases.feeds import Feed
from tflite_forge.models.cases.inputs import (
    MAX_ELEMENTS,
    USUAL,
    Sampling,
    chosen_shapes,
    demand_few_samples,
    demand_plain,
    given_inputs,
    sampling_notes,
)
from tflite_forge.models.cases.preparation import Order, Prepared, gives_values, prepare
from tflite_forge.models.cases.signal_strength import why_mute
from tflite_forge.models.format.entry_points import entered_at, signatures
from tflite_forge.models.format.graph import Array, ModelFile, work_of
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.inspect.obstacles import STOCK, Additions, obstacles
from tflite_forge.models.reference.crashes import crashing_operator, describe
from tflite_forge.models.reference.mixed_kernels import Faults
from tflite_forge.models.reference.process import (
    ReferenceCrashed,
    ReferenceRefused,
    in_reference_process,
)
from tflite_forge.models.tensors.tolerances import Limits, Precision

MAX_STEPS = 10_000
# A model with state gets as many steps as this work pays for, within these bounds.
_STEP_WORK, _FEWEST_STEPS, _MOST_STEPS = 10**8, 4, 32


@dataclass(frozen=True)
class CaseSettings:
    # Each is NAME=1,64, and each file FILE or NAME=FILE, as on the command line.
    shapes: Sequence[str] = ()
    files: Sequence[str] = ()
    seed: int = 0
    samples: int = 1
    limits: Limits = field(default_factory=Limits)
    # Empty for the main graph.
    signature: str = ""
    # Invokes of one interpreter. None: 1, or what the files hold, or several if it has state.
    steps: int | None = None
    # In place of shapes, files and seeds: whole samples by label, as in `Samples.inputs`.
    arrays: Mapping[str, Sequence[Array]] = field(default_factory=dict)
    # Each is FILE or NAME=FILE, with an output's right values. The reference is then not asked.
    expected: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Case:
    # The original. Its main graph is that of the chosen signature.
    model: ModelFile
    settings: CaseSettings
    # For JSON, under "model", "inputs" and "tolerance". It holds no path and nothing measured.
    identity: dict[str, object]
    notes: list[str]
    wrong_weights: bool
    _prepared: Prepared = field(repr=False)

    @property
    def feeds(self) -> list[Feed]:
        """Those of the original come first."""
        return [feed for signal in self._prepared.signals for feed in signal.feeds]

    @property
    def dispute(self) -> str:
        """Why the right outputs are unknown, if so. Then a mismatch proves no more than a match."""
        disputes = filter(None, (signal.dispute for signal in self._prepared.signals))
        return next((f"{it}; give the right outputs to `smoke --expected`" for it in disputes), "")

    @property
    def reference_faults(self) -> Faults:
        return {at: it for one in self._prepared.signals for at, it in one.faults.items()}

    def why_unable(self, precision: Precision = "fp32") -> str:
        """Why a pass would prove nothing. Empty if the check can fail."""
        if reason := self.dispute or why_mute(self._prepared.signals, precision):
            return reason
        if self._prepared.drowned:
            return "rounding changes its outputs as much as another input does; give real inputs"
        faulty = zip(self.feeds, self._prepared.faulty_answers, strict=False)
        if self.wrong_weights and all(feed.judge(it, precision).passed for feed, it in faulty):
            return "wrong weights change no value by more than the tolerance"
        return ""


def why_not_runnable(
    model: ModelFile, settings: CaseSettings | None = None, tensorflow: str = ""
) -> str:
    """Empty if nothing is known against it. `tensorflow` is the version that is to run it."""
    try:
        demand_runnable(model, settings, tensorflow)
    except InputError as error:
        return f"{error.message} {error.fix}".strip()
    return ""


def demand_runnable(
    model: ModelFile,
    settings: CaseSettings | None = None,
    tensorflow: str = "",
    added: Additions = STOCK,
) -> None:
    """Checks the settings too. It runs the model only if a dynamic input was given no size."""
    settings = settings or CaseSettings()
    entered = entered_at(model, settings.signature)
    _demand_no_obstacle(entered, tensorflow, added)
    if not settings.expected:
        _demand_reference(entered, added)
        _demand_sizes(entered, sampling_for(entered, settings), settings.signature)


def prepare_case(
    model: ModelFile, settings: CaseSettings | None = None, *, wrong_weights: bool = False
) -> Case:
    return prepare_cases([(model, settings or CaseSettings())], wrong_weights=wrong_weights)[0]


def prepare_cases(
    wanted: Sequence[tuple[ModelFile, CaseSettings]], *, wrong_weights: bool = False
) -> list[Case]:
    """All in one reference process. A model that cannot be run is an InputError."""
    unknown = [(model, settings) for model, settings in wanted if not settings.expected]
    referred = iter(_from_reference(unknown, wrong_weights) if unknown else ())
    return [
        _from_expected(model, settings, wrong_weights) if settings.expected else next(referred)
        for model, settings in wanted
    ]


def _from_expected(model: ModelFile, settings: CaseSettings, wrong_weights: bool) -> Case:
    if wrong_weights:
        raise InputError(
            "--wrong-weights needs the reference, so it goes with no expected outputs."
        )
    model = entered_at(model, settings.signature)
    order = Order(
        model.path, settings.signature, sampling_for(model, settings), settings.limits, False
    )
    prepared = with_expected(order, settings.expected)
    identity = _identity(model, order) | {"expected": expected_digest(prepared)}
    return Case(
        model, settings, identity, [*_notes(model, order), *prepared.notes], False, prepared
    )


def _from_reference(
    wanted: Sequence[tuple[ModelFile, CaseSettings]], wrong_weights: bool
) -> list[Case]:
    models = [entered_at(model, settings.signature) for model, settings in wanted]
    orders = []
    for model, (_, settings) in zip(models, wanted, strict=True):
        _demand_no_obstacle(model, "")
        sampling = sampling_for(model, settings)
        orders.append(
            Order(model.path, settings.signature, sampling, settings.limits, wrong_weights)
        )
    try:
        results = _prepare_all(orders)
    except ReferenceRefused:
        for model, order in zip(models, orders, strict=True):
            _demand_sizes(model, order.sampling, order.signature)
        raise
    return [
        Case(
            model,
            settings,
            _identity(model, order),
            [*_notes(model, order), *prepared.notes],
            wrong_weights,
            prepared,
        )
        for model, (_, settings), order, prepared in zip(
            models, wanted, orders, results, strict=True
        )
    ]


def _prepare_all(orders: Sequence[Order]) -> list[Prepared]:
    try:
        return _prepare_together(orders) if orders else []
    except ReferenceCrashed as crash:
        at = crash.call
        recovered = _prepare_after_crash(orders[at])
    return [*_prepare_all(orders[:at]), recovered, *_prepare_all(orders[at + 1 :])]


def _prepare_together(orders: Sequence[Order]) -> list[Prepared]:
    return in_reference_process([(it.path, partial(prepare, it)) for it in orders])


def _prepare_after_crash(order: Order) -> Prepared:
    """Does without the kernels that crash: the optimised ones, or one of the reference kernels."""
    try:
        return _prepare_together([replace(order, ask_optimised=False)])[0]
    except ReferenceCrashed:
        model = entered_at(read_model(order.path), order.signature)
        samples = list(order.sampling.samples(model).values())
        samples.append(order.sampling.unlike(model, USUAL, samples[0]))
        if (guilty := crashing_operator(order.path, order.signature, samples)) is None:
            raise
    alike = (it.index for it in model.main.operators if it.name == guilty.name)
    crashes: Faults = dict.fromkeys(alike, frozenset({"BUILTIN_REF"}))
    try:
        return _prepare_together([replace(order, crashes=crashes)])[0]
    except ReferenceRefused as error:
        raise ReferenceCrashed(
            f"{order.path} crashed the reference interpreter at {describe(model.main, guilty)}.",
            "TFLite's kernels stop on scales or values that they cannot compute with. Check that "
            "operator's inputs, and if it is quantized, the ranges that it was calibrated with.",
        ) from error


def _demand_reference(model: ModelFile, added: Additions) -> None:
    if own := [it.operator for it in obstacles(model) if it.operator in added.custom]:
        raise InputError(
            f"{model.path} uses {', '.join(own)}, which the reference lacks.",
            "Give its inputs and right outputs: --input and --expected, or `inputs` and `outputs` "
            "in its entry under the profile's `models`.",
        )


def _demand_no_obstacle(model: ModelFile, tensorflow: str, added: Additions = STOCK) -> None:
    if not model.outputs:
        raise InputError(f"{model.path} has no output, so there is nothing to compare.")
    if found := obstacles(model, tensorflow, added):
        causes = "; ".join(f"{it.operator}: {it.reason}" for it in found)
        raise InputError(f"{model.path} cannot be run. {causes}.", found[0].fix)


def sampling_for(model: ModelFile, settings: CaseSettings) -> Sampling:
    demand_few_samples(settings.samples)
    for tensor in model.inputs:
        demand_plain(model, tensor)
    shapes = chosen_shapes(model, settings.shapes)
    given = given_inputs(model, settings.files, shapes)
    lengths = {len(arrays) for arrays in given.values() if len(arrays) > 1}
    if settings.steps is not None:
        lengths.add(settings.steps)
    if len(lengths) > 1:
        counts = " and ".join(map(str, sorted(lengths)))
        raise InputError(f"The inputs of {model.path} are given for {counts} steps.")
    steps = lengths.pop() if lengths else _usual_steps(model)
    if not 1 <= steps <= MAX_STEPS:
        raise InputError(f"A model is run for 1 to {MAX_STEPS:,} steps, not {steps:,}.")
    sizes = (math.prod(shapes.get(at, it.shape)) for at, it in enumerate(model.inputs))
    if steps > 1 and (total := sum(sizes) * steps * settings.samples) > MAX_ELEMENTS:
        raise InputError(
            f"{settings.samples:,} sample(s) of {steps:,} steps are {total:,} values; "
            f"the limit is {MAX_ELEMENTS:,}."
        )
    return Sampling(shapes, given, settings.seed, settings.samples, steps, settings.arrays)


def _usual_steps(model: ModelFile) -> int:
    if not model.stateful:
        return 1
    work = sum(work_of(model.main, operator) for operator in model.main.operators)
    return max(_FEWEST_STEPS, min(_MOST_STEPS, _STEP_WORK // max(1, work)))


def _demand_sizes(model: ModelFile, sampling: Sampling, signature: str) -> None:
    """A dynamic dimension is stored as 1, which suits a batch but seldom a length."""
    unsized = [
        tensor
        for at, tensor in enumerate(model.inputs)
        if tensor.dynamic and at not in sampling.shapes and at not in sampling.given
    ]
    if not unsized or sampling.ready:
        return
    order = Order(model.path, signature, replace(sampling, count=1, steps=1), Limits(), False)
    try:
        [works] = in_reference_process([(model.path, partial(gives_values, order))])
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


def _identity(model: ModelFile, order: Order) -> dict[str, object]:
    named = {number: name for name, number in signatures(model).items()}
    return {
        "model": {"sha256": file_digest(model.path), "signature": named.get(0, "")},
        "inputs": order.sampling.identity(model),
        "tolerance": {key: it for key, it in asdict(order.limits).items() if it is not None},
    }


def _notes(model: ModelFile, order: Order) -> list[str]:
    sampling = order.sampling
    notes = [] if sampling.ready else sampling_notes(model, sampling)
    others = [name for name, number in signatures(model).items() if number]
    if others and not order.signature:
        notes.append(f"only the main graph is run; its other signatures: {', '.join(others)}")
    return notes
