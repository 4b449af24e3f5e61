"""Finds mistakes in a profile before it is built."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Literal

from tflite_forge.base.errors import did_you_mean
from tflite_forge.config.fields import version_tuple
from tflite_forge.config.knowledge import LintRules
from tflite_forge.config.modes import mode_of
from tflite_forge.config.platforms import Platform
from tflite_forge.config.profile import PREFIX, RETIRED_KEYS, RULES, key_for, of_audit
from tflite_forge.config.variant import Variant
from tflite_forge.plan.flags import GEMV_MACRO, Flag
from tflite_forge.plan.plan import BuildPlan
from tflite_forge.resolve.declared import libstdcxx, suite_packages, sysroot_suite

_SOURCE_SUFFIXES = (".c", ".cc", ".cpp")
Needs = Mapping[str, Sequence[str]]
_COMPILER_OPTION = re.compile(r"--(?:copt|cxxopt|conlyopt)=(.*)")
_ONLY_FOR = {
    r"-m(fpu=|float-abi=|fp16-format=|thumb$|arm$|(no-)?unaligned-access)": ("armv6", "armv7"),
    r"-m(sse|ssse|avx|fma|f16c|bmi)": ("x86_64",),
}


@dataclass(frozen=True)
class Finding:
    """An error stops a build unless the profile waives its id. A warning never does."""

    id: str
    place: str
    reason: str
    fix: str
    severity: Literal["error", "warning"] = "error"
    # The profile's reason for waiving the finding.
    waived: str = ""

    @property
    def blocks(self) -> bool:
        return self.severity == "error" and not self.waived

    def __str__(self) -> str:
        label = "waived" if self.waived else self.severity
        advice = f"Waived because: {self.waived}" if self.waived else self.fix
        return f"{self.place}: {label} {self.id}: {self.reason}\n  {advice}"


def lint(plan: BuildPlan, knowledge: Sequence[LintRules]) -> list[Finding]:
    """Runs every rule, and applies the profile's waivers to the findings."""
    variant = plan.variant
    needs = {name: wanted for file in knowledge for name, wanted in file.needs.items()}
    findings = [
        *_versions(variant, knowledge),
        *_toolchain(variant),
        *_system(variant),
        *_delegates(variant),
        *_products(plan),
        *_wheels(variant),
        *_custom_ops(variant),
        *_retired_keys(variant),
        *_defects(plan, knowledge),
        *_machine_flags(variant, plan.flags, needs),
        *_contradictions(variant, plan.flags),
        *_unknown_configs(variant, plan.flags),
    ]
    waivers = variant.profile.waive
    findings += [
        Finding(
            "unused-waiver",
            _at(variant, "waive", name),
            f"Lint reports no {name} for this profile.",
            "Correct the id, or remove the waiver.",
            "warning",
        )
        for name in waivers
        if all(finding.id != name for finding in findings) and not name.startswith(PREFIX)
    ]
    findings = [replace(finding, waived=waivers.get(finding.id, "")) for finding in findings]
    return [*findings, *_audit_waivers(variant)]


def _versions(variant: Variant, knowledge: Sequence[LintRules]) -> Iterator[Finding]:
    source, toolchain = variant.source, variant.toolchain
    releases = (release for file in knowledge for release in file.releases)
    rows = [release for release in releases if _within(source.tensorflow, release.since)]
    if not rows:
        return
    release = max(rows, key=lambda row: version_tuple(row.since))
    if not _within(source.bazel.version, release.bazel_since, release.bazel_before):
        yield Finding(
            "bazel-version",
            str(variant.place("source", "bazel", "version")),
            f"TensorFlow {source.tensorflow} does not build with Bazel {source.bazel.version}.",
            f"Pin Bazel {release.bazel_since} or later, but earlier than {release.bazel_before}.",
        )
    if toolchain.kind == "ndk" and version_tuple(toolchain.version)[0] not in release.ndks:
        yield Finding(
            "ndk-version",
            _at(variant, "toolchain"),
            f"TensorFlow {source.tensorflow} does not support NDK {toolchain.version}.",
            f"Choose a toolchain with NDK {_either(release.ndks)}.",
        )


def _toolchain(variant: Variant) -> Iterator[Finding]:
    source, toolchain, system = variant.source, variant.toolchain, variant.platform.system
    place = _at(variant, "toolchain")
    needs_image = mode_of(source).image_from == "toolchain"
    if needs_image != toolchain.is_lean:
        wanted = "such as debian-gcc14 or zig" if needs_image else "that its tree sets up"
        reason = f"{toolchain.name} cannot build {source.name}, whose mode is {source.mode}."
        yield Finding("toolchain-source", place, reason, f"Choose a toolchain {wanted}.")
    elif (toolchain.families and source.family not in toolchain.families) or not _within(
        source.tensorflow, toolchain.since, toolchain.before
    ):
        reason = f"The tree of {source.name} does not define the toolchain {toolchain.name}."
        yield Finding("toolchain-source", place, reason, "Choose another toolchain or source.")
    packages = suite_packages(variant)
    if packages.libstdcxx and toolchain.libstdcxx and libstdcxx(variant) not in packages.libstdcxx:
        yield Finding(
            "toolchain-libstdcxx",
            place,
            f"{toolchain.name} needs libstdc++ {toolchain.libstdcxx}, and {system.name} has "
            f"{_either(packages.libstdcxx)}.",
            f"Set `toolchain: {packages.toolchain}`."
            if packages.toolchain
            else "Choose another toolchain.",
        )
    glibc = variant.compiler.glibc
    ceiling = system.ceilings.get("GLIBC")
    if glibc and ceiling and version_tuple(glibc) > version_tuple(ceiling):
        yield Finding(
            "toolchain-glibc",
            place,
            f"{toolchain.name} links against glibc {glibc}, but {system.name} has {ceiling}, "
            "so the result would not load there.",
            "Choose an older toolchain, or a newer system.",
        )


