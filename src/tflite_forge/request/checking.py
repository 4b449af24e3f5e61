"""The requests of the commands that check binaries, models and logs."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from tflite_forge.base.errors import InputError
from tflite_forge.config.fields import AnyCase, Model, Size
from tflite_forge.config.model_spec import (
    DatasetOptions,
    MemoryBudget,
    ModelInputs,
    ModelSpec,
    Shape,
    ToleranceOptions,
)
from tflite_forge.config.option import Option
from tflite_forge.request.base import (
    BUILT_PROFILE,
    DeviceName,
    DownloadingRequest,
    JsonRequest,
    Overrides,
    as_assignments,
    as_words,
    missing,
    profiles_option,
)

MAX_THREADS = 1024
_MODEL = "A .tflite file"
_BOARD = Option("The board on which the given files must run", "rpi4")
_SYSTEM = "The oldest system on which the given files must load"
_Precision = Annotated[Literal["fp32", "fp16"], AnyCase]
_Count = Annotated[int | None, Field(ge=1)]
_Amount = Annotated[float | None, Field(ge=0, allow_inf_nan=False)]
_ThreadCounts = Annotated[
    tuple[Annotated[int, Field(gt=0, le=MAX_THREADS)], ...], Field(min_length=1)
]


def _as_percent(value: object) -> object:
    return value.removesuffix("%") if isinstance(value, str) else value


def _as_delegates(value: Any) -> tuple[str, ...]:
    return tuple(
        dict.fromkeys("builtin" if it in ("cpu", "none") else it for it in as_words(value))
    )


def _as_delegate_options(value: Any) -> dict[str, str]:
    pairs = as_assignments(value)
    if malformed := [pair for pair in pairs if "=" not in pair]:
        raise InputError(f"--delegate-option takes KEY=VALUE, not {malformed[0]!r}.")
    return dict(pair.split("=", 1) for pair in pairs)


def _as_counts(value: Any) -> tuple[str, ...]:
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return as_words(map(str, value if several else [value]))


def _delegates_option(text: str, default: str) -> Option:
    return Option(text, "gpu", default, flag="delegate", parse=_as_delegates)


def _threads_option(default: str) -> Option:
    takes = f"whole numbers from 1 up, and at most {MAX_THREADS} threads"
    return Option("The thread counts to try", "1,4", default, parse=_as_counts, takes=takes)


class DelegateOptions(Model):
    delegates: Annotated[
        tuple[str, ...],
        _delegates_option(
            "A delegate to try, builtin for TFLite's own kernels, or default to name none",
            "builtin, and every delegate of the build",
        ),
    ] = ()
    delegate_library: Annotated[
        Path | None, Option("An external delegate's library on this machine", "libmine.so")
    ] = None
    delegate_options: Annotated[
        dict[str, str],
        Option(
            "An option for an external delegate, as KEY=VALUE",
            "backends=CpuAcc",
            flag="delegate-option",
            parse=_as_delegate_options,
        ),
    ] = {}

    def check_delegate_library(self) -> None:
        if self.delegate_library and not self.delegate_library.is_file():
            raise InputError(f"The delegate library {self.delegate_library} does not exist.")


class SetupOptions(DelegateOptions):
    """Parity and bench try every combination of these delegates, precisions and threads."""

    precisions: Annotated[
        tuple[_Precision, ...],
        Option(
            "The precision in which delegates compute: fp32 or fp16",
            "fp16",
            "each precision that the delegate's YAML file lists",
            flag="precision",
            parse=as_words,
            takes="fp32 or fp16",
        ),
    ] = ()
    threads: Annotated[_ThreadCounts, _threads_option("1")] = (1,)
    wheel: Annotated[bool, Option("Run the model through the build's Python wheel")] = False


_Html = Annotated[Path | None, Option("Also write the report as one HTML file", "report.html")]


def _check_html(path: Path | None) -> None:
    if path and path.is_dir():
        raise InputError(f"--html takes the name of a file, and {path} is a folder.")


class AuditRequest(JsonRequest):
    """Check, without running them, that binaries will load and run on a board and a system."""

    examples = (
        "--profile rpi3-ruy",
        "--file libtensorflowlite_c.so --board rpi4 --system raspios-bookworm",
    )

    profile: Annotated[str, Option(BUILT_PROFILE, "rpi3-ruy", "none; give this or --file")] = ""
    overrides: Overrides = ()
    files: Annotated[
        tuple[Path, ...],
        Option(
            "Any program, library, wheel, AAR or APK. Name all the files that ship together",
            "libmine.so",
            flag="file",
        ),
    ] = ()
    board: Annotated[str, _BOARD] = ""
    system: Annotated[str, Option(_SYSTEM, "raspios-bookworm")] = ""
    exports: Annotated[
        tuple[str, ...],
        Option("A symbol that the first --file must export", "TfLiteModelCreate", flag="export"),
    ] = ()
    size_budget: Annotated[
        Size | None,
        Option(
            "The largest allowed size of each --file, with the shipped libraries that it needs",
            "2.5MB",
            takes="a size such as 2.5MB",
        ),
    ] = None

    def check_combination(self) -> None:
        if self.files and (self.profile or self.overrides):
            raise InputError("--file cannot be used with --profile or --set.", "Give one of them.")
        if not self.files and not self.profile:
            raise missing("--profile, or --file with --board and --system")
        if self.profile and self.flags_besides("profile", "overrides", "as_json"):
            raise InputError(
                "A profile has its own board, system, exports and size budgets.",
                "To audit against different ones, name the build's files with --file.",
            )


class SmokeRequest(DownloadingRequest, DelegateOptions, ModelSpec):
    """Run inference on a device, and check the outputs."""

    examples = (
        "--profile rpi3-ruy --device ssh://pi@raspberrypi.local",
        "--library libtensorflowlite_c.so --board rpi4 --model model.tflite --wrong-weights",
    )

    profile: Annotated[str, Option(BUILT_PROFILE, "rpi3-ruy", "none; give this or --library")] = ""
    overrides: Overrides = ()
    device: DeviceName = ""
    library: Annotated[
        Path | None,
        Option(
            "A wheel, libtensorflowlite_c, libdeepspeech or libstt that was built elsewhere",
            "libtensorflowlite_c.so",
        ),
    ] = None
    board: Annotated[str, _BOARD] = ""
    system: Annotated[
        str, Option(_SYSTEM, "raspios-bookworm", "the board's newest; android-21 on Android")
    ] = ""
    runner: Annotated[
        Path | None,
        Option(
            "A build's forge_runner, for a --library on Android",
            "bin/forge_runner",
            "compiled on first use",
        ),
    ] = None
    model: Annotated[
        Path | None, Option(_MODEL, "model.tflite", "the build's own models, or generated ones")
    ] = None
    audio: Annotated[
        Path | None, Option("A WAV file, for a speech library", "hello.wav", "generated")
    ] = None
    scorer: Annotated[
        Path | None, Option("A language model, for a speech library", "en.scorer")
    ] = None
    expect: Annotated[str | None, Option("The words spoken in --audio", "hello world")] = None
    delegates: Annotated[
        tuple[str, ...],
        _delegates_option(
            "Also try this delegate", "only those that run anywhere, such as xnnpack"
        ),
    ] = ()
    hosts: Annotated[
        tuple[str, ...],
        Option("Also load the library inside python or node", "node", flag="host", parse=as_words),
    ] = ()
    wrong_weights: Annotated[
        bool, Option("Corrupt one layer's weights on the device, to show that the checks then fail")
    ] = False
    timeout: Annotated[
        float | None,
        Field(gt=0, allow_inf_nan=False),
        Option(
            "Seconds that one command on the device may take",
            "600",
            "the device's setting, or 300",
            takes="a number of seconds above 0",
        ),
    ] = None

    @property
    def is_about_speech(self) -> bool:
        return bool(self.audio or self.scorer or self.expect is not None)

    def check_combination(self) -> None:
        self.check_delegate_library()
        if bool(self.profile) == bool(self.library):
            raise InputError("This command needs either --profile or --library.")
        if self.profile and (self.board or self.system or self.runner):
            raise InputError("--board, --system and --runner need --library. A build has its own.")
        if self.library and (self.overrides or not self.board):
            raise InputError("--library needs --board, and takes no --set.")


class ParityRequest(DownloadingRequest, SetupOptions, DatasetOptions, ModelSpec):
    """Compare a model's outputs with the reference kernels, for each delegate and thread count."""

    examples = (
        "--profile rpi3-ruy --model model.tflite",
        "--profile rpi3-ruy --model model.tflite --dataset samples --labels labels.csv",
        "--profile host-gpu --model model.tflite --delegate gpu --reduce --html parity.html",
    )

    profiles: Annotated[tuple[str, ...], profiles_option(BUILT_PROFILE)]
    model: Annotated[Path, Option(_MODEL, "model.tflite")]
    overrides: Overrides = ()
    device: DeviceName = ""
    threads: Annotated[_ThreadCounts, _threads_option("1,2,3,4; on a data set 1")] = (1, 2, 3, 4)
    runs: Annotated[
        int,
        Field(ge=1),
        Option("How many times to run each input, to find results that vary", "10"),
    ] = 3
    reduce: Annotated[
        bool,
        Option("Find the first operator that goes wrong, and write the smallest failing model"),
    ] = False
    reduce_into: Annotated[
        Path | None, Option("The folder for --reduce", "bug-report", "parity-reduced", flag="out")
    ] = None
    html: _Html = None

    def check_combination(self) -> None:
        _check_html(self.html)
        self.check_delegate_library()
        if self.dataset and (self.outputs or self.samples or self.invokes):
            raise InputError("--dataset cannot be used with --expected, --samples or --invokes.")
        if self.reduce_into and not self.reduce:
            raise InputError(
                "--out names the folder for --reduce.", "Add --reduce, or leave out --out."
            )


