"""Works out which trees, layers and images a variant needs, without downloading anything."""

from collections.abc import Mapping

from tflite_forge.config.modes import mode_of
from tflite_forge.config.platforms import DEBIAN_ARCH
from tflite_forge.config.sources import Packages, Tree
from tflite_forge.config.toolchains import Recipe
from tflite_forge.config.variant import Variant

# Stored copies of tflite-2.14.yaml name this patch, which only Debian's prebuilt ruy needed.
_RETIRED_PATCH = "cpuinfo-layout-of-debians-ruy.patch"
# For each macro, the workspace paths that mention it.
MacroReaders = Mapping[str, tuple[str, ...]]


def has_own_ruy_kernels(variant: Variant) -> bool:
    platform, ruy = variant.platform, variant.source.trees.get("ruy")
    is_neon_32 = platform.arch == "armv7" and "neon" in platform.cpu.features
    return bool(is_neon_32 and ruy and "ruy-armv7-kernels.patch" in ruy.patches)


def wanted_trees(variant: Variant) -> dict[str, Tree]:
    """The source's trees, without those of unused delegates."""
    unwanted = {name for delegate in variant.absent_delegates for name in delegate.trees}
    unwanted -= {name for delegate in variant.delegates for name in delegate.trees}
    return {
        name: tree.model_copy(
            update={"patches": tuple(it for it in tree.patches if it != _RETIRED_PATCH)}
        )
        for name, tree in variant.source.trees.items()
        if name not in unwanted
    }


def layer_names(variant: Variant) -> tuple[str, ...]:
    return (*mode_of(variant.source).layers, *variant.source.layers)


def image_name(variant: Variant) -> str:
    from_toolchain = mode_of(variant.source).image_from == "toolchain"
    return (variant.toolchain.image if from_toolchain else variant.source.image) or "debian-gcc14"


def sysroot_suite(variant: Variant) -> str | None:
    zig = variant.toolchain.zig
    return zig.headers_from if zig else variant.platform.system.debian_suite


def suite_packages(variant: Variant) -> Packages:
    return variant.source.sysroots.get(sysroot_suite(variant) or "", Packages())


def libstdcxx(variant: Variant) -> str | None:
    """The toolchain's own libstdc++ release, or an older one if the system offers only that."""
    toolchain, offered = variant.toolchain, suite_packages(variant).libstdcxx
    usable = (toolchain.libstdcxx, *toolchain.older_libstdcxx)
    return next((release for release in usable if release in offered), toolchain.libstdcxx)


def sysroot_recipe(variant: Variant) -> Recipe | None:
    """The target's libraries and headers. None in upstream mode, where toolchains bring them."""
    suite = sysroot_suite(variant)
    if not mode_of(variant.source).uses_sysroot or not suite:
        return None
    groups = [it for name, it in variant.source.sysroots.items() if name in ("any", suite)]
    packages = tuple(name for group in groups for name in group.include)
    alone = tuple(name for group in groups for name in group.alone)
    if variant.toolchain.zig:
        # Their dependencies would bring Debian's C library.
        title, packages, alone = "headers", (), (*packages, *alone)
    else:
        title, packages = "sysroot", ("libc6-dev", f"libstdc++-{libstdcxx(variant)}-dev", *packages)
    architecture = DEBIAN_ARCH[variant.profile.arch]
    return Recipe(
        name=f"{title}-{suite}-{architecture}",
        suite=suite,
        architecture=architecture,
        packages=packages,
        alone=alone,
        borrowed={suite: names for group in groups for suite, names in group.borrowed.items()},
    )


def python_recipe(variant: Variant) -> Recipe | None:
    """The headers for the Python module.

    They are kept out of the sysroot, because any change to the sysroot recompiles everything.
    """
    if not (module := variant.python_module):
        return None
    suite, architecture = module.versions[module.oldest], DEBIAN_ARCH[variant.profile.arch]
    return Recipe(
        name=f"python{module.oldest}-{architecture}",
        suite=suite,
        architecture=architecture,
        alone=(f"libpython{module.oldest}-dev", *module.headers.get(suite, ())),
        borrowed={other: it for other, it in module.headers.items() if other != suite},
    )
