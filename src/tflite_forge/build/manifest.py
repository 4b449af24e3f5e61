"""manifest.json: all that later stages know of a build. It never changes afterwards.

What to call each of several builds in one report.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tflite_forge.base.errors import CheckFailed, InputError
from tflite_forge.base.files import file_digest
from tflite_forge.base.hints import profile_command
from tflite_forge.base.versioned import read_versioned
from tflite_forge.config.catalog import Catalog
from tflite_forge.config.fields import InnerPath, Model, Name
from tflite_forge.config.platforms import Platform, python_tag
from tflite_forge.config.products import Delegate, Role
from tflite_forge.config.profile import ModelEntry
from tflite_forge.config.sources import OperandRow
from tflite_forge.resolve.components import Component, Substitution

MANIFEST = "manifest.json"
# The system's libraries that a program with the static archive has to link.
STATIC_NEEDS = ("stdc++", "m", "pthread", "dl", "rt")


class ShippedFile(Model):
    path: InnerPath
    # `runtime` is a shared library that products need and the system lacks.
    kind: Literal["product", "runtime", "debug", "header", "model", "license", "fragment"]
    sha256: str
    size: int
    # The product, source or Debian package that it comes from.
    owner: str = ""
    role: Role = "other"
    exports: tuple[str, ...] = ()
    size_budget: int | None = None


class Manifest(Model):
    format: Literal[1] = 1
    forge_version: str
    profile: Name
    overrides: tuple[str, ...] = ()
    # Covers every input: two builds with the same key are the same build.
    input_key: str
    platform: Platform
    source: str
    source_family: str = "tensorflow"
    tensorflow: str
    toolchain: str
    engine: str
    delegates: tuple[str, ...] = ()
    # What their files said. Where this lacks one, the checks take it from the catalog.
    delegate_files: tuple[Delegate, ...] = ()
    # Those that the C library applies for a caller who names none.
    default_delegates: tuple[str, ...] = ()
    features: dict[str, bool | None] = {}
    # Where ruy came from: source or prebuilt.
    ruy_from: str = "source"
    # Whose ruy's NEON kernels are, where they are not ruy's own.
    ruy_kernels: str = ""
    # The operators that a selective build kept. None when it has them all.
    operators: tuple[str, ...] | None = None
    # Its models with their settings. Older manifests have only their files.
    models: tuple[ModelEntry, ...] = ()
    # The tensor types that a selective build kept. Empty when it has them all.
    tensor_types: tuple[str, ...] = ()
    # Operators that go further than in its TensorFlow version, to their newest version.
    operator_versions: dict[str, int] = {}
    # The operands that its kernels take. Empty where its source does not say.
    operands: tuple[OperandRow, ...] = ()
    # The profile's own operators.
    custom_ops: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    inputs: tuple[Component, ...] = ()
    substitutions: tuple[Substitution, ...] = ()
    # The profile's waivers of audit rules, each with its reason.
    waivers: dict[str, str] = {}
    # What stood in for the real source or toolchain, in a rehearsal.
    rehearsal: str = ""
    files: tuple[ShippedFile, ...]
    # Seconds by stage.
    timings: dict[str, float] = {}
    # Bazel's actions by how they ran, such as `local` or `disk cache hit`.
    actions: dict[str, int] = {}

    def known_delegates(self, catalog: Catalog) -> list[Delegate]:
        """Also those that it was built without."""
        known = (*catalog.every(Delegate), *self.delegate_files)
        return list({delegate.name: delegate for delegate in known}.values())


def is_artifact_folder(folder: Path) -> bool:
    """Whether some release of forge wrote it, whatever the format of its manifest."""
    try:
        return "forge_version" in json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError, TypeError):
        return False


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
        """What a check record must carry to speak of these very bytes."""
        return {file.path: file.sha256 for file in self.binaries}

    def with_role(self, role: Role) -> ShippedFile | None:
        """Of several wheels, it is the one for the system's own Python."""
        files = [file for file in self.binaries if file.role == role]
        own = f"-{python_tag(self.manifest.platform.system.python or '')}-"
        return min(files, key=lambda file: own not in file.path, default=None)

    def damaged(self) -> list[str]:
        """The files that are missing, or no longer what the manifest says."""
        return [
            file.path
            for file in self.manifest.files
            if not (path := self.folder / file.path).is_file() or file_digest(path) != file.sha256
        ]

    def demand_intact(self) -> None:
        if damaged := self.damaged():
            build = profile_command("build", self.manifest.profile, self.manifest.overrides)
            raise CheckFailed(
                f"{self.folder}: {', '.join(damaged[:5])} changed or went missing after the build.",
                f"Run `{build}`, or copy the folder again.",
            )


def by_name(builds: Sequence[Artifacts]) -> dict[str, Artifacts]:
    """By the folder's name, or by its path where two have the same name."""
    unique = {build.folder: build for build in builds}
    names = [folder.name for folder in unique]
    return {
        folder.name if names.count(folder.name) == 1 else str(folder): build
        for folder, build in unique.items()
    }


def build_settings(platform: Platform, source: str, toolchain: str) -> dict[str, str]:
    where = {"arch": platform.arch, "board": platform.board.name, "system": platform.system.name}
    return where | {"source": source, "toolchain": toolchain}
