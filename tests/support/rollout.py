"""Classifiers, data sets and a library with wrong weights, for bench and parity."""

import re
import shutil

import numpy as np

from support.compile import compile_binary
from support.stand_ins import artifact_folder
from tflite_forge.device.select import open_device
from tflite_forge.models.format.editing import all_weights
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.generate.networks import Network

WIDTH, CLASSES = 32, 10
# It is linked to a real library, and negates some weights of each model that it loads.
_WRONG_WEIGHTS = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
void *TfLiteModelCreate(const void *, size_t);
void *TfLiteModelCreateFromFile(const char *path) {
  static const unsigned char start[] = {START};
  char *model = malloc(1 << 24);
  size_t size = fread(model, 1, 1 << 24, fopen(path, "rb"));
  float *weights = memmem(model, size, start, sizeof start);
  for (int at = 0; weights && at < 64; at++) weights[at] *= -1;
  return TfLiteModelCreate(model, size);
}
void *TfLiteInterpreterCreate(void *model, void *options) {
  return ((void *(*)(void *, void *))dlsym(RTLD_NEXT, __func__))(model, options);
}
"""
# The program that a user would write. The kernel says how much memory it took.
_PLAIN_CALLER = r"""
#include <stdio.h>
#include <string.h>
#include "tensorflow/lite/c/c_api.h"
#include "tensorflow/lite/c/c_api_experimental.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"
int main(void) {
  LINES
  if (!interpreter || TfLiteInterpreterAllocateTensors(interpreter)) return 1;
  for (int run = 0; run < 2; run++) {
    for (int at = 0; at < TfLiteInterpreterGetInputTensorCount(interpreter); at++) {
      TfLiteTensor *input = TfLiteInterpreterGetInputTensor(interpreter, at);
      memset(TfLiteTensorData(input), 0, TfLiteTensorByteSize(input));
    }
    if (TfLiteInterpreterInvoke(interpreter)) return 1;
  }
  FILE *status = fopen("/proc/self/status", "r");
  for (char line[200]; fgets(line, sizeof line, status);) fputs(line, stdout);
}
"""


def classifier(kind="float"):
    """The kinds are twins: they have the same weights."""
    net = Network(kind)
    hidden = net.dense("hidden", net.input("features", (1, WIDTH)), 256)
    return net.builder.finish([net.dense("scores", hidden, CLASSES, relu=False)])


def write_samples(folder, count, shape=(WIDTH,)):
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.RandomState(0)
    for number in range(count):
        np.save(folder / f"{number:04}.npy", random.uniform(-1, 1, shape).astype(np.float32))
    return folder


def with_wrong_weights(build, model, folder):
    """An artifact folder whose C library, lib/wrong.so, gets this float model wrong."""
    library = build.with_role("tflite-c").path
    (folder / "lib").mkdir(parents=True)
    shutil.copy(build.folder / library, folder / library)
    start = ",".join(map(str, all_weights(read_model(model))[0][1].data.tobytes()[:32]))
    flags = ("-shared", "-fPIC", "-L.", "-ltensorflowlite_c", "-Wl,-rpath,$ORIGIN")
    platform = build.manifest.platform
    source = _WRONG_WEIGHTS.replace("START", start)
    compile_binary(folder / "lib/wrong.so", source, *flags, arch=platform.arch)
    where = (platform.board.name, platform.system.name, platform.arch)
    return artifact_folder(folder, {"lib/wrong.so": "tflite-c", library: "other"}, where)


def run_plain_caller(forge, build, lines, model, folder):
    """Compiles and runs bench's lines of C, which load `model`. Returns the log and the peak."""
    for part in ("include", "lib"):
        shutil.copytree(build.folder / part, folder / part, dirs_exist_ok=True)
    lines = re.sub(r'FromFile\(".*"\)', 'FromFile("model.tflite")', lines)
    flags = ("-Werror", "-Iinclude", "-Llib", "-ltensorflowlite_c", "-Wl,-rpath,$ORIGIN")
    source = _PLAIN_CALLER.replace("LINES", lines)
    caller = compile_binary(folder / "caller", source, *flags, arch="x86_64")
    files = {it.name: it for it in (caller, *(folder / "lib").glob("*.so*"))}
    with open_device(forge, "local", build.manifest.platform) as device:
        device.put(files | {"model.tflite": model})
        outcome = device.run(["./caller"])
    assert outcome.status == 0, outcome.log
    return outcome.log, 1024 * int(re.search(r"VmHWM:\s*(\d+)", outcome.log)[1])
