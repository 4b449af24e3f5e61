"""Translates a variant into Bazel flags, each with the line of YAML that it comes from."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from tflite_forge.config.fields import version_tuple
from tflite_forge.config.merge import FLAG_LISTS
from tflite_forge.config.modes import mode_of
from tflite_forge.config.variant import Variant
from tflite_forge.resolve.declared import MacroReaders, has_own_ruy_kernels

GEMV_MACRO = "TFLITE_WITH_RUY_GEMV"
# From this Bazel on, rules select their C++ toolchain by platform and ignore --crosstool_top.
_PLATFORM_RESOLUTION = (7,)


@dataclass(frozen=True)
class Flag:
    text: str
    # The comment above the flag in the rc fragment.
    reason: str
    # The file and line that asked for the flag.
    origin: str
    # The original flag, if it has been narrowed to the files that read its macro.
    global_form: str = ""
    # Flags of the source and the board are defaults, which a profile may override.
    is_default: bool = False

    @property
    def unscoped(self) -> str:
        """The flag as it was written, before any narrowing."""
        return self.global_form or self.text


def plan_flags(variant: Variant, readers: MacroReaders) -> tuple[Flag, ...]:
    """All flags of a build, ordered from general to specific because later flags win."""
    flags = [
        *(replace(flag, is_default=True) for flag in _source(variant)),
        *_toolchain(variant),
        *(replace(flag, is_default=True) for flag in _board(variant)),
        *_delegates(variant),
        *_features(variant),
        *_ruy(variant),
        *_profile(variant),
    ]
    tuning = variant.profile.tuning
    if tuning.single_pic and mode_of(variant.source).uses_own_rules:
        reason = "Compile each file once, for programs and libraries alike"
        flags.append(Flag("--force_pic", reason, "tuning.single_pic"))
    return tuple(_scoped(flag, readers) if tuning.scope_macros else flag for flag in flags)


def _listed(
    variant: Variant, reason: str, texts: Iterable[str], *where: str, option: str = ""
) -> Iterator[Flag]:
    """Yields a flag for each item of the YAML list at `where`."""
    for index, text in enumerate(texts):
        origin = str(variant.place(where[0], *where[1:], index))
        yield Flag(f"{option}={text}" if option else text, reason, origin)


def _source(variant: Variant) -> Iterator[Flag]:
    source = variant.source
    reason, origin = f"Source {source.name}", str(variant.place("profile", "source"))
    yield Flag("--compilation_mode=opt", reason, origin)
    yield from _listed(variant, reason, source.bazel_flags, "source", "bazel_flags")
    if source.status:
        command = "--workspace_status_command=bash forge/workspace_status.sh"
        yield Flag(command, reason, str(variant.place("source", "status")))
    for text in mode_of(source).bazel_flags:
        yield Flag(text, "The lean workspace, whose repositories and toolchain are its own", origin)


def _toolchain(variant: Variant) -> Iterator[Flag]:
    toolchain, arch = variant.toolchain, variant.profile.arch
    reason, origin = f"Toolchain {toolchain.name}", str(variant.place("profile", "toolchain"))
    own = variant.compiler.bazel_flags
    if toolchain.is_lean:
        yield Flag("--crosstool_top=//forge/toolchain", reason, origin)
        yield Flag("--host_crosstool_top=//forge/toolchain:host", reason, origin)
        yield Flag(f"--cpu={variant.compiler.cpu}", reason, origin)
    is_cross = toolchain.is_lean or toolchain.kind == "ndk" or arch != "x86_64"
    if is_cross and version_tuple(variant.source.bazel.version) >= _PLATFORM_RESOLUTION:
        why = "Bazel 7 and later would ignore --crosstool_top"
        yield Flag("--noincompatible_enable_cc_toolchain_resolution", why, origin)
        if toolchain.kind == "ndk":
            yield Flag("--noincompatible_enable_android_toolchain_resolution", why, origin)
    # These come last, so that a tree's config that uses platforms can turn resolution on again.
    yield from _listed(variant, reason, own, "toolchain", "arches", arch, "bazel_flags")


def _board(variant: Variant) -> Iterator[Flag]:
    platform = variant.platform
    reason, origin = f"Board {platform.board.name}", str(variant.place("board", "page_size"))
    if not variant.toolchain.chooses_cpu:
        where = ("board", "arches", platform.arch, "copts")
        yield from _listed(variant, reason, platform.cpu.copts, *where, option="--copt")
    if platform.board.page_size > 4096 and platform.system.os != "apple":
        # The linkers of 64-bit ARM Linux align to 64 KB already. 32-bit Android has 4 KB pages.
        is_android = platform.system.os == "android"
        needed = platform.is_64_bit if is_android else platform.arch != "aarch64"
        for name in ("max-page-size", "common-page-size") if needed else ():
            yield Flag(f"--linkopt=-Wl,-z,{name}={platform.board.page_size}", reason, origin)
    reason, origin = f"System {platform.system.name}", str(variant.place("profile", "system"))
    if api := platform.system.android_api:
        yield Flag(f"--action_env=ANDROID_NDK_API_LEVEL={api}", reason, origin)
    elif platform.system.os == "linux":
        yield Flag("--linkopt=-Wl,-rpath,$ORIGIN:$ORIGIN/../lib", reason, origin)


def _delegates(variant: Variant) -> Iterator[Flag]:
    for delegate in variant.delegates:
        for key in ("any", variant.platform.system.os):
            reason, texts = f"Delegate {delegate.name}", delegate.flags.get(key, ())
            yield from _listed(variant, reason, texts, f"delegate {delegate.name}", "flags", key)
    for delegate in variant.absent_delegates:
        if version_tuple(variant.source.tensorflow) >= version_tuple(delegate.since):
            where_absent = (f"delegate {delegate.name}", "flags_when_absent")
            reason = f"Without the delegate {delegate.name}"
            yield from _listed(variant, reason, delegate.flags_when_absent, *where_absent)


def _features(variant: Variant) -> Iterator[Flag]:
    features = variant.profile.features
    if features.ruy is not None:
        origin = str(variant.place("profile", "features", "ruy"))
        yield Flag(f"--define=tflite_with_ruy={str(features.ruy).lower()}", "Features", origin)
    if features.ruy_gemv:
        origin = str(variant.place("profile", "features", "ruy_gemv"))
        yield Flag(f"--copt=-D{GEMV_MACRO}", "Features", origin)


def _ruy(variant: Variant) -> Iterator[Flag]:
    if variant.profile.arch == "armv7" and not has_own_ruy_kernels(variant):
        reason = "In Thumb code, ruy's assembly lacks a register when there is a frame pointer"
        origin = str(variant.place("profile", "arch"))
        yield Flag("--per_file_copt=ruy/pack_arm[.]cc@-marm", reason, origin)


def _profile(variant: Variant) -> Iterator[Flag]:
    for key, option in FLAG_LISTS.items():
        texts = getattr(variant.profile, key)
        yield from _listed(variant, "The profile's own flags", texts, "profile", key, option=option)


def _scoped(flag: Flag, readers: MacroReaders) -> Flag:
    """Narrows a macro to the files that read it, so that switching it recompiles only those."""
    macro = re.fullmatch(r"--copt=(-[DU](\w+)(=\w*)?)", flag.text)
    if not macro or not (files := readers.get(macro[2])):
        return flag
    # A header could be included from anywhere, so a macro that a header reads stays global.
    if not all(re.fullmatch(r"(?!forge/repos/)[\w/+.-]+\.(c|cc|cpp)", file) for file in files):
        return flag
    patterns = ",".join(re.sub(r"[.+]", r"[\g<0>]", file) for file in files)
    reason = f"{flag.reason}; only these files read {macro[2]}"
    text = f"--per_file_copt={patterns}@{macro[1]}"
    return replace(flag, text=text, reason=reason, global_form=flag.text)
