"""The base class of all drivers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from tflite_forge.build.manifest import ShippedFile
from tflite_forge.config.products import Delegate
from tflite_forge.device.base import Device
from tflite_forge.models.format.graph import Array
from tflite_forge.models.format.strings import is_strings, tensor_bytes
from tflite_forge.run.binaries import Installation
from tflite_forge.run.delegation import Delegation, logged_delegations, missing_driver
from tflite_forge.run.result import Failure, Run
from tflite_forge.run.setups import Setup, Workload

OUTPUTS = "outputs"


@dataclass(frozen=True)
class Effort:
    """Each round starts the binary once, and lasts at least `runs` inferences and `seconds`."""

    rounds: int = 7
    runs: int = 10
    seconds: float = 0.5


class Driver(ABC):
    """One product, installed on a device."""

    # `title` appears in the names of checks. `product` is the catalog's usual product of this kind.
    title: ClassVar[str]
    product: ClassVar[str]
    # Whether the driver can feed one interpreter different inputs at each step.
    takes_steps: ClassVar[bool] = False
    # The Debian packages that qemu and local need to run the product.
    packages: ClassVar[tuple[str, ...]] = ()

    def __init__(self, installation: Installation, file: ShippedFile) -> None:
        self.installation, self.file = installation, file
        self.binaries, self.device = installation.binaries, installation.device

    @classmethod
    @abstractmethod
    def can_apply(cls, delegate: Delegate) -> bool:
        """Whether the delegate's YAML file says how to apply it to this kind of product."""

    @abstractmethod
    def _run_each(self, setups: Sequence[Setup], workload: Workload) -> list[Run]:
        """Runs each setup. If a run has no `delegation`, the caller reads it from the log."""

    def run(self, setup: Setup, workload: Workload) -> Run:
        return self.run_each([setup], workload)[0]

    def run_each(self, setups: Sequence[Setup], workload: Workload) -> list[Run]:
        """Runs the workload in a new interpreter for each setup. A failure may end the list early.

        The runs may share a process, so the setups must have the same delegate and precision.
        """
        runs = self._run_each(setups, workload)
        return [self._annotated(run, setup) for run, setup in zip(runs, setups, strict=False)]

    def on(self, device: Device) -> Self:
        """Installs the same product on another device, and returns its driver."""
        return type(self)(self.binaries.install(device), self.file)

    def evidence(self) -> dict[str, object]:
        return {"binary": self.file.path, "sha256": self.file.sha256}

    def _with_outputs(self, run: Run, data: bytes, like: Sequence[Array]) -> Run:
        """Splits the raw bytes of the `OUTPUTS` file into arrays with the shapes of `like`."""
        sizes = [len(tensor_bytes(array)) for array in like]
        if len(data) != sum(sizes):
            # The program does not report a full disk. If that is the cause, this write raises.
            self.device.put({OUTPUTS: bytes(sum(sizes))})
            self.device.take(OUTPUTS)
            text = f"it wrote {len(data)} bytes of outputs, not {sum(sizes)}"
            return replace(run, failure=Failure("invoke", text))
        parts = np.split(np.frombuffer(data, np.uint8), np.cumsum(sizes)[:-1])
        outputs = [
            part if is_strings(array) else part.view(array.dtype).reshape(array.shape)
            for part, array in zip(parts, like, strict=True)
        ]
        return replace(run, outputs=[outputs])

    def _delegate(self, setup: Setup) -> Delegate | None:
        """Returns the delegate that the setup asks for by name, if any."""
        return self.binaries.delegate(setup.delegate) if setup.names_delegate else None

    def _annotated(self, run: Run, setup: Setup) -> Run:
        known = list(self.binaries.delegates.values())
        logged = logged_delegations(run.log, known)
        if not setup.is_delegated:
            # Only optional delegates count. The others are applied because the model needs them.
            optional = {it.name for it in known if it.use.benchmark_flags_when_unused}
            unrequested_delegates = (
                it.delegate for it in logged if it.delegate in optional and not it.idle
            )
            return replace(run, unrequested_delegates=tuple(unrequested_delegates))
        delegate = self._delegate(setup)
        if run.delegation is None:
            # A plug-in logs under a name of its own.
            if delegate and not delegate.use.plugin:
                logged = [it for it in logged if it.delegate == delegate.name]
            busiest = max(logged, key=lambda it: it.took_nodes, default=Delegation(setup.delegate))
            run = replace(run, delegation=busiest)
        if (
            delegate
            and (run.failure or run.delegate_unused)
            and (reason := missing_driver(run.log, delegate))
        ):
            return replace(run, failure=Failure("driver", reason))
        return run
