"""Finds boards, profiles and other files by name. A project's file hides a built-in one."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

from tflite_forge.base.errors import did_you_mean
from tflite_forge.base.files import user_path
from tflite_forge.config.fields import Arch, Entry
from tflite_forge.config.knowledge import LintRules
from tflite_forge.config.platforms import Board, Platform, System
from tflite_forge.config.products import Delegate, Product
from tflite_forge.config.profile import Profile
from tflite_forge.config.sources import Source
from tflite_forge.config.toolchains import Recipe, Toolchain
from tflite_forge.config.yaml_files import (
    ConfigError,
    Node,
    Place,
    Problem,
    config_error,
    read_file,
    validate,
    without_format,
)

E = TypeVar("E", bound=Entry)

PACKAGE = Path(__file__).resolve().parent.parent
BUILTIN_ROOT = PACKAGE / "builtin" if (PACKAGE / "builtin").is_dir() else PACKAGE.parent.parent
SUFFIXES = (".yaml", ".yml")
FOLDERS: dict[type[Entry], str] = {
    Board: "configs/boards",
    Delegate: "configs/delegates",
    LintRules: "configs/lint",
    Product: "configs/products",
    Profile: "configs/profiles",
    Recipe: "toolchains/images",
    Source: "configs/sources",
    System: "configs/systems",
    Toolchain: "toolchains/compilers",
}
COMMAND_LINE = Place("command line")


def find_project() -> Path:
    """FORGE_PROJECT, or the nearest enclosing folder with configs/profiles, or the current one."""
    if chosen := os.environ.get("FORGE_PROJECT"):
        if not (folder := user_path(chosen).resolve()).is_dir():
            raise config_error(
                Place("FORGE_PROJECT"), f"{folder} is not a folder. `init` makes one."
            )
        return folder
    here = Path.cwd()
    return next((up for up in (here, *here.parents) if (up / FOLDERS[Profile]).is_dir()), here)


@dataclass
class Catalog:
    project: Path
    _listings: dict[str, dict[str, list[Path]]] = field(default_factory=dict)
    _documents: dict[Path, tuple[Node, list[Problem]]] = field(default_factory=dict)
    _entries: dict[tuple[type, str], tuple[Entry, Node]] = field(default_factory=dict)

    @property
    def roots(self) -> tuple[Path, ...]:
        return tuple(dict.fromkeys((self.project, BUILTIN_ROOT)))

    def listing(self, folder: str) -> dict[str, list[Path]]:
        """The YAML files of a folder by lower-case name. A project's file precedes the built-in."""
        if folder not in self._listings:
            found: dict[str, list[Path]] = {}
            for root in self.roots:
                for path in sorted((root / folder).glob("[!.]*")):
                    if path.suffix.lower() in SUFFIXES:
                        found.setdefault(path.stem.lower(), []).append(path)
            self._listings[folder] = dict(sorted(found.items()))
        return self._listings[folder]

    def names(self, kind: type[Entry]) -> list[str]:
        """The names of one kind, except those starting with `_`, which only serve as templates."""
        return [name for name in self.listing(FOLDERS[kind]) if not name.startswith("_")]

    def files(self, kind: type[Entry], name: str, asked_at: Place) -> list[Path]:
        """The file with this name or alias, followed by the built-in file that it hides, if any."""
        listing, key = self.listing(FOLDERS[kind]), name.lower()
        aliases = self._board_aliases() if kind is Board and key not in listing else {}
        paths = listing.get(aliases.get(key, key))
        if not paths:
            advice = did_you_mean(name, [*self.names(kind), *aliases])
            raise config_error(asked_at, f"there is no {kind.__name__.lower()} {name!r}. {advice}")
        if len(paths) > 1 and paths[0].parent == paths[1].parent:
            text = f"{paths[1].name} in the same folder has the same name. Remove one of them."
            raise config_error(Place(self.shown(paths[0])), text)
        return paths

    def _board_aliases(self) -> dict[str, str]:
        aliases: dict[str, str] = {}
        for name in self.names(Board):
            # A broken board file is reported when that board is asked for.
            with suppress(ConfigError):
                aliases |= dict.fromkeys(self.get(Board, name).aliases, name)
        return aliases

    def data(self, relative: str, asked_at: Place) -> Path:
        """Finds a patch, layer or other file by its path in the project or the built-in files."""
        for root in self.roots:
            if (root / relative).exists():
                return root / relative
        raise config_error(asked_at, f"{relative} is neither in the project nor built in.")

    def shown(self, path: Path) -> str:
        """A file's name for messages: relative to the project, or with the prefix `builtin:`."""
        for root in self.roots:
            if path.is_relative_to(root):
                return ("" if root == self.project else "builtin:") + str(path.relative_to(root))
        return str(path)

    def document(self, path: Path, problems: list[Problem]) -> Node:
        """Parses a YAML file once, and adds the errors that do not stop parsing to `problems`."""
        if path not in self._documents:
            found: list[Problem] = []
            root = without_format(read_file(path, self.shown(path), found), found)
            name = root.entries.get("name")
            if name and name.value and str(name.value).lower() != path.stem.lower():
                text = f"the name comes from the file, and is {path.stem!r}."
                found.append(Problem(name.place, f"{text} Remove this key, or rename the file."))
            self._documents[path] = (root, found)
        root, found = self._documents[path]
        problems += found
        return root

    def get(self, kind: type[E], name: str, asked_at: Place = COMMAND_LINE) -> E:
        return self.located(kind, name, asked_at)[0]

    def every(self, kind: type[E]) -> list[E]:
        return [self.get(kind, name) for name in self.names(kind)]

    def located(self, kind: type[E], name: str, asked_at: Place = COMMAND_LINE) -> tuple[E, Node]:
        """An entry, and its YAML tree, which knows the line of each key."""
        key = (kind, name.lower())
        if key not in self._entries:
            self._entries[key] = self._load(kind, name.lower(), asked_at)
        return cast("tuple[E, Node]", self._entries[key])

    def _load(self, kind: type[E], name: str, asked_at: Place) -> tuple[E, Node]:
        api = re.fullmatch(r"android-(\d{1,3})", name)
        if kind is System and api and name not in self.listing(FOLDERS[System]):
            # One file serves every API level.
            path, *hidden = self.files(kind, "_android", asked_at)
            implied = {"name": name, "android_api": api[1]}
        else:
            path, *hidden = self.files(kind, name, asked_at)
            implied = {"name": path.stem}
        problems: list[Problem] = []
        root = self.document(path, problems)
        entries = root.entries | {key: Node(text, root.place) for key, text in implied.items()}
        if kind is Delegate and hidden:
            builtin = self.document(hidden[-1], problems).entries
            entries = {key: builtin[key] for key in ("use", "signs") if key in builtin} | entries
        root = Node(entries, root.place)
        entry = validate(kind, root, problems)
        if entry is None or problems:
            raise ConfigError(problems)
        return entry, root

    def platform(self, board: str, system: str, arch: Arch) -> Platform:
        found = self.get(Board, board)
        if arch not in found.arches:
            text = f"the board {board} runs {' and '.join(found.arches)} programs, not {arch}."
            raise config_error(COMMAND_LINE, text)
        return Platform(arch=arch, board=found, system=self.get(System, system))


@cache
def builtin_delegates() -> tuple[Delegate, ...]:
    return tuple(Catalog(BUILTIN_ROOT).every(Delegate))
