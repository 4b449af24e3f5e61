"""Drives the C API and the speech libraries through forge_runner, a C program that loads them."""

import copy
import io
import math
import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import mean, median
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from tflite_forge.base.errors import EnvironmentFault, InputError
from tflite_forge.config.products import Delegate
from tflite_forge.device.base import Outcome
from tflite_forge.device.capture import last_lines
from tflite_forge.models.format.strings import is_strings, tensor_bytes
from tflite_forge.run.benchmark_log import BenchRun, Statistics
from tflite_forge.run.binaries import ANY_PLUGIN
from tflite_forge.run.compiling import compiled_runner
from tflite_forge.run.crashes import describe_crash, describe_exit, raise_if_device_fault
from tflite_forge.run.delegation import Delegation
from tflite_forge.run.drivers.base import Driver, Effort
from tflite_forge.run.result import Failure, Run, Stage
from tflite_forge.run.setups import DEFAULT, MODEL, Setup, Workload

FORMAT = 1
# NumPy types by TfLiteType. Any other type, such as a string, is returned as raw bytes.
_TYPES = {
    **{1: "<f4", 2: "<i4", 3: "u1", 4: "<i8", 6: "?", 7: "<i2", 8: "<c8", 9: "i1", 10: "<f2"},
    **{11: "<f8", 12: "<c16", 13: "<u8", 16: "<u4", 17: "<u2"},
}
_TEXT_KEYS = ("binary", "error", "transcript")
RUNNER = "bin/forge_runner"
_COMPILED = "compiled/forge_runner"
_RESULTS = "results"
# A runner silently ignores unknown options, so an older runner would run the wrong job.
_NEWEST_OPTION = b"--memory"
_WARM_UP_RUNS = 2
_STAGES: tuple[Stage, ...] = ("load", "delegate", "prepare", "invoke", "registers")
# Speech libraries read a delegate's name from these environment variables, but only on Android.
DELEGATE_VARIABLES = ("DS_TFLITE_DELEGATE", "STT_TFLITE_DELEGATE")
# The runner's subcommand and options for one job, and its environment.
Call = tuple[list[str], dict[str, str]]


class JobRefused(InputError):
    """The inputs do not fit the input tensors that the library reports."""


@dataclass
class Section:
    """The part of the results file for one --condition."""

    # The output tensors of each invoke.
    invokes: list[list[NDArray[Any]]] = field(default_factory=list)
    microseconds: list[int] = field(default_factory=list)
    init: int | None = None
    # The number of delegated nodes, of all nodes, and of delegated partitions.
    delegated: tuple[int, int, int] | None = None
    plan: tuple[int, ...] | None = None
    facts: dict[str, str] = field(default_factory=dict)
    complete: bool = False


