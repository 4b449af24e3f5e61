"""Chooses the error that ended a build or a run, and explains it with an excerpt of the log."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import islice
from pathlib import Path

from tflite_forge.base.credentials import without_secrets
from tflite_forge.config.catalog import Catalog
from tflite_forge.diagnose.logs import MAX_CONTEXT, Hit, Search, read_blocks, without_prefix
from tflite_forge.diagnose.signatures import FOLDER, Clue, LogKnowledge, Signature, load_knowledge

_MAX_LINE_WIDTH = 400
_CONTEXT_LINES = 3
# Source lines, carets and notes that belong to the error above them.
_CONTINUATION = re.compile(r"\s+\S|.*: note: |>>> ")
# What Bazel prints around an action's own output: the command, comments and progress.
_COMMAND_END = "# Execution platform: "
_NOT_OUTPUT = re.compile(r"\s*$|  (?:\(cd |exec env|  \w+=|\S+ -)|# |\[[\d,]+ / |Use --")
_LOOKAHEAD = 1 << 16
# A compiler may print this many lines of warnings between Bazel's announcement and its error.
PATIENCE = 5000
# How many preceding lines a signature's `above` and `unless_above` patterns are matched against.
_LOOKBACK = 6


@dataclass(frozen=True)
class Diagnosis:
    # The signature that explains the error. None when none does, or when there is no error.
    id: str | None
    line_number: int | None
    excerpt: str
    cause: str
    fix: str
    environment: bool = False
    # The first match of every other signature. These errors may only be consequences.
    others: tuple["Diagnosis", ...] = ()
    # The build tool that wrote the log, for which `fix` is worded. Empty if unknown.
    tool: str = ""


NO_ERROR = Diagnosis(
    None,
    None,
    "",
    "No line of the log is recognised as an error.",
    "Check that the log is complete and includes standard error.",
)


def diagnose(catalog: Catalog, log: Path) -> Diagnosis:
    """Reads a log and explains the error that ended it."""
    knowledge = load_knowledge(catalog)
    chooser, search = _Chooser(knowledge), Search(knowledge.texts)
    tools: set[str] = set()
    for first_line, block in read_blocks(log):
        for hit in search.hits(first_line, block):
            chooser.take(hit, block)
        for name, tool in knowledge.tools.items():
            if name in tools:
                break
            if any(text in block for text in tool.text):
                tools.add(name)
    return chooser.conclusion(next((it for it in knowledge.tools if it in tools), ""))


class Weight(IntEnum):
    """How likely a line is to be the cause. A heavier candidate replaces a lighter one."""

    # The line only says that something failed.
    ENDING = 1
    # The line matches a signature that is both general and a symptom.
    SYMPTOM = 2
    # An error that a program logged, and may have survived.
    LOGGED = 3
    # An exception. The last one ended the run, unless it names an earlier one as its cause.
    RAISED = 4
    # A symptom that has one usual cause, or a general signature outside any report of a failure.
    LIKELY = 5
    # No later line can replace it.
    DECISIVE = 6


@dataclass(frozen=True)
class _Candidate:
    weight: Weight
    number: int
    excerpt: str
    id: str | None = None
    groups: dict[str, str] = field(default_factory=dict)


@dataclass
class _Chooser:
    """Receives the matching lines of a log in order, and keeps the best candidates for the cause.

    An announcement is a line such as Bazel's "Compiling a.cc failed", whose cause follows it.
    """

    knowledge: LogKnowledge
    best: _Candidate | None = None
    # The open announcement or its best cause so far, and the announcement clues matched since.
    announced: _Candidate | None = None
    announcers: set[Clue] = field(default_factory=set)
    # Whether the next exception wraps the previous one, as with `raise ... from`.
    is_wrapped: bool = False
    # The best candidate before a later success. It is used only if nothing fails afterwards.
    before_recovery: _Candidate | None = None
    seen: dict[str, _Candidate] = field(default_factory=dict)

    @property
    def _is_decided(self) -> bool:
        return bool(self.best and self.best.weight == Weight.DECISIVE)

    def take(self, hit: Hit, block: str) -> None:
        knowledge = self.knowledge
        if _matching(knowledge.recoveries, hit):
            self.before_recovery = self.before_recovery or self._most_likely()
            self.best = self.announced = None
            self.announcers.clear()
            return
        if self._is_decided and not knowledge.signatures_with(hit.texts):
            return
        kind = _matching(knowledge.announcements, hit)
        if self.announced and (
            kind in self.announcers or hit.number > self.announced.number + PATIENCE
        ):
            self._close_announcement()
        found = self._match_signature(hit, block)
        is_irrelevant = not found and knowledge.classifying_texts.isdisjoint(hit.texts)
        if self._is_decided or is_irrelevant or _any_matches(knowledge.harmless, hit):
            return
        if _matching(knowledge.wrappings, hit):
            self.is_wrapped = True
        elif found:
            self._offer(found)
        elif _matching(knowledge.endings, hit):
            self._close_announcement()
            self._offer(_Candidate(Weight.ENDING, hit.number, _with_lines_above(hit, block)))
        elif _matching(knowledge.headings, hit):
            self._offer(_Candidate(Weight.ENDING, hit.number, _with_output(hit, block)))
        elif kind:
            self.announcers.add(kind)
            output = _with_output(hit, block)
            self.announced = self.announced or _Candidate(Weight.ENDING, hit.number, output)
        else:
            self._take_unknown(hit, block)

    def _take_unknown(self, hit: Hit, block: str) -> None:
        knowledge = self.knowledge
        if clue := _matching(knowledge.exceptions, hit):
            weight = Weight.ENDING if self.is_wrapped else Weight.RAISED
            self.is_wrapped = False
        elif clue := _matching(knowledge.errors, hit):
            weight = Weight.LOGGED if self._is_logged(hit) else Weight.DECISIVE
        else:
            return
        excerpt = _with_notes(hit, block, clue.text)
        self._offer(_Candidate(weight, hit.number, excerpt))

    def _is_logged(self, hit: Hit) -> bool:
        """Whether the program may have survived this error. Never true below an announcement."""
        return not self.announced and _any_matches(self.knowledge.logged, hit)

    def _offer(self, found: _Candidate) -> None:
        """Considers a candidate. Below an announcement, it can only be the announced cause."""
        if not self.announced:
            self.best = _heavier(self.best, found)
            return
        lead = self.announced.excerpt.splitlines()[0]
        self.announced = _heavier(
            self.announced, replace(found, excerpt=f"{lead}\n{found.excerpt}")
        )
        if found.weight == Weight.DECISIVE:
            self._close_announcement()

    def _close_announcement(self) -> None:
        if self.announced:
            self.best = _heavier(self.best, replace(self.announced, weight=Weight.DECISIVE))
        self.announced = None
        self.announcers.clear()

    def _match_signature(self, hit: Hit, block: str) -> _Candidate | None:
        """Records the line's signature, and returns it as a candidate unless it is weak."""
        for name in self.knowledge.signatures_with(hit.texts):
            signature = self.knowledge.signatures[name]
            groups = signature.match(hit.line)
            if groups is None or not _in_context(signature, hit, block):
                continue
            if name in self.seen and (self._is_decided or signature.weak):
                return None
            if not signature.weak and _any_matches(self.knowledge.harmless, hit):
                continue
            excerpt = _with_notes(hit, block, signature.text)
            found = _Candidate(self._weigh(signature, hit), hit.number, excerpt, name, groups)
            self.seen.setdefault(name, found)
            if not signature.weak:
                return found
        return None

    def _weigh(self, signature: Signature, hit: Hit) -> Weight:
        knowledge = self.knowledge
        is_raised = _matching(knowledge.exceptions, hit)
        was_wrapped = self.is_wrapped
        self.is_wrapped = was_wrapped and not is_raised
        if signature.symptom:
            return Weight.SYMPTOM if signature.general else Weight.LIKELY
        if signature.survivable:
            return Weight.RAISED if is_raised else Weight.LOGGED
        if not signature.general or self.announced:
            return Weight.DECISIVE
        if not is_raised and self._is_logged(hit):
            return Weight.LOGGED
        is_error = not is_raised and _matching(knowledge.errors, hit)
        return Weight.DECISIVE if is_error else Weight.LIKELY

    def _most_likely(self) -> _Candidate | None:
        """Returns the best candidate. An unexplained announcement beats at most a logged error."""
        announced, best = self.announced, self.best
        if announced and best and announced.weight == Weight.ENDING and best.weight > Weight.LOGGED:
            return best
        return announced or best

    def conclusion(self, tool: str) -> Diagnosis:
        found, first_seen = self._most_likely(), next(iter(self.seen.values()), None)
        if not (found := found or self.before_recovery or first_seen):
            return replace(NO_ERROR, tool=tool)
        others = (self._diagnosis_of(it, tool) for it in self.seen.values() if it.id != found.id)
        return replace(self._diagnosis_of(found, tool), others=tuple(others))

    def _diagnosis_of(self, found: _Candidate, tool: str) -> Diagnosis:
        if not found.id:
            cause = "No known signature explains this error."
            fix = f"Read the log around this line. You can add a signature for it in {FOLDER}."
            return Diagnosis(None, found.number, found.excerpt, cause, fix, tool=tool)
        signature = self.knowledge.signatures[found.id]
        cause, fix = self.knowledge.advice(signature, found.groups, tool)
        return Diagnosis(
            found.id, found.number, found.excerpt, cause, fix, signature.environment, tool=tool
        )


