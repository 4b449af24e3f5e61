"""Instruction counts under qemu, on small programs in place of a build's products."""

import dataclasses
import json
import os
import shutil

import pytest
from support import fault_models
from support.cli import run_forge
from support.compile import compile_binary
from support.smoke_miniatures import c_api_source
from support.stand_ins import artifact_folder

from tflite_forge.base.files import file_digest
from tflite_forge.build.manifest import Artifacts
from tflite_forge.config.catalog import BUILTIN_ROOT, Catalog
from tflite_forge.device.select import open_device
from tflite_forge.run.binaries import Binaries
from tflite_forge.run.drivers.products import open_driver
from tflite_forge.verify.smoke.fast_paths import checking_fast_paths

PI3 = ("rpi3", "raspios-trixie", "armv7")
RELEASED = BUILTIN_ROOT / "tests/data/released"
# A pool like XNNPACK's: the caller works too, and takes whatever no helper has started.
POOL = """
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
static sem_t ready, start;
static int left;
static void work(void) {
  while (__atomic_sub_fetch(&left, 1, __ATOMIC_SEQ_CST) >= 0)
    for (volatile int i = 0; i < 300; i++) {}
}
static void *helper(void *unused) {
  /* As on a busy machine, a helper that is woken does not get a core at once. */
  sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
  sem_post(&ready);
  sem_wait(&start);
  if (HELPS) work();
  return 0;
}
static void run_pool(int threads) {
  pthread_t helpers[4];
  sem_init(&ready, 0, 0);
  sem_init(&start, 0, 0);
  for (int i = 1; i < threads; i++) pthread_create(&helpers[i], 0, helper, 0);
  left = 32;
  for (int i = 1; i < threads; i++) sem_wait(&ready);
  for (int i = 1; i < threads; i++) sem_post(&start);
  work();
  for (int i = 1; i < threads; i++) pthread_join(helpers[i], 0);
}
"""
BENCHMARK = r"""
#include <stdio.h>
#include <string.h>
int main(int count, char **words) {
  int runs = 0;
  if (!strcmp(words[1], "--help"))
    return !!puts("--graph= string\n--num_threads=1 int32\n--num_runs=1 int32");
  for (int at = 1; at < count; at++) sscanf(words[at], "--num_runs=%d", &runs);
  for (volatile int i = 0; i < runs * WORK; i++) {}
  puts("Inference timings in us: Init: 9, Inference (avg): 9");
}
"""


@pytest.mark.parametrize(
    ("helps", "threads", "state"),
    [(1, "threads", "passed"), (0, "threads", "failed"), (1, "1", "failed")],
    ids=["helpers work", "helpers idle", "no helpers"],
)
def test_threads_are_judged_by_the_code_even_on_one_core(
    shared_forge, tmp_path, helps, threads, state
):
    """On one core the caller would finish so little work before a helper gets its turn."""
    source = POOL + c_api_source(f"run_pool({threads})").replace("values[4]", "values[8192]")
    source = source.replace("return 4;", "return 8192;").replace("return 16;", "return 32768;")
    compile_binary(tmp_path / "lib.so", source, "-shared", "-fPIC", f"-DHELPS={helps}")
    artifact_folder(tmp_path, {"lib.so": "tflite-c"}, PI3, default_delegates=("xnnpack",))
    launcher = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    inventory = {"devices": {"one-core": {"address": "qemu", "launcher": launcher}}}
    (tmp_path / "devices.yaml").write_text(json.dumps(inventory))
    forge = dataclasses.replace(shared_forge, catalog=Catalog(tmp_path))
    build = Artifacts.open(tmp_path)
    with open_device(forge, "one-core", build.manifest.platform) as device:
        driver = open_driver(Binaries.of_build(build, forge.catalog).install(device), "tflite-c")
        for _ in range(4):
            with checking_fast_paths(build.manifest, driver) as finish:
                check = finish([])[-1]
            assert check.state == state
            assert ("one did all the work" in check.detail) == (state == "failed")


@pytest.fixture
def bench(tmp_path):
    model = fault_models.save(tmp_path, fault_models.add_mul())

    def run(*options, expect, work=1_000_000):
        folder = tmp_path / str(work)
        if not folder.exists():
            compile_binary(folder / "tool", BENCHMARK, f"-DWORK={work}")
            artifact_folder(folder, {"tool": "benchmark"}, PI3, profile="rpi3-ruy", delegates=())
        arguments = ("bench", "--profile", folder, "--model", model, "--rounds", "1", *options)
        return run_forge(*arguments, cwd=tmp_path, expect=expect).stdout

    return run


def test_a_count_from_another_core_is_never_compared(bench, tmp_path):
    """An earlier release wrote this file, on a core that no Pi has."""
    saved = json.loads((RELEASED / "fef5d20/counted-baselines.json").read_text())
    saved["baselines"][0]["key"]["model_sha256"] = file_digest(tmp_path / "model.tflite")
    (tmp_path / "b.json").write_text(json.dumps(saved))
    said = bench("--baseline", "b.json", expect=3)
    assert "counted on cortex-a15, and this run on cortex-a53" in said and "--save-baseline" in said
    bench("--save-baseline", "b.json", expect=0)
    assert "against the baseline" in bench("--baseline", "b.json", expect=0)
    assert "+5.0% against" in bench("--baseline", "b.json", work=1_050_000, expect=1)
    assert "against the" not in bench("--baseline", "b.json", "--device", "qemu://rpi4", expect=3)


@pytest.mark.parametrize("threads", ["1", "4"])
def test_a_file_of_times_cannot_gate_under_qemu(bench, tmp_path, threads):
    shutil.copy(RELEASED / "dc18b32/baselines.json", tmp_path)
    said = bench("--baseline", "baselines.json", "--threads", threads, expect=3)
    assert "the file holds no counts" in said
