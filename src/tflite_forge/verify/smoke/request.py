"""What a user may ask of a smoke run, beyond the default."""

from dataclasses import dataclass
from pathlib import Path

from tflite_forge.errors import InputError

SPEECH_DELEGATES = ("gpu", "nnapi", "hexagon")
DELEGATES = ("xnnpack", *SPEECH_DELEGATES)


@dataclass(frozen=True)
class Request:
    # In place of the generated models.
    model: Path | None = None
    audio: Path | None = None
    scorer: Path | None = None
    expect: str | None = None
    # Tried besides the built-in kernels and XNNPACK. A speech library takes one.
    delegates: tuple[str, ...] = ()
    # Programs to load the library into: python, node.
    hosts: tuple[str, ...] = ()
    # Changes one layer's weights on the device alone, to show that the checks notice.
    wrong_weights: bool = False
    timeout: float | None = None

    @property
    def is_about_speech(self) -> bool:
        return bool(self.audio or self.scorer or self.expect is not None)

    def demand_roles(self, roles: set[str]) -> None:
        """Refuses what no binary here could honour, since that would pass unchecked."""
        if self.is_about_speech and "speech" not in roles:
            raise InputError(
                "--audio, --scorer and --expect need libdeepspeech or libstt, and there is none.",
                "Leave them out, or name a speech library.",
            )
        if self.hosts and not roles & {"tflite-c", "speech"}:
            raise InputError("--host needs a library to load, and there is none.")
        if "hexagon" in self.delegates and "speech" not in roles:
            raise InputError("smoke tries Hexagon only through a speech library.", "Use `bench`.")
