"""Names the cause of the first real error in a build or run log."""

import re
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from tflite_forge.build.log_lines import read_blocks, without_prefix
from tflite_forge.build.log_search import REACH, Hit, Search
from tflite_forge.build.signatures import FOLDER, Clue, Knowledge, load_knowledge
from tflite_forge.config.catalog import Catalog

# A compiler may print this many lines of warnings between Bazel's announcement and its error.
PATIENCE = 5000
_WIDTH = 400
_CONTEXT_LINES = 3
# Source lines, carets and notes that belong to the error above them.
_CONTINUATION = re.compile(r"\s+\S|.*: note: |>>> ")
# What Bazel prints around an action's own output: the command, comments and progress.
_COMMAND_END = "# Execution platform: "
_NOT_OUTPUT = re.compile(r"\s*$|  (?:\(cd |exec env|  \w+=|\S+ -)|# |\[[\d,]+ / |Use --")
_LOOKAHEAD = 1 << 16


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


_NO_ERROR = Diagnosis(
    None,
    None,
    "",
    "The log holds no line that is recognised as an error.",
    "Check that it is complete and includes standard error.",
)


def diagnose(catalog: Catalog, log: Path) -> Diagnosis:
    knowledge = load_knowledge(catalog)
    reading, search = _Reading(knowledge), Search(knowledge.texts)
    for first, block in read_blocks(log):
        for hit in search.hits(first, block):
            reading.take(hit, block)
    return reading.conclusion()


def _shortened(line: str, texts: tuple[str, ...] = ()) -> str:
    """Keeps the first of the texts in view."""
    line, half = line.rstrip(), _WIDTH // 2
    focus = min((line.index(text) for text in texts if text in line), default=0)
    if len(line) > _WIDTH and focus > half // 2:
        line = f"... {line[focus - half // 2 :]}"
    return line if len(line) <= _WIDTH else f"{line[:half]} ... {line[-half:]}"


def _unknown(hit: Hit, excerpt: str) -> Diagnosis:
    cause = "No known signature explains this error."
    fix = f"Read the log around it. A file in {FOLDER} can add it for the next time."
    return Diagnosis(None, hit.number, excerpt, cause, fix)


def _before(hit: Hit, block: str) -> str:
    lines = block[max(hit.end - 2 * REACH, 0) : hit.end].split("\n")[-1 - _CONTEXT_LINES : -1]
    return "".join(f"{_shortened(without_prefix(line))}\n" for line in lines)


def _excerpt(hit: Hit, block: str, clue: Clue) -> str:
    lines = [_shortened(hit.line, clue.text)]
    for line in block[hit.end : hit.end + REACH].split("\n")[1 : 1 + _CONTEXT_LINES]:
        if not _CONTINUATION.match(line := without_prefix(line)):
            break
        lines.append(_shortened(line))
    return "\n".join(lines)


def _with_output(hit: Hit, block: str) -> str:
    """An announcement, and the first lines that the failed action printed."""
    following = block[hit.end : hit.end + _LOOKAHEAD].split("ERROR: ")[0].split(_COMMAND_END)[-1]
    lines = (without_prefix(line) for line in following.split("\n")[1:])
    output = islice((line for line in lines if not _NOT_OUTPUT.match(line)), _CONTEXT_LINES)
    return "\n".join(map(_shortened, (hit.line, *output)))


def _matching(clues: tuple[Clue, ...], hit: Hit) -> Clue | None:
    for clue in clues:
        if any(map(clue.text.__contains__, hit.texts)) and clue.match(hit.line) is not None:
            return clue
    return None


@dataclass
class _Reading:
    knowledge: Knowledge
    # The error that settles the matter, and the first word that one is coming.
    error: Diagnosis | None = None
    announced: Diagnosis | None = None
    announcers: set[Clue] = field(default_factory=set)
    # What stood before a later success; it is the answer only if nothing fails afterwards.
    overcome: Diagnosis | None = None
    seen: dict[str, Diagnosis] = field(default_factory=dict)

    def take(self, hit: Hit, block: str) -> None:
        knowledge = self.knowledge
        if _matching(knowledge.recoveries, hit):
            self.overcome = self.overcome or self.error or self.announced
            self.error = self.announced = None
            self.announcers.clear()
            return
        if self.error and not knowledge.signatures_with(hit.texts):
            return
        kind = _matching(knowledge.announcements, hit)
        if self.announced and (
            kind in self.announcers or hit.number > (self.announced.line_number or 0) + PATIENCE
        ):
            self.error = self.error or self.announced
        harmless = any(pattern.search(hit.line) for pattern in knowledge.harmless)
        found = self._explained(hit, block, harmless)
        if self.error or harmless:
            return
        if found:
            self._settle(found)
        elif _matching(knowledge.endings, hit):
            self.error = self.announced or _unknown(hit, _before(hit, block) + _shortened(hit.line))
        elif kind:
            self.announcers.add(kind)
            self.announced = self.announced or _unknown(hit, _with_output(hit, block))
        elif clue := _matching(knowledge.errors, hit):
            self._settle(_unknown(hit, _excerpt(hit, block, clue)))

    def _settle(self, found: Diagnosis) -> None:
        lead = f"{self.announced.excerpt.splitlines()[0]}\n" if self.announced else ""
        self.error = replace(found, excerpt=lead + found.excerpt)

    def _explained(self, hit: Hit, block: str, harmless: bool) -> Diagnosis | None:
        """Notes the line's signature, and returns it unless it is a weak one."""
        for name in self.knowledge.signatures_with(hit.texts):
            signature = self.knowledge.signatures[name]
            if (harmless and not signature.weak) or (caught := signature.match(hit.line)) is None:
                continue
            if name in self.seen and (self.error or signature.weak):
                return None
            cause, fix = signature.explain(caught)
            excerpt = _excerpt(hit, block, signature)
            found = Diagnosis(name, hit.number, excerpt, cause, fix, signature.environment)
            self.seen.setdefault(name, found)
            return None if signature.weak else found
        return None

    def conclusion(self) -> Diagnosis:
        weak = next(iter(self.seen.values()), _NO_ERROR)
        found = self.error or self.announced or self.overcome or weak
        return replace(found, others=tuple(it for it in self.seen.values() if it.id != found.id))
