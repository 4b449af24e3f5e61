"""Recognises libraries that test the CPU before they use newer instructions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tflite_forge.audit.elf.file import Elf
from tflite_forge.audit.isa.encodings import matches


@dataclass(frozen=True)
class Dispatcher:
    name: str
    # Text that survives stripping and shows that the library is in a file.
    markers: tuple[bytes, ...]
    # The instruction groups that it chooses at run time, and the functions that hold them.
    groups: tuple[str, ...]
    functions: re.Pattern[str]
    # The marker is the function that tests the CPU, so it also counts if the file imports it.
    marked_by_import: bool = False


_MATRIX = ("dotprod", "fp16", "i8mm", "bf16", "sve", "sme")
NAMED_FOR_INSTRUCTION_SET = re.compile(r"(?i)_(?:neon|dotprod|i8mm|sve|sme|arm_crc)")
DISPATCHERS = (
    Dispatcher(
        "XNNPACK",
        (b"xnn_create_runtime", b"TfLiteXNNPackDelegate\0", b"in XNNPACK", b"_minmax_ukernel_"),
        ("neon", "neon-fma", "neon-armv8", *_MATRIX),
        re.compile(r"xnn_|^kai_"),
    ),
    Dispatcher("ruy", (b"N3ruy", b"RUY_PATHS"), ("dotprod",), re.compile(r"3ruy.*Dotprod")),
    Dispatcher(
        "TFLite",
        (b"N6tflite",),
        ("dotprod",),
        re.compile(r"6tflite.*(?:Dot[Pp]rod|S[Dd]ot|[Dd]epthwise|MatrixBatch)|8gemmlowp.*[Dd]ot"),
    ),
    Dispatcher(
        "abseil",
        (b"N4absl",),
        ("crc", "crypto"),
        re.compile(r"4absl.*(?:RandenHwAes|crc_internal)"),
    ),
    Dispatcher("libatomic", (b"__atomic_feraiseexcept\0",), ("lse",), re.compile(r"libat_")),
    # As in glibc's libmvec. Only code that was itself compiled for SVE calls these.
    Dispatcher("the caller of a vector function", (b"_ZGVsM",), ("sve",), re.compile(r"^_ZGVs")),
    Dispatcher(
        "OpenSSL",
        (b"OPENSSL_armcap",),
        ("neon", "crypto", "sve"),
        re.compile(r"(?i)armv[78]|aes|sha\d|sm[34]|gcm|ghash|chacha|poly1305|neon|keccak"),
    ),
    Dispatcher(
        "OpenBLAS",
        (b"OPENBLAS_CORETYPE",),
        _MATRIX,
        re.compile(r"NEOVERSE|ARMV[89]S[VM]E|A64FX|VORTEX|_sme\d?|_sve"),
    ),
    Dispatcher(
        "FFmpeg",
        (b"av_get_cpu_flags",),
        ("neon", "crc", "crypto", *_MATRIX),
        NAMED_FOR_INSTRUCTION_SET,
        marked_by_import=True,
    ),
    Dispatcher(
        "libaom, libvpx or dav1d",
        (b"AOM_SIMD_CAPS", b"VPX_SIMD_CAPS", b"dav1d-worker"),
        ("neon", "crc", *_MATRIX),
        NAMED_FOR_INSTRUCTION_SET,
    ),
)
_CPU_QUERIES = {"getauxval", "android_getCpuFeatures", "cpuinfo_initialize"}
# GLIBC_TUNABLES is in every program that has glibc linked in.
_QUERY_TEXTS = (b"/proc/cpuinfo", b"/proc/self/auxv", b"identification/midr_el1", b"GLIBC_TUNABLES")
# Probing an instruction under a SIGILL handler needs one function from each set.
_SIGILL_PROBE = ({"sigaction", "signal"}, {"__sigsetjmp", "sigsetjmp"})
# R_*_IRELATIVE, by word size. It makes the loader call a resolver, even for an unexported function.
_INDIRECT_RELOCATION = {32: 160, 64: 1032}
# An `mrs` that reads the registers ID_AA64PFR* and ID_AA64ISAR*, which Linux lets a program read.
_READS_FEATURES = "fffffd00/d5380400"


def dispatchers_in(elf: Elf) -> list[Dispatcher]:
    """Returns the libraries whose kernels are in the file, not those that it only imports."""
    imported = "\0".join(symbol.name for symbol in elf.linkage.imports).encode()
    borrows_xnnpack = b"xnn_create_runtime" in imported
    return [
        dispatcher
        for dispatcher in DISPATCHERS
        if any(
            marker in elf.data and (dispatcher.marked_by_import or marker not in imported)
            for marker in dispatcher.markers
        )
        and not (dispatcher.name == "XNNPACK" and borrows_xnnpack)
    ]


def _detects_cpu(elf: Elf) -> bool:
    """Whether the file can test the CPU. A static program can, through its C library."""
    table = elf.linkage.table
    imported = {symbol.name for symbol in elf.linkage.imports}
    return (
        table is None
        or table.has_indirect_functions
        or not imported.isdisjoint(_CPU_QUERIES)
        or all(imported & names for names in _SIGILL_PROBE)
        or any(text in elf.data for text in _QUERY_TEXTS)
        or _INDIRECT_RELOCATION[elf.bits] in elf.relocations[0]
        or (elf.bits == 64 and _reads_feature_registers(elf))
    )


def _reads_feature_registers(elf: Elf) -> bool:
    sections = (elf.array_at(span.address, span.size, "<u4") for span in elf.code)
    return any(matches(words, _READS_FEATURES).any() for words in sections)


@dataclass(frozen=True)
class CpuDetection:
    """Whether a file can know the CPU's features, by itself or through other shipped files."""

    is_possible: bool
    # The exports that a CPU-testing file imports. That file may guard its calls to them.
    chosen_elsewhere: frozenset[str]


def cpu_detection(elf: Elf, shipped: Sequence[Elf], *, has_unseen_library: bool) -> CpuDetection:
    def imports_of(user: Elf, provider: Elf) -> set[str]:
        return {it.name for it in user.linkage.imports if it.name in provider.linkage.exports}

    def can_detect(user: Elf) -> bool:
        used = (it for it in shipped if it is user or imports_of(user, it))
        return any(map(_detects_cpu, used))

    users = [it for it in shipped if it is not elf and imports_of(it, elf) and can_detect(it)]
    chosen = frozenset(name for user in users for name in imports_of(user, elf))
    return CpuDetection(has_unseen_library or bool(chosen) or can_detect(elf), chosen)
