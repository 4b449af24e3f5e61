"""Names the cause of the error that ended a build or a run.

What is said of a log.

Chooses, among a log's errors, the one that ended the run.

The few lines of a log that are shown with a diagnosis.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import islice
from pathlib import Path

from tflite_forge.base.credentials import without_secrets
from tflite_forge.config.catalog import Catalog
from tflite_forge.diagnose.logs import REACH, Hit, Search, read_blocks, without_prefix
from tflite_forge.diagnose.signatures import FOLDER, Clue, LogKnowledge, Signature, load_knowledge

_WIDTH = 400
_CONTEXT_LINES = 3
# Source lines, carets and notes that belong to the error above them.
_CONTINUATION = re.compile(r"\s+\S|.*: note: |>>> ")
# What Bazel prints around an action's own output: the command, comments and progress.
_COMMAND_END = "# Execution platform: "
_NOT_OUTPUT = re.compile(r"\s*$|  (?:\(cd |exec env|  \w+=|\S+ -)|# |\[[\d,]+ / |Use --")
_LOOKAHEAD = 1 << 16


def shortened(line: str, texts: tuple[str, ...] = ()) -> str:
    """Keeps the first of the texts in view. Excerpts get pasted, so URLs lose their logins."""
    line, half = without_secrets(line.rstrip()), _WIDTH // 2
    focus = min((line.index(text) for text in texts if text in line), default=0)
    if len(line) > _WIDTH and focus > half // 2:
        line = f"... {line[focus - half // 2 :]}"
    return line if len(line) <= _WIDTH else f"{line[:half]} ... {line[-half:]}"


def lines_above(hit: Hit, block: str, count: int) -> list[str]:
    above = block[max(hit.end - 2 * REACH, 0) : hit.end].split("\n")[-1 - count : -1]
    return [without_prefix(line) for line in above]


def with_lines_above(hit: Hit, block: str) -> str:
    return "\n".join(map(shortened, (*lines_above(hit, block, _CONTEXT_LINES), hit.line)))


def with_notes(hit: Hit, block: str, texts: tuple[str, ...]) -> str:
    lines = [shortened(hit.line, texts)]
    for line in block[hit.end : hit.end + REACH].split("\n")[1 : 1 + _CONTEXT_LINES]:
        if not _CONTINUATION.match(line := without_prefix(line)):
            break
        lines.append(shortened(line))
    return "\n".join(lines)


def with_output(hit: Hit, block: str) -> str:
    """An announcement, and the first lines that the failed action printed."""
    following = block[hit.end : hit.end + _LOOKAHEAD].split("ERROR: ")[0].split(_COMMAND_END)[-1]
    lines = (without_prefix(line) for line in following.split("\n")[1:])
    output = islice((line for line in lines if not _NOT_OUTPUT.match(line)), _CONTEXT_LINES)
    return "\n".join(map(shortened, (hit.line, *output)))


@dataclass(frozen=True)
class Diagnosis:
    # The signature that explains the error. None when none does, or when there is no error.
    id: str | None
    line_number: int | None
    excerpt: str
    cause: str
    fix: str
    environment: bool = False
    # The first line of each other signature in the log, which may be a mere consequence.
    others: tuple["Diagnosis", ...] = ()
    # The program that wrote the log, and for which `fix` is worded. Empty when that is unknown.
    tool: str = ""


NO_ERROR = Diagnosis(
    None,
    None,
    "",
    "The log holds no line that is recognised as an error.",
    "Check that it is complete and includes standard error.",
)


# A compiler may print this many lines of warnings between Bazel's announcement and its error.
PATIENCE = 5000
# How many lines a signature's `above` and `unless_above` see.
LOOKBACK = 6


class Weight(IntEnum):
    """How surely a line is the reason. A heavier line takes the place of a lighter one."""

    # It says that something failed, and no more.
    ENDING = 1
    # The same, but a general signature can say what failed.
    SYMPTOM = 2
    # An error that a program logged, and may have survived.
    LOGGED = 3
    # An exception. Of several, the last one ended the run, unless it names an earlier as its cause.
    RAISED = 4
    # A symptom that has one usual cause, or a general signature outside any report of a failure.
    LIKELY = 5
    # Nothing later takes its place.
    DECISIVE = 6


@dataclass(frozen=True)
class _Candidate:
    weight: Weight
    number: int
    excerpt: str
    id: str | None = None
    caught: dict[str, str] = field(default_factory=dict)


def _matching(clues: tuple[Clue, ...], hit: Hit) -> Clue | None:
    for clue in clues:
        if any(map(clue.text.__contains__, hit.texts)) and clue.match(hit.line) is not None:
            return clue
    return None


def _heavier(old: _Candidate | None, new: _Candidate) -> _Candidate:
    if not old or new.weight > old.weight or old.weight == new.weight == Weight.RAISED:
        return new
    return old


def _fits(patterns: Iterable[re.Pattern[str]], hit: Hit) -> bool:
    return any(pattern.search(hit.line) for pattern in patterns)


def _in_context(signature: Signature, hit: Hit, block: str) -> bool:
    if not (signature.above or signature.unless_above):
        return True
    return signature.follows("\n".join(lines_above(hit, block, LOOKBACK)))


@dataclass
class Chooser:
    """Takes the lines that hold a known text, in order, and keeps only a few of them."""

    knowledge: LogKnowledge
    best: _Candidate | None = None
    # The first word that an error is coming, or its best reason so far; and the kinds of words.
    announced: _Candidate | None = None
    announcers: set[Clue] = field(default_factory=set)
    # The next exception was raised from the last one.
    is_wrapped: bool = False
    # What stood before a later success; it is the answer only if nothing fails afterwards.
    overcome: _Candidate | None = None
    seen: dict[str, _Candidate] = field(default_factory=dict)

    @property
    def _is_decided(self) -> bool:
        return bool(self.best and self.best.weight == Weight.DECISIVE)

    def take(self, hit: Hit, block: str) -> None:
        knowledge = self.knowledge
        if _matching(knowledge.recoveries, hit):
            self.overcome = self.overcome or self._answer()
            self.best = self.announced = None
            self.announcers.clear()
            return
        if self._is_decided and not knowledge.signatures_with(hit.texts):
            return
        kind = _matching(knowledge.announcements, hit)
        if self.announced and (
            kind in self.announcers or hit.number > self.announced.number + PATIENCE
        ):
            self._settle_announcement()
        found = self._explained(hit, block)
        says_nothing = not found and knowledge.class_texts.isdisjoint(hit.texts)
        if self._is_decided or says_nothing or _fits(knowledge.harmless, hit):
            return
        if _matching(knowledge.wrappings, hit):
            self.is_wrapped = True
        elif found:
            self._offer(found)
        elif _matching(knowledge.endings, hit):
            self._settle_announcement()
            self._offer(_Candidate(Weight.ENDING, hit.number, with_lines_above(hit, block)))
        elif _matching(knowledge.headings, hit):
            self._offer(_Candidate(Weight.ENDING, hit.number, with_output(hit, block)))
        elif kind:
            self.announcers.add(kind)
            output = with_output(hit, block)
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
        excerpt = with_notes(hit, block, clue.text)
        self._offer(_Candidate(weight, hit.number, excerpt))

    def _is_logged(self, hit: Hit) -> bool:
        """What a failed action printed is its reason, however it is worded."""
        return not self.announced and _fits(self.knowledge.logged, hit)

    def _offer(self, found: _Candidate) -> None:
        """Below an announcement, it competes only to be the reason for that."""
        if not self.announced:
            self.best = _heavier(self.best, found)
            return
        lead = self.announced.excerpt.splitlines()[0]
        self.announced = _heavier(
            self.announced, replace(found, excerpt=f"{lead}\n{found.excerpt}")
        )
        if found.weight == Weight.DECISIVE:
            self._settle_announcement()

    def _settle_announcement(self) -> None:
        if self.announced:
            self.best = _heavier(self.best, replace(self.announced, weight=Weight.DECISIVE))
        self.announced = None
        self.announcers.clear()

    def _explained(self, hit: Hit, block: str) -> _Candidate | None:
        """Notes the line's signature, and returns it unless it is a weak one."""
        for name in self.knowledge.signatures_with(hit.texts):
            signature = self.knowledge.signatures[name]
            caught = signature.match(hit.line)
            if caught is None or not _in_context(signature, hit, block):
                continue
            if name in self.seen and (self._is_decided or signature.weak):
                return None
            if not signature.weak and _fits(self.knowledge.harmless, hit):
                continue
            excerpt = with_notes(hit, block, signature.text)
            found = _Candidate(self._weigh(signature, hit), hit.number, excerpt, name, caught)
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

    def _answer(self) -> _Candidate | None:
        """An announcement whose reason never came outweighs only what may have been survived."""
        announced, best = self.announced, self.best
        if announced and best and announced.weight == Weight.ENDING and best.weight > Weight.LOGGED:
            return best
        return announced or best

    def conclusion(self, tool: str) -> Diagnosis:
        found, first_seen = self._answer(), next(iter(self.seen.values()), None)
        if not (found := found or self.overcome or first_seen):
            return replace(NO_ERROR, tool=tool)
        others = (self._worded(it, tool) for it in self.seen.values() if it.id != found.id)
        return replace(self._worded(found, tool), others=tuple(others))

    def _worded(self, found: _Candidate, tool: str) -> Diagnosis:
        if not found.id:
            cause = "No known signature explains this error."
            fix = f"Read the log around it. A file in {FOLDER} can add it for the next time."
            return Diagnosis(None, found.number, found.excerpt, cause, fix, tool=tool)
        signature = self.knowledge.signatures[found.id]
        cause, fix = self.knowledge.advice(signature, found.caught, tool)
        return Diagnosis(
            found.id, found.number, found.excerpt, cause, fix, signature.environment, tool=tool
        )


__all__ = ["PATIENCE", "Diagnosis", "diagnose"]


def diagnose(catalog: Catalog, log: Path) -> Diagnosis:
    knowledge = load_knowledge(catalog)
    chooser, search = Chooser(knowledge), Search(knowledge.texts)
    tools: set[str] = set()
    for first, block in read_blocks(log):
        for hit in search.hits(first, block):
            chooser.take(hit, block)
        for name, tool in knowledge.tools.items():
            if name in tools:
                break
            if any(text in block for text in tool.text):
                tools.add(name)
    return chooser.conclusion(next((it for it in knowledge.tools if it in tools), ""))