class Library(Driver):
    # Whether the driver applies a setup's `registers` before it calls the library.
    fills_registers: ClassVar[bool] = True
    # The command of a host program, such as Python, that is used in place of the runner.
    _host: Sequence[str] = ()
    _options: Sequence[str] = ()

    def inside(self, host: Sequence[str]) -> Self:
        hosted = copy.copy(self)
        hosted._host = host
        return hosted

    def run_without_outputs(self, setup: Setup, workload: Workload, *options: str) -> Run:
        """A run that only measures. `options` go to the runner."""
        self._options = ("--outputs", "none", *options)
        try:
            return self.run(setup, workload)
        finally:
            self._options = ()

    def measure(self, setup: Setup, workload: Workload, effort: Effort) -> Run:
        """One round of timed inferences."""
        repeated = replace(workload, repeats=_WARM_UP_RUNS + effort.runs)
        run = self.run_without_outputs(setup, repeated, "--seconds", str(effort.seconds))
        if run.failure:
            return run
        times = run.microseconds[_WARM_UP_RUNS:]
        figures = BenchRun(
            threads=setup.threads,
            init=run.init_microseconds,
            first_inference=run.microseconds[0],
            inference=mean(times),
            statistics=Statistics(
                len(times), mean(times), min(times), max(times), None, median(times)
            ),
            delegations=[run.delegation] if run.delegation and not run.delegate_unused else [],
        )
        return replace(run, figures=figures)

    @abstractmethod
    def _upload(self, setup: Setup, workload: Workload) -> Call:
        """Puts the job's files on the device."""

    def _input_arguments(self, workload: Workload) -> list[str]:
        """Puts a file on the device for each input, with its values for all steps."""
        arguments = []
        for at, first in enumerate(workload.inputs):
            self.device.put({f"input{at}": b"".join(tensor_bytes(it[at]) for it in workload.steps)})
            arguments += ["--input", f"input{at}:{','.join(map(str, first.shape))}"]
        return arguments

    def _run_each(self, setups: Sequence[Setup], workload: Workload) -> list[Run]:
        arguments, env = self._upload(setups[0], workload)
        command = [*(self._host or [self._runner]), *arguments, *self._options]
        command += ["--library", self.installation.place(self.file.path), "--results", _RESULTS]
        for setup in setups:
            command += ["--condition", condition_argument(setup)]
        outcome = self.device.run(command, self.installation.env | env)
        if (data := self.device.take(_RESULTS)) is None:
            raise_if_device_fault(self.device, outcome.log)
            failure = Failure("load", f"the runner does not start: {describe_exit(outcome)}")
            return [Run(failure=failure, log=outcome.log)]
        if "cannot write the results: Bad address" in outcome.log:
            text = "the library gave an output at an address that is not mapped"
            return [Run(failure=Failure("crash", text), log=outcome.log)]
        try:
            loading, *sections = parse_results(data)
        except ValueError as error:
            raise EnvironmentFault(
                f"{self.device.name}: the runner's results are garbled: {error}. "
                f"{last_lines(outcome.log)}",
                "Check the free space on the device, and run the command again.",
            ) from error
        *earlier, last = sections[: len(setups)] or [loading]
        finished = not outcome.status and len(sections) >= len(setups) and last.complete
        return [
            *(_to_run(it, setups[0], None, outcome) for it in earlier),
            _to_run(last, setups[0], None if finished else self._failure(last, outcome), outcome),
        ]

    @cached_property
    def _runner(self) -> str:
        """The runner's path on the device. One is compiled if the library has no current one."""
        shipped, platform = self.binaries.runner, self.binaries.platform
        if shipped and _NEWEST_OPTION in self.binaries.files[shipped].read_bytes():
            return self.installation.place(shipped)
        if shipped and platform.system.os != "linux":
            raise EnvironmentFault(
                f"{self.binaries.files[shipped]} is too old for this release of tflite-forge.",
                "Build the profile again.",
            )
        compiled = self.installation.prefix + _COMPILED
        self.device.put({compiled: compiled_runner(self.device.forge, platform)})
        return f"./{compiled}"

    def _failure(self, section: Section, outcome: Outcome) -> Failure:
        reported, text = section.facts.get("stage"), section.facts.get("error", "")
        if reported == "device" or "forge_runner: cannot write" in outcome.log:
            raise EnvironmentFault(
                f"{self.device.name}: {text or last_lines(outcome.log)}",
                "Check the free space and memory on the device.",
            )
        if reported == "usage":
            raise JobRefused(f"The runner refuses the job: {text}.", "Check the model and inputs.")
        if reported == "load":
            raise_if_device_fault(self.device, text)
        if (stage := next((it for it in _STAGES if it == reported), None)) is None:
            return Failure("crash", describe_crash(self.device, section.facts, outcome))
        errors = "\n".join(re.findall("ERROR: (.*)", outcome.log)[:3])
        return Failure(stage, f"{text}: {last_lines(errors)}" if errors else text)


def condition_argument(setup: Setup) -> str:
    registers = "keep" if setup.registers is None else f"{setup.registers:x}"
    return f"{setup.threads},{registers},{setup.chunk}"


def parse_results(data: bytes) -> list[Section]:
    """Parses a results file, and raises ValueError if it is garbled.

    The first section covers loading the library. The file comes from a device, so it is validated.
    """
    stream = io.BytesIO(data)
    header = stream.readline(100).split()
    if len(header) != 2 or header[0] != b"forge_runner":
        raise ValueError("it has no header")
    if int(header[1]) != FORMAT:
        raise InputError(
            f"The runner writes format {int(header[1])}; this release reads format {FORMAT}.",
            "Use the release of tflite-forge that built the artifacts.",
        )
    sections = [Section()]
    while line := stream.readline(1000):
        key, _, rest = line.decode().rstrip("\n").partition(" ")
        section = sections[-1]
        if key == "begin":
            sections.append(Section())
        elif key == "end":
            section.complete = True
        elif key == "run":
            section.invokes.append([])
            section.microseconds.append(int(rest))
        elif key == "init":
            section.init = int(rest)
        elif key == "delegated":
            delegated, total, partitions = map(int, rest.split())
            section.delegated = (delegated, total, partitions)
        elif key == "plan":
            section.plan = tuple(np.frombuffer(_payload(stream, 4 * int(rest)), "<i4").tolist())
        elif key == "tensor" and section.invokes:
            size, kind, *shape = map(int, rest.split())
            section.invokes[-1].append(_tensor(_payload(stream, size), kind, shape))
        elif key in _TEXT_KEYS:
            section.facts[key] = _payload(stream, int(rest)).decode(errors="replace")
        elif key in ("signal", "offset") and rest.isdecimal():
            section.facts[key] = str(int(rest))
        elif key in ("stage", "instruction"):
            section.facts[key] = rest
        else:
            raise ValueError(f"{line[:40]!r} is not one of its lines")
    return sections