class BenchRequest(DownloadingRequest, SetupOptions, MemoryBudget, ModelInputs, ToleranceOptions):
    """Find the fastest setup and its memory, gate on a baseline, or read a benchmark_model log."""

    examples = (
        "--profile rpi3-ruy --library libtensorflowlite_c.so --model fp32.tflite --model i8.tflite",
        "--profile rpi3-ruy --device qemu --baseline baselines.json",
        "--log gpu.log --log cpu.log",
    )

    profiles: Annotated[
        tuple[str, ...], profiles_option(BUILT_PROFILE, "none; give this, --library or --log")
    ] = ()
    libraries: Annotated[
        tuple[Path, ...],
        Option(
            "A wheel or libtensorflowlite_c that was built elsewhere",
            "libtensorflowlite_c.so",
            flag="library",
            keyword="library",
        ),
    ] = ()
    board: Annotated[str, Option("The board for a --library", "rpi4", "the first profile's")] = ""
    system: Annotated[
        str,
        Option(
            "The system for a --library",
            "raspios-bookworm",
            "the first profile's, or one that has the wheel's Python",
        ),
    ] = ""
    logs: Annotated[
        tuple[Path, ...],
        Option(
            "Read this log of benchmark_model instead of measuring",
            "gpu.log",
            flag="log",
            command_line_only=True,
        ),
    ] = ()
    models: Annotated[
        tuple[Path, ...],
        Option(
            _MODEL,
            "model.tflite",
            "a generated float MobileNet, or the build's own model",
            flag="model",
            keyword="model",
        ),
    ] = ()
    overrides: Overrides = ()
    device: DeviceName = ""
    rounds: Annotated[
        _Count,
        Option(
            "How many times to start the benchmark for each delegate, precision and thread count",
            "15",
            "7; on qemu 1",
        ),
    ] = None
    runs: Annotated[
        _Count, Option("The minimum number of inferences in a round", "50", "10; on qemu 1")
    ] = None
    seconds: Annotated[
        _Amount, Option("The minimum duration of a round", "2", "0.5; on qemu 0")
    ] = None
    baseline: Annotated[
        Path | None, Option("Fail if slower than the baselines in this file", "baselines.json")
    ] = None
    save_baseline: Annotated[
        Path | None, Option("Save the measurements here, if every check passes", "baselines.json")
    ] = None
    threshold: Annotated[
        _Amount,
        Option(
            "The allowed slowdown of inference, in percent",
            "5",
            "10 for times, 2 for instruction counts",
            parse=_as_percent,
        ),
    ] = None
    init_threshold: Annotated[
        _Amount,
        Option("The allowed slowdown of initialisation, in percent", "50", "25", parse=_as_percent),
    ] = None
    html: _Html = None

    def check_combination(self) -> None:
        _check_html(self.html)
        self.check_delegate_library()
        if not (self.profiles or self.libraries or self.logs):
            raise missing("--profile, --library or --log")
        if self.logs and (others := self.flags_besides("logs", "html", "as_json")):
            raise InputError(f"--log measures nothing, so it takes no {others[0]}.")
        if (self.board or self.system) and not self.libraries:
            raise InputError("--board and --system need --library. A build has its own.")
        if self.libraries and not self.profiles:
            if not self.board:
                raise InputError("--library needs --board, or a --profile beside it.")
            if self.overrides or self.baseline or self.save_baseline:
                raise InputError("--set, --baseline and --save-baseline need --profile.")
        if (self.threshold, self.init_threshold) != (None, None) and not self.baseline:
            raise InputError("A threshold needs --baseline.")


