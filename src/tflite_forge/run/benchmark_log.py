"""Parses the output of benchmark_model, from TensorFlow 1.13 to LiteRT.

A log may hold many runs. All times are in microseconds.
"""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from tflite_forge.config.catalog import builtin_delegates
from tflite_forge.config.products import Delegate
from tflite_forge.diagnose.logs import without_prefix
from tflite_forge.run.delegation import MAX_LINE, Delegation, DelegationReader


@dataclass
class Statistics:
    """Statistics of the measured inferences. The tool prints fewer for a single inference."""

    count: int
    mean: float | None = None
    fastest: float | None = None
    slowest: float | None = None
    deviation: float | None = None
    median: float | None = None


@dataclass(frozen=True)
class OperatorTime:
    type: str
    name: str
    time: float


@dataclass
class BenchRun:
    # The line of the log at which the run starts.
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
    def startup(self) -> float | None:
        """The initialization time, plus the set-up that delegates defer to the first inference."""
        if self.init is None or self.inference is None:
            return None
        return self.init + max(0, (self.first_inference or 0) - self.inference)


_NUMBER = r"-?\d{1,20}(?:\.\d{1,20})?(?:e[+-]?\d{1,2})?"
_COUNT = r"(\d{1,9})"
_SUMMARY_FIELDS = {
    "init": "init",
    "first inference": "first_inference",
    "warmup": "warmup",
    "warmup (avg)": "warmup",
    "no stats": "inference",
    "inference": "inference",
    "inference (avg)": "inference",
}
_LITERT_FIELDS = {
    "Model initialization": "init",
    "Warmup (first)": "first_inference",
    "Warmup (avg)": "warmup",
    "Inference (avg)": "inference",
}
_LITERT_STATISTICS = {
    "Inference (min)": "fastest",
    "Inference (max)": "slowest",
    "Inference (std)": "deviation",
}
_PREFIX = re.compile(r"^(?:I tflite +: )?(?:(?:INFO|VERBOSE|WARNING|WARN|ERROR): )?")
# What a browser or a mail program puts in place of a space.
_SPACES = re.compile(r"[\xa0\u2000-\u200a\u202f\u205f\u3000]")

Handler = Callable[["_Reader", re.Match[str]], None]
_RULES: list[tuple[re.Pattern[str], Handler]] = []
_KEYWORDS: set[str] = set()


def parse_log(
    blocks: Iterable[tuple[int, str]], delegates: Sequence[Delegate] = ()
) -> list[BenchRun]:
    """Returns the runs that gave a timing, failed, or started and were cut off.

    Each block is (the number of its first line, its text), as `read_blocks` yields it.
    """
    reader = _Reader(delegates or builtin_delegates())
    for first, block in blocks:
        reader.take_block(first, block if block.isascii() else _SPACES.sub(" ", block))
    reader.close_run()
    return reader.runs


def _on(pattern: str, *keywords: str) -> Callable[[Handler], Handler]:
    """Registers a rule. A line goes to the first rule whose pattern matches it.

    Every line that the pattern matches must contain one of the lower-case `keywords`.
    """

    def register(handler: Handler) -> Handler:
        _RULES.append((re.compile(pattern), handler))
        _KEYWORDS.update(keywords)
        return handler

    return register


def _pairs(text: str, separator: str) -> dict[str, float]:
    found = re.findall(rf"([A-Za-z][\w ()]{{0,20}}?){separator}({_NUMBER})", text)
    return {key.lower(): float(value) for key, value in found}