def _payload(stream: io.BytesIO, size: int) -> bytes:
    if not 0 <= size < 1 << 40 or len(data := stream.read(size)) != size:
        raise ValueError("it ends early")
    return data


def _tensor(data: bytes, kind: int, shape: list[int]) -> NDArray[Any]:
    if kind not in _TYPES:
        return np.frombuffer(data, np.uint8)
    values = np.frombuffer(data, _TYPES[kind])
    return values.reshape(shape) if values.size == math.prod(shape) else values


def _to_run(section: Section, setup: Setup, failure: Failure | None, outcome: Outcome) -> Run:
    delegation = None
    if section.delegated:
        nodes, total, kernels = section.delegated
        delegation = Delegation(setup.delegate, nodes=nodes, total=total, kernels=kernels)
    return Run(
        section.invokes,
        section.facts.get("transcript", ""),
        section.microseconds,
        section.init,
        delegation=delegation,
        plan=section.plan,
        failure=failure,
        log=outcome.log,
    )


class CLibrary(Library):
    title = "C API"
    product = "libtensorflowlite_c"
    takes_steps = True

    @classmethod
    def can_apply(cls, delegate: Delegate) -> bool:
        return delegate.use.plugin or delegate.use.symbols is not None

    def _upload(self, setup: Setup, workload: Workload) -> Call:
        # Without a delegate, let the library resize the inputs, so that resizing is tested too.
        delegate = self._delegate(setup)
        self.device.put({MODEL: workload.sized_model if delegate else workload.model})
        arguments = ["tflite", "--model", MODEL, "--runs", str(workload.repeats)]
        arguments += self._input_arguments(workload)
        if len(workload.steps) > 1 or any(map(is_strings, workload.inputs)):
            arguments += ["--steps", str(len(workload.steps))]
        if setup.delegate == DEFAULT:
            arguments += ["--default-delegates", str(workload.operator_count)]
        if delegate:
            arguments += self._delegate_arguments(delegate, setup)
        return arguments, {}

    def _delegate_arguments(self, delegate: Delegate, setup: Setup) -> list[str]:
        use = delegate.use
        arguments = ["--delegate", ANY_PLUGIN if use.plugin else delegate.name]
        if library := self.binaries.library_of(delegate):
            arguments += ["--delegate-library", self.installation.place(library)]
        if use.plugin:
            for key, value in use.options.at(setup.precision).items():
                arguments += ["--delegate-option", f"{key}={value}"]
            return arguments
        if not (symbols := use.symbols):
            return arguments
        arguments += ["--delegate-create", symbols.create, "--delegate-delete", symbols.delete]
        if symbols.defaults:
            arguments += ["--delegate-defaults", symbols.defaults]
        if symbols.defaults_since:
            arguments += ["--delegate-defaults-since", symbols.defaults_since]
        is_64_bit = self.binaries.platform.is_64_bit
        for member in symbols.fields:
            word = member.word_64_bit if is_64_bit and member.word_64_bit else member.word
            place = f"{word},{member.later_word or word}"
            for change, operand in (("set", member.value), ("or", member.bits)):
                if operand is not None and member.precision in (None, setup.precision):
                    arguments += ["--delegate-field", f"{place},{change},{operand}"]
        return arguments


class SpeechLibrary(Library):
    """A speech library, which chooses its threads and precision itself."""

    title = "speech"
    product = "libdeepspeech"

    @classmethod
    def can_apply(cls, delegate: Delegate) -> bool:
        return delegate.use.speech

    def _upload(self, setup: Setup, workload: Workload) -> Call:
        self.device.put({MODEL: workload.model, "audio": tensor_bytes(workload.inputs[0])})
        arguments = ["speech", "--model", MODEL, "--audio", "audio"]
        if workload.scorer:
            self.device.put({"scorer": workload.scorer})
            arguments += ["--scorer", "scorer"]
        delegate = self._delegate(setup)
        return arguments, dict.fromkeys(DELEGATE_VARIABLES, delegate.name) if delegate else {}
