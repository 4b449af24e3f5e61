"""Artifact folders and their manifest.json, which is all that later stages know about a build."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tflite_forge.base.errors import CheckFailed, InputError
from tflite_forge.base.files import file_digest, final_name
from tflite_forge.base.hints import profile_command
from tflite_forge.base.versioned import read_versioned
from tflite_forge.config.catalog import Catalog
from tflite_forge.config.fields import InnerPath, Model, Name
from tflite_forge.config.model_spec import ModelEntry
from tflite_forge.config.platforms import Platform, python_tag
from tflite_forge.config.products import Delegate, Role
from tflite_forge.config.sources import OperandRow
from tflite_forge.resolve.components import Component, Substitution

MANIFEST = "manifest.json"
# The system libraries that a program must link together with the static archive.
STATIC_NEEDS = ("stdc++", "m", "pthread", "dl", "rt")


class ShippedFile(Model):
    path: InnerPath
    # `runtime` is a shared library that products need and the system lacks.
    kind: Literal["product", "runtime", "debug", "header", "model", "license", "fragment"]
    sha256: str
    size: int
    # The product, source or Debian package that the file comes from.
    owner: str = ""
    role: Role = "other"
    exports: tuple[str, ...] = ()
    size_budget: int | None = None


class MadeFrom(Model):
    """Where a build was made and how it was asked for, so that its inputs can be found again."""

    # Digests of the host's name with the cache's path, and with the project's path.
    machine: str
    project: str
    # These paths are relative if they lie inside the project.
    profile_file: str = ""
    checkouts: dict[str, str] = {}
    # For each macro, the source files that mention it.
    macro_readers: dict[str, tuple[str, ...]] = {}


class Manifest(Model):
    """Describes one build. It is never changed after the build."""

    format: Literal[1] = 1
    forge_version: str
    profile: Name
    overrides: tuple[str, ...] = ()
    # A digest of every input. Two builds with the same key have the same result.
    input_key: str
    made_from: MadeFrom | None = None
    platform: Platform
    source: str
    source_family: str = "tensorflow"
    tensorflow: str
    toolchain: str
    engine: str
    delegates: tuple[str, ...] = ()
    # The definitions of the delegates. Checks look in the catalog for any that is missing.
    delegate_files: tuple[Delegate, ...] = ()
    # The delegates that the C library applies when the caller names none.
    default_delegates: tuple[str, ...] = ()
    # Whether the XNNPACK delegate is forge's own.
    own_xnnpack: bool = False
    features: dict[str, bool | None] = {}
    # Older builds may have `prebuilt`, for Debian's ruy.
    ruy_from: str = "source"
    # Who supplied ruy's NEON kernels. Empty when they are ruy's own.
    ruy_kernels: str = ""
    # The operators that a selective build kept. None when the build has all operators.
    operators: tuple[str, ...] | None = None
    # The profile's models with their settings. Older manifests list only the files.
    models: tuple[ModelEntry, ...] = ()
    # The tensor types that a selective build kept. Empty when the build has all types.
    tensor_types: tuple[str, ...] = ()
    # The newest supported version of each operator that our patches extend.
    operator_versions: dict[str, int] = {}
    # The operands that the kernels accept. Empty when the source does not list them.
    operands: tuple[OperandRow, ...] = ()
    # The profile's own operators.
    custom_ops: tuple[str, ...] = ()
    # The Pythons that smoke runs the wheel in, besides the system's own.
    python_versions: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    inputs: tuple[Component, ...] = ()
    substitutions: tuple[Substitution, ...] = ()
    # The profile's waivers of audit rules, each with its reason.
    waivers: dict[str, str] = {}
    # For a rehearsal: what replaced the real source or toolchain.
    rehearsal: str = ""
    files: tuple[ShippedFile, ...]
    # Seconds by stage.
    timings: dict[str, float] = {}
    # Bazel's actions by how they ran, such as `local` or `disk cache hit`.
    actions: dict[str, int] = {}

    def known_delegates(self, catalog: Catalog) -> list[Delegate]:
        """Every known delegate, whether or not this build contains it."""
        known = (*catalog.every(Delegate), *self.delegate_files)
        return list({delegate.name: delegate for delegate in known}.values())


@dataclass(frozen=True)
class Artifacts:
    """A folder that a build wrote, here or on another machine."""

    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> "Artifacts":
        path = folder / MANIFEST
        damaged = InputError(f"{path} is damaged.", "Build it again, or copy the folder again.")
        try:
            with path.open("rb") as stream:
                return cls(folder, read_versioned(Manifest, stream, path, damaged))
        except (FileNotFoundError, NotADirectoryError) as error:
            fix = "Name a profile, or a folder that `build` wrote."
            raise InputError(f"{folder} holds no {MANIFEST}.", fix) from error

    @property
    def binaries(self) -> tuple[ShippedFile, ...]:
        """The files that run on the device."""
        return tuple(file for file in self.manifest.files if file.kind in ("product", "runtime"))

    @property
    def digests(self) -> dict[str, str]:
        """The SHA-256 of each binary. A result applies only to binaries with these digests."""
        return {file.path: file.sha256 for file in self.binaries}

    def with_role(self, role: Role) -> ShippedFile | None:
        """The binary with this role. Of an older build's wheels, it picks the system's own."""
        files = [file for file in self.binaries if file.role == role]
        own = f"-{python_tag(self.manifest.platform.system.python or '')}-"
        return min(files, key=lambda file: own not in file.path, default=None)

    def damaged(self) -> list[str]:
        """The files that are missing or differ from the manifest."""
        return [
            file.path
            for file in self.manifest.files
            if not (path := self.folder / file.path).is_file() or file_digest(path) != file.sha256
        ]

    def require_intact(self) -> None:
        if damaged := self.damaged():
            build = profile_command("build", self.manifest.profile, self.manifest.overrides)
            raise CheckFailed(
                f"{self.folder}: {', '.join(damaged[:5])} changed or went missing after the build.",
                f"Run `{build}`, or copy the folder again.",
            )


def open_if_sound(folder: Path) -> Artifacts | None:
    """Opens an artifact folder. Returns None if its manifest is missing or unreadable."""
    try:
        return Artifacts.open(folder)
    except InputError:
        return None


def by_name(builds: Sequence[Artifacts]) -> dict[str, Artifacts]:
    """Names builds for a report: by folder name, or by path when two folders share a name."""
    unique = {build.folder: build for build in builds}
    names = [final_name(folder) for folder in unique]
    return {
        name if names.count(name) == 1 else str(build.folder): build
        for name, build in zip(names, unique.values(), strict=True)
    }


def build_settings(platform: Platform, source: str, toolchain: str) -> dict[str, str]:
    """The main settings of a build by name, for reports and comparisons."""
    where = {"arch": platform.arch, "board": platform.board.name, "system": platform.system.name}
    return where | {"source": source, "toolchain": toolchain}