class _Reader:
    def __init__(self, delegates: Sequence[Delegate]) -> None:
        self.runs: list[BenchRun] = []
        self.line = 0
        self._run = BenchRun(line=0)
        self._started = False
        self._statistics_lines: list[Statistics] = []
        self._columns: list[str] = []
        self._in_run_order = self._profiling_init = False
        self._delegations = DelegationReader(delegates, self._current_delegations)
        self._keywords = _KEYWORDS | self._delegations.keywords

    def take_block(self, first: int, block: str) -> None:
        """Skips the lines that have no keyword, which is much faster than trying every rule."""
        lowered = block.lower()
        present = [keyword for keyword in self._keywords if keyword in lowered]
        if not (present or self._in_list):
            return
        has_keyword = re.compile("|".join(map(re.escape, present))).search
        for self.line, line in enumerate(block.removesuffix("\n").split("\n"), first):
            if self._in_list or has_keyword(line.lower()):
                for part in line.split("\r"):
                    text = without_prefix(part)[:MAX_LINE].rstrip()
                    self._take_line(_PREFIX.sub("", text, count=1))

    @property
    def _in_list(self) -> bool:
        """Whether the next line may continue a table or a list, whose rows have no keyword."""
        return bool(self._columns) or self._delegations.in_refusals

    def _take_line(self, text: str) -> None:
        if self._columns and self._profile_row(text):
            return
        self._columns = []
        self._delegations.take(text)
        for pattern, handler in _RULES:
            if match := pattern.search(text):
                handler(self, match)
                self._run.line = self._run.line or self.line
                return

    def close_run(self) -> None:
        run = self._run
        if self._statistics_lines and run.statistics is None and run.inference is not None:
            self._attach_statistics(run.inference)
        if run.inference is None and not run.failure and (self._started or run.init is not None):
            run.failure = "the log ends before the run's timings"
        if run.inference is not None or run.failure:
            self.runs.append(run)
        self._run, self._statistics_lines = BenchRun(line=0), []
        self._started = self._profiling_init = self._in_run_order = False

    def _attach_statistics(self, inference: float) -> None:
        """Uses the last statistics line, unless a log excerpt has only the warm-up's line."""
        last = self._statistics_lines[-1]
        if last.mean is None:
            return
        close = partial(math.isclose, last.mean, rel_tol=1e-3, abs_tol=1)
        if close(inference):
            self._run.statistics = last
        elif len(self._statistics_lines) > 1 or not close(self._run.warmup or 0):
            self._run.failure = (
                f"the summary says {inference:g} us and the measurements say {last.mean:g} us, "
                "so the log is cut or mixes two runs"
            )

    def _run_in_progress(self) -> BenchRun:
        """Returns the run that a set-up line belongs to, starting a new one if the last ended."""
        if self._run.inference is not None or self._run.failure == "Benchmarking failed":
            self.close_run()
        return self._run

    def _current_delegations(self) -> list[Delegation]:
        run = self._run_in_progress()
        run.line = run.line or self.line
        return run.delegations

    @_on(r"^STARTING!", "starting!")
    def _start(self, match: re.Match[str]) -> None:
        self.close_run()
        self._started = True

    @_on(r"^Graph: \[(.*)\]$", "graph: [")
    def _model(self, match: re.Match[str]) -> None:
        self._run_in_progress().model = match[1]

    @_on(r"^(?:Num threads|#threads used for CPU inference): \[(-?\d{1,4})\]", "threads")
    def _threads(self, match: re.Match[str]) -> None:
        self._run_in_progress().threads = int(match[1])

    @_on(
        r"^The number of items in (--\w+) \(\S* with (\d+) items\) must match .* with (\d+) items",
        "the number of items",
    )
    def _mismatched_lists(self, match: re.Match[str]) -> None:
        self._run_in_progress().warnings.append(
            f"{match[1]} has {match[2]} items for {match[3]} inputs, so it was not applied as "
            "meant. `bench --profile` derives these flags from the model."
        )

    @_on(
        r"Unconsumed cmdline flags: .*|\b\w+ acceleration is unsupported on this platform",
        "unconsumed",
        "accelerat",
    )
    def _ignored(self, match: re.Match[str]) -> None:
        self._run_in_progress().warnings.append(match[0][:300])

    @_on(r"(?i)\bFully accelerated: *(true|yes|1|false|no|0)\b", "accelerat")
    def _fully_accelerated(self, match: re.Match[str]) -> None:
        """LiteRT logs one such line for all its accelerators together, including XNNPACK."""
        working = [it for it in self._run.delegations if not it.idle]
        if match[1].lower() in ("false", "no", "0"):
            self._run.warnings.append("LiteRT says that the model is not fully accelerated")
        elif len(working) == 1:
            working[0].extent = "all"
        elif not any(it.extent == "all" for it in working):
            self._run.delegations.append(Delegation("LiteRT's accelerators", "all"))

    @_on(r"Loading shared library: \S*libLiteRtDispatch", "liblitertdispatch")
    def _npu(self, match: re.Match[str]) -> None:
        if all(it.delegate != "npu" for it in self._current_delegations()):
            self._run.delegations.append(Delegation("npu"))

    @_on(
        r"Failed to (?:apply \w+ delegate|load model|allocate tensors|initialize the interpreter)",
        "failed to ",
    )
    def _error(self, match: re.Match[str]) -> None:
        run = self._run_in_progress()
        run.failure = run.failure or match[0]

    @_on(r"Benchmarking failed", "benchmarking failed")
    def _failed(self, match: re.Match[str]) -> None:
        self._run.failure = self._run.failure or match[0]
        self._run.line = self._run.line or self.line
        self.close_run()

    @_on(rf"Initialized session in ({_NUMBER})ms", "initializ")
    def _initialized(self, match: re.Match[str]) -> None:
        self._run_in_progress().init = 1000 * float(match[1])

    @_on(r"^(?:Timings \(microseconds\)|Memory \(bytes\)): ", "timings (", "memory")
    def _profiler_totals(self, match: re.Match[str]) -> None:
        """Ignores the profiler's totals, which look like the run's own statistics."""

    @_on(rf"\bcount={_COUNT}(?: first=\d| curr=\d|$)", "count=")
    def _statistics(self, match: re.Match[str]) -> None:
        run, found = self._run_in_progress(), _pairs(match.string[match.start() :], "=")
        if not self._statistics_lines:
            run.first_inference = found.get("first", found.get("curr"))
        single = found.get("curr") if "first" not in found else None
        mean, fastest, slowest = (found.get(key, single) for key in ("avg", "min", "max"))
        self._statistics_lines.append(
            Statistics(int(match[1]), mean, fastest, slowest, found.get("std"), found.get("median"))
        )

    @_on(r"[Ii]nference timings in us: (.*)", "inference")
    def _summary(self, match: re.Match[str]) -> None:
        run = self._run_in_progress()
        self._started = True
        if len(self._statistics_lines) < 2:
            run.first_inference = None
        for key, value in _pairs(match[1], ": ").items():
            if key in _SUMMARY_FIELDS and value >= 0:
                setattr(run, _SUMMARY_FIELDS[key], value)

    @_on(
        rf"(Model initialization|(?:Warmup|Inference) \((\w+)\)): +({_NUMBER})( ms.*|$)",
        "initializ",
        "warmup (",
        "inference",
    )
    def _litert_result(self, match: re.Match[str]) -> None:
        value = 1000 * float(match[3])
        # Only the deviation has no unit. Any other figure without a unit was cut off.
        if not match[4] and match[2] != "std":
            return
        if name := _LITERT_FIELDS.get(match[1]):
            setattr(run := self._run_in_progress(), name, value)
            if name == "inference":
                count = re.search(rf"{_COUNT} runs", match[4])
                run.statistics = Statistics(int(count[1]) if count else 0, value)
        elif self._run.statistics and (name := _LITERT_STATISTICS.get(match[1])):
            setattr(self._run.statistics, name, value)

    @_on(r"[Mm]emory footprint (?:delta from the start of the tool )?\(MB\): (.*)", "memory")
    def _memory(self, match: re.Match[str]) -> None:
        self._run.memory |= _pairs(match[1], "=")

    @_on(rf"peak memory footprint \(MB\) via periodic monitoring: ({_NUMBER})", "memory")
    def _peak_memory(self, match: re.Match[str]) -> None:
        self._run.memory["peak"] = float(match[1])

    @_on(r"Profiling Info for (Benchmark Initialization|Regular Benchmark Runs)", "profiling info")
    def _profile_kind(self, match: re.Match[str]) -> None:
        self._profiling_init = "Initialization" in match[1]

    @_on(r"^ ?={10,} ([A-Za-z ]+) ={10}", "==========")
    def _heading(self, match: re.Match[str]) -> None:
        # Read only the "Run Order" table, since the other tables repeat its rows.
        self._in_run_order = match[1] == "Run Order" and not self._profiling_init

    @_on(r"\[node type\](.*)\[Name\]", "[node type]")
    def _profile_header(self, match: re.Match[str]) -> None:
        columns = re.findall(r"\[([^\[\]]*)\]", match[1])
        if self._in_run_order and "avg ms" in columns:
            self._columns = columns

    def _profile_row(self, text: str) -> bool:
        """Finds a row's numeric columns first, since the type and the name may hold spaces."""
        words, streak = text.split(), 0
        for at, word in enumerate(words):
            streak = streak + 1 if at and re.fullmatch(rf"{_NUMBER}%?", word) else 0
            if streak == len(self._columns):
                first = at + 1 - streak
                row = dict(zip(self._columns, words[first : at + 1], strict=True))
                milliseconds = float(row["avg ms"].rstrip("%"))
                calls = float(row.get("times called", "1").rstrip("%"))
                name = re.sub(r"^\[(.*)\](?::\d+)?$", r"\1", " ".join(words[at + 1 :]))
                kind = " ".join(words[:first])
                if kind == "DELEGATE" and not self._run.delegations:
                    self._run.delegations.append(Delegation("a delegate", "part"))
                self._run.operators.append(OperatorTime(kind, name, 1000 * milliseconds * calls))
                return True
        return False
