"""What one run of benchmark_model said. Times are in microseconds."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass
class Statistics:
    """Over the measured inferences. The tool prints less for a single one."""

    count: int
    mean: float | None = None
    fastest: float | None = None
    slowest: float | None = None
    deviation: float | None = None
    median: float | None = None


@dataclass
class Delegation:
    # Lower case, such as gpu or xnnpack.
    delegate: str
    extent: Literal["all", "part", "none", "unknown"] = "unknown"
    nodes: int | None = None
    total: int | None = None
    # The delegate's own pieces, and all pieces of the graph.
    kernels: int | None = None
    partitions: int | None = None
    unsupported: list[str] = field(default_factory=list)

    @property
    def idle(self) -> bool:
        return self.extent == "none" or self.nodes == 0

    @property
    def took_nodes(self) -> bool:
        return not self.idle and (self.nodes is not None or self.extent != "unknown")

    def summary(self) -> str:
        if self.idle:
            return f"{self.delegate} took no operator"
        if self.nodes is not None:
            total = "" if self.total is None else f" of {self.total}"
            return f"{self.nodes}{total} operators delegated to {self.delegate}"
        if self.extent == "unknown":
            return f"{self.delegate} was created, with no sign that it took an operator"
        return f"{self.extent} of the graph delegated to {self.delegate}"


@dataclass(frozen=True)
class OperatorTime:
    type: str
    name: str
    time: float


@dataclass
class BenchRun:
    # Where it starts in the log.
    line: int = 1
    model: str = ""
    threads: int | None = None
    init: float | None = None
    first_inference: float | None = None
    warmup: float | None = None
    inference: float | None = None
    statistics: Statistics | None = None
    # In MB, under `init`, `overall` and `peak`.
    memory: dict[str, float] = field(default_factory=dict)
    delegations: list[Delegation] = field(default_factory=list)
    operators: list[OperatorTime] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    failure: str = ""

    @property
    def delegates(self) -> list[str]:
        return [it.delegate for it in self.delegations if it.took_nodes]

    @property
    def startup(self) -> float | None:
        """Delegates put off some of their set-up until the first inference, so that counts too."""
        if self.init is None or self.inference is None:
            return None
        return self.init + max(0, (self.first_inference or 0) - self.inference)
