"""Finds workspace layers, and the folders of `native/` that belong to them.

native/README.md describes the layers and their `forge/native.yaml` files.
"""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.base.files import confined, copy_tree_over, tree_digest, value_digest
from tflite_forge.config.catalog import BUILTIN_ROOT, COMMAND_LINE, Catalog
from tflite_forge.config.fields import FileName, InnerPath, Model
from tflite_forge.config.yaml_files import ConfigError, Place, Problem, config_error, validate
from tflite_forge.resolve.components import Component

NATIVE = BUILTIN_ROOT / "native"
_NATIVE_FILE = "forge/native.yaml"


class _NativeFile(Model):
    # Maps a path in the workspace to the folder of `native/` that is copied there.
    folders: dict[InnerPath, FileName]


@dataclass(frozen=True)
class Layer:
    """Files that are copied over a build's source trees."""

    name: str
    # Each folder by its path in the workspace. The layer's own folder is at ".".
    folders: Mapping[str, Path]

    @property
    def digest(self) -> str:
        own, *native = map(tree_digest, self.folders.values())
        return value_digest([own, *native]) if native else own

    @property
    def component(self) -> Component:
        return Component(kind="layer", name=self.name, digest=self.digest)

    def copy_into(self, workspace: Path) -> None:
        for path, folder in self.folders.items():
            copy_tree_over(folder, confined(workspace, path), shutil.copy2)


def load_layer(catalog: Catalog, name: str, asked_at: Place = COMMAND_LINE) -> Layer:
    folder = catalog.data(f"toolchains/workspaces/{name}", asked_at)
    return Layer(name, {".": folder, **_native_folders(catalog, folder / _NATIVE_FILE)})


def runner_sources(catalog: Catalog) -> Path:
    """The folder that builds compile forge_runner from. A project may replace the layer."""
    folders = load_layer(catalog, "common").folders
    folder = folders.get("forge/runner", folders["."] / "forge/runner")
    return folder if folder.is_dir() else NATIVE / "runner"


def native_tool(catalog: Catalog, path: str) -> Path:
    """A file or folder of `native/` that forge compiles outside a build.

    A project replaces it by having the same path below its `toolchains/`.
    """
    replacement = catalog.project / "toolchains" / path
    return replacement if replacement.exists() else NATIVE / path


def _native_folders(catalog: Catalog, file: Path) -> dict[str, Path]:
    if not file.is_file():
        return {}
    problems: list[Problem] = []
    document = catalog.document(file, problems)
    listed = validate(_NativeFile, document, problems)
    if listed is None or problems:
        raise ConfigError(problems)
    # A built-in layer ignores the project's native/, where an app may keep unrelated code.
    is_builtin = file.is_relative_to(BUILTIN_ROOT / "toolchains")
    roots = [NATIVE] if is_builtin else [catalog.project / "native", NATIVE]
    folders = {}
    for path, name in listed.folders.items():
        place = document.at("folders", path).place
        if Path(path) == Path():
            raise config_error(place, "name a folder inside the workspace, such as forge/mine.")
        if not (found := [root / name for root in roots if (root / name).is_dir()]):
            raise config_error(place, f"native/{name} is neither in the project nor built in.")
        folders[path] = found[0]
    return folders
