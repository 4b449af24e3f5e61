"""Lint rules for compiler and Bazel flags."""

import re
from collections.abc import Iterator, Mapping, Sequence

from tflite_forge.base.errors import did_you_mean
from tflite_forge.config.fields import version_tuple
from tflite_forge.config.modes import mode_of
from tflite_forge.config.platforms import Platform
from tflite_forge.config.variant import Variant
from tflite_forge.plan.flags import GEMV_MACRO, Flag
from tflite_forge.plan.lint.findings import Finding

Needs = Mapping[str, Sequence[str]]
_COMPILER_OPTION = re.compile(r"--(?:copt|cxxopt|conlyopt)=(.*)")
_ONLY_FOR = {
    r"-m(fpu=|float-abi=|fp16-format=|thumb$|arm$|(no-)?unaligned-access)": ("armv6", "armv7"),
    r"-m(sse|ssse|avx|fma|f16c|bmi)": ("x86_64",),
}


def can_execute(platform: Platform, flags: Sequence[str], needs: Needs) -> bool:
    """Whether the board has every CPU feature that these Bazel flags let the compiler use."""
    words = (found[1] for flag in flags if (found := _COMPILER_OPTION.fullmatch(flag)))
    return not any(_lacking(platform, word, needs) for word in words)


def machine_flags(variant: Variant, flags: Sequence[Flag], needs: Needs) -> Iterator[Finding]:
    """Finds compiler flags that do not suit the board or the system."""
    platform = variant.platform
    for flag, word in _compiler_flags(flags):
        arches = next((it for pattern, it in _ONLY_FOR.items() if re.match(pattern, word)), None)
        if re.fullmatch(r"-m(arch|cpu|tune|fpu)=native(\+.*)?", word):
            is_cross = platform.arch != "x86_64" or platform.system.os != "linux"
            yield Finding(
                "march-native",
                flag.origin,
                f"{word} describes the machine that compiles, not the one that runs the result.",
                "Remove it: the board's own flags choose the CPU.",
                "error" if is_cross else "warning",
            )
        elif arches and platform.arch not in arches:
            reason = f"{word} is for {' and '.join(arches)}; this profile is {platform.arch}."
            yield Finding("flag-for-another-arch", flag.origin, reason, "Remove it.")
        elif lacking := _lacking(platform, word, needs):
            yield Finding(
                "board-cannot-execute",
                flag.origin,
                f"{word} lets the compiler use {' and '.join(lacking)}, which "
                f"{platform.board.name} ({platform.cpu.core}) cannot execute.",
                "Remove the flag, or choose a board that has it.",
            )
        elif word in ("-mfloat-abi=soft", "-mfloat-abi=softfp") and platform.system.os == "linux":
            reason = f"{word} cannot link with the hard-float libraries of {platform.system.name}."
            yield Finding("float-abi", flag.origin, reason, "Remove it.")
        elif word == "-D_GLIBCXX_USE_CXX11_ABI=0" and mode_of(variant.source).uses_sysroot:
            reason = (
                f"{word} cannot link with Debian's C++ libraries, which the lean workspace uses."
            )
            yield Finding("string-abi", flag.origin, reason, "Remove it.", "warning")


def contradictions(variant: Variant, flags: Sequence[Flag]) -> Iterator[Finding]:
    """Finds conflicting flags. A profile may override the defaults of its board and source."""
    last: dict[str, tuple[Flag, str]] = {}
    for flag, setting, value in _settings(flags):
        earlier, before = last.get(setting, (flag, value))
        is_default = earlier.is_default and setting != "-mfloat-abi"
        if before != value and not is_default:
            yield Finding(
                "contradictory-flags",
                flag.origin,
                f"{flag.unscoped} contradicts {earlier.unscoped} ({earlier.origin}).",
                "Keep one. A profile drops an inherited flag with `copts: {remove: [...]}`.",
            )
        last[setting] = (flag, value)
    gemv, ruy = last.get(f"macro {GEMV_MACRO}"), last.get("--define=tflite_with_ruy")
    if gemv and gemv[1] != "undefined" and ruy and ruy[1] == "false":
        yield Finding(
            "gemv-without-ruy",
            gemv[0].origin,
            f"ruy_gemv is on while ruy is off ({ruy[0].origin}), so most products bypass ruy.",
            "Set features.ruy to true, or features.ruy_gemv to false.",
            "warning",
        )


def unknown_configs(variant: Variant, flags: Sequence[Flag]) -> Iterator[Finding]:
    source = variant.source
    for flag in flags:
        name = flag.text.removeprefix("--config=")
        if name != flag.text and source.configs and name not in source.configs:
            yield Finding(
                "unknown-config",
                flag.origin,
                f"{source.name} is not known to define --config={name}, and Bazel stops at a "
                "config that is not defined.",
                f"{did_you_mean(name, source.configs)} If the tree does define it, waive this.",
            )


def _compiler_flags(flags: Sequence[Flag]) -> Iterator[tuple[Flag, str]]:
    for flag in flags:
        if found := _COMPILER_OPTION.fullmatch(flag.unscoped):
            yield flag, found[1]


def _level(isa: str) -> tuple[str, tuple[int, ...]] | None:
    """Splits an instruction set such as armv8.2-a into its family and its version."""
    if found := re.match(r"(armv|x86-64)(?:-v)?([\d.]*)", isa):
        return found[1], version_tuple(found[2])
    return None


def _lacking(platform: Platform, word: str, needs: Needs) -> list[str]:
    """The CPU features that a machine flag needs and the board lacks."""
    option, _, value = word.partition("=")
    if option in ("-march", "-mcpu", "-mfpu"):
        base, *extensions = value.lower().split("+")
        names = [base, *(f"+{it}" for it in extensions)]
    else:
        names = [word]
    wanted = [need for name in names for need in needs.get(name, [name] if _level(name) else [])]
    have = _level(platform.cpu.isa)

    def is_lacking(need: str) -> bool:
        if level := _level(need):
            return bool(have and (level[0] != have[0] or level[1] > have[1]))
        return need not in platform.cpu.features

    return list(filter(is_lacking, wanted))


def _settings(flags: Sequence[Flag]) -> Iterator[tuple[Flag, str, str]]:
    """The flags that give a setting a value, as (flag, setting, value)."""
    for flag in flags:
        if found := re.fullmatch(r"(--define=[^=]+|--cpu|--crosstool_top)=(.*)", flag.text):
            yield flag, found[1], found[2]
    for flag, word in _compiler_flags(flags):
        if found := re.fullmatch(r"(-m(?:arch|cpu|fpu|float-abi))=(.*)", word):
            yield flag, found[1], found[2]
        elif found := re.fullmatch(r"-([DU])(\w+)(?:=(.*))?", word):
            yield flag, f"macro {found[2]}", "undefined" if found[1] == "U" else found[3] or "1"
        elif found := re.fullmatch(r"(-[fm])(no-)?([a-z][\w-]+)", word):
            yield flag, found[1] + found[3], "off" if found[2] else "on"
