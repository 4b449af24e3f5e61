"""examples/classifier, built on the real TFLite and called under qemu."""

import json
import shutil

import pytest
from support.cli import run_forge
from support.compile import compile_binary

from tflite_forge.build.manifest import Artifacts
from tflite_forge.config.catalog import BUILTIN_ROOT
from tflite_forge.device.select import open_device
from tflite_forge.models.builder import ModelBuilder, options

CALLER = r"""
#include <stdio.h>
#include "classifier/classifier.h"
int main(int count, char** words) {
  const float values[] = {1.5f, -7.0f, 2.0f};
  printf("classes %d %d\n", classify(words[1], values, 3), classify(words[1], values, 2));
}
"""


@pytest.mark.slow
def test_the_classifier_builds_and_picks_the_largest_output(shared_forge, tmp_path):
    example = BUILTIN_ROOT / "examples/classifier"
    project = shutil.copytree(example, tmp_path / "example", ignore=lambda *_: ["artifacts"])
    try:
        result = run_forge("build", "--profile", "classifier", "--json", cwd=project, expect=0)
        folder = shutil.copytree(json.loads(result.stdout)["folder"], tmp_path / "sdk")
    finally:
        run_forge("clean", "--profile", "classifier", cwd=project, expect=0)
    flags = ("-Iinclude", "-Llib", "-lclassifier", "-Wl,-rpath,$ORIGIN/lib")
    caller = compile_binary(folder / "caller", CALLER, *flags)
    builder = ModelBuilder()
    source, squares = builder.input("in", [3], "float32"), builder.tensor("out", [3], "float32")
    builder.operator("MUL", [source, source], [squares], options("Mul"))
    (model := tmp_path / "square.tflite").write_bytes(builder.finish([squares]))
    with open_device(shared_forge, "qemu", Artifacts.open(folder).manifest.platform) as device:
        assert "classes 1 -1" in device.run([str(caller), str(model)]).log
