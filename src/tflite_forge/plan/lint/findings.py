"""A problem that lint found in a profile."""

from dataclasses import dataclass
from typing import Literal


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