def _matching(clues: tuple[Clue, ...], hit: Hit) -> Clue | None:
    for clue in clues:
        if any(map(clue.text.__contains__, hit.texts)) and clue.match(hit.line) is not None:
            return clue
    return None


def _heavier(old: _Candidate | None, new: _Candidate) -> _Candidate:
    if not old or new.weight > old.weight or old.weight == new.weight == Weight.RAISED:
        return new
    return old


def _any_matches(patterns: Iterable[re.Pattern[str]], hit: Hit) -> bool:
    return any(pattern.search(hit.line) for pattern in patterns)


def _in_context(signature: Signature, hit: Hit, block: str) -> bool:
    if not (signature.above or signature.unless_above):
        return True
    return signature.follows("\n".join(_lines_above(hit, block, _LOOKBACK)))


def _shortened(line: str, texts: tuple[str, ...] = ()) -> str:
    """Shortens a line around the first of `texts`, and removes credentials from its URLs."""
    line, half = without_secrets(line.rstrip()), _MAX_LINE_WIDTH // 2
    focus = min((line.index(text) for text in texts if text in line), default=0)
    if len(line) > _MAX_LINE_WIDTH and focus > half // 2:
        line = f"... {line[focus - half // 2 :]}"
    return line if len(line) <= _MAX_LINE_WIDTH else f"{line[:half]} ... {line[-half:]}"


