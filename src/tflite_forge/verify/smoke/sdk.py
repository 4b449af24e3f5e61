"""Checks that programs compile, link and run with only the files that a build ships."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from tflite_forge.build.manifest import Artifacts, ShippedFile
from tflite_forge.config.products import Delegate, Role
from tflite_forge.models.cases.case import Case
from tflite_forge.models.format.strings import is_strings
from tflite_forge.records.results import Check
from tflite_forge.request.checking import SmokeRequest
from tflite_forge.run.binaries import Installation
from tflite_forge.run.compiling import Language, UserCompiler
from tflite_forge.run.crashes import describe_exit, raise_if_device_fault
from tflite_forge.run.drivers.base import OUTPUTS, Driver
from tflite_forge.run.result import Failure, Run
from tflite_forge.run.setups import MODEL, Setup, Workload
from tflite_forge.verify.smoke import cases
from tflite_forge.verify.smoke.tensors import check_once
from tflite_forge.verify.trial import Trial

_CALLERS: dict[Role, tuple[Language, ...]] = {
    "tflite-c": ("c",),
    "tflite-cxx": ("c++",),
    "tflite-static": ("c", "c++"),
}


def check_sdk(
    artifacts: Artifacts, installation: Installation, uncut: dict[str, Case], request: SmokeRequest
) -> list[Check]:
    if not (compiler := UserCompiler.of_build(installation.device.forge, artifacts)):
        reason = f"{artifacts.manifest.toolchain} exists only inside Bazel, so nothing was compiled"
        return [Check(name="headers and callers", state="skipped", detail=reason)]
    # Checking the headers takes a minute and does not depend on the model.
    checks = [] if request.model or request.wrong_weights else _check_headers(compiler, artifacts)
    cut = cases.first_steps(uncut, request.wrong_weights)
    for library in artifacts.binaries:
        for language in _CALLERS.get(library.role, ()):
            trials = {
                name: Trial(case, Setup(), is_cut=case is not uncut[name])
                for name, case in cut.items()
            }
            checks += _check_caller(compiler, language, library, installation, trials)
    return checks


def _check_headers(compiler: UserCompiler, artifacts: Artifacts) -> list[Check]:
    compiler.forge.reporter.note("Compiling each shipped header by itself")
    c_library = artifacts.with_role("tflite-c")
    # Files with other endings, such as .inc, do not compile on their own.
    shipped = [
        it for it in artifacts.manifest.files if it.kind == "header" and it.path.endswith(".h")
    ]
    by_language: dict[Language, list[ShippedFile]] = {
        "c": [it for it in shipped if c_library and it.owner == c_library.owner],
        "c++": shipped,
    }
    checks = []
    for language, files in by_language.items():
        headers = [file.path.removeprefix("include/") for file in files]
        name = f"headers, as {language.upper()}"
        if headers and (broken := compiler.broken_headers(headers, language)):
            first = min(broken)
            detail = f"{len(broken)} of {len(headers)} do not compile. {first}: {broken[first]}"
            checks.append(Check(name=name, state="failed", detail=detail, evidence=dict(broken)))
        elif headers:
            detail = f"each of {len(headers)} compiles by itself"
            checks.append(Check(name=name, state="passed", detail=detail))
    return checks


def _check_caller(
    compiler: UserCompiler,
    language: Language,
    library: ShippedFile,
    installation: Installation,
    trials: dict[str, Trial],
) -> list[Check]:
    title = f"{language.upper()} program with {Path(library.path).name}"
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "caller")
        if errors := compiler.build_caller(language, library, program):
            detail = f"it does not build: {_first_error(errors)}"
            evidence = {"log": errors[:2000]}
            return [Check(name=title, state="failed", detail=detail, evidence=evidence)]
        caller = Caller(installation, library, program)
    checks = [check_once(caller, trial, f"{title}, {name}") for name, trial in trials.items()]
    applied = {name for trial in trials.values() for name in trial.unrequested_delegates}
    missing = set(compiler.artifacts.manifest.default_delegates) - applied
    if missing and checks and all(check.state == "passed" for check in checks):
        detail = f"it links and runs, but never applies {', '.join(sorted(missing))}"
        return [Check(name=title, state="failed", detail=detail), *checks]
    return [Check(name=title, state="passed", detail="it builds from the shipped files"), *checks]


def _first_error(log: str) -> str:
    lines = log.splitlines()
    return next((it for it in lines if "error" in it or "undefined reference" in it), lines[-1])


class Caller(Driver):
    """A small program linked against the library. It gets the library's default delegates."""

    def __init__(self, installation: Installation, file: ShippedFile, program: Path) -> None:
        super().__init__(installation, file)
        self._program = installation.place(f"bin/{program.name}")
        self.device.put({self._program.removeprefix("./"): program})

    @classmethod
    def can_apply(cls, delegate: Delegate) -> bool:
        return False

    def _run_each(self, setups: Sequence[Setup], workload: Workload) -> list[Run]:
        if len(workload.steps) > 1 or any(map(is_strings, workload.inputs)):
            return [Run(failure=Failure("workload", "it takes one step, and no strings"))]
        inputs = {f"input{at}": array.tobytes() for at, array in enumerate(workload.inputs)}
        self.device.put({MODEL: workload.sized_model, **inputs})
        outcome = self.device.run([self._program, MODEL, OUTPUTS, *inputs])
        data = self.device.take(OUTPUTS) or b""
        if outcome.status:
            raise_if_device_fault(self.device, outcome.log)
            return [Run(failure=Failure("crash", describe_exit(outcome)), log=outcome.log)]
        return [self._with_outputs(Run(log=outcome.log), data, workload.like)]
