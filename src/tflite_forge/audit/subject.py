"""A file under audit, and what a rule can say about one."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from tflite_forge.audit.elf.file import Elf

# A `warning` passes: the file works on this system, but not on every one like it.
# What is `waived` has failed, and the profile says why that is accepted.
RuleState = Literal["passed", "warning", "failed", "waived", "undetermined", "skipped"]


@dataclass(frozen=True, eq=False)
class Subject:
    # What reports call it.
    name: str
    path: Path
    elf: Elf
    # False for a library that is only there because another file needs it.
    is_product: bool = True
    debug_file: Path | None = None
    exports: tuple[str, ...] = ()
    size_budget: int | None = None


@dataclass(frozen=True)
class Ruling:
    outcome: RuleState
    detail: str
    evidence: dict[str, Any] = field(default_factory=dict)


def listing(items: Iterable[str], most: int = 4) -> str:
    """A few names for a sentence. The evidence holds them all."""
    names = list(dict.fromkeys(items))
    shown = ", ".join(name if len(name) <= 100 else f"{name[:97]}..." for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")
