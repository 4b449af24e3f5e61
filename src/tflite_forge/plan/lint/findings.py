"""What lint reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from tflite_forge.config.fields import version_tuple


@dataclass(frozen=True)
class Finding:
    """An error stops a build unless the profile waives its id. A warning never does."""

    id: str
    place: str
    reason: str
    fix: str
    severity: Literal["error", "warning"] = "error"
    # The profile's reason for waiving it.
    waived: str = ""

    @property
    def blocks(self) -> bool:
        return self.severity == "error" and not self.waived

    def __str__(self) -> str:
        head = (
            f"{self.place}: {'waived' if self.waived else self.severity} {self.id}: {self.reason}"
        )
        return f"{head}\n  {f'Waived because: {self.waived}' if self.waived else self.fix}"


def within(version: str, since: str, before: str) -> bool:
    return version_tuple(since) <= version_tuple(version) < version_tuple(before)


def either(words: Sequence[object]) -> str:
    texts = [str(word) for word in words]
    return " or ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))
