"""Reads configs/matrix.yaml, which lists builds as combinations of profiles and overrides."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from tflite_forge.base.errors import InputError, did_you_mean
from tflite_forge.base.files import value_digest
from tflite_forge.base.hints import command_line
from tflite_forge.config.catalog import COMMAND_LINE, Catalog
from tflite_forge.config.fields import Line, Model, Prose
from tflite_forge.config.profile import Profile
from tflite_forge.config.variant import load_variant
from tflite_forge.config.yaml_files import (
    ConfigError,
    Node,
    Problem,
    config_error,
    validate,
    with_either_suffix,
)

FILE = "configs/matrix.yaml"
MAX_CELLS = 1000
CHECK_KINDS = ("audit", "smoke", "parity", "bench", "reproducible")
_PROFILE = "profile"

Values = Annotated[tuple[str, ...], BeforeValidator(lambda it: [it] if isinstance(it, str) else it)]


class MatrixFile(Model):
    axes: dict[Line, Values] = Field(
        default={},
        description="`profile` and any other keys of a profile, each with a list of values. Every "
        "combination is a build. Profile names may contain `*`",
    )
    exclude: tuple[dict[Line, Values], ...] = Field(
        default=(), description="Combinations to leave out, as patterns for some of the axes"
    )
    include: tuple[dict[Line, Values], ...] = Field(
        default=(), description="More builds. Each item is written like `axes`"
    )
    not_built: dict[Line, Prose] = Field(
        default={},
        description="Patterns for the names of builds that cannot be compiled here, each with the "
        "reason. The last match wins",
    )
    required_checks: dict[Line, Values] = Field(
        default={},
        description="Patterns for the names of builds, each with the checks that `release` "
        "requires of them. The last match wins",
    )


def build_name(profile: str, overrides: Sequence[str]) -> str:
    """Names a build in reports, locks and archives, such as `rpi3+toolchain-debian-gcc13`."""
    name = "+".join([profile, *(re.sub(r"[^a-z0-9_.]+", "-", it.lower()) for it in overrides)])
    plain = all(re.fullmatch(r"[a-z0-9_.]+=[a-z0-9][a-z0-9_.-]*", it) for it in overrides)
    if not overrides or (plain and len(name) <= 100):
        return name
    return f"{name[:100]}-{value_digest(list(overrides))[:8]}"


@dataclass(frozen=True)
class Cell:
    """One build of the matrix. `profile` is a name or a path, as for --profile."""

    profile: str
    overrides: tuple[str, ...] = ()
    not_built: str = ""

    @property
    def name(self) -> str:
        return build_name(self.profile, self.overrides)


@dataclass(frozen=True)
class Matrix:
    cells: tuple[Cell, ...]
    required_checks: Mapping[str, tuple[str, ...]]

    def select(self, patterns: Sequence[str]) -> list[Cell]:
        """The cells that match any pattern, except those that match a pattern starting with `!`."""
        names = [cell.name for cell in self.cells]
        patterns = [it for text in patterns for it in text.lower().replace(",", " ").split()]
        chosen = set(names if all(it.startswith("!") for it in patterns) else ())
        for pattern in sorted(patterns, key=lambda it: it.startswith("!")):
            bare = pattern.removeprefix("!")
            if not (matches := {name for name in names if fnmatchcase(name, bare)}):
                advice = did_you_mean(bare, names)
                raise InputError(f"Nothing in the matrix matches {bare!r}. {advice}")
            chosen = chosen | matches if bare == pattern else chosen - matches
        if not chosen:
            listing = command_line("matrix", "--list")
            raise InputError("The patterns exclude every build of the matrix.", f"See `{listing}`.")
        return [cell for cell in self.cells if cell.name in chosen]


def last_match(name: str, patterns: Mapping[str, object]) -> str | None:
    """The last key of `patterns` that matches a build's name."""
    return next((it for it in reversed(list(patterns)) if fnmatchcase(name, it.lower())), None)


def shard(cells: Sequence[Cell], spec: str) -> list[Cell]:
    """For a `spec` of I/N: cells I, I+N, I+2N and so on. Shard sizes differ by at most one."""
    parts = re.fullmatch(r"(\d{1,6})/(\d{1,6})", spec.strip())
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise InputError(f"--shard takes I/N with I from 1 to N, such as 2/3, not {spec!r}.")
    return list(cells[int(parts[1]) - 1 :: int(parts[2])])


