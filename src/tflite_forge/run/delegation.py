"""Reads from a product's log how much of the graph each delegate took."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from tflite_forge.config.products import Delegate

# Longer lines are cut here, which bounds the time that any pattern can take.
MAX_LINE = 4096
_N = r"\d{1,9}"
# TFLite's own messages. Release builds for Linux log node counts only on request.
_COMMON = [
    re.compile(pattern)
    for pattern in (
        rf"Replacing (?P<nodes>{_N})(?: out of (?P<total>{_N}))? node\(s\) with delegate "
        rf"\((?P<name>\w+)\) node(?:, yielding (?P<partitions>{_N}) partitions)?",
        rf"\b(?P<name>\w+) delegate: (?P<nodes>{_N}) nodes delegated out of (?P<total>{_N}) nodes",
        rf"Node \d+ is a (?P<name>\w+) node \(\w+\), which has delegated (?P<nodes>{_N}) nodes",
        r"(?:Explicitly applied|Though) (?P<name>\w+) delegate.*? will "
        r"(?P<extent>be completely|be partially|not be) executed"
        rf"(?:.*? w/ (?P<kernels>{_N}) delegate kern)?",
        r"Created TensorFlow Lite delegate for (?P<name>\w+)",
        r"(?:Created TensorFlow Lite|^Applied) (?P<name>\w+) delegate",
        r"\b(?P<name>\w+) delegate created",
    )
]
_UNDONE = re.compile(r"(?i)failed to apply|Restored (original|previous) execution plan")
# Every line that matches _COMMON or _UNDONE contains one of these, in lower case.
_KEYWORDS = ("delegate", "failed to ", "execution plan")

Extent = Literal["all", "part", "none", "unknown"]
_EXTENTS: dict[str, Extent] = {"be completely": "all", "be partially": "part", "not be": "none"}


@dataclass
class Delegation:
    # The name in the catalog, or the logged name of an unknown delegate.
    delegate: str
    extent: Extent = "unknown"
    nodes: int | None = None
    total: int | None = None
    # The number of the graph's partitions that the delegate runs, and of all partitions.
    kernels: int | None = None
    partitions: int | None = None
    unsupported: list[str] = field(default_factory=list)

    @property
    def idle(self) -> bool:
        """Whether the log shows that the delegate took no operator."""
        return self.extent == "none" or self.nodes == 0

    @property
    def took_nodes(self) -> bool:
        return not self.idle and bool(self.nodes or self.kernels or self.extent != "unknown")

    def update(self, match: re.Match[str]) -> None:
        """Stores a match's named groups. A count that is not a number is read as 0."""
        groups = {key: text for key, text in match.groupdict().items() if text is not None}
        counts = {key: int(text) if text.isdecimal() else 0 for key, text in groups.items()}
        self.extent = _EXTENTS.get(groups.get("extent", ""), self.extent)
        self.kernels = counts.get("kernels", self.kernels)
        # Each subgraph has a line of its own, and the first is the main graph's.
        if "nodes" in counts and self.partitions is None:
            self.nodes, self.partitions = counts["nodes"], counts.get("partitions")
            if "rest" in counts:
                self.total = counts["nodes"] + counts["rest"]
            self.total = counts.get("total", self.total)

    def counts(self) -> dict[str, int]:
        """Returns the counts that are known."""
        kernels = 1 if self.extent == "all" else self.kernels
        counts = {"nodes": self.nodes, "total": self.total, "kernels": kernels}
        return {key: count for key, count in counts.items() if count is not None}

    def summary(self) -> str:
        if self.idle:
            return f"{self.delegate} took no operator"
        if self.nodes is not None:
            total = "" if self.total is None else f" of {self.total}"
            return f"{self.nodes}{total} operators delegated to {self.delegate}"
        if not self.took_nodes:
            return f"{self.delegate} was created, with no sign that it took an operator"
        share = "all" if self.extent == "all" else "part"
        return f"{share} of the graph delegated to {self.delegate}"


def logged_delegations(log: str, delegates: Sequence[Delegate]) -> list[Delegation]:
    """Returns the delegations in the log of a single run."""
    found: list[Delegation] = []
    reader = DelegationReader(delegates, lambda: found)
    for line in log.splitlines():
        reader.take(line[:MAX_LINE])
    return found


def missing_driver(log: str, delegate: Delegate) -> str:
    """Names the driver that the log says is missing, or "". The build is not to blame for it."""
    signs = delegate.signs.log_no_driver
    return next((text for pattern, text in signs.items() if re.search(pattern, log)), "")


class DelegationReader:
    """Receives a log's lines in order. `current` returns the delegations of the current run."""

    def __init__(
        self, delegates: Sequence[Delegate], current: Callable[[], list[Delegation]]
    ) -> None:
        self._delegates, self._current = delegates, current
        self._rules = [(pattern, "") for pattern in _COMMON]
        for delegate in delegates:
            self._rules += [(re.compile(it), delegate.name) for it in delegate.signs.log_counts]
        self._headings = [
            (re.compile(it.signs.log_refusals), it.name)
            for it in delegates
            if it.signs.log_refusals
        ]
        self._refusing: Delegation | None = None
        # Every line that matters contains one of these in lower case, or is `in_refusals`.
        self.keywords = {*_KEYWORDS}
        self.keywords.update(
            required_text(pattern) for pattern, name in self._rules + self._headings if name
        )

    @property
    def in_refusals(self) -> bool:
        """Whether the last line began or continued a list of unsupported operators."""
        return self._refusing is not None

    def take(self, line: str) -> None:
        if self._refusing and (refused := re.match(r"(?:CUSTOM )?(\w+): ", line)):
            self._refusing.unsupported.append(refused[1])
            return
        self._refusing = None
        for pattern, name in self._headings:
            if pattern.search(line):
                self._refusing = self._delegation(name)
        if _UNDONE.search(line):
            for last in self._current()[-1:]:
                last.extent = "none"
        for pattern, name in self._rules:
            if match := pattern.search(line):
                self._delegation(name or self._catalog_name(match["name"])).update(match)
                return

    def _catalog_name(self, logged: str) -> str:
        """Picks the longest matching name, so that `gpu` does not claim a user's `my_gpu`."""
        fitting = [
            (len(name), delegate.name)
            for delegate in self._delegates
            for name in (delegate.name, *delegate.signs.log_names)
            if name.lower() in logged.lower()
        ]
        return max(fitting)[1] if fitting else logged[:40]

    def _delegation(self, name: str) -> Delegation:
        known = self._current()
        if not (found := next((it for it in known if it.delegate == name), None)):
            known.append(found := Delegation(name))
        return found


def required_text(pattern: re.Pattern[str]) -> str:
    """Returns lower-case text that every match of the pattern contains. It may be empty."""
    # Escapes, character classes and groups become `.`, so that only top-level literals remain.
    text = re.sub(r"\\(?:\w+|.)|\[\^?\]?(?:\\.|[^\]])*\]", ".", pattern.pattern)
    while group := re.search(r"\([^()]*\)", text):
        text = text.replace(group[0], ".")
    if "|" in text or pattern.flags & re.VERBOSE:
        return ""
    literals: list[str] = re.split(r".?(?:[?*]|\{.*?\})|[.+^$]", text)
    return max(literals, key=len).lower()
