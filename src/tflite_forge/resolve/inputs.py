"""Resolves everything that a variant's build reads."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tflite_forge import __version__
from tflite_forge.base.credentials import without_secrets
from tflite_forge.base.errors import InputError, did_you_mean
from tflite_forge.base.files import file_digest, tree_digest, value_digest
from tflite_forge.config.catalog import PACKAGE
from tflite_forge.config.forge import Forge
from tflite_forge.config.modes import mode_of
from tflite_forge.config.sources import Origin, Tree
from tflite_forge.config.toolchains import Recipe
from tflite_forge.config.variant import Variant
from tflite_forge.config.yaml_files import config_error
from tflite_forge.resolve import declared
from tflite_forge.resolve.components import Component, Kind, Substitution
from tflite_forge.resolve.datasets import dataset_digest, sample_files
from tflite_forge.resolve.declared import MacroReaders
from tflite_forge.resolve.network.download import fetch_file
from tflite_forge.resolve.sources.layers import Layer, load_layer
from tflite_forge.resolve.sources.macros import Searched, macro_readers
from tflite_forge.resolve.sources.trees import (
    ResolvedTree,
    ensure_tree,
    from_folder,
    locked_tree,
    with_content,
)
from tflite_forge.resolve.store import Stored, Tool
from tflite_forge.resolve.tools.bazel import ensure_bazel, other_bazel_wanted
from tflite_forge.resolve.tools.ndk import ensure_ndk
from tflite_forge.resolve.tools.rootfs import RootFs, ensure_rootfs, is_bootstrapped, recipe_digest
from tflite_forge.resolve.tools.zig import ensure_zig, runtime_components, setup_script


@dataclass(frozen=True)
class ResolveOptions:
    """The options that change where inputs come from."""

    # Checkouts that replace trees, by tree name. The source's name stands for its first tree.
    checkouts: Mapping[str, Path] = field(default_factory=dict)
    # Refuse substitutions.
    strict: bool = False
    # The inputs of a lock or an earlier build. The same origins are preferred this time.
    locked: tuple[Component, ...] = ()
    # Compute each fetched tree's `content` digest, which a new lock records.
    contents: bool = False

    def origins(self, declared: tuple[Origin, ...]) -> tuple[Origin, ...]:
        """The declared origins that have a locked pin, or all of them if none has one."""
        pins = {component.digest for component in self.locked}
        return tuple(origin for origin in declared if origin.pin in pins) or declared


@dataclass(frozen=True)
class Inputs:
    """Everything that a build reads, fetched and verified."""

    macro_readers: MacroReaders
    trees: tuple[ResolvedTree, ...]
    layers: tuple[Layer, ...]
    overlays: tuple[ResolvedTree, ...]
    models: tuple[Path, ...]
    # Toolchain archives by file name, which Bazel finds instead of downloading them.
    distfiles: Mapping[str, Path]
    ndk: Tool | None
    zig: Tool | None
    bazel: Tool
    image: RootFs
    sysroot: RootFs | None
    substitutions: tuple[Substitution, ...]
    components: tuple[Component, ...]
    python_headers: RootFs | None

    @property
    def entries(self) -> tuple[Stored, ...]:
        """The folders of the cache that the build reads."""
        tools = (self.ndk, self.zig, self.bazel, self.image, self.sysroot, self.python_headers)
        return tuple(it.entry for it in (*self.trees, *self.overlays, *tools) if it and it.entry)


def resolve_inputs(forge: Forge, variant: Variant, how: ResolveOptions) -> Inputs:
    """Fetches all inputs, starting with those most often missing, so that a build fails early."""
    source = variant.source
    models = tuple(Path(entry.path) for entry in variant.profile.model_entries)
    overlays = _overlays(forge, variant)
    components = _named_files(forge, variant)

    def rootfs(kind: Kind, recipe: Recipe) -> RootFs:
        made = ensure_rootfs(forge, recipe)
        components.append(_rootfs_component(kind, recipe, made))
        return made

    with forge.reporter.stage("fetch"):
        distfiles = {}
        for origins in variant.compiler.downloads:
            what = f"the toolchain {variant.toolchain.name}"
            path, origin = fetch_file(forge, what, how.origins(origins))
            distfiles[origins[0].file_name] = path
            address = without_secrets(origin.address)
            components.append(
                Component(
                    kind="toolchain", name=origin.file_name, digest=origin.pin, origin=address
                )
            )
        ndk = ensure_ndk(forge, variant.toolchain) if variant.toolchain.kind == "ndk" else None
        if source.bazel.origins:
            ensure_bazel(forge, source.bazel)
        trees = _trees(forge, variant, how)
        bazel = ensure_bazel(forge, source.bazel)
    with forge.reporter.stage("image"):
        image = rootfs("image", _image_recipe(forge, variant))
        recipe = declared.sysroot_recipe(variant)
        sysroot = rootfs("sysroot", recipe) if recipe else None
        recipe = declared.python_recipe(variant)
        python_headers = rootfs("sysroot", recipe) if recipe else None
        zig, libc = None, variant.platform.system.libc
        if variant.toolchain.zig:
            zig = ensure_zig(forge, variant.toolchain, variant.profile.arch, libc)
            components += [zig.component, *runtime_components(variant.toolchain, zig, libc)]
    substitutions: tuple[Substitution, ...] = ()
    if mode_of(source).uses_tree_setup:
        substitutions = _bazel_substitutions(variant, trees, strict=how.strict)
    layers = _layers(forge, variant)
    components += [it.component for it in (*trees, *overlays, *layers, bazel, ndk) if it]
    return Inputs(
        macro_readers=_macro_readers(forge, variant, (*trees, *overlays), layers),
        trees=trees,
        layers=layers,
        overlays=overlays,
        models=models,
        distfiles=distfiles,
        ndk=ndk,
        zig=zig,
        bazel=bazel,
        image=image,
        sysroot=sysroot,
        substitutions=substitutions,
        components=tuple(sorted(components, key=lambda component: component.title)),
        python_headers=python_headers,
    )


def local_components(forge: Forge, variant: Variant) -> list[Component]:
    """The inputs that are files of the project or of forge, as they are now."""
    overlays = [it.component for it in _overlays(forge, variant)]
    layers = [it.component for it in _layers(forge, variant)]
    return [*_named_files(forge, variant), *overlays, *layers]


def components_without_fetching(
    forge: Forge,
    variant: Variant,
    checkouts: Mapping[str, Path],
    recorded: Sequence[Component],
    *,
    reads_cache: bool,
) -> tuple[Component, ...]:
    """The components that `resolve_inputs` would give. Downloads are taken from `recorded`.

    That is safe because their pins are among the settings. Debian's packages have no pins, so
    with `reads_cache`, a root file system in the cache counts instead of the recorded one.
    """
    pinned = ("source", "bazel", "toolchain", "runtime")
    current = {it.title: it for it in recorded if it.kind in pinned}
    for name, folder in checkouts_by_tree(variant, checkouts).items():
        tree, patches = variant.source.trees[name], _patches(forge, variant).get(name, [])
        current[f"source {name}"] = from_folder(
            forge, "source", name, tree, folder, patches
        ).component
    components = [*current.values(), *local_components(forge, variant)]
    sysroots = (declared.sysroot_recipe(variant), declared.python_recipe(variant))
    recipes: list[tuple[Kind, Recipe]] = [("image", _image_recipe(forge, variant))]
    recipes += [("sysroot", recipe) for recipe in sysroots if recipe]
    for kind, recipe in recipes:
        if reads_cache and is_bootstrapped(forge, recipe):
            components.append(_rootfs_component(kind, recipe, ensure_rootfs(forge, recipe)))
        else:
            wanted = (kind, recipe.name, recipe_digest(recipe))
            same = (it for it in recorded if (it.kind, it.name, it.recipe) == wanted)
            components.append(next(same, Component(kind=kind, name=recipe.name, digest="")))
    return tuple(sorted(components, key=lambda component: component.title))


def checkouts_by_tree(variant: Variant, checkouts: Mapping[str, Path]) -> dict[str, Path]:
    """Validates the `--source` options, and returns their folders by tree name."""
    source = variant.source
    by_tree = {}
    for name, folder in checkouts.items():
        tree = next(iter(source.trees)) if name == source.name else name
        if tree not in source.trees:
            advice = did_you_mean(name, source.trees)
            raise InputError(f"--source {name}: {source.name} has no such tree. {advice}")
        if not folder.is_dir():
            raise InputError(f"--source {name}: {folder} is not a folder.", "Check the path.")
        by_tree[tree] = folder
    return by_tree


def _trees(forge: Forge, variant: Variant, how: ResolveOptions) -> tuple[ResolvedTree, ...]:
    checkouts, wanted = checkouts_by_tree(variant, how.checkouts), declared.wanted_trees(variant)
    if unused := checkouts.keys() - wanted.keys():
        text = f"--source {min(unused)}: {variant.name} does not use that tree."
        raise InputError(text, "Leave that option out.")
    patches = _patches(forge, variant)

    def fetch(name: str, tree: Tree) -> ResolvedTree:
        if name in checkouts:
            return from_folder(forge, "source", name, tree, checkouts[name], patches[name])
        if locked := next((it for it in how.locked if it.title == f"source {name}"), None):
            return locked_tree(forge, tree, patches[name], locked)
        fetched = ensure_tree(forge, name, tree, patches[name])
        # `release --locked` must be able to tell whether a fallback gave the locked files.
        is_fallback = fetched.component.digest != tree.origins[0].pin
        return with_content(forge, tree, fetched) if how.contents or is_fallback else fetched

    return tuple(fetch(name, tree) for name, tree in wanted.items())


def _bazel_substitutions(
    variant: Variant, trees: tuple[ResolvedTree, ...], *, strict: bool
) -> tuple[Substitution, ...]:
    source = variant.source
    folders = [
        tree.folder / posixpath.relpath(source.workspace, tree.path)
        for tree in trees
        if tree.component.origin == "checkout" and tree.path in (".", source.workspace)
    ]
    found = tuple(it for folder in folders if (it := other_bazel_wanted(source, folder)))
    if found and strict:
        raise InputError(
            f"The checkout asks for {found[0].wanted}, but {source.name} pins {found[0].used}.",
            "Pin that release in a source file of your own, or build without --strict.",
        )
    return found


def _macro_readers(
    forge: Forge, variant: Variant, trees: tuple[ResolvedTree, ...], layers: tuple[Layer, ...]
) -> dict[str, tuple[str, ...]]:
    if not variant.source.macro_readers:
        return {}
    places = [
        Searched(
            posixpath.relpath(tree.path, variant.source.workspace),
            tree.folder,
            tree.entry.path.name,
            is_overlay=tree.component.kind == "overlay",
        )
        for tree in trees
    ]
    for layer in layers:
        places += [Searched(path, it, tree_digest(it)) for path, it in layer.folders.items()]
    return macro_readers(forge, variant.source.macro_readers, places)


def _overlays(forge: Forge, variant: Variant) -> tuple[ResolvedTree, ...]:
    overlays = []
    for path, folder in variant.profile.overlays.items():
        tree = Tree(path=posixpath.normpath(f"{variant.source.workspace}/{path}"), origins=())
        overlays.append(from_folder(forge, "overlay", path, tree, Path(folder)))
    return tuple(overlays)


def _layers(forge: Forge, variant: Variant) -> tuple[Layer, ...]:
    names, place = declared.layer_names(variant), variant.place("source", "layers")
    return tuple(load_layer(forge.catalog, name, place) for name in names)


def _patches(forge: Forge, variant: Variant) -> dict[str, list[Path]]:
    return {
        name: [
            forge.catalog.data(f"toolchains/patches/{it}", variant.place("source", "trees", name))
            for it in tree.patches
        ]
        for name, tree in declared.wanted_trees(variant).items()
    }


def _image_recipe(forge: Forge, variant: Variant) -> Recipe:
    asked_at = variant.place(mode_of(variant.source).image_from, "image")
    return forge.catalog.get(Recipe, declared.image_name(variant), asked_at)


def _rootfs_component(kind: Kind, recipe: Recipe, made: RootFs) -> Component:
    packages, digest = made.packages, made.digest
    if not recipe.packages:
        # It only supplies headers. The C library that comes with every root is never read.
        named = {*recipe.alone, *(name for it in recipe.borrowed.values() for name in it)}
        packages = tuple(it for it in packages if it.name in named)
        digest = value_digest([it.sha256 for it in packages])
    return Component(
        kind=kind,
        name=recipe.name,
        version=recipe.suite,
        digest=digest,
        origin="debian",
        packages=packages,
        recipe=recipe_digest(recipe),
    )


def _named_files(forge: Forge, variant: Variant) -> list[Component]:
    """The models with their input files, the patches, and forge's own code."""
    entries = enumerate(variant.profile.model_entries)
    models = [_model_file(variant, at, file) for at, entry in entries for file in entry.files]
    patches = [patch for listed in _patches(forge, variant).values() for patch in listed]
    return [
        *(_file("model", it) for it in models),
        *dict.fromkeys(_datasets(variant)),
        *(_file("patch", it) for it in patches),
        *([_file("layer", setup_script(forge))] if variant.toolchain.zig else []),
        own_code(),
    ]


def _datasets(variant: Variant) -> Iterator[Component]:
    for at, entry in enumerate(variant.profile.model_entries):
        if entry.labels:
            yield _file("dataset", _model_file(variant, at, entry.labels))
        if entry.dataset:
            folder = Path(entry.dataset)
            try:
                digest = dataset_digest(folder, sample_files(folder, entry.labels))
            except InputError as error:
                raise config_error(variant.place("profile", "models", at), error.message) from error
            yield Component(kind="dataset", name=folder.name, digest=digest)


def _model_file(variant: Variant, index: int, file: str) -> Path:
    if not (path := Path(file)).is_file():
        raise config_error(variant.place("profile", "models", index), f"there is no file {path}.")
    return path


def _file(kind: Kind, path: Path) -> Component:
    return Component(kind=kind, name=path.name, digest=file_digest(path))


def own_code() -> Component:
    """forge's Python code as an input, because it generates files and flags for the build."""
    digest = tree_digest(PACKAGE, frozenset({"__pycache__", "builtin"}))
    return Component(kind="forge", name="tflite-forge", version=__version__, digest=digest)
