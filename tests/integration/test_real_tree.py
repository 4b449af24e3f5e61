"""The lean workspace on the real TensorFlow tree."""

import shutil

import pytest
from support.compile import compile_binary, run_in_image
from support.tiny import git

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import copy_tree_over, tree_digest
from tflite_forge.build.operators import keep_only
from tflite_forge.config.catalog import BUILTIN_ROOT
from tflite_forge.config.sources import Origin
from tflite_forge.config.variant import load_variant
from tflite_forge.resolve.inputs import ResolveOptions, resolve_inputs
from tflite_forge.resolve.network.download import fetch_file
from tflite_forge.resolve.sources.trees import ensure_tree
from tflite_forge.resolve.unpack import unpack

pytestmark = pytest.mark.slow


@pytest.fixture
def inputs(shared_forge):
    return resolve_inputs(
        shared_forge, load_variant(shared_forge.catalog, "rpi3"), ResolveOptions()
    )


def test_the_declared_readers_of_each_macro_are_the_trees(shared_forge, inputs):
    declared = load_variant(shared_forge.catalog, "rpi3").source.macro_readers
    assert inputs.macro_readers == declared


def test_a_selective_build_keeps_what_its_operators_need(shared_forge, inputs, tmp_path):
    source = load_variant(shared_forge.catalog, "rpi3").source
    kernels = "tensorflow/lite/kernels"

    def left_out(*operators):
        only = [kernels, source.operator_registry]
        copy_tree_over(inputs.trees[0].folder, tmp_path, shutil.copyfile, only=only)
        return {path.removeprefix(f"{kernels}/") for path in keep_only(tmp_path, source, operators)}

    assert {"lstm.cc", "lstm_eval.cc", "mfcc.cc", "add.cc"} <= left_out("CONV_2D")
    assert not {"conv.cc", "kernel_util.cc"} & left_out("CONV_2D")
    assert not {"lstm.cc", "lstm_eval.cc", "internal/mfcc_dct.cc"} & left_out("LSTM", "Mfcc")
    with pytest.raises(InputError, match="FlexErf"):
        left_out("FlexErf")


@pytest.mark.parametrize("name", ["cpuinfo", "fxdiv", "pthreadpool", "ruy", "xnnpack"])
def test_a_git_origin_gives_the_files_of_debians_archive(shared_forge, forge, tmp_path, name):
    """The whole archive, with upstream's own BUILD files, stands in for the repository."""
    tree = load_variant(shared_forge.catalog, "rpi3").source.trees[name]
    debian, commit = tree.origins
    patches = [BUILTIN_ROOT / "toolchains/patches" / it for it in tree.patches]
    unpack(fetch_file(shared_forge, name, [debian])[0], name, repository := tmp_path / "upstream")
    assert commit.git and list(repository.glob("BUILD*"))
    git(repository, "init", "--quiet")
    git(repository, "add", "--force", ".")
    git(repository, "commit", "--quiet", "-m", "Upstream")
    stand_in = Origin(git=str(repository), commit=git(repository, "rev-parse", "HEAD"))
    second = ensure_tree(forge, name, tree.model_copy(update={"origins": (stand_in,)}), patches)
    first = ensure_tree(shared_forge, name, tree, patches)
    assert tree_digest(second.folder) == tree_digest(first.folder)


# Prints whether a pool spins on one core: first with one thread, and then with two.
SPINS = """
#include <sched.h>
#include <stdio.h>
#include "threadpool-object.h"
int main(void) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(sched_getcpu(), &cores);
  if (sched_setaffinity(0, sizeof cores, &cores)) return 1;
  for (int threads = 1; threads <= 2; threads++)
    printf("%d", pthreadpool_create(threads)->spin_iterations > 0);
}
"""


def test_a_thread_pool_does_not_spin_with_more_threads_than_cores(inputs, tmp_path):
    trees = {it.component.name: it.folder for it in inputs.trees}
    for name in ("fxdiv", "pthreadpool"):
        copy_tree_over(trees[name], tmp_path, shutil.copyfile)
    flags = ("-D_GNU_SOURCE", "-Iinclude", "-Isrc", "src/memory.c", "src/pthreads.c")
    compile_binary(tmp_path / "spins", SPINS, *flags, arch="x86_64")
    assert run_in_image(tmp_path, "./spins") == (0, "10")
