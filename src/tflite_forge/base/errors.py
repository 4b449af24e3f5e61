"""Expected failures. Each class carries the exit code that scripts rely on."""

from collections.abc import Iterable

from tflite_forge.base.credentials import without_secrets

INTERRUPTED = 130


class ForgeError(Exception):
    """`message` says what went wrong, and `fix` what the user can do. Credentials are removed."""

    exit_code = 3

    def __init__(self, message: str, fix: str = "") -> None:
        self.message = without_secrets(message)
        self.fix = without_secrets(fix)
        super().__init__(self.message)

    def __str__(self) -> str:
        return f"{self.message}\n{self.fix}" if self.fix else self.message


class CheckFailed(ForgeError):
    """A check ran and did not pass."""

    exit_code = 1


class InputError(ForgeError):
    """Bad configuration, arguments or input files."""

    exit_code = 2


class EnvironmentFault(ForgeError):
    """A problem with the machine, a container engine, a download or a device."""

    exit_code = 3


class BuildFailed(ForgeError):
    """Configuring, compiling or linking failed."""

    exit_code = 4


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that suggests the most similar choice, or lists the choices if none is similar."""
    from difflib import get_close_matches

    known = sorted(choices)
    if close := get_close_matches(word.lower(), known, n=1):
        return f"Did you mean {close[0]!r}?"
    more = ", ..." if len(known) > 30 else ""
    return f"Choose from: {', '.join(known[:30])}{more}." if known else ""
