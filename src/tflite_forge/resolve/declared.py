"""What a variant needs, read from its pins alone."""

from collections.abc import Mapping
from dataclasses import dataclass

from tflite_forge.config.platforms import DEBIAN_ARCH
from tflite_forge.config.sources import Packages, Tree
from tflite_forge.config.toolchains import Recipe
from tflite_forge.config.variant import Variant

RUY = "ruy"


@dataclass(frozen=True)
class ResolvedChoices:
    """What only resolving can settle, and the plan depends on."""

    ruy_from: str
    # Macro to the workspace paths that mention it.
    macro_readers: Mapping[str, tuple[str, ...]]


def declared_choices(variant: Variant) -> ResolvedChoices:
    has_a_choice = variant.source.mode == "lean" and RUY in variant.source.trees
    ruy_from = variant.profile.ruy_from if has_a_choice else "source"
    return ResolvedChoices(ruy_from, variant.source.macro_readers)


def has_own_ruy_kernels(variant: Variant, choices: ResolvedChoices) -> bool:
    """Debian builds ruy for 32-bit ARM without NEON, so the layer `ruy-prebuilt` adds ours."""
    platform = variant.platform
    is_neon_32 = platform.arch == "armv7" and "neon" in platform.cpu.features
    return is_neon_32 and choices.ruy_from == "prebuilt"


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


def suite_packages(variant: Variant) -> Packages:
    return variant.source.sysroots.get(variant.platform.system.debian_suite or "", Packages())


def libstdcxx(variant: Variant) -> str | None:
    """The toolchain's own release, unless the system has only an older one that it can use."""
    toolchain, offered = variant.toolchain, suite_packages(variant).libstdcxx
    usable = (toolchain.libstdcxx, *toolchain.older_libstdcxx)
    return next((release for release in usable if release in offered), toolchain.libstdcxx)


def sysroot_recipe(variant: Variant) -> Recipe | None:
    """In upstream mode the toolchain brings its own C library."""
    suite = variant.platform.system.debian_suite
    if variant.source.mode != "lean" or not suite:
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
    """The target's headers for each Python. In the sysroot, they would rebuild all."""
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
