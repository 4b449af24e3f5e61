"""forge's builds of rpi3-ruy against plain Bazel, in the same image and workspace."""

import re
import shlex
import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measure import FORGE, Measured, Row, faster, measure
from support.cache_server import cache_server
from support.machines import new_machine
from support.wheels import trained_models

from tflite_forge.base.files import file_digest, remove
from tflite_forge.base.processes import run
from tflite_forge.build.manifest import Artifacts
from tflite_forge.config.catalog import BUILTIN_ROOT
from tflite_forge.config.forge import Forge
from tflite_forge.config.variant import load_variant
from tflite_forge.device.select import open_device
from tflite_forge.models.cases.inputs import seeded_inputs
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.generate.networks import KINDS, smoke_model
from tflite_forge.plan.plan import STATE, make_plan
from tflite_forge.resolve.tools.bazel import launcher
from tflite_forge.verify.inference import Backend, TfliteLibrary

PROFILE = "rpi3-ruy"
UNTUNED = [f"tuning.{name}=false" for name in ("merge_units", "scope_macros", "single_pic")]
LIBRARY = "lib/libtensorflowlite_c.so"
FIRST_RELEASE = "dc18b32"
SWITCH = "features.ruy_gemv=false"


def plain_bazel(forge: Forge, folder: Path, machine: dict[str, str], script: str) -> list[float]:
    """Times a user's own command line: a Bazel server, global flags, upstream's labels, no cache.

    In `script`, `on` and `off` build with and without ruy_gemv, and `timed` times one of them.
    """

    def command(*overrides: str) -> str:
        plan = make_plan(load_variant(forge.catalog, PROFILE, [*UNTUNED, *overrides]))
        labels = [it.label for it in plan.outputs if it.product.role != "runner"]
        flags = [*(flag.text for flag in plan.flags), f"--symlink_prefix={STATE}/plain-"]
        return shlex.join(["build", *flags, *labels])

    start = [*launcher(load_variant(forge.catalog, PROFILE).source.bazel)]
    start += [f"--output_user_root={STATE}/root", f"--output_base={STATE}/plain"]
    functions = f"""set -e; TIMEFORMAT="took %R"
    plain() {{ {shlex.join(start)} "$@" >&2; }}
    on() {{ plain {command()}; }}
    off() {{ plain {command(SWITCH)}; }}
    timed() {{ {{ time "$1" 2>&3; }} 3>&2 2>&1; }}
    """
    shell = ["shell", "--profile", PROFILE, "--engine", "embedded", "--run", functions + script]
    output = measure([*FORGE, *shell], folder, machine).output
    return [float(took) for took in re.findall(r"took (\S+)", output)]


def equal_tensors(forge: Forge, tuned: Artifacts, plain: Path, models: list[Path]) -> Row:
    folder = Path(shutil.copytree(tuned.folder, plain.parent / "plain"))
    shutil.copyfile(plain, folder / LIBRARY)
    files = [
        file.model_copy(update={"sha256": file_digest(folder / file.path)})
        for file in tuned.manifest.files
    ]
    other = Artifacts(folder, tuned.manifest.model_copy(update={"files": tuple(files)}))
    equal = []
    with open_device(forge, "", tuned.manifest.platform) as device:
        ours = TfliteLibrary.from_artifacts(device, tuned)
        theirs = TfliteLibrary.from_artifacts(device, other, "plain/")
        for model in models:
            inputs = seeded_inputs(read_model(model))
            for backend in (Backend(), Backend("xnnpack")):
                pair = [it.infer(model, inputs, backend).outputs for it in (ours, theirs)]
                equal += [np.array_equal(a, b) for a, b in zip(*pair, strict=True)]
    result = f"{sum(equal)} of {len(equal)} equal bit for bit"
    return "Output tensors of the smoke models", result, "the baseline's library", "-"