def _lines_above(hit: Hit, block: str, count: int) -> list[str]:
    above = block[max(hit.end - 2 * MAX_CONTEXT, 0) : hit.end].split("\n")[-1 - count : -1]
    return [without_prefix(line) for line in above]


def _with_lines_above(hit: Hit, block: str) -> str:
    return "\n".join(map(_shortened, (*_lines_above(hit, block, _CONTEXT_LINES), hit.line)))


def _with_notes(hit: Hit, block: str, texts: tuple[str, ...]) -> str:
    lines = [_shortened(hit.line, texts)]
    for line in block[hit.end : hit.end + MAX_CONTEXT].split("\n")[1 : 1 + _CONTEXT_LINES]:
        if not _CONTINUATION.match(line := without_prefix(line)):
            break
        lines.append(_shortened(line))
    return "\n".join(lines)


def _with_output(hit: Hit, block: str) -> str:
    """Returns an announcement and the first lines that the failed action printed."""
    following = block[hit.end : hit.end + _LOOKAHEAD].split("ERROR: ")[0].split(_COMMAND_END)[-1]
    lines = (without_prefix(line) for line in following.split("\n")[1:])
    output = islice((line for line in lines if not _NOT_OUTPUT.match(line)), _CONTEXT_LINES)
    return "\n".join(map(_shortened, (hit.line, *output)))
