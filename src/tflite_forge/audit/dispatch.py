"""Libraries that test the CPU before they use newer instructions."""

import re
from dataclasses import dataclass

from tflite_forge.audit.elf import Elf


@dataclass(frozen=True)
class Dispatcher:
    name: str
    # Text that survives stripping and shows that the library is in a file.
    markers: tuple[bytes, ...]
    # The instruction groups that it chooses at run time, and the functions that hold them.
    groups: tuple[str, ...]
    functions: re.Pattern[str]


_MATRIX = ("dotprod", "fp16", "i8mm", "bf16", "sve", "sme")
DISPATCHERS = (
    Dispatcher(
        "XNNPACK",
        (b"xnn_create_runtime", b"TfLiteXNNPackDelegate\0", b"in XNNPACK"),
        ("neon", "neon-fma", "neon-armv8", *_MATRIX),
        re.compile(r"xnn_|^kai_"),
    ),
    Dispatcher("ruy", (b"N3ruy", b"RUY_PATHS"), ("dotprod",), re.compile(r"3ruy.*Dotprod")),
    Dispatcher(
        "TFLite",
        (b"N6tflite",),
        ("dotprod",),
        re.compile(r"6tflite.*(?:Dot[Pp]rod|Sdot|[Dd]epthwise|MatrixBatch)|8gemmlowp.*[Dd]ot"),
    ),
    Dispatcher(
        "abseil",
        (b"N4absl",),
        ("crc", "crypto"),
        re.compile(r"4absl.*(?:RandenHwAes|crc_internal)"),
    ),
    Dispatcher("libatomic", (b"__atomic_feraiseexcept\0",), ("lse",), re.compile(r"libat_")),
)
_QUERIES = {"getauxval", "android_getCpuFeatures", "cpuinfo_initialize"}
# The last is in every program that has glibc linked in.
_QUERY_TEXTS = (b"/proc/cpuinfo", b"/proc/self/auxv", b"GLIBC_TUNABLES")


def dispatchers_in(elf: Elf) -> list[Dispatcher]:
    """A file that only imports from a library does not hold that library's kernels."""
    imported = "\0".join(symbol.name for symbol in elf.linkage.imports).encode()
    borrows_xnnpack = b"xnn_create_runtime" in imported
    return [
        dispatcher
        for dispatcher in DISPATCHERS
        if any(marker in elf.data and marker not in imported for marker in dispatcher.markers)
        and not (dispatcher.name == "XNNPACK" and borrows_xnnpack)
    ]


def asks_about_cpu(elf: Elf) -> bool:
    """True for a static program too, whose C library chooses among its own routines."""
    table = elf.linkage.table
    return (
        table is None
        or table.has_indirect_functions
        or any(symbol.name in _QUERIES for symbol in elf.linkage.imports)
        or any(text in elf.data for text in _QUERY_TEXTS)
    )
