"""Drives benchmark_model, using only the flags that its --help lists."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from tflite_forge.base.errors import InputError
from tflite_forge.config.products import Delegate
from tflite_forge.device.base import Outcome
from tflite_forge.models.format.graph import Array
from tflite_forge.models.format.strings import is_strings, string_array, tensor_bytes
from tflite_forge.run.benchmark_log import BenchRun, OperatorTime, parse_log
from tflite_forge.run.crashes import describe_exit, raise_if_device_fault
from tflite_forge.run.drivers.base import OUTPUTS, Driver, Effort
from tflite_forge.run.result import Failure, Run, Stage
from tflite_forge.run.setups import DEFAULT, MODEL, Setup, Workload

ToolFlags = dict[str, str]
# Runs exactly `num_runs` inferences: no warm-up, and no time limit that adds or drops one.
_EXACT_RUN_COUNT = {"warmup_runs": "0", "warmup_min_secs": "0", "min_secs": "0", "max_secs": "1e6"}
_OUTPUT_FLAG = "output_filepath"
_NOT_PREPARED = r"Failed to (apply|allocate|initialize the interpreter|load model)"


class MissingFlag(Exception):
    """This benchmark_model lacks a needed flag, which it would silently ignore."""


def timing_flags(effort: Effort) -> ToolFlags:
    return {
        "num_runs": str(effort.runs),
        "min_secs": str(effort.seconds),
        "warmup_runs": "2",
        "warmup_min_secs": str(effort.seconds / 5),
    }


class BenchmarkTool(Driver):
    title = product = "benchmark_model"

    @classmethod
    def can_apply(cls, delegate: Delegate) -> bool:
        return delegate.use.plugin or bool(delegate.use.benchmark_flags.any)

    @cached_property
    def known(self) -> frozenset[str]:
        """The flags that the binary accepts. Empty if it does not start."""
        flag = r"(?<!\S)--(\w+)=\S*\s+(?:bool|float|int\d*|string)\b"
        return frozenset(re.findall(flag, self._help.log))

    def measure(self, setup: Setup, workload: Workload, effort: Effort) -> Run:
        """One round of timed inferences."""
        return self._annotated(self._start(setup, workload, timing_flags(effort)), setup)

    def profile(self, setup: Setup, workload: Workload, effort: Effort) -> list[OperatorTime]:
        """Times each operator, which slows the inference. Empty if that is not possible."""
        if "enable_op_profiling" not in self.known:
            return []
        flags = timing_flags(effort) | {"enable_op_profiling": "true", "max_secs": "1e6"}
        figures = self._start(setup, workload, flags).figures
        return figures.operators if figures else []

    def flags(self, setup: Setup, workload: Workload, optional: ToolFlags) -> ToolFlags:
        """Returns the flags for a run. `optional` flags that this version lacks are dropped."""
        needed = {"graph": MODEL, "num_threads": str(setup.threads)}
        if delegate := self._delegate(setup):
            library = self.installation.place(self.binaries.library_of(delegate))
            needed |= _delegate_flags(delegate, setup, library, self.known)
        if missing := [name for name in needed if name not in self.known]:
            raise MissingFlag(f"this benchmark_model has no --{missing[0]}")
        if setup.delegate != DEFAULT:
            for other in self.binaries.delegates.values():
                optional = optional | other.use.benchmark_flags_when_unused
        flags = {name: value for name, value in optional.items() if name in self.known} | needed
        if workload.inputs and not why_inputs_unsupported(workload.inputs, self.known):
            flags |= input_flags(workload.input_names, workload.inputs)
        return flags

    def _run_each(self, setups: Sequence[Setup], workload: Workload) -> list[Run]:
        if len(workload.steps) > 1:
            return [Run(failure=Failure("workload", "it gives every step the same inputs"))]
        return [self._run_exactly(setup, workload) for setup in setups]

    def _run_exactly(self, setup: Setup, workload: Workload) -> Run:
        optional = _EXACT_RUN_COUNT | {"num_runs": str(workload.repeats)}
        if not workload.like:
            return self._start(setup, workload, optional)
        if setup.delegate == DEFAULT:
            # Only this output shows how much of the graph a default delegate took.
            optional["print_preinvoke_state"] = "true"
        run = self._start(setup, workload, optional | {_OUTPUT_FLAG: OUTPUTS})
        data = self.device.take(OUTPUTS) or b""
        if run.failure:
            return run
        if _OUTPUT_FLAG not in self.known:
            reason = "this version cannot write the outputs"
        elif not (reason := why_inputs_unsupported(workload.inputs, self.known)):
            return self._with_outputs(run, data, workload.like)
        return replace(run, failure=Failure("workload", f"it runs the model, but {reason}"))

    def _start(self, setup: Setup, workload: Workload, optional: ToolFlags) -> Run:
        if "graph" not in self.known:
            raise_if_device_fault(self.device, self._help.log)
            failure = Failure("load", f"it does not start: {describe_exit(self._help)}")
            return Run(failure=failure, log=self._help.log)
        try:
            flags = self.flags(setup, workload, optional)
        except MissingFlag as error:
            return Run(failure=Failure("setup", str(error)))
        files = {f"input{at}": _input_file(array) for at, array in enumerate(workload.inputs)}
        self.device.put({MODEL: workload.sized_model, **files})
        outcome = self._call(*(f"--{name}={value}" for name, value in flags.items()))
        runs = parse_log([(1, outcome.log)], list(self.binaries.delegates.values()))
        figures = runs[0] if runs else BenchRun()
        if not outcome.status and figures.inference is not None and not figures.failure:
            return Run(figures=figures, log=outcome.log)
        raise_if_device_fault(self.device, outcome.log)
        stage: Stage = "prepare" if re.search(_NOT_PREPARED, outcome.log) else "crash"
        return Run(failure=Failure(stage, describe_exit(outcome)), log=outcome.log)

    @cached_property
    def _help(self) -> Outcome:
        """The result of --help, which exits with an error status even when it works."""
        return self._call("--help")

    def _call(self, *words: str) -> Outcome:
        program = self.installation.place(self.file.path)
        return self.device.run([program, *words], self.installation.env)


def why_inputs_unsupported(inputs: Sequence[Array], known: frozenset[str]) -> str:
    """Returns why this benchmark_model cannot be given these inputs, or "" if it can."""
    if "input_layer_value_files" not in known:
        return "this version cannot read inputs from files"
    # The tool drops an empty last shape if it is the only shape, or if the tool is too old to
    # write outputs.
    if inputs and not inputs[-1].ndim and (len(inputs) == 1 or _OUTPUT_FLAG not in known):
        return "its flags cannot describe a last input that is a scalar"
    if any(b"\0" in text for it in inputs if is_strings(it) for text in string_array(it.flat)):
        return "its input files cannot hold a string with a zero byte"
    return ""


def _input_file(array: Array) -> bytes:
    if is_strings(array):
        return b"".join(text + b"\0" for text in string_array(array.flat))
    return tensor_bytes(array)


def input_flags(names: Sequence[str], inputs: Sequence[Array]) -> ToolFlags:
    """Returns the flags that read each input from the file `input<position>`."""
    files = [f"input{position}" for position in range(len(inputs))]
    # The lists cannot quote a comma. Inputs are matched by position, so a wrong name only warns.
    if len(set(names)) < len(names) or not all(re.fullmatch(r"[\w./-]+", it, re.A) for it in names):
        names = files
    return {
        "input_layer": ",".join(names),
        "input_layer_shape": ":".join(",".join(map(str, it.shape)) for it in inputs),
        "input_layer_value_files": ",".join(map(":".join, zip(names, files, strict=True))),
    }


def _delegate_flags(
    delegate: Delegate, setup: Setup, library: str, known: frozenset[str]
) -> ToolFlags:
    """Returns the flags that apply the delegate, and raises if they cannot set the precision."""
    use, precision = delegate.use, setup.precision
    flags, for_precision = dict(use.benchmark_flags.any), use.benchmark_flags.only(precision)
    if use.plugin:
        options = use.options.at(precision)
        if stray := [it for pair in options.items() for it in pair if re.search("[:;]", it)]:
            raise InputError(f"benchmark_model cannot pass the ':' or ';' in {stray[0]!r}.")
        flags["external_delegate_path"] = library
        if options:
            flags["external_delegate_options"] = ";".join(map(":".join, options.items()))
    if precision == use.own_precision:
        return flags | {name: value for name, value in for_precision.items() if name in known}
    if not for_precision and not use.options.only(precision):
        raise MissingFlag(f"benchmark_model has no flag for the precision of {delegate.name}")
    return flags | for_precision
