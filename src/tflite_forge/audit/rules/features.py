"""Detects delegates and ruy's kernels in binaries, by byte sequences that survive stripping."""

from collections.abc import Iterator, Sequence

from tflite_forge.audit.subject import Subject, listing
from tflite_forge.build.manifest import Manifest
from tflite_forge.config.products import Delegate
from tflite_forge.records.results import Check, State

RUY_NEON = "ruy-neon"
# The first multiplications in the loop of ruy's 8-bit kernel. The kernel is assembly, so no
# compiler changes its registers.
_ARM32_KERNEL = (0xF2C0CC08, 0xF2804C0A, 0xF2C2EC08, 0xF2826C0A, 0xF2C1C809, 0xF281480B)
_OUR_ARM32_KERNEL = (0xF2808C04, 0xF282AC04, 0xF280CC06, 0xF282EC06, 0xF2818805, 0xF283A805)
_AARCH64_KERNEL = (0x0E25C00C, 0x0E25C02D, 0x0E25C04E, 0x0E25C06F, 0x4E248008, 0x4E248029)
_RUNTIME_ROLES = ("benchmark", "tflite-c", "speech", "wheel")


def _as_bytes(words: Sequence[int]) -> bytes:
    return b"".join(word.to_bytes(4, "little") for word in words)


def _in_thumb(word: int) -> int:
    return (word & 0xFFFF) << 16 | 0xEF00 | (word >> 16 & 0xFF)


_RUY_SIGNATURES = (
    _as_bytes(_ARM32_KERNEL),
    _as_bytes([_in_thumb(word) for word in _ARM32_KERNEL]),
    _as_bytes(_OUR_ARM32_KERNEL),
    _as_bytes(_AARCH64_KERNEL),
)


def find_features(
    subjects: Sequence[Subject], delegates: Sequence[Delegate]
) -> dict[str, list[str]]:
    """Returns each detectable feature with the files that contain it."""
    known = {
        delegate.name: [f"{text}\0".encode() for text in delegate.signs.in_binary]
        for delegate in delegates
    }
    return {
        feature: [it.name for it in subjects if any(trace in it.elf.data for trace in traces)]
        for feature, traces in {**known, RUY_NEON: _RUY_SIGNATURES}.items()
        if traces
    }


def describe_features(found: dict[str, list[str]]) -> str:
    present = [feature for feature, files in found.items() if files]
    absent = [feature for feature in found if feature not in present]
    return f"In the binaries: {', '.join(present) or 'none'}. Not in them: {', '.join(absent)}."


def check_features(found: dict[str, list[str]], manifest: Manifest) -> Iterator[Check]:
    """Checks that the binaries contain what the profile asked for."""

    def check(name: str, feature: str, otherwise: State, why: str) -> Check:
        files = found.get(feature, [])
        state: State = "passed" if files else otherwise
        detail = f"in {listing(files)}" if files else why
        return Check(name=name, state=state, detail=detail, evidence={"files": files})

    for delegate in manifest.delegates:
        name = f"delegate {delegate}"
        if delegate in found:
            yield check(name, delegate, "failed", "the profile asks for it, but no file holds it")
        else:
            why = "undetermined: it cannot be detected in a binary"
            yield check(name, delegate, "skipped", why)
    if "neon" not in manifest.platform.cpu.features:
        return
    is_64_bit = manifest.platform.arch == "aarch64"
    wanted = manifest.features.get("ruy")
    has_runtime = any(file.role in _RUNTIME_ROLES for file in manifest.files)
    if manifest.ruy_from != "source" and not (is_64_bit or manifest.ruy_kernels):
        why = "absent, as declared: the prebuilt 32-bit ruy has only its portable kernels"
        yield check("ruy NEON kernels", RUY_NEON, "skipped", why)
    elif (is_64_bit if wanted is None else wanted) and has_runtime and manifest.operators is None:
        why = "the profile asks for ruy, but no file contains them. Check that -mfpu allows NEON"
        yield check("ruy NEON kernels", RUY_NEON, "failed", why)
    else:
        yield check("ruy NEON kernels", RUY_NEON, "skipped", "absent, and this build needs none")
