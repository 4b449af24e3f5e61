"""A contender is one setup under measurement. Contenders take turns, in rounds."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path

from tflite_forge.base.cache import Cache
from tflite_forge.base.errors import InputError
from tflite_forge.base.files import file_digest, write_atomically
from tflite_forge.build.manifest import Artifacts
from tflite_forge.device.base import Device
from tflite_forge.device.select import open_counter
from tflite_forge.models.builder import serialize
from tflite_forge.models.cases.case import Case, prepare_case, sampling_for
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.format.signatures import at_signature
from tflite_forge.models.generate.networks import mobilenet
from tflite_forge.models.inspect.dynamic import first_dynamic_result
from tflite_forge.models.tensors.tolerances import Limits
from tflite_forge.records.results import Check, State
from tflite_forge.request.checking import BenchRequest
from tflite_forge.run.counting import counted_run
from tflite_forge.run.drivers.base import Driver, Effort
from tflite_forge.run.drivers.benchmark_model import (
    BenchmarkTool,
    MissingFlag,
    timing_flags,
    why_inputs_unsupported,
)
from tflite_forge.run.drivers.runner import CLibrary, Library
from tflite_forge.run.memory import measure_memory
from tflite_forge.run.result import Run
from tflite_forge.run.setups import DEFAULT, Setup, Workload
from tflite_forge.verify.bench.baselines import AnyBaseline, Baseline, CountedBaseline, Key
from tflite_forge.verify.bench.entrants import Entrant, short_names
from tflite_forge.verify.bench.report import Answer, Series
from tflite_forge.verify.build_models import (
    entry_for,
    left_out,
    require_selected,
    shipped_models,
    spec_for,
)
from tflite_forge.verify.setups import why_not_applicable
from tflite_forge.verify.smoke.cases import first_steps
from tflite_forge.verify.trial import NEEDS_FIXED_SIZE, Trial, failure_verdict, with_delegation

# The parts of a device's fingerprint that a baseline must match. The kernel and drivers are left
# out, so that a slowdown from an update is reported.
_HARDWARE = ("cpu", "cores", "model")


class BenchCase:
    """A model that bench measures, and its inputs. A model with state is timed on one step."""

    def __init__(
        self, path: Path, name: str, builds: Sequence[Artifacts], request: BenchRequest
    ) -> None:
        whole = read_model(path)
        spec = spec_for(whole.path, builds, request)
        self.model = model = at_signature(whole, spec.signature)
        for build in builds:
            require_selected(model, build.manifest)
        sampling = replace(sampling_for(model, spec), count=1, invokes=1)
        [steps] = sampling.samples(model).values()
        self.path, self.name, self.sha256 = path, name, file_digest(model.path)
        self.workload = Workload(model.path if model is whole else serialize(model.schema), steps)
        self.signature = "" if model is whole else spec.signature
        # These identify the inputs and the tolerance in the stored results.
        self.inputs = sampling.identity(model)
        self.tolerance = {key: it for key, it in asdict(Limits.of(spec)).items() if it is not None}
        self.has_input_files = bool(sampling.given)
        self.dynamic_tensor = first_dynamic_result(model.main)
        own_budget = entry_for(path, builds, request.signature).memory_budget
        self.budget = request.memory_budget or own_budget
        # The expected outputs, or why there are none.
        self.reference: Case | str
        try:
            self.reference = prepare_case(whole, spec)
        except InputError as error:
            self.reference = f"{error.message} {error.fix}".strip()


def open_cases(cache: Cache, builds: Sequence[Artifacts], request: BenchRequest) -> list[BenchCase]:
    names = short_names(request.models or [_default_model(cache, builds)])
    return [BenchCase(path, name, builds, request) for path, name in names.items()]


def _default_model(cache: Cache, builds: Sequence[Artifacts]) -> Path:
    """A MobileNet quick enough for qemu. If a build cannot run it, that build's first model."""
    path = cache.area("models") / "mobilenet-v1-0.5-128.tflite"
    content = mobilenet("float", width=0.5, size=128)
    if not path.is_file() or path.read_bytes() != content:
        write_atomically(path, content)
    unfit = (build for build in builds if left_out(read_model(path), build.manifest))
    return next((Path(it.path) for build in unfit for it in shipped_models(build).values()), path)


