"""Loads the log signatures and line patterns in configs/signatures."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from tflite_forge.base.credentials import without_secrets
from tflite_forge.config.catalog import Catalog
from tflite_forge.config.fields import Line, Model, Name, Prose
from tflite_forge.config.yaml_files import ConfigError, Problem, validate

FOLDER = "configs/signatures"
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
# Placeholders that any fix may use, with their text for a tool that defines none of its own.
TERMS = {
    "copts": "the compiler's flags",
    "cxxopts": "the C++ compiler's flags",
    "linkopts": "the linker's flags",
    "jobs": "the number of parallel jobs",
}


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from error
    return pattern


Pattern = Annotated[Line, AfterValidator(_compiles)]
Texts = Annotated[
    tuple[Line, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    Field(min_length=1),
]


class Clue(Model):
    """Matches a line that contains one of the texts and, if there is a pattern, matches it too."""

    text: Texts
    pattern: Pattern | None = None

    def match(self, line: str) -> dict[str, str] | None:
        """Returns the pattern's named groups, or None if the line does not match."""
        if not any(text in line for text in self.text):
            return None
        if not self.pattern:
            return {}
        found = re.search(self.pattern, line)
        return found.groupdict("") if found else None


class Signature(Clue):
    cause: Prose
    fix: Prose
    # Replaces `fix` for the logs of these tools.
    fix_for: dict[Name, Prose] = {}
    # The machine or the network is at fault, not the sources or the flags.
    environment: bool = False
    # A catch-all: any other signature that matches the same line is preferred.
    general: bool = False
    # Not an error in itself, so it is reported only for a log without errors.
    weak: bool = False
    # A consequence of another error. That error is reported instead if the log has it.
    symptom: bool = False
    # Programs often catch this error and try something else, so a later exception is preferred.
    survivable: bool = False
    # For an ambiguous message: a pattern that the lines above it must match, or must not.
    above: Pattern | None = None
    unless_above: Pattern | None = None

    @model_validator(mode="after")
    def _placeholders_exist(self) -> Self:
        groups = re.compile(self.pattern or "").groupindex
        for name in _PLACEHOLDER.findall(" ".join([self.cause, self.fix, *self.fix_for.values()])):
            if name not in groups and name not in TERMS:
                raise ValueError(f"{{{name}}} is not a named group of the pattern")
        return self

    def follows(self, lines: str) -> bool:
        if self.unless_above and re.search(self.unless_above, lines, re.MULTILINE):
            return False
        return not self.above or bool(re.search(self.above, lines, re.MULTILINE))

    def explain(self, groups: dict[str, str], tools: Sequence[str] = ()) -> tuple[str, str]:
        """Returns the cause and the fix. The first of `tools` that is in `fix_for` sets the fix."""
        words = TERMS | groups
        advice = next((self.fix_for[it] for it in tools if it in self.fix_for), self.fix)
        cause, fix = (
            _PLACEHOLDER.sub(lambda name: words[name[1]][:200], it) for it in (self.cause, advice)
        )
        return without_secrets(cause), without_secrets(fix)


class Tool(Model):
    """A program that writes logs. It is recognised by any of the texts, anywhere in a log."""

    text: Texts
    # Another tool that this one runs. Its fixes are used where this tool has none.
    runs: Name | None = None
    # This tool's text for the placeholders in TERMS.
    terms: dict[Name, Line] = {}


class SignatureFile(Model):
    description: Prose = ""
    signatures: dict[Name, Signature] = Field(default_factory=dict)
    # Lines that report an error, whether or not a signature explains them.
    errors: tuple[Clue, ...] = ()
    # Errors that only announce a failure, whose cause follows.
    announcements: tuple[Clue, ...] = ()
    # Lines that only say that something failed, and come after the cause.
    endings: tuple[Clue, ...] = ()
    # Lines after which the errors so far no longer count.
    recoveries: tuple[Clue, ...] = ()
    # Lines that look alarming and are not.
    harmless: tuple[Pattern, ...] = ()
    # Lines that open a report whose cause may be missing, such as the first line of a traceback.
    headings: tuple[Clue, ...] = ()
    # Lines that name an exception and give its message.
    exceptions: tuple[Clue, ...] = ()
    # Lines that say that the next exception was raised because of the last one.
    wrappings: tuple[Clue, ...] = ()
    # Errors written by a logger, after which a program often continues.
    logged: tuple[Pattern, ...] = ()
    # If a log matches several tools, the first one listed is used.
    tools: dict[Name, Tool] = {}


