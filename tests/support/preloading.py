"""Makes a build do more work than it should, without compiling it again."""

import json
import shutil

from support.compile import compile_binary
from tflite_forge.base.files import file_digest
from tflite_forge.build.manifest import MANIFEST, ShippedFile


def preloading_copy(original, folder, source, device):
    """Returns the environment under which `bench` preloads the C `source` on that device."""
    shutil.copytree(original.folder, folder, ignore=shutil.ignore_patterns("checks"))
    arch = original.manifest.platform.arch
    library = compile_binary(folder / "lib/burner.so", source, "-shared", "-fPIC", arch=arch)
    shipped = ShippedFile(
        path="lib/burner.so",
        kind="runtime",
        sha256=file_digest(library),
        size=library.stat().st_size,
    )
    manifest = original.manifest.model_copy(update={"files": (*original.manifest.files, shipped)})
    (folder / MANIFEST).write_text(manifest.model_dump_json())
    entry = {"address": device, "env": {"LD_PRELOAD": "build0/lib/burner.so"}}
    (folder / "devices.yaml").write_text(json.dumps({"format": 1, "devices": {device: entry}}))
    return {"FORGE_DEVICES": folder / "devices.yaml"}
