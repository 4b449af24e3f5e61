"""One inference through the TFLite C API, for scripts. `run/` offers all the rest.

with open_device(forge, spec, artifacts.manifest.platform) as device:
    library = TfliteLibrary.from_artifacts(device, artifacts)
    result = library.infer(model, inputs, Backend(), threads=2)
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tflite_forge.build.manifest import Artifacts
from tflite_forge.device.base import Device
from tflite_forge.models.cases.feeds import Steps
from tflite_forge.models.format.graph import Array
from tflite_forge.models.tensors.tolerances import Precision
from tflite_forge.run.binaries import Binaries, Installation
from tflite_forge.run.drivers.products import demand_product, open_driver
from tflite_forge.run.result import Failure
from tflite_forge.run.setups import BUILTIN as CPU_KERNELS
from tflite_forge.run.setups import Setup, Workload


@dataclass(frozen=True)
class Backend:
    delegate: str = CPU_KERNELS
    precision: Precision = "fp32"
    # The delegate's own shared library, by its path on the device, and a plug-in's options.
    library: str = ""
    options: Mapping[str, str] = field(default_factory=dict)


BUILTIN = Backend()


@dataclass(frozen=True)
class Inference:
    runs: Steps
    microseconds: Sequence[int]
    # All three are 0 without a delegate.
    delegated_nodes: int
    total_nodes: int
    partitions: int
    log: str
    failure: Failure | None

    @property
    def outputs(self) -> Sequence[Array]:
        """Those of the first run. Empty if it did not finish."""
        return self.runs[0] if self.runs else ()


@dataclass(frozen=True)
class TfliteLibrary:
    installation: Installation

    @classmethod
    def from_artifacts(
        cls, device: Device, artifacts: Artifacts, prefix: str = ""
    ) -> "TfliteLibrary":
        binaries = Binaries.of_build(artifacts, device.forge.catalog)
        demand_product(artifacts.manifest.profile, binaries, "tflite-c")
        return cls(binaries.install(device, prefix))

    def infer(
        self,
        model: Path | bytes,
        inputs: Sequence[Array],
        backend: Backend = BUILTIN,
        *,
        threads: int = 1,
        runs: int = 1,
    ) -> Inference:
        binaries = self.installation.binaries.with_plugin(None, backend.options)
        if library := backend.library:
            place = library if library.startswith("/") else f"./{library}"
            binaries = binaries.with_use(backend.delegate, library=place)
        driver = open_driver(replace(self.installation, binaries=binaries), "tflite-c")
        setup = Setup("", backend.delegate, backend.precision, threads)
        run = driver.run(setup, Workload(model, [inputs], runs))
        counts = run.delegation.counts() if run.delegation else {}
        nodes, total, kernels = (counts.get(key, 0) for key in ("nodes", "total", "kernels"))
        times = run.cost.microseconds
        return Inference(run.outputs, times, nodes, total, kernels, run.log, run.failure)