@dataclass
class Contender:
    setup: Setup
    entrant: Entrant
    tool: BenchmarkTool | Library
    case: BenchCase
    effort: Effort
    # Whether the user asked for the setup's delegate by name.
    required: bool
    state: State = "passed"
    problem: str = ""
    gates: list[Check] = field(default_factory=list)
    # The CPU that qemu emulated while counting instructions.
    counted_on: str = ""
    # From checking its answer: the comparisons, and the nodes that ran.
    outputs: list[dict[str, object]] = field(default_factory=list)
    plan: tuple[int, ...] | None = None

    @property
    def profile(self) -> str:
        """The profile's name in the manifest."""
        artifacts = self.entrant.artifacts
        return artifacts.manifest.profile if artifacts else self.entrant.name

    @cached_property
    def series(self) -> Series:
        setup = self.setup
        return Series(
            str(setup), threads=setup.threads, model=self.case.name, product=self.tool.title
        )

    @property
    def key(self) -> Key:
        device, setup = self.tool.device, self.setup
        hardware = {key: value for key, value in device.fingerprint.items() if key in _HARDWARE}
        delegate = self.tool.binaries.delegates.get(setup.delegate)
        return Key(
            device=device.name,
            hardware={"cpu": self.counted_on} if self.counted_on else hardware,
            model_sha256=self.case.sha256,
            signature=self.case.signature,
            shapes=[list(array.shape) for array in self.case.workload.inputs],
            delegate=setup.delegate,
            delegate_options=delegate.use.options.at(setup.precision) if delegate else {},
            precision=setup.precision,
            threads=setup.threads,
            product=self.tool.product,
        )

    @property
    def question(self) -> dict[str, object]:
        case = self.case
        return {
            **({"product": self.tool.product} if isinstance(self.tool, Library) else {}),
            **({"tolerance": case.tolerance} if case.tolerance else {}),
            "model": {"sha256": case.sha256, "signature": case.signature},
            "inputs": case.inputs,
            "setup": self.tool.binaries.identity(self.setup),
        }

    def warm_up(self) -> None:
        """Warms the caches, and times each operator in a separate run, as profiling is slow."""
        tool, workload = self.tool, self.case.workload
        if isinstance(tool, Library):
            return
        reason = self.case.has_input_files and why_inputs_unsupported(workload.inputs, tool.known)
        if reason:
            self.state, self.problem = "unable", f"the input files cannot be used: {reason}"
        elif not tool.device.emulated:
            self.series.operators = tool.profile(self.setup, workload, self.effort)

    def run_round(self) -> None:
        run = self.tool.measure(self.setup, self.case.workload, self.effort)
        self.state, self.problem = self._verdict(run)
        if self.state == "passed" and run.figures:
            self.series.runs.append(run.figures)
        else:
            self.series.runs, self.series.operators = [], []

    def _verdict(self, run: Run) -> tuple[State, str]:
        names_delegate, tensor = self.setup.names_delegate, self.case.dynamic_tensor
        if run.failure:
            if names_delegate and run.failure.may_be_refused_delegate and tensor:
                return "failed" if self.required else "skipped", f"{NEEDS_FIXED_SIZE}: {tensor}"
            return failure_verdict(run.failure)
        if run.unrequested_delegates:
            return (
                "unable",
                f"this binary applies {run.unrequested_delegates[0]} even when asked not to",
            )
        if run.delegate_unused and names_delegate:
            return with_delegation("passed", "", run.delegation, required=self.required)
        return "passed", ""

    def check_answer(self) -> None:
        """Compares the outputs with the reference. A wrong answer fails the contender."""
        case, series = self.case.reference, self.series
        if isinstance(case, str):
            series.answer, series.answer_detail = "unchecked", case
            return
        driver, whole = self._library() or self.tool, case
        if not driver.takes_steps:
            case = first_steps({"": whole}, wrong_weights=False)[""]
        trial = Trial(case, self.setup, required=False, is_cut=case is not whole)
        for scenario in case.scenarios:
            if not trial.failure:
                trial.add(scenario, [driver.run(self.setup, Workload.of(scenario))])
        # The rounds have shown that the delegate runs.
        trial.delegation = None
        answers: dict[State, Answer] = {"passed": "right", "failed": "wrong"}
        series.answer, series.answer_detail = answers.get(trial.state, "unchecked"), trial.detail
        self.outputs, self.plan = trial.output_evidence(), trial.plan
        if series.answer == "wrong":
            self.state, self.problem = "failed", f"its answer is wrong: {trial.detail}"

    def check_memory(self) -> None:
        if library := self._library():
            self.series.memory_parts = measure_memory(library, self.setup, self.case.workload)
        self.series.memory_budget = self.case.budget

    def _library(self) -> Library | None:
        """benchmark_model stands for the build's C library, which is what a user deploys."""
        if isinstance(self.tool, Library):
            return self.tool
        binaries = self.tool.binaries
        file = binaries.by_role.get("tflite-c")
        has_runner = binaries.runner or binaries.platform.system.os == "linux"
        if file and has_runner and not why_not_applicable(self.setup.delegate, binaries, file.role):
            return CLibrary(self.tool.installation, file)
        return None

    def baseline(self) -> AnyBaseline:
        key, profile, model, series = self.key, self.profile, self.case.path.name, self.series
        if series.instructions:
            total = series.instructions.total
            return CountedBaseline(key=key, profile=profile, model=model, instructions=total)
        return Baseline(
            key=key, profile=profile, model=model, init_us=series.inits, inference_us=series.fastest
        )

    def checks(self) -> list[Check]:
        flags = {}
        if isinstance(self.tool, BenchmarkTool):
            with suppress(MissingFlag):
                flags = self.tool.flags(self.setup, self.case.workload, timing_flags(self.effort))
        detail = "; ".join(it.summary() for it in self.series.delegations) or "CPU kernels"
        measured = Check(
            name=self.series.label,
            state=self.state,
            detail=self.problem or detail,
            evidence={
                "outputs": self.outputs,
                **self.setup.evidence(),
                "flags": flags,
                **self.series.evidence(),
            },
        )
        return [
            check.model_copy(
                update={
                    "question": self.question | check.question,
                    "evidence": {"model": self.case.name} | check.evidence,
                }
            )
            for check in (measured, *self.gates)
        ]