def first_release_cold(folder: Path) -> float:
    """It compiled neither XNNPACK nor NEON kernels, and its smoke counted nothing."""
    run(["git", "clone", "-q", "--no-checkout", BUILTIN_ROOT, folder]).check_returncode()
    run(["git", "checkout", "-q", FIRST_RELEASE], cwd=folder).check_returncode()
    options = ["--profile", PROFILE, "--engine", "embedded", "--set", "ruy_from=prebuilt"]
    # It cannot read today's cache entries.
    env = {"PYTHONPATH": str(folder / "src"), "FORGE_CACHE": str(folder.parent / "first-cache")}
    measure([*FORGE, "fetch", *options], folder, env)
    try:
        return measure([*FORGE, "build", *options], folder, env).seconds
    finally:
        remove(Path(env["FORGE_CACHE"]))


def sizes(folder: Path) -> Iterator[Row]:
    def deployed(*overrides: str) -> str:
        sets = [word for override in overrides for word in ("--set", override)]
        built = measure([*FORGE, "build", "--profile", PROFILE, "--json", *sets], folder).summary
        libraries = list(Path(built["folder"], "lib").iterdir())
        return f"{sum(it.stat().st_size for it in libraries):,} bytes in {len(libraries)} file(s)"

    wake_word = trained_models()["pymicro_wakeword/okay_nabu"]
    selective = (f"models={wake_word}", "products.replace=libtensorflowlite_c")
    yield "Deployed, every operator", deployed(), "-", "-"
    yield "Deployed, one wake word", deployed(*selective), "-", "-"
    yield "The same without XNNPACK", deployed(*selective, "delegates.remove=xnnpack"), "-", "-"


def rows(folder: Path) -> Iterator[Row]:
    forge = Forge.open()

    def build(env: dict[str, str], *overrides: str) -> Measured:
        sets = [word for override in overrides for word in ("--set", override)]
        command = [*FORGE, "build", "--profile", PROFILE, "--engine", "embedded", "--json", *sets]
        return measure(command, folder, env)

    models = [folder / f"{kind}.tflite" for kind in KINDS]
    for kind, path in zip(KINDS, models, strict=True):
        path.write_bytes(smoke_model(kind))
    measure([*FORGE, "fetch", "--profile", PROFILE], folder)
    with cache_server(forge, folder / "server") as url:
        with new_machine() as machine:
            cold = build(machine | {"FORGE_REMOTE_CACHE": url})
            switch = build(machine, SWITCH)
            idle = statistics.median(build(machine).seconds for _ in range(5))
        remove(folder / "artifacts")
        with new_machine() as machine:
            shared = build(machine | {"FORGE_REMOTE_CACHE": url})
    earlier = first_release_cold(folder / "first-release")
    ratio = f"{cold.seconds / earlier:.2f} of its time"
    yield "Cold", f"{cold.seconds:.3g} s", f"{earlier:.3g} s, {FIRST_RELEASE}", ratio
    with new_machine() as machine:
        selective = build(machine, *(f"models={path}" for path in models))
    yield "forge's own memory, cold build", f"{cold.peak_megabytes:.0f} MB", "-", "-"
    with new_machine() as machine:
        keep = f"cp {STATE}/plain-bin/tensorflow/lite/c/libtensorflowlite_c.so {STATE}/plain.so"
        script = f"timed on; {keep}; plain shutdown; timed on; plain shutdown"
        plain_cold, plain_idle = plain_bazel(forge, folder, machine, script)
        yield faster("Cold", cold.seconds, plain_cold, "cold baseline")
        yield faster("Cold, selective", selective.seconds, plain_cold, "cold baseline")
        yield faster("New machine, warm shared cache", shared.seconds, plain_cold, "cold baseline")
        yield faster("Nothing changed", idle, plain_idle, "Bazel with a new server")
        library = next(Path(machine["FORGE_CACHE"]).glob("work/*/state/plain.so"))
        tuned = Artifacts.open(Path(shared.summary["folder"]))
        yield equal_tensors(forge, tuned, Path(shutil.copy(library, folder)), models)
        (rebuild,) = plain_bazel(forge, folder, machine, "on; timed off; plain shutdown")
        yield faster("Switching `ruy_gemv`", switch.seconds, rebuild, "baseline's rebuild")
