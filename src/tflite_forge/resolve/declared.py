"""What a variant needs, read from its pins alone."""

from collections.abc import Mapping
from dataclasses import dataclass

from tflite_forge.config.platforms import DEBIAN_ARCH
from tflite_forge.config.sources import Tree
from tflite_forge.config.toolchains import Recipe
from tflite_forge.config.variant import Variant

RUY = "ruy"


@dataclass(frozen=True)
class Choices:
    """What only resolving can settle, and the plan depends on."""

    ruy_from: str
    # Macro to the workspace paths that mention it.
    macro_readers: Mapping[str, tuple[str, ...]]


def declared_choices(variant: Variant) -> Choices:
    has_a_choice = variant.source.mode == "lean" and RUY in variant.source.trees
    ruy_from = variant.profile.ruy_from if has_a_choice else "source"
    return Choices(ruy_from, variant.source.macro_readers)


def wanted_trees(variant: Variant, ruy_from: str) -> dict[str, Tree]:
    unwanted = {name for delegate in variant.absent_delegates for name in delegate.trees}
    unwanted -= {name for delegate in variant.delegates for name in delegate.trees}
    unwanted |= {RUY} if ruy_from == "prebuilt" else set()
    return {name: tree for name, tree in variant.source.trees.items() if name not in unwanted}


def layer_names(variant: Variant, ruy_from: str) -> tuple[str, ...]:
    if variant.source.mode == "upstream":
        return ("common", *variant.source.layers)
    ruy = ("ruy-prebuilt",) if ruy_from == "prebuilt" else ()
    return ("common", "lean", *variant.source.layers, *ruy)


def image_name(variant: Variant) -> str:
    lean = variant.source.mode == "lean"
    return (variant.toolchain.image if lean else variant.source.image) or "debian-gcc14"


def sysroot_recipe(variant: Variant) -> Recipe | None:
    """In upstream mode the toolchain brings its own C library."""
    suite = variant.platform.system.debian_suite
    if variant.source.mode != "lean" or not suite:
        return None
    groups = [it for name, it in variant.source.sysroots.items() if name in ("any", suite)]
    runtime = ("libc6-dev", f"libstdc++-{variant.toolchain.libstdcxx}-dev")
    architecture = DEBIAN_ARCH[variant.profile.arch]
    return Recipe(
        name=f"sysroot-{suite}-{architecture}",
        suite=suite,
        architecture=architecture,
        packages=(*runtime, *(name for group in groups for name in group.include)),
        alone=tuple(name for group in groups for name in group.alone),
        borrowed={suite: names for group in groups for suite, names in group.borrowed.items()},
    )
