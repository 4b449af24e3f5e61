"""What is known about log lines, from the files in configs/signatures."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from tflite_forge.config.catalog import Catalog
from tflite_forge.config.fields import Line, Model, Name, Prose
from tflite_forge.config.nodes import ConfigError, Problem
from tflite_forge.config.validation import validate

FOLDER = "configs/signatures"
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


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
    """A line that holds one of the texts, and in which the pattern is found if there is one."""

    text: Texts
    pattern: Pattern | None = None

    def match(self, line: str) -> dict[str, str] | None:
        """What the pattern's named groups caught."""
        if not any(text in line for text in self.text):
            return None
        if not self.pattern:
            return {}
        found = re.search(self.pattern, line)
        return found.groupdict("") if found else None


class Signature(Clue):
    cause: Prose
    fix: Prose
    # The machine or the network is at fault, not the sources or the flags.
    environment: bool = False
    # Gives way to any other signature of the same line.
    general: bool = False
    # Not an error in itself, so it is the answer only in a log that has none.
    weak: bool = False

    @model_validator(mode="after")
    def _placeholders_exist(self) -> Self:
        groups = re.compile(self.pattern or "").groupindex
        for name in _PLACEHOLDER.findall(self.cause + self.fix):
            if name not in groups:
                raise ValueError(f"{{{name}}} is not a named group of the pattern")
        return self

    def explain(self, caught: dict[str, str]) -> tuple[str, str]:
        cause, fix = (
            _PLACEHOLDER.sub(lambda name: caught[name[1]][:200], it)
            for it in (self.cause, self.fix)
        )
        return cause, fix


class SignatureFile(Model):
    description: Prose = ""
    signatures: dict[Name, Signature] = Field(default_factory=dict)
    # Lines that report an error, whether or not a signature explains them.
    errors: tuple[Clue, ...] = ()
    # Errors that only announce a failure, whose reason follows.
    announcements: tuple[Clue, ...] = ()
    # Lines that only say that something failed, after its reason.
    endings: tuple[Clue, ...] = ()
    # Lines after which the errors so far no longer count.
    recoveries: tuple[Clue, ...] = ()
    # Lines that look alarming and are not.
    harmless: tuple[Pattern, ...] = ()


@dataclass(frozen=True)
class Knowledge:
    """All the files joined. Of the signatures that match one line, the first wins."""

    signatures: dict[str, Signature]
    errors: tuple[Clue, ...]
    announcements: tuple[Clue, ...]
    endings: tuple[Clue, ...]
    recoveries: tuple[Clue, ...]
    harmless: tuple[re.Pattern[str], ...]

    @cached_property
    def _by_text(self) -> dict[str, list[tuple[int, str]]]:
        index: dict[str, list[tuple[int, str]]] = {}
        for rank, (name, signature) in enumerate(self.signatures.items()):
            for text in signature.text:
                index.setdefault(text, []).append((rank, name))
        return index

    def signatures_with(self, texts: list[str]) -> list[str]:
        """The names of the signatures that have one of the texts, the winning one first."""
        ranked = {entry for text in texts for entry in self._by_text.get(text, ())}
        return [name for _, name in sorted(ranked)]

    @property
    def texts(self) -> set[str]:
        kinds = (self.errors, self.announcements, self.endings, self.recoveries)
        return {
            text for it in (self.signatures.values(), *kinds) for clue in it for text in clue.text
        }


def load_knowledge(catalog: Catalog) -> Knowledge:
    problems: list[Problem] = []
    paths = [hidden[0] for hidden in catalog.listing(FOLDER).values()]
    paths.sort(key=lambda path: path.parent != catalog.project / FOLDER)
    read = [validate(SignatureFile, catalog.document(path, problems), problems) for path in paths]
    if problems:
        raise ConfigError(problems)
    files = [file for file in read if file]
    signatures: dict[str, Signature] = {}
    for file in files:
        for name, signature in file.signatures.items():
            signatures.setdefault(name, signature)
    return Knowledge(
        signatures=dict(sorted(signatures.items(), key=lambda item: item[1].general)),
        errors=tuple(clue for file in files for clue in file.errors),
        announcements=tuple(clue for file in files for clue in file.announcements),
        endings=tuple(clue for file in files for clue in file.endings),
        recoveries=tuple(clue for file in files for clue in file.recoveries),
        harmless=tuple(re.compile(pattern) for file in files for pattern in file.harmless),
    )