def _system(variant: Variant) -> Iterator[Finding]:
    platform, source, toolchain = variant.platform, variant.source, variant.toolchain
    system, place = platform.system, _at(variant, "system")
    sysroots = source.sysroots if mode_of(source).uses_sysroot else {}
    if len({platform.board.os, system.os, toolchain.os}) > 1:
        yield Finding(
            "operating-system",
            place,
            f"The board is for {platform.board.os}, the system for {system.os} and the "
            f"toolchain for {toolchain.os}.",
            "Choose all three for one operating system.",
        )
    elif sysroots and sysroot_suite(variant) not in sysroots:
        suites = _either([name for name in sysroots if name != "any"])
        reason = f"{toolchain.name} needs Debian's libraries, and there are none for {system.name}."
        fix = f"Set `toolchain: zig`, or choose a system based on {suites}."
        yield Finding("no-sysroot", place, reason, fix)
    elif system.musl and not toolchain.zig:
        reason = f"{toolchain.name} links against glibc, but {system.name} has musl."
        yield Finding("toolchain-libc", place, reason, "Extend a lean profile, which can use zig.")
    lowest = 21 if platform.is_64_bit else 16
    if (api := system.android_api) and not lowest <= api <= toolchain.newest_api:
        reason = f"{toolchain.name} has API levels {lowest} to {toolchain.newest_api}, not {api}."
        yield Finding("android-api", place, reason, "Choose a system in that range.")


def _delegates(variant: Variant) -> Iterator[Finding]:
    source, system = variant.source, variant.platform.system
    lacks = suite_packages(variant).lacks
    for index, delegate in enumerate(variant.delegates):
        place = _at(variant, "delegates", index)
        fix = f"Add `delegates: {{remove: [{delegate.name}]}}` to the profile."
        if system.os not in delegate.systems:
            reason = f"{delegate.name} runs on {_either(delegate.systems)}, not on {system.name}."
            yield Finding("delegate-platform", place, reason, fix)
        elif delegate.name in lacks:
            yield Finding("delegate-platform", place, f"{lacks[delegate.name]}.", fix)
        elif not _within(source.tensorflow, delegate.since):
            reason = f"{delegate.name} needs TensorFlow {delegate.since}, not {source.tensorflow}."
            yield Finding("delegate-version", place, reason, fix)


def _products(plan: BuildPlan) -> Iterator[Finding]:
    variant, source = plan.variant, plan.variant.source
    place = _at(variant, "products")
    for product in variant.products:
        reason = f"{source.name} has no {product.name}."
        if product.families and source.family not in product.families:
            fix = f"Use a {_either(product.families)} source."
            yield Finding("product-source", place, reason, fix)
        elif source.mode not in product.modes:
            fix = f"Use a source in {product.modes[0]} mode."
            yield Finding("product-source", place, reason, fix)
        elif variant.toolchain.zig and product.role in ("tflite-cxx", "tflite-static"):
            reason = f"With Zig's libc++, {product.name} would not link into a program from GCC."
            fix = "Use libtensorflowlite_c, whose C API works with every compiler."
            yield Finding("product-toolchain", place, reason, fix)
    for key in ("file", "label"):
        for name, count in Counter(getattr(output, key) for output in plan.outputs).items():
            if count > 1:
                yield Finding(
                    "product-clash", place, f"{count} products build {name}.", "Keep one."
                )
    if variant.profile.models and not source.operator_registry:
        reason = f"{source.name} does not say where its operators are registered."
        fix = "Remove `models`, or give the source an operator_registry."
        yield Finding("selective-source", _at(variant, "models"), reason, fix)
    files = [it.product.name if it.is_python_module else it.file for it in plan.outputs]
    for name in variant.profile.size_budgets:
        if name not in files:
            reason, fix = f"No product is named {name}.", f"Name {_either(files)}."
            yield Finding(
                "unused-budget", _at(variant, "size_budgets", name), reason, fix, "warning"
            )


