"""manifest.json: all that later stages know of a build. It never changes afterwards."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tflite_forge.config.fields import InnerPath, Model, Name
from tflite_forge.config.platforms import Platform
from tflite_forge.config.products import Role
from tflite_forge.errors import CheckFailed, InputError
from tflite_forge.files import file_digest
from tflite_forge.resolve.components import Component, Substitution
from tflite_forge.versioned import read_versioned

MANIFEST = "manifest.json"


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
    features: dict[str, bool | None] = {}
    # Where ruy came from: source or prebuilt.
    ruy_from: str = "source"
    # The operators that a selective build kept. None when it has them all.
    operators: tuple[str, ...] | None = None
    flags: tuple[str, ...] = ()
    inputs: tuple[Component, ...] = ()
    substitutions: tuple[Substitution, ...] = ()
    files: tuple[ShippedFile, ...]
    # Seconds by stage.
    timings: dict[str, float] = {}
    # Bazel's actions by how they ran, such as `local` or `disk cache hit`.
    actions: dict[str, int] = {}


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
        damaged = InputError(f"{path} is damaged.", "Run `build` again.")
        try:
            with path.open("rb") as stream:
                return cls(folder, read_versioned(Manifest, stream, path, damaged))
        except (FileNotFoundError, NotADirectoryError) as error:
            raise InputError(f"{folder} holds no {MANIFEST}.", "Run `build` first.") from error

    @property
    def binaries(self) -> tuple[ShippedFile, ...]:
        """The files that run on the device."""
        return tuple(file for file in self.manifest.files if file.kind in ("product", "runtime"))

    @property
    def digests(self) -> dict[str, str]:
        """What a check record must carry to speak of these very bytes."""
        return {file.path: file.sha256 for file in self.binaries}

    def with_role(self, role: Role) -> ShippedFile | None:
        return next((file for file in self.binaries if file.role == role), None)

    def damaged(self) -> list[str]:
        """The files that are missing, or no longer what the manifest says."""
        return [
            file.path
            for file in self.manifest.files
            if not (path := self.folder / file.path).is_file() or file_digest(path) != file.sha256
        ]

    def demand_intact(self) -> None:
        if damaged := self.damaged():
            raise CheckFailed(
                f"{self.folder}: {', '.join(damaged[:5])} changed or went missing after the build.",
                "Run `build` again, or copy the folder again.",
            )
