"""Records of what went into a build, as locks and manifests store them."""

from typing import Literal

from tflite_forge.config.fields import Model

Kind = Literal[
    "source",
    "patch",
    "overlay",
    "model",
    # A model's samples, or their labels.
    "dataset",
    "bazel",
    "toolchain",
    # A part of the toolchain that is linked into the products.
    "runtime",
    "image",
    "sysroot",
    "layer",
    "forge",
]


class Package(Model):
    """A Debian or conda package."""

    name: str
    version: str
    sha256: str
    architecture: str = ""
    # Debian's source package, as `NAME@VERSION`. Security advisories refer to this name.
    source: str = ""
    # Set only if the package comes from a different suite than the rest of its root file system.
    suite: str = ""


class Component(Model):
    """One input of a build, identified by its digest."""

    kind: Kind
    name: str
    # A SHA-256, or a git commit id.
    digest: str
    version: str = ""
    # A URL, a git address, `debian:<pool path>`, `pip:<wheel>`, `conda-forge` or `checkout`.
    origin: str = ""
    license: str = ""
    # `vendor:product` in the CPE dictionary.
    cpe: str = ""
    # A digest of a tree's unpacked files, the same for every origin. Set only if a lock needs it.
    content: str = ""
    # What an image, a sysroot or a conda environment is made of.
    packages: tuple[Package, ...] = ()
    # For an image or a sysroot: a digest of the recipe that chose those packages.
    recipe: str = ""

    @property
    def title(self) -> str:
        return f"{self.kind} {self.name}"


class Substitution(Model):
    """Something that the build used in place of what the profile asks for."""

    wanted: str
    used: str
    reason: str
    consequence: str