def _wheels(variant: Variant) -> Iterator[Finding]:
    source = variant.source
    extra = variant.profile.python_versions
    products = _at(variant, "products")
    if all(product.role != "wheel" for product in variant.products):
        if extra:
            place = _at(variant, "python_versions")
            fix = "Add tflite_runtime to `products`."
            yield Finding("python-version", place, "No product is a wheel.", fix, "warning")
        return
    if not source.python:
        if mode_of(source).uses_own_rules:
            reason = f"{source.name} does not say how Python's module is built."
            yield Finding("product-source", products, reason, "Give the source a `python` key.")
        return
    oldest = source.python.oldest
    for index, version in enumerate(extra):
        if not _within(version, oldest, "4") or len(version_tuple(version)) != 2:
            reason = f"The wheel is not for Python {version}."
            fix = f"Name {oldest} or a later release, with two numbers."
            yield Finding("python-version", _at(variant, "python_versions", index), reason, fix)


def _custom_ops(variant: Variant) -> Iterator[Finding]:
    source, profile = variant.source, variant.profile
    if profile.custom_ops and not (source.operator_registry and source.registry_library):
        yield Finding(
            "custom-op",
            _at(variant, "custom_ops"),
            f"{source.name} does not say where its operators are registered.",
            "Choose a source with `operator_registry` and `registry_library`, such as tflite-2.14.",
        )
    for name, operator in profile.custom_ops.items():
        for index, file in enumerate(map(PurePosixPath, operator.sources)):
            place = _at(variant, "custom_ops", name, "sources", index)
            if not any(file.is_relative_to(overlay) for overlay in profile.overlays):
                fix = f"Add `overlays: {{{file.parts[0]}: YOUR_FOLDER}}`."
                yield Finding("custom-op", place, f"{file} is not in any overlay.", fix)
            elif file.suffix not in _SOURCE_SUFFIXES:
                fix = f"List only {_either(_SOURCE_SUFFIXES)} files. Headers come with the overlay."
                yield Finding("custom-op", place, f"{file} is not a C or C++ source file.", fix)


def _retired_keys(variant: Variant) -> Iterator[Finding]:
    for key in RETIRED_KEYS:
        if getattr(variant.profile, key):
            reason = f"{key} has no effect, since ruy is always compiled from source."
            yield Finding("retired-key", _at(variant, key), reason, "Remove it.", "warning")


def _defects(plan: BuildPlan, knowledge: Sequence[LintRules]) -> Iterator[Finding]:
    """Matches the build against the known defects in configs/lint."""
    variant = plan.variant
    active = {flag.unscoped for flag in plan.flags}
    api = variant.platform.system.android_api or 0
    products = {product.name for product in variant.products}
    for name, defect in (item for file in knowledge for item in file.defects.items()):
        if (
            _within(variant.source.tensorflow, defect.since, defect.before)
            and (not defect.arches or variant.profile.arch in defect.arches)
            and (not defect.toolchains or variant.toolchain.name in defect.toolchains)
            and (not defect.systems or variant.platform.system.os in defect.systems)
            and (not defect.products or products.intersection(defect.products))
            and (not defect.android_api_before or 0 < api < defect.android_api_before)
            and (not defect.flags or active.intersection(defect.flags))
        ):
            yield Finding(name, _at(variant, "source"), defect.reason, defect.fix, defect.severity)


def _audit_waivers(variant: Variant) -> Iterator[Finding]:
    rules = [key_for(it) for it in (*RULES, *(f"delegate {it.name}" for it in variant.delegates))]
    for key, reason in of_audit(variant.profile.waive).items():
        place, rule = _at(variant, "waive", key), key.partition(".")[0]
        if rule not in rules:
            text = f"{rule} is not an audit rule that can be waived."
            yield Finding("audit-waiver", place, text, did_you_mean(rule, rules))
        elif not reason:
            fix = "Give a reason. The release report shows it."
            yield Finding("audit-waiver", place, f"{key} is waived without a reason.", fix)


def _at(variant: Variant, *path: str | int) -> str:
    """The file and line of a key in the profile."""
    return str(variant.place("profile", *path))


def _within(version: str, since: str, before: str = "99") -> bool:
    return version_tuple(since) <= version_tuple(version) < version_tuple(before)


def _either(words: Sequence[object]) -> str:
    """Joins words as "a, b or c"."""
    texts = [str(word) for word in words]
    return " or ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def can_execute(platform: Platform, flags: Sequence[str], needs: Needs) -> bool:
    """Whether the board has every CPU feature that these Bazel flags let the compiler use."""
    words = (found[1] for flag in flags if (found := _COMPILER_OPTION.fullmatch(flag)))
    return not any(_lacking(platform, word, needs) for word in words)


def _machine_flags(variant: Variant, flags: Sequence[Flag], needs: Needs) -> Iterator[Finding]:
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


def _contradictions(variant: Variant, flags: Sequence[Flag]) -> Iterator[Finding]:
    """Finds flags that contradict each other. Overriding a board's or source's default is fine."""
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
            f"ruy_gemv is on while ruy is off ({ruy[0].origin}), so most multiplications skip ruy.",
            "Set features.ruy to true, or features.ruy_gemv to false.",
            "warning",
        )


def _unknown_configs(variant: Variant, flags: Sequence[Flag]) -> Iterator[Finding]:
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
