"""What a user may ask of a smoke run, beyond the default."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tflite_forge.base.errors import InputError
from tflite_forge.config.catalog import builtin_delegates
from tflite_forge.models.cases.case import CaseSettings
from tflite_forge.run.binaries import Binaries
from tflite_forge.run.drivers.products import DRIVERS
from tflite_forge.verify.setups import why_not_applicable

# The built-in delegates that --delegate takes. A project may add its own.
DELEGATES = tuple(it.name for it in builtin_delegates() if it.use.symbols or it.use.speech)


@dataclass(frozen=True)
class SmokeRequest:
    # In place of the generated or the shipped models.
    model: Path | None = None
    audio: Path | None = None
    scorer: Path | None = None
    expect: str | None = None
    # Tried besides the CPU kernels and the portable delegates. A speech library takes one.
    delegates: tuple[str, ...] = ()
    # Programs to load the library into: python, node.
    hosts: tuple[str, ...] = ()
    # Changes one layer's weights on the device alone, to show that the checks notice.
    wrong_weights: bool = False
    timeout: float | None = None
    settings: CaseSettings = field(default_factory=CaseSettings)
    # An external delegate's library on this machine, and options for any plug-in.
    plugin: Path | None = None
    plugin_options: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_about_speech(self) -> bool:
        return bool(self.audio or self.scorer or self.expect is not None)

    def demand_possible(self, binaries: Binaries) -> None:
        """Refuses what no binary here could honour, since that would pass unchecked."""
        roles, settings = binaries.by_role.keys() & DRIVERS.keys(), self.settings
        if self.is_about_speech and "speech" not in roles:
            raise InputError(
                "--audio, --scorer and --expect need libdeepspeech or libstt, and there is none.",
                "Leave them out, or name a speech library.",
            )
        if "speech" in roles and settings != CaseSettings():
            raise InputError("A speech library takes no inputs, shapes or tolerances but --audio.")
        if (settings.shapes or settings.files or settings.signature) and not self.model:
            raise InputError("--shape, --input and --signature need --model.")
        if self.hosts and not roles & {"tflite-c", "speech"}:
            raise InputError("--host needs a library to load, and there is none.")
        delegates = [binaries.delegate(name) for name in self.delegates]
        for delegate in delegates:
            applied = any(DRIVERS[role].can_apply(delegate) for role in roles)
            if not applied or (delegate.use.plugin and not binaries.library_of(delegate)):
                reason = why_not_applicable(delegate.name, binaries, min(roles))
                raise InputError(f"--delegate {delegate.name}: {reason}")
        if self.plugin_options and not any(delegate.use.plugin for delegate in delegates):
            raise InputError("--delegate-option needs a plug-in.", "Give --delegate-library.")
