"""Loads a profile with its ancestors and overrides, and looks up everything that it names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tflite_forge.base.credentials import holds_secret
from tflite_forge.base.files import user_path
from tflite_forge.config.catalog import COMMAND_LINE, SUFFIXES, Catalog
from tflite_forge.config.fields import Arch, Entry
from tflite_forge.config.merge import LISTS, merge, normalise
from tflite_forge.config.platforms import Board, Platform, System
from tflite_forge.config.products import Delegate, Product
from tflite_forge.config.profile import Profile
from tflite_forge.config.sources import PythonModule, Source
from tflite_forge.config.toolchains import Compiler, Toolchain
from tflite_forge.config.yaml_files import (
    ConfigError,
    Node,
    Place,
    Problem,
    config_error,
    parse,
    validate,
)

E = TypeVar("E", bound=Entry)
MAX_ANCESTRY = 100
# Download addresses may hold a login. They are never published with it.
_PRIVATE_KEYS = ("trees", "bazel", "downloads", "origins", "clones")


@dataclass(frozen=True)
class Variant:
    """A merged profile, with the board, system, source, toolchain and products that it names."""

    profile: Profile
    platform: Platform
    source: Source
    toolchain: Toolchain
    products: tuple[Product, ...]
    delegates: tuple[Delegate, ...]
    absent_delegates: tuple[Delegate, ...]
    overrides: tuple[str, ...]
    file: Path
    # The YAML trees, by the keys `profile`, `board`, `system`, `source`, `toolchain` and
    # `delegate NAME`.
    nodes: dict[str, Node]

    @property
    def name(self) -> str:
        return self.profile.name

    @property
    def compiler(self) -> Compiler:
        return self.toolchain.arches[self.profile.arch]

    @property
    def python_module(self) -> PythonModule | None:
        """How to build the Python module. None if no product is a wheel."""
        has_wheel = any(product.role == "wheel" for product in self.products)
        return self.source.python if has_wheel else None

    def place(self, document: str, *path: str | int) -> Place:
        """The file and line where a key was written."""
        return self.nodes[document].at(*path).place


def load_variant(catalog: Catalog, profile: str, overrides: Sequence[str] = ()) -> Variant:
    """`profile` is a name or the path of a YAML file; each override is `key=value`."""
    problems: list[Problem] = []
    try:
        path = _find(catalog, Node(profile, Place(COMMAND_LINE.name, 0, Path.cwd())), None)
        merged = Node({}, COMMAND_LINE)
        for file in _lineage(catalog, path, (), {}, problems):
            skipped = ("extends",) if file == path else ("extends", "description", "proven")
            document = catalog.document(file, problems)
            _refuse_secrets(document)
            entries = {key: node for key, node in document.entries.items() if key not in skipped}
            merged = merge(merged, normalise(Node(entries, document.place), problems), problems)
        profile_place = merged.place
        for override in overrides:
            merged = merge(merged, normalise(_override(override, problems), problems), problems)
    except ConfigError as error:
        raise ConfigError([*problems, *error.problems]) from error
    name = re.sub(r"[^a-z0-9_.+-]+", "-", path.stem.lower()).strip(".-") or "profile"
    root = _named(Node(merged.entries, profile_place), name)
    return _look_up_names(catalog, path, root, tuple(overrides), problems)


def _named(root: Node, name: str) -> Node:
    """Adds the key `name` to a profile, and to each of its own products."""
    entries = root.entries | {"name": Node(name, root.place)}
    if (own := entries.get("own_products")) and own.entries:
        named = {
            key: _named(node, key) if node.entries else node for key, node in own.entries.items()
        }
        entries["own_products"] = Node(named, own.place)
    return Node(entries, root.place)


def _find(catalog: Catalog, reference: Node, child: Path | None) -> Path:
    if not isinstance(reference.value, str):
        raise config_error(
            reference.place, "extends takes the name of a profile, or a list of names."
        )
    text = reference.value.strip()
    if "/" in text or text.lower().endswith(SUFFIXES):
        path = (reference.place.folder / user_path(text)).resolve()
        if not path.exists():
            raise config_error(reference.place, f"there is no file {text}.")
        return path
    paths = catalog.files(Profile, text, reference.place)
    # A project's profile may extend the built-in one that it hides.
    return paths[1] if paths[0] == child and len(paths) > 1 else paths[0]


def _lineage(
    catalog: Catalog,
    path: Path,
    children: tuple[Path, ...],
    done: dict[Path, None],
    problems: list[Problem],
) -> dict[Path, None]:
    """The files to merge, ancestors first. Each appears once, so that flags are not repeated."""
    extends = catalog.document(path, problems).entries.get("extends")
    if extends and extends.value is not None:
        for reference in extends.value if isinstance(extends.value, list) else [extends]:
            parent = _find(catalog, reference, path)
            chain = (*children, path)
            if parent in chain:
                cycle = " -> ".join(file.stem for file in (*chain[chain.index(parent) :], parent))
                raise config_error(reference.place, f"inheritance cycle: {cycle}.")
            if len(chain) >= MAX_ANCESTRY:
                raise config_error(reference.place, f"inherits through over {MAX_ANCESTRY} levels.")
            if parent not in done:
                _lineage(catalog, parent, chain, done, problems)
    done[path] = None
    return done


def _override(text: str, problems: list[Problem]) -> Node:
    """Parses the `key=value` of one --set into a partial profile."""
    _refuse_secret(text, Place("--set"))
    place = Place(f"--set {text!r}", 0, Path.cwd())
    key, _, value = text.partition("=")
    if "=" not in text or not key:
        raise config_error(place, "write key=value, such as features.ruy_gemv=false.")
    # The names under these keys may contain dots.
    path = key.split(".", 1 if key.startswith(("size_budgets.", "overlays.", "waive.")) else 8)
    if not value and not (path[0] in LISTS and path[-1] == "replace"):
        raise config_error(place, "the value is empty. To empty a list, write KEY.replace=")
    node = parse(value, place, problems) if value[:1] in ("[", "{") else Node(value, place)
    for step in reversed(path):
        node = Node({step: node}, place)
    return node


def _look_up_names(
    catalog: Catalog, file: Path, root: Node, overrides: tuple[str, ...], problems: list[Problem]
) -> Variant:
    """Looks up the names in a profile, even an invalid one, to report all errors at once."""
    profile = validate(Profile, root, problems)
    nodes = {"profile": root}

    def look_up(kind: type[E], reference: Node | None, key: str = "") -> E | None:
        if reference is None or not isinstance(reference.value, str):
            return None
        try:
            entry, node = catalog.located(kind, reference.value.strip(), reference.place)
            _refuse_secrets(node, _PRIVATE_KEYS)
        except ConfigError as error:
            problems.extend(error.problems)
            return None
        nodes[key or f"{kind.__name__.lower()} {entry.name}"] = node
        return entry

    board = look_up(Board, root.entries.get("board"), "board")
    system = look_up(System, root.entries.get("system"), "system")
    source = look_up(Source, root.entries.get("source"), "source")
    if profile and source and system and not profile.toolchain:
        offered = (Node(name, nodes["source"].at("toolchains").place) for name in source.toolchains)
        known = filter(None, (look_up(Toolchain, node, "toolchain") for node in offered))
        fitting = (it.name for it in known if _can_target(it, source, profile.arch, system))
        chosen = Node(next(fitting, source.toolchains[0]), root.at("system").place)
        root = nodes["profile"] = Node(root.entries | {"toolchain": chosen}, root.place)
        profile = profile.model_copy(update={"toolchain": chosen.value})
    toolchain = look_up(Toolchain, root.entries.get("toolchain"), "toolchain")
    delegates = [it for node in root.at("delegates").items if (it := look_up(Delegate, node))]
    own = {name.lower() for name in root.entries.get("own_products", Node({}, root.place)).entries}
    added = [Node(name, root.place) for it in delegates for name in it.products]
    wanted = root.at("products").items + added
    products: dict[str, Product] = {}
    for node in wanted:
        if node.value in own:
            product = profile.own_products[str(node.value)] if profile else None
        else:
            product = look_up(Product, node)
        if product and product.name not in products:
            products[product.name] = product
            wanted += [Node(name, node.place) for name in product.needs]
    if profile and not profile.products:
        problems.append(Problem(root.at("products").place, "products is empty: name one."))
    for part in (board, toolchain):
        if profile and part and profile.arch not in part.arches:
            kind = type(part).__name__.lower()
            text = f"the {kind} {part.name} is for {' and '.join(part.arches)}"
            reason = part.refuses.get(profile.arch, "") if isinstance(part, Toolchain) else ""
            text = f"{text}, but arch is {profile.arch}. {reason}"
            problems.append(Problem(root.at(kind).place, text))
    others = [name for name in catalog.names(Delegate) if f"delegate {name}" not in nodes]
    absent = [it for name in others if (it := look_up(Delegate, Node(name, root.place)))]
    if problems or not (profile and board and system and source and toolchain):
        raise ConfigError(problems)
    return Variant(
        profile=profile,
        platform=Platform(arch=profile.arch, board=board, system=system),
        source=source,
        toolchain=toolchain,
        products=tuple(products.values()),
        delegates=tuple(delegates),
        absent_delegates=tuple(absent),
        overrides=overrides,
        file=file,
        nodes=nodes,
    )


def _can_target(toolchain: Toolchain, source: Source, arch: Arch, system: System) -> bool:
    """Whether a lean build with this toolchain finds C and C++ libraries for the system."""
    if arch not in toolchain.arches or toolchain.zig:
        return arch in toolchain.arches
    packages = source.sysroots.get(system.debian_suite or "")
    usable = {toolchain.libstdcxx, *toolchain.older_libstdcxx}
    return bool(packages and (not packages.libstdcxx or usable & {*packages.libstdcxx}))


def load_every_variant(catalog: Catalog) -> list[Variant]:
    variants, problems = [], []
    for name in catalog.names(Profile):
        try:
            variants.append(load_variant(catalog, name))
        except ConfigError as error:
            problems += error.problems
    if problems:
        raise ConfigError(problems)
    return variants


def _refuse_secrets(node: Node, skipped: Sequence[str] = ()) -> None:
    """Settings are published with each build. Call this first, since other errors quote values."""
    if holds_secret(text := _flattened(node, skipped)):
        children = [it for key, it in node.entries.items() if key not in skipped]
        for child in node.items or children:
            _refuse_secrets(child, skipped)
        _refuse_secret(text, node.place)


def _refuse_secret(text: str, place: Place) -> None:
    if holds_secret(text):
        raise config_error(
            place,
            "this holds a credential, and these settings are published with each build. Set "
            "remote_cache and remote_header in site.yaml or as FORGE_ variables, and a proxy in "
            "HTTPS_PROXY.",
        )


def _flattened(node: Node, skipped: Sequence[str], joint: str = " ") -> str:
    """All of a node's text on one line, since an option and its value may be separate nodes."""
    if isinstance(node.value, dict):
        return " ".join(
            f"{key}{joint}{_flattened(child, skipped, '=' if key == 'configure_env' else ' ')}"
            for key, child in node.value.items()
            if key not in skipped
        )
    if isinstance(node.value, str):
        return node.value
    return " ".join(_flattened(item, skipped) for item in node.items)