@dataclass(frozen=True)
class LogKnowledge:
    """The contents of all signature files. If several signatures match a line, the first wins."""

    signatures: dict[str, Signature]
    errors: tuple[Clue, ...]
    announcements: tuple[Clue, ...]
    endings: tuple[Clue, ...]
    recoveries: tuple[Clue, ...]
    harmless: tuple[re.Pattern[str], ...]
    headings: tuple[Clue, ...]
    exceptions: tuple[Clue, ...]
    wrappings: tuple[Clue, ...]
    logged: tuple[re.Pattern[str], ...]
    tools: dict[str, Tool]

    def advice(self, signature: Signature, groups: dict[str, str], tool: str) -> tuple[str, str]:
        if not (known := self.tools.get(tool)):
            return signature.explain(groups)
        return signature.explain(known.terms | groups, (tool, known.runs or tool))

    @cached_property
    def _by_text(self) -> dict[str, list[tuple[int, str]]]:
        index: dict[str, list[tuple[int, str]]] = {}
        for rank, (name, signature) in enumerate(self.signatures.items()):
            for text in signature.text:
                index.setdefault(text, []).append((rank, name))
        return index

    def signatures_with(self, texts: list[str]) -> list[str]:
        """Returns the names of the signatures that have one of the texts, in order of priority."""
        ranked = {entry for text in texts for entry in self._by_text.get(text, ())}
        return [name for _, name in sorted(ranked)]

    @cached_property
    def classifying_texts(self) -> set[str]:
        """The texts that mark a line as an error, an ending and so on, without any signature."""
        clues = (
            *(*self.errors, *self.announcements, *self.endings, *self.recoveries),
            *(*self.headings, *self.exceptions, *self.wrappings),
        )
        return {text for clue in clues for text in clue.text}

    @property
    def texts(self) -> set[str]:
        return self.classifying_texts | self._by_text.keys()


def load_knowledge(catalog: Catalog) -> LogKnowledge:
    problems: list[Problem] = []
    paths = [candidates[0] for candidates in catalog.listing(FOLDER).values()]
    paths.sort(key=lambda path: path.parent != catalog.project / FOLDER)
    read = [validate(SignatureFile, catalog.document(path, problems), problems) for path in paths]
    if problems:
        raise ConfigError(problems)
    files = [file for file in read if file]
    signatures: dict[str, Signature] = {}
    tools: dict[str, Tool] = {}
    for file in files:
        for name, signature in file.signatures.items():
            signatures.setdefault(name, signature)
        for name, tool in file.tools.items():
            tools.setdefault(name, tool)
    ranked = sorted(signatures.items(), key=lambda it: (it[1].general, it[1].symptom))
    return LogKnowledge(
        signatures=dict(ranked),
        errors=tuple(clue for file in files for clue in file.errors),
        announcements=tuple(clue for file in files for clue in file.announcements),
        endings=tuple(clue for file in files for clue in file.endings),
        recoveries=tuple(clue for file in files for clue in file.recoveries),
        harmless=tuple(re.compile(pattern) for file in files for pattern in file.harmless),
        headings=tuple(clue for file in files for clue in file.headings),
        exceptions=tuple(clue for file in files for clue in file.exceptions),
        wrappings=tuple(clue for file in files for clue in file.wrappings),
        logged=tuple(re.compile(pattern) for file in files for pattern in file.logged),
        tools=tools,
    )
