"""Every `tuning` and `features` switch of a profile builds both ways."""

import json

import pytest
from support.cli import run_forge
from support.tiny import FILES

from tflite_forge.config.catalog import BUILTIN_ROOT, Catalog
from tflite_forge.config.variant import load_variant

PROFILE = "rpi3-ruy"
RULES = BUILTIN_ROOT / "toolchains/workspaces/tflite-2.14-static/forge/repos/XNNPACK"
# A miniature of XNNPACK, whose microkernel supplies the tiny program's 2.
XNNPACK = {
    "BUILD.bazel": """\
load(":xnnpack.bzl", "xnnpack_library")
xnnpack_library(
    name = "XNNPACK",
    configs = ["source/src/config.c"],
    cpu = "armv7",
    headers = glob(["source/**/*.h"]),
    microkernels = ["source/src/two.c", "source/src/unused.c"],
    sets = {"neon": ["src/two.c", "src/unused.c"]},
)
""",
    "source/src/xnnpack/common.h": "",
    "source/src/xnnpack/config.h": "int xnn_two_ukernel(void);\n",
    "source/src/config.c": "int xnn_two(void) { return xnn_two_ukernel(); }\n",
    "source/src/two.c": "int xnn_two_ukernel(void) { return 2; }\n",
    "source/src/unused.c": "#error xnn_unused_ukernel is not referenced, so it is not compiled\n",
}


def flipped(section):
    """A `--set` value for each switch of a section, opposite to its value in PROFILE."""
    switches = getattr(load_variant(Catalog(BUILTIN_ROOT), PROFILE).profile, section)
    return [f"{section}.{name}={json.dumps(not value)}" for name, value in switches]


def test_our_bazel_rules_link_with_each_tuning_switch_on_and_off(tiny):
    repository = XNNPACK | {
        name: (RULES / name).read_text()
        for name in ("xnnpack.bzl", "instruction_sets.bzl", "choose_microkernels.py")
    }
    files = FILES | {f"forge/repos/XNNPACK/{name}": text for name, text in repository.items()}
    files["tiny/BUILD"] = FILES["tiny/BUILD"].replace("hdrs =", 'deps = ["@XNNPACK"], hdrs =')
    files["tiny/two.cc"] = 'extern "C" int xnn_two();\nint two() { return xnn_two(); }\n'
    tiny.pin_tree("tiny", ".", files)
    for options in ([], *(["--set", it] for it in flipped("tuning"))):
        summary = tiny.build("--set", "features.ruy_gemv=true", "--skip-checks", *options)
        assert tiny.answer(summary) == 43, options


@pytest.mark.slow
@pytest.mark.nightly
@pytest.mark.parametrize("switch", flipped("tuning") + flipped("features"))
def test_tensorflow_builds_and_passes_its_checks_with_a_switch_flipped(tmp_path_factory, switch):
    # One project for all switches, so that they share a work folder.
    project = tmp_path_factory.getbasetemp() / "switches"
    project.mkdir(exist_ok=True)
    run_forge("build", "--profile", PROFILE, "--set", switch, cwd=project, expect=0)
