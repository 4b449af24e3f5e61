"""What came of running a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from tflite_forge.models.cases.feeds import Steps
from tflite_forge.run.benchmark_log import BenchRun
from tflite_forge.run.delegation import Delegation

# The first three say nothing against the product: the device lacks the delegate's driver, the
# product has no way to be given this setup, or it has none to be given this workload.
Stage = Literal[
    "driver", "setup", "workload", "load", "delegate", "prepare", "invoke", "registers", "crash"
]


@dataclass(frozen=True)
class Failure:
    stage: Stage
    text: str


@dataclass(frozen=True)
class Instructions:
    """Of one inference after the first, without those of threads that spin while they wait."""

    # The calling thread first, and then its helpers.
    threads: tuple[int, ...]
    # The core that qemu was, which decides the kernels that a library picks.
    cpu: str

    @property
    def total(self) -> int:
        return sum(self.threads)

    @property
    def busiest(self) -> int:
        return max(self.threads)

    def evidence(self) -> dict[str, object]:
        return {"total": self.total, "threads": list(self.threads), "cpu": self.cpu}


@dataclass(frozen=True)
class Cost:
    # From a library: the time of each invoke.
    microseconds: Sequence[int] = ()
    # From benchmark_model: all that it measured.
    figures: BenchRun | None = None
    # From `counting.counted_run`.
    instructions: Instructions | None = None
    # From a wheel: the microseconds that it took to make the interpreter ready.
    init: int | None = None


@dataclass(frozen=True)
class Run:
    # For each invoke, in the model's order. A string tensor comes as TFLite's bytes.
    outputs: Steps = ()
    transcript: str = ""
    cost: Cost = field(default_factory=Cost)
    # What the setup's delegate took. None if it has none.
    delegation: Delegation | None = None
    # The delegates that the product applied though it was asked for the CPU kernels alone.
    unasked: tuple[str, ...] = ()
    failure: Failure | None = None
    log: str = ""

    @property
    def idle(self) -> bool:
        """Whether it has a delegate, and nothing shows that this ran a node."""
        return self.delegation is not None and not self.delegation.took_nodes
