"""A contender is one setup under measurement. Contenders take turns, in rounds."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from tflite_forge.device.base import Device
from tflite_forge.device.select import open_counter
from tflite_forge.records.results import Check, State
from tflite_forge.run.counting import counted_run
from tflite_forge.run.drivers.benchmark_model import (
    BenchmarkTool,
    Effort,
    MissingFlag,
    why_inputs_unsupported,
)
from tflite_forge.run.drivers.products import open_driver
from tflite_forge.run.drivers.python_wheel import PythonWheel
from tflite_forge.run.result import Run
from tflite_forge.run.setups import DEFAULT, Setup
from tflite_forge.verify.bench.baselines import AnyBaseline, Baseline, CountedBaseline, Key
from tflite_forge.verify.bench.case import BenchCase
from tflite_forge.verify.bench.results import Series
from tflite_forge.verify.trial import failure_verdict, with_delegation

# The parts of a device's fingerprint that a baseline must match. The kernel and drivers are left
# out, so that a slowdown from an update is reported.
_HARDWARE = ("cpu", "cores", "model")


@dataclass
class Contender:
    setup: Setup
    # The profile's name in the manifest.
    profile: str
    tool: BenchmarkTool | PythonWheel
    case: BenchCase
    effort: Effort
    # Whether the user asked for its delegate by name.
    required: bool
    state: State = "passed"
    problem: str = ""
    gates: list[Check] = field(default_factory=list)
    # The CPU that qemu emulated while counting instructions.
    counted_on: str = ""

    @cached_property
    def series(self) -> Series:
        return Series(str(self.setup))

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
            **({"product": self.tool.product} if isinstance(self.tool, PythonWheel) else {}),
            "model": {"sha256": case.sha256, "signature": case.signature},
            "inputs": case.inputs,
            "setup": self.tool.binaries.identity(self.setup),
        }

    @property
    def _names_delegate(self) -> bool:
        return self.setup.is_delegated and self.setup.delegate != DEFAULT

    def warm_up(self) -> None:
        """Times each operator in a separate run, as profiling is slow.

        This also warms the caches.
        """
        workload = self.case.workload
        if isinstance(self.tool, PythonWheel):
            return
        if self.case.is_given and (
            lack := why_inputs_unsupported(workload.inputs, self.tool.known)
        ):
            self.state, self.problem = "unable", f"the input files cannot be used: {lack}"
        elif "enable_op_profiling" in self.tool.known:
            figures = self.tool.measure(
                self.setup, workload, self.effort, profiled=True
            ).cost.figures
            self.series.operators = figures.operators if figures else []

    def run_round(self) -> None:
        run = self.tool.measure(self.setup, self.case.workload, self.effort)
        self.state, self.problem = self._verdict(run)
        if self.state == "passed" and run.cost.figures:
            self.series.runs.append(run.cost.figures)
        else:
            self.series.runs, self.series.operators = [], []

    def _verdict(self, run: Run) -> tuple[State, str]:
        if run.failure:
            refused = self._names_delegate and run.failure.stage == "prepare"
            if refused and (tensor := self.case.dynamic_tensor):
                reason = (
                    f"delegates need tensors of a fixed size, but this one is dynamic: {tensor}"
                )
                return "failed" if self.required else "skipped", reason
            return failure_verdict(run.failure)
        if run.unasked:
            return "unable", f"this binary applies {run.unasked[0]}, whatever it is told"
        if run.idle and self._names_delegate:
            return with_delegation("passed", "", run.delegation, required=self.required)
        return "passed", ""

    def baseline(self) -> AnyBaseline:
        key, profile, model, series = self.key, self.profile, self.case.file_name, self.series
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
                flags = self.tool.flags(self.setup, self.case.workload, self.effort.flags())
        detail = "; ".join(it.summary() for it in self.series.delegations) or "CPU kernels"
        measured = Check(
            name=self.series.label,
            state=self.state,
            detail=self.problem or detail,
            evidence={**self.setup.evidence(), "flags": flags, **self.series.evidence()},
        )
        return [
            check.model_copy(update={"question": self.question | check.question})
            for check in (measured, *self.gates)
        ]


def running(contenders: Sequence[Contender]) -> list[Contender]:
    return [contender for contender in contenders if contender.state == "passed"]


def default_delegate_contenders(contenders: Sequence[Contender]) -> list[Contender]:
    """Where a dynamic tensor prevented a delegate, adds the setup that names no delegate."""
    plain = {
        replace(it.setup, delegate=DEFAULT, precision="fp32"): it
        for it in contenders
        if it.state == "skipped" and it.case.dynamic_tensor
    }
    return [
        Contender(setup, it.profile, it.tool, it.case, it.effort, required=False)
        for setup, it in plain.items()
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
        for contender in contenders:
            if contender.state == "passed":
                counter.forge.reporter.progress(f"counting {contender.setup}", 0, None)
                installation = contender.tool.binaries.install(
                    counter, contender.tool.installation.prefix
                )
                tool = open_driver(installation, contender.tool.file.role)
                run = counted_run(tool, contender.setup, contender.case.workload)
                contender.series.instructions = run.cost.instructions
                if run.failure:
                    contender.state, contender.problem = (
                        "unable",
                        "it does not run on the counting qemu",
                    )
            contender.counted_on = counter.core
