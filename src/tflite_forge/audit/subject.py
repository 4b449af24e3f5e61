"""A file under audit, and the result of one rule for it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from tflite_forge.audit.elf.file import Elf

# `warning` passes: the file works on this system, but not on every similar one. `waived` means that
# the rule failed, and the profile gives a reason to accept that.
RuleState = Literal["passed", "warning", "failed", "waived", "undetermined", "skipped"]


@dataclass(frozen=True, eq=False)
class Subject:
    # The file's name in reports.
    name: str
    path: Path
    elf: Elf
    # False for a library that is only there because another file needs it.
    is_product: bool = True
    debug_file: Path | None = None
    exports: tuple[str, ...] = ()
    size_budget: int | None = None


@dataclass(frozen=True)
class RuleResult:
    outcome: RuleState
    detail: str
    evidence: dict[str, Any] = field(default_factory=dict)


def debug_file_of(artifacts: Path, binary: Path) -> Path | None:
    path = artifacts / "debug" / f"{binary.name}.debug"
    return path if path.is_file() else None


def listing(items: Iterable[str], most: int = 4) -> str:
    """Joins the first few names for use in a message, and counts the rest."""
    names = list(dict.fromkeys(items))
    shown = ", ".join(name if len(name) <= 100 else f"{name[:97]}..." for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")
