"""The interface of a container engine, and the job that it runs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

OutputSink = Callable[[bytes], None]


@dataclass(frozen=True)
class Mount:
    source: Path
    target: str
    writable: bool = False


@dataclass(frozen=True)
class Job:
    """A command to run as the calling user, in a read-only root file system with an empty /tmp."""

    root: Path
    root_digest: str
    command: tuple[str, ...]
    mounts: tuple[Mount, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    workdir: str = "/tmp"
    network: bool = False

    @property
    def environment(self) -> dict[str, str]:
        return {"PATH": "/usr/bin", "HOME": "/tmp", "USER": "forge", **self.env}


class Engine(ABC):
    name: str

    @abstractmethod
    def run(self, job: Job, sink: OutputSink) -> int:
        """Runs the job, passes both output streams to `sink`, and returns the exit status.

        Any exception stops the container.
        """

    @abstractmethod
    def interact(self, job: Job) -> int:
        """Runs the job on this process's standard streams, and returns the exit status."""

    @abstractmethod
    def resources(self) -> tuple[int, int]:
        """The number of cores and the bytes of memory that a container can use."""

    def capture(self, job: Job) -> tuple[int, str]:
        """Runs the job, and returns its exit status and output."""
        chunks: list[bytes] = []
        status = self.run(job, chunks.append)
        return status, b"".join(chunks).decode(errors="replace")
