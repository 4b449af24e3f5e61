"""Build times and sizes of the profile rpi3-ruy. forge's times include its audit and smoke."""

import json
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

import numpy as np
from c_library import KERNELS, CLibrary
from machine import Machine
from measure import FORGE, Measured, Row, compared, measure
from support.cache_server import cache_server
from support.wheels import trained_models

from tflite_forge.base.files import file_digest, write_atomically
from tflite_forge.build.manifest import Artifacts
from tflite_forge.config.forge import Forge
from tflite_forge.device.select import open_device
from tflite_forge.models.cases.inputs import seeded_inputs
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.generate.networks import KINDS, smoke_model

PROFILE = "rpi3-ruy"
# A kernel of average size.
EDITED = PurePosixPath("tensorflow/lite/kernels/add.cc")
COLD = "forge's cold build"


def against_plain_bazel(scratch: Path) -> Iterator[Row]:
    """A cold build, one with nothing to do, and two edits, against plain Bazel."""
    ours = Machine(scratch, "forge", PROFILE)
    cold, idle = ours.build(), _median_of_five(ours.build)
    yield "forge's own memory, cold build", f"{cold.peak_megabytes:.0f} MB", "-", "-"
    with Machine(scratch, "plain", PROFILE).plain_bazel() as plain:
        yield compared("Cold", cold, plain.build(), "plain Bazel")
        yield compared("Nothing to do", idle, _median_of_five(plain.build), "a running server")
        tuned = Artifacts.open(Path(cold.summary["folder"]))
        library = tuned.with_role("tflite-c")
        if library:
            plain.copy_product(Path(library.path).name, scratch / "plain.so")
        # The first edit takes the file out of its merged unit, so the whole unit is recompiled.
        overlay, source = scratch / "overlay", plain.builder.workspace / EDITED
        text = source.read_text()
        for number, case in enumerate(("First edit of a kernel", "Second edit of that kernel")):
            text += f"int benchmark_edit_{number} = 1;\n"
            for file in (overlay / EDITED.name, source):
                write_atomically(file, text)
            edited = ours.build(f"overlays={json.dumps({str(EDITED.parent): str(overlay)})}")
            yield compared(case, edited, plain.build(), "a running server")
        plain.stop_server()
        yield compared("Nothing to do", idle, plain.build(), "a new server")
    if library:
        yield _equal_tensors(scratch, tuned, library.path, scratch / "plain.so")


def switch(scratch: Path) -> Iterator[Row]:
    """Turning ruy_gemv on after a build, against the same with a global macro."""
    machine = Machine(scratch, "forge", PROFILE)
    machine.build("features.ruy_gemv=false")
    scoped, unscoped = machine.build(), machine.build("tuning.scope_macros=false")
    yield compared("Switching `ruy_gemv`", scoped, unscoped, "with `tuning.scope_macros=false`")


def shared_cache(scratch: Path) -> Iterator[Row]:
    """A new machine with a warm remote cache, against the cold build that filled it."""
    first, second = (Machine(scratch, name, PROFILE) for name in ("first", "second"))
    with cache_server(Forge.open(), scratch / "server") as url:
        first.env["FORGE_REMOTE_CACHE"] = second.env["FORGE_REMOTE_CACHE"] = url
        cold, warm = first.build(), second.build()
    yield compared("New machine, warm shared cache", warm, cold, COLD)


def selective(scratch: Path) -> Iterator[Row]:
    """A cold build with only the smoke models' operators, against one with all operators."""
    overrides = [f"models={model}" for model in _smoke_models(scratch)]
    few = Machine(scratch, "selective", PROFILE).build(*overrides)
    yield compared("Cold, selective", few, Machine(scratch, "full", PROFILE).build(), COLD)


def sizes(scratch: Path) -> Iterator[Row]:
    """The size of the deployed C library. It builds in your own cache."""

    def deployed(*overrides: str) -> str:
        sets = [word for override in overrides for word in ("--set", override)]
        built = measure([*FORGE, "build", "--profile", PROFILE, "--json", *sets], scratch).summary
        libraries = list(Path(built["folder"], "lib").iterdir())
        return f"{sum(it.stat().st_size for it in libraries):,} bytes in {len(libraries)} file(s)"

    wake_word = trained_models()["pymicro_wakeword/okay_nabu"]
    one_model = (f"models={wake_word}", "products.replace=libtensorflowlite_c")
    yield "Deployed, every operator", deployed(), "-", "-"
    yield "Deployed, one wake word", deployed(*one_model), "-", "-"
    yield "The same without XNNPACK", deployed(*one_model, "delegates.remove=xnnpack"), "-", "-"


def _median_of_five(build: Callable[[], Measured]) -> Measured:
    return sorted((build() for _ in range(5)), key=lambda it: it.seconds)[2]


def _smoke_models(folder: Path) -> list[Path]:
    models = [folder / f"{kind}.tflite" for kind in KINDS]
    for kind, path in zip(KINDS, models, strict=True):
        path.write_bytes(smoke_model(kind))
    return models


def _equal_tensors(scratch: Path, tuned: Artifacts, path: str, plain_library: Path) -> Row:
    """Runs the smoke models on the tuned build, and on a copy with plain Bazel's library."""
    folder = Path(shutil.copytree(tuned.folder, scratch / "plain-artifacts"))
    shutil.copyfile(plain_library, folder / path)
    files = [
        file.model_copy(update={"sha256": file_digest(folder / file.path)})
        for file in tuned.manifest.files
    ]
    plain = Artifacts(folder, tuned.manifest.model_copy(update={"files": tuple(files)}))
    equal = []
    with open_device(Forge.open(), "", tuned.manifest.platform) as device:
        libraries = CLibrary(device, tuned, "tuned"), CLibrary(device, plain, "plain")
        for model in _smoke_models(scratch):
            inputs = seeded_inputs(read_model(model))
            for kernels in KERNELS:
                outputs = [it.run(model, inputs, kernels).outputs[0] for it in libraries]
                equal += [np.array_equal(a, b) for a, b in zip(*outputs, strict=True)]
    result = f"{sum(equal)} of {len(equal)} equal bit for bit"
    return "Output tensors of the smoke models", result, "plain Bazel's library", "-"
