"""From what a user asks for to the setups that parity and bench hold against each other."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tflite_forge.base.errors import InputError
from tflite_forge.build.manifest import Artifacts
from tflite_forge.config.catalog import Catalog
from tflite_forge.config.products import Delegate, Role
from tflite_forge.models.tensors.tolerances import Precision
from tflite_forge.run.binaries import Binaries
from tflite_forge.run.drivers.products import DRIVERS
from tflite_forge.run.setups import BUILTIN, Setup


@dataclass(frozen=True)
class Choices:
    """Without delegates, all that a build has are tried."""

    delegates: tuple[str, ...] = ()
    precisions: tuple[Precision, ...] = ()
    threads: tuple[int, ...] = (1,)
    # An external delegate's library on this machine, and options for any plug-in.
    plugin: Path | None = None
    plugin_options: Mapping[str, str] = field(default_factory=dict)
    # Run through the build's wheel, in place of the usual product.
    wheel: bool = False

    def role(self, usual: Role) -> Role:
        return "wheel" if self.wheel else usual

    @property
    def identity(self) -> dict[str, object]:
        """For a check's question."""
        return {"product": DRIVERS["wheel"].product} if self.wheel else {}

    def binaries(self, artifacts: Artifacts, catalog: Catalog) -> Binaries:
        return Binaries.of_build(artifacts, catalog).with_plugin(self.plugin, self.plugin_options)

    def setups(self, name: str, binaries: Binaries, role: Role) -> list[Setup]:
        """For the product with that role."""
        for delegate in self.delegates:
            if reason := why_not_applicable(delegate, binaries, role):
                raise InputError(f"{name}: {reason}")
        usable = [it for it in binaries.built_with if not why_not_applicable(it, binaries, role)]
        chosen = self.delegates or tuple(dict.fromkeys((BUILTIN, *usable)))
        plugins = [it for it in chosen if it != BUILTIN and binaries.delegate(it).use.plugin]
        if self.plugin_options and not plugins:
            raise InputError("--delegate-option needs a plug-in.", "Give --delegate-library.")
        return [
            Setup(name, delegate, precision, threads)
            for delegate in chosen
            for precision in self._precisions(binaries.delegates.get(delegate))
            for threads in self.threads
        ]

    def _precisions(self, delegate: Delegate | None) -> tuple[Precision, ...]:
        return (self.precisions or delegate.use.precisions) if delegate else ("fp32",)


def why_not_applicable(name: str, binaries: Binaries, role: Role) -> str:
    """Empty if the product with that role can be given the delegate."""
    if name == BUILTIN:
        return ""
    delegate, driver = binaries.delegate(name), DRIVERS[role]
    if not driver.can_apply(delegate):
        return f"the file of the {name} delegate gives no way to apply it through {driver.title}."
    if delegate.use.plugin and not binaries.library_of(delegate):
        return (
            f"no file is the {name} delegate's library. "
            "Make that a product of the profile, or give --delegate-library."
        )
    if name not in binaries.built_with and not delegate.use.plugin:
        return (
            f"it was built without the {name} delegate. "
            "Add it to the profile's `delegates`, and build again."
        )
    return ""
