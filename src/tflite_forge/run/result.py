"""The result of running a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from tflite_forge.models.cases.scenarios import Steps
from tflite_forge.run.benchmark_log import BenchRun
from tflite_forge.run.delegation import Delegation

# Where a run failed. The first three are not faults of the product. "driver": the device lacks the
# delegate's hardware driver. "setup" and "workload": the product has no option to accept them.
Stage = Literal[
    "driver", "setup", "workload", "load", "delegate", "prepare", "invoke", "registers", "crash"
]


@dataclass(frozen=True)
class Failure:
    stage: Stage
    text: str

    @property
    def may_be_refused_delegate(self) -> bool:
        """TFLite refuses a delegate before it allocates the tensors."""
        return self.stage == "prepare" and "allocate" not in self.text


@dataclass(frozen=True)
class Instructions:
    """The instruction count of one warmed-up inference, not counting spin-waits."""

    # The calling thread first, then the worker threads.
    threads: tuple[int, ...]
    # The core that qemu emulated, which decides the kernels that a library picks.
    cpu: str

    @property
    def total(self) -> int:
        return sum(self.threads)

    def evidence(self) -> dict[str, object]:
        return {"total": self.total, "threads": list(self.threads), "cpu": self.cpu}


@dataclass(frozen=True)
class Run:
    # The outputs of each invoke, in the model's order. A string tensor is in TFLite's byte layout.
    outputs: Steps = ()
    transcript: str = ""
    # From a library: the time of each invoke.
    microseconds: Sequence[int] = ()
    # From a library: the microseconds that it took to initialize the interpreter.
    init_microseconds: int | None = None
    # From `measure` and from benchmark_model: everything that was measured.
    figures: BenchRun | None = None
    # From `counting.counted_run`.
    instructions: Instructions | None = None
    # How much of the graph the delegate took. None if the setup has no delegate.
    delegation: Delegation | None = None
    # From a library: the nodes of the main graph that run. An operator that a delegate took is not
    # among them. None if that is not known.
    plan: tuple[int, ...] | None = None
    # The delegates that the product applied although the setup asked for built-in kernels only.
    unrequested_delegates: tuple[str, ...] = ()
    failure: Failure | None = None
    log: str = ""

    @property
    def delegate_unused(self) -> bool:
        """Whether the run has a delegate, but no sign that the delegate ran a node."""
        return self.delegation is not None and not self.delegation.took_nodes