def load_matrix(catalog: Catalog, file: Path | None = None) -> Matrix:
    problems: list[Problem] = []
    own = file.resolve() if file else with_either_suffix(catalog.project / FILE)
    path = own if file or own.exists() else catalog.data(FILE, COMMAND_LINE)
    root = catalog.document(path, problems)
    document = validate(MatrixFile, root, problems)
    if document is None or problems:
        raise ConfigError(problems)
    _check_keys(root, document)
    rows = [
        row
        for row in (_rows(catalog, document.axes, root.at("axes")) if document.axes else ())
        if not any(_excludes(rule, row) for rule in document.exclude)
    ]
    for index, axes in enumerate(document.include):
        rows += _rows(catalog, axes, root.at("include", index))
        if len(rows) > MAX_CELLS:
            raise config_error(root.place, f"expands to more than the limit of {MAX_CELLS} builds.")
    if not rows:
        raise config_error(root.place, "names no build. Give it `axes: {profile: [...]}`.")
    cells = {cell.name: cell for cell in (_cell(catalog, row, document) for row in rows)}
    _check_required(root.at("required_checks"), document, [*cells, *catalog.names(Profile)])
    return Matrix(tuple(cells[name] for name in sorted(cells)), document.required_checks)


def _check_keys(root: Node, document: MatrixFile) -> None:
    problems = []
    known = [_PROFILE, *Profile.model_fields]
    includes = (root.at("include", index) for index in range(len(document.include)))
    for axes in (*([root.at("axes")] if document.axes else ()), *includes):
        if _PROFILE not in axes.entries:
            problems.append(Problem(axes.place, "the key 'profile' is missing."))
        for key, node in axes.entries.items():
            if (head := key.partition(".")[0]) not in known:
                text = f"{head!r} is not a key of a profile. {did_you_mean(head, known)}"
                problems.append(Problem(node.place, text))
            elif node.value in (None, []):
                problems.append(Problem(node.place, f"{key} has no values."))
    for index, rule in enumerate(document.exclude):
        node = root.at("exclude", index)
        if not rule:
            problems.append(Problem(node.place, "an empty rule would exclude everything."))
        for key in rule.keys() - document.axes.keys():
            text = f"{key!r} is not one of the axes. {did_you_mean(key, document.axes)}"
            problems.append(Problem(node.at(key).place, text))
    if problems:
        raise ConfigError(problems)


def _check_required(node: Node, document: MatrixFile, names: Sequence[str]) -> None:
    """A misspelt pattern would let a build be released without the checks that it needs."""
    problems = []
    for pattern, checks in document.required_checks.items():
        # A build outside the matrix may have overrides, which follow a `+` in its name.
        profile = pattern.lower().partition("+")[0]
        if not any(fnmatchcase(name, it) for name in names for it in (pattern.lower(), profile)):
            text = f"{pattern!r} matches no build or profile. {did_you_mean(pattern, names)}"
            problems.append(Problem(node.at(pattern).place, text))
        for kind in sorted({it.partition("@")[0] for it in checks} - {*CHECK_KINDS}):
            text = f"{kind!r} is not a kind of check. {did_you_mean(kind, CHECK_KINDS)}"
            problems.append(Problem(node.at(pattern).place, text))
    if problems:
        raise ConfigError(problems)


def _rows(
    catalog: Catalog, axes: Mapping[str, tuple[str, ...]], node: Node
) -> Iterator[dict[str, str]]:
    names, profiles = catalog.names(Profile), []
    for index, pattern in enumerate(axes[_PROFILE]):
        if not (found := [name for name in names if fnmatchcase(name, pattern.lower())]):
            text = f"there is no profile {pattern!r}. {did_you_mean(pattern, names)}"
            raise config_error(node.at(_PROFILE, index).place, text)
        profiles += found
    axes = {**axes, _PROFILE: tuple(profiles)}
    if math.prod(map(len, axes.values())) > MAX_CELLS:
        raise config_error(node.place, f"expands to more than the limit of {MAX_CELLS} builds.")
    return (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))


def _excludes(rule: Mapping[str, tuple[str, ...]], row: Mapping[str, str]) -> bool:
    return all(
        any(fnmatchcase(row[key].lower(), pattern.lower()) for pattern in patterns)
        for key, patterns in rule.items()
    )


def _cell(catalog: Catalog, row: Mapping[str, str], document: MatrixFile) -> Cell:
    """The cell for one combination. Overrides that do not change the profile are dropped."""
    profile = row[_PROFILE]
    overrides = [f"{key}={value}" for key, value in row.items() if key != _PROFILE]

    def loaded(kept: Sequence[str]) -> Profile | None:
        try:
            return load_variant(catalog, profile, kept).profile
        except ConfigError:  # That cell's build reports the error, and the other cells still run.
            return None

    if overrides and (with_all := loaded(overrides)):
        for override in list(overrides):
            if loaded(rest := [it for it in overrides if it != override]) == with_all:
                overrides = rest
    pattern = last_match(build_name(profile, overrides), document.not_built)
    return Cell(profile, tuple(overrides), document.not_built[pattern] if pattern else "")
