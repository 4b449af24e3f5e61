"""One key selects another system or a wheel, and `profiles` names what to build."""

import json
import shlex

import pytest
from support.cli import run_forge
from support.profiles import load

from tflite_forge.config.knowledge import LintRules
from tflite_forge.config.platforms import Board, System
from tflite_forge.config.variant import load_every_variant, load_variant
from tflite_forge.plan.lint import lint
from tflite_forge.plan.plan import make_plan
from tflite_forge.project.guide import advise


def findings(forge, variant):
    return {it.id: it for it in lint(make_plan(variant), forge.catalog.every(LintRules))}


@pytest.mark.parametrize(
    ("profile", "system", "toolchain"),
    [
        ("rpi3-ruy", "raspios-trixie", "debian-gcc14"),
        ("rpi3-ruy", "raspios-bookworm", "debian-gcc12"),
        ("rpi4-arm64-python", "debian-bullseye", "debian-gcc12"),
        ("rpi4-arm64", "raspios-buster", "zig"),
        ("host", "alpine", "zig"),
        ("rpi-zero", "raspios-trixie", "zig"),
        ("rpi4-arm64-alpine", "raspios-trixie", "debian-gcc14"),
        ("rpi3-ruy-bookworm", "raspios-trixie", "debian-gcc14"),
        ("rpi3-python-bullseye", "alpine", "zig"),
    ],
)
def test_the_toolchain_follows_the_system(forge, profile, system, toolchain):
    variant = load_variant(forge.catalog, profile, [f"system={system}"])
    assert variant.toolchain.name == toolchain and not findings(forge, variant)


@pytest.mark.parametrize(
    ("text", "finding", "advice"),
    [
        ("extends: rpi3-ruy-clang\nsystem: alpine", "no-sysroot", "toolchain: zig"),
        ("extends: rpi5-tf2.20\nsystem: alpine", "toolchain-libc", "zig"),
        ("extends: rpi4-arm64-sdk\nsystem: alpine", "product-toolchain", "libtensorflowlite_c"),
        ("extends: rpi3\nruy_from: prebuilt", "retired-key", "Remove"),
    ],
)
def test_lint_says_what_to_change(forge, text, finding, advice):
    assert advice in findings(forge, load(forge, text))[finding].fix


def test_all_advice_can_be_built_and_loads_on_its_system(forge):
    catalog = forge.catalog
    advice = advise(catalog, load_every_variant(catalog))
    covered = {(board, it.arch, it.system) for it in advice for board in it.boards}
    pis = [(it.name, arch) for it in catalog.every(Board) if it.family for arch in it.arches]
    assert len(covered) == 5 * len(pis) == 45
    for it in advice:
        system = catalog.get(System, it.system)
        for words, has_wheel in ((it.library, False), (it.wheel, True)):
            name, *options = shlex.split(words)
            variant = load_variant(catalog, name, options[1::2])
            built_for = variant.platform.system
            assert not findings(forge, variant) and bool(variant.python_module) == has_wheel
            assert (variant.profile.arch, built_for.libc) == (it.arch, system.libc)
            assert built_for.libc_version <= system.libc_version


def test_profiles_answers_for_one_board_and_system():
    flags = ("--board", "rpi-zero2", "--system", "raspios-buster", "--json")
    narrow, wide = json.loads(run_forge("profiles", *flags, expect=0).stdout)
    assert narrow["library"] == "rpi3-ruy-buster" and "Python 3.9" in narrow["note"]
    assert wide["library"] == "rpi4-arm64 --set system=raspios-buster"
    assert "no advice" in run_forge("profiles", "--board", "iphone", expect=2).stderr