def running(contenders: Sequence[Contender]) -> list[Contender]:
    return [contender for contender in contenders if contender.state == "passed"]


def default_delegate_contenders(contenders: Sequence[Contender]) -> list[Contender]:
    """Returns a default-delegate contender wherever a dynamic tensor ruled out a named one."""
    plain = {
        (replace(it.setup, delegate=DEFAULT, precision="fp32"), it.entrant, it.case): it
        for it in contenders
        if it.state == "skipped" and it.case.dynamic_tensor
    }
    return [
        Contender(key[0], it.entrant, it.tool, it.case, it.effort, required=False)
        for key, it in plain.items()
        if key[0] not in it.entrant.setups
    ]


def take_turns(contenders: Sequence[Contender]) -> None:
    """Runs the rounds in rotating order, so that heat and other drift affect all setups alike."""
    rounds = contenders[0].effort.rounds if contenders else 0
    for number in range(rounds):
        left = running(contenders)
        for turn in range(len(left)):
            contender = left[(number + turn) % len(left)]
            contender.tool.device.forge.reporter.progress(str(contender.setup), number, rounds)
            contender.run_round()


def count_instructions(device: Device, contenders: Sequence[Contender]) -> None:
    with open_counter(device) as counter:
        if not counter:
            return
        tools: dict[Entrant, Driver] = {}
        cpuinfo = counter.cpuinfo
        for number, contender in enumerate(contenders):
            if contender.state == "passed":
                counter.forge.reporter.progress(
                    f"counting {contender.setup}", number, len(contenders)
                )
                timed, entrant, series = contender.tool, contender.entrant, contender.series
                if entrant not in tools:
                    installation = timed.binaries.install(counter, timed.installation.prefix)
                    tools[entrant] = type(timed)(installation, timed.file)
                run = counted_run(tools[entrant], contender.setup, contender.case.workload)
                series.instructions = run.instructions
                series.cores = cpuinfo.cores if cpuinfo else contender.setup.threads
                if run.failure:
                    contender.state, series.runs = "unable", []
                    contender.problem = "it does not run on the counting qemu"
            contender.counted_on = counter.core
