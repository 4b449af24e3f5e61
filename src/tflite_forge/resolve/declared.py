"""Works out which trees, layers and images a variant needs, without downloading anything."""

from collections.abc import Mapping
from dataclasses import dataclass

from tflite_forge.config.modes import mode_of
from tflite_forge.config.platforms import DEBIAN_ARCH
from tflite_forge.config.sources import Packages, Tree
from tflite_forge.config.toolchains import Recipe
from tflite_forge.config.variant import Variant

RUY = "ruy"


@dataclass(frozen=True)
class ResolvedChoices:
    """Facts that the plan depends on, and that are certain only once the sources are fetched."""

    ruy_from: str
    # For each macro, the workspace paths that mention it.
    macro_readers: Mapping[str, tuple[str, ...]]


def declared_choices(variant: Variant) -> ResolvedChoices:
    """The choices as the configuration states them, which is what a dry run uses."""
    has_a_choice = mode_of(variant.source).uses_sysroot and RUY in variant.source.trees
    ruy_from = variant.profile.ruy_from if has_a_choice else "source"
    return ResolvedChoices(ruy_from, variant.source.macro_readers)


def has_own_ruy_kernels(variant: Variant, choices: ResolvedChoices) -> bool:
    """Debian builds ruy for 32-bit ARM without NEON, so `ruy-prebuilt` adds our NEON kernels."""
    platform = variant.platform
    is_neon_32 = platform.arch == "armv7" and "neon" in platform.cpu.features
    return is_neon_32 and choices.ruy_from == "prebuilt"


def wanted_trees(variant: Variant, ruy_from: str) -> dict[str, Tree]:
    """The source's trees, without those of unused delegates, and without ruy if it is prebuilt."""
    unwanted = {name for delegate in variant.absent_delegates for name in delegate.trees}
    unwanted -= {name for delegate in variant.delegates for name in delegate.trees}
    unwanted |= {RUY} if ruy_from == "prebuilt" else set()
    return {name: tree for name, tree in variant.source.trees.items() if name not in unwanted}


def layer_names(variant: Variant, ruy_from: str) -> tuple[str, ...]:
    ruy = ("ruy-prebuilt",) if ruy_from == "prebuilt" else ()
    return (*mode_of(variant.source).layers, *variant.source.layers, *ruy)


def image_name(variant: Variant) -> str:
    from_toolchain = mode_of(variant.source).image_from == "toolchain"
    return (variant.toolchain.image if from_toolchain else variant.source.image) or "debian-gcc14"


def suite_packages(variant: Variant) -> Packages:
    return variant.source.sysroots.get(variant.platform.system.debian_suite or "", Packages())


def libstdcxx(variant: Variant) -> str | None:
    """The toolchain's own libstdc++ release, or an older one if the system offers only that."""
    toolchain, offered = variant.toolchain, suite_packages(variant).libstdcxx
    usable = (toolchain.libstdcxx, *toolchain.older_libstdcxx)
    return next((release for release in usable if release in offered), toolchain.libstdcxx)


def sysroot_recipe(variant: Variant) -> Recipe | None:
    """The target's libraries and headers. None in upstream mode, where toolchains bring them."""
    suite = variant.platform.system.debian_suite
    if not mode_of(variant.source).uses_sysroot or not suite:
        return None
    groups = [it for name, it in variant.source.sysroots.items() if name in ("any", suite)]
    runtime = ("libc6-dev", f"libstdc++-{libstdcxx(variant)}-dev")
    architecture = DEBIAN_ARCH[variant.profile.arch]
    return Recipe(
        name=f"sysroot-{suite}-{architecture}",
        suite=suite,
        architecture=architecture,
        packages=(*runtime, *(name for group in groups for name in group.include)),
        alone=tuple(name for group in groups for name in group.alone),
        borrowed={suite: names for group in groups for suite, names in group.borrowed.items()},
    )


def python_recipes(variant: Variant) -> dict[str, Recipe]:
    """The target's headers for each Python version that gets a wheel.

    They are kept out of the sysroot, because any change to the sysroot recompiles everything.
    """
    module, architecture = variant.source.python, DEBIAN_ARCH[variant.profile.arch]
    recipes = {}
    for version in variant.pythons:
        if module and (suite := module.versions.get(version)):
            recipes[version] = Recipe(
                name=f"python{version}-{architecture}",
                suite=suite,
                architecture=architecture,
                alone=(f"libpython{version}-dev", *module.headers.get(suite, ())),
                borrowed={other: it for other, it in module.headers.items() if other != suite},
            )
    return recipes
