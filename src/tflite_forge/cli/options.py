"""How an option is described, and the options that mean the same in every command."""

from dataclasses import dataclass, replace

REQUIRED = "required"


@dataclass(frozen=True)
class Option:
    """A switch needs only its text, and may be given as that."""

    text: str
    example: str = ""
    default: str = "none"

    def unless_given(self, default: str) -> "Option":
        return replace(self, default=default)


def flag_of(name: str | None) -> str:
    return f"--{str(name).strip('_').replace('_', '-')}"


PROFILE = Option("A profile's name, or the path of its YAML file", "rpi3-ruy", REQUIRED)
BUILT_PROFILE = Option("A profile's name or file, or an artifact folder", "rpi3-ruy", REQUIRED)
MODEL = Option("A .tflite file", "model.tflite", REQUIRED)
THREADS = Option("Thread counts", "1,4", "1")
SAMPLES = Option("How many seeded inputs to try", "5", "1")
SYSTEM = Option("The oldest system that the file must load on", "raspios-bookworm")

SHARED: dict[str, Option | str] = {
    "atol": Option("The absolute error that a float may have", "1e-4", "by the output's range"),
    "board": Option("The board that a file from anywhere must run on", "rpi4"),
    "bundle": Option(
        "Take what is needed from this archive of `fetch --bundle`; implies --offline", "inputs.tar"
    ),
    "delegate": Option("A delegate, or builtin for none", "xnnpack", "all that were built"),
    "delegate_library": Option("An external delegate's library on this machine", "libmine.so"),
    "delegate_option": Option("KEY=VALUE for an external delegate", "backends=CpuAcc"),
    "device": Option(
        "qemu, qemu://board, local, ssh://user@host:port, adb://serial, or an inventory's name",
        "ssh://pi@raspberrypi.local",
        "local where this machine can run the build, else qemu",
    ),
    "engine": Option("auto, docker, podman or embedded", "embedded", "FORGE_ENGINE, or auto"),
    "expected": Option(
        "FILE or NAME=FILE with an output's right values", "0=right.npy", "the reference's"
    ),
    "html": Option("Also write one self-contained page to this file", "report.html"),
    "input_": Option(
        "FILE or NAME=FILE with an input: .npy, .npz, .txt or raw bytes", "0=audio.npy", "seeded"
    ),
    "invokes": Option("Invokes of one interpreter", "8", "1, or several for a model with state"),
    "json": "Write only JSON to standard output, however the command ends",
    "locked": "Refuse any input, flag or setting that differs from the profile's lock",
    "model": MODEL,
    "offline": "Use no network: only the cache and the site's archives",
    "precision": Option("fp32 or fp16, for delegates", "fp16", "as the delegate's file says"),
    "profile": PROFILE,
    "refresh": "Ask the network again for what it once refused",
    "rtol": Option("The relative error that a float may have", "1e-3", "by the precision"),
    "samples": SAMPLES,
    "seed": Option("The first seed of the inputs that are made up", "7", "0"),
    "select": Option("Only the matrix's builds whose names match; ! excludes", "rpi*", "all"),
    "set_": Option("Override a key of the profile, as KEY=VALUE", "copts=-O3"),
    "shape": Option("An input's shape, as NAME=1,64 or POSITION=1,64", "0=1,1280", "as stored"),
    "signature": Option("The model's signature to use", "encode", "its main graph"),
    "skip_checks": "Stop before audit and smoke, to run them elsewhere",
    "source": Option("Build a tree from your checkout, as NAME=DIR", "tensorflow=../tensorflow"),
    "steps": Option("The steps by which a quantized value may be off", "1", "3"),
    "strict": "Refuse any substitution",
    "system": SYSTEM,
    "threads": THREADS,
    "wheel": "Run through the build's Python wheel",
}