class InspectRequest(JsonRequest, ModelInputs):
    """Find what in a model will fail, lose precision or run slowly on a device."""

    examples = (
        "--model model.tflite --profile rpi3-ruy",
        "--model model.tflite --delegate gpu --static",
    )

    model: Annotated[Path, Option(_MODEL, "model.tflite")]
    profiles: Annotated[
        tuple[str, ...], profiles_option("Also list the operators that this profile lacks")
    ] = ()
    overrides: Overrides = ()
    delegates: Annotated[
        tuple[str, ...],
        Option(
            "Predict which operators this delegate takes",
            "gpu",
            "the profile's delegates, or all",
            flag="delegate",
            parse=as_words,
        ),
    ] = ()
    static: Annotated[
        bool, Option("Do not run the model. The fp16 check then covers only constants")
    ] = False

    def check_combination(self) -> None:
        if self.static and (self.inputs or self.shapes or self.seed):
            raise InputError("--static runs nothing, so it takes no --input, --shape or --seed.")
        if self.overrides and not self.profiles:
            raise missing("--profile")


class CompareRequest(JsonRequest, ToleranceOptions):
    """Compare two tensor files, with the tolerances and diagnosis of parity."""

    examples = ("--expected cpu.npy --actual gpu.npy --precision fp16",)

    expected: Annotated[Path, Option("The expected values: .npy, .npz, .txt or raw", "cpu.npy")]
    actual: Annotated[Path, Option("The values to check", "gpu.npy")]
    precision: Annotated[
        _Precision,
        Option(
            "fp32, or fp16 to allow for half-precision arithmetic", "fp16", takes="fp32 or fp16"
        ),
    ] = "fp32"
    dtype: Annotated[
        str, AnyCase, Option("The element type of a raw file", "float32", "that of the other file")
    ] = ""
    shape: Annotated[
        Shape | None,
        Option(
            "The shape of both tensors",
            "1,64,64,96",
            "as stored in the files",
            takes="a shape such as 1,224,224,3",
        ),
    ] = None


class DiagnoseRequest(JsonRequest):
    """Find the error that ended a build or run in its log, and explain how to fix it."""

    examples = ("--log artifacts/rpi3-ruy.log",)

    log: Annotated[Path, Option("A build or run log, from forge or any other tool", "build.log")]
