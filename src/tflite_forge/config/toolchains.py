"""Toolchains, and the recipes for the root file systems that they run in."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from tflite_forge.config.fields import (
    Arch,
    Entry,
    InnerPath,
    Line,
    Model,
    Name,
    Os,
    Prose,
    Variable,
    Version,
    matching,
)
from tflite_forge.config.platforms import Libc
from tflite_forge.config.sources import Origin

_WITHOUT_PARENTS = r"(?!(.*/)?\.\.(/|$)).+"
ImagePath = Annotated[Line, AfterValidator(matching(_WITHOUT_PARENTS, "a path without '..'"))]


class Recipe(Entry):
    """A Debian root file system. Its packages are unpacked, and their scripts are not run."""

    suite: Name = Field(description="The Debian suite, such as trixie")
    architecture: Name = Field(default="amd64", description="The Debian architecture")
    packages: tuple[Name, ...] = Field(default=(), description="Packages, with their dependencies")
    alone: tuple[Name, ...] = Field(default=(), description="Packages, without their dependencies")
    borrowed: dict[Name, tuple[Name, ...]] = Field(
        default={}, description="Packages to take from each other suite, without their dependencies"
    )
    links: dict[ImagePath, Line] = Field(
        default={}, description="Links that the packages' scripts would have made: path and target"
    )


class Compiler(Model):
    """How a toolchain compiles for one architecture."""

    cpu: Line = Field(description="The value of Bazel's --cpu")
    driver: Line = Field(
        default="", description="The compiler's path in the image. Required for the kind `image`"
    )
    builtin_headers: Line = Field(
        default="",
        description="The folder of the compiler's own headers, such as stddef.h. Required for the "
        "kind `image`",
    )
    driver_flags: tuple[Line, ...] = Field(
        default=(), description="Flags for the driver, both when compiling and when linking"
    )
    bazel_flags: tuple[Line, ...] = Field(default=(), description="Bazel flags that it needs")
    downloads: tuple[tuple[Origin, ...], ...] = Field(
        default=(),
        description="Archives that the source's WORKSPACE would download, each a list of origins",
    )
    glibc: Version | None = Field(
        default=None,
        description="The newest glibc that its runtime libraries make a binary need. Zig compiles "
        "for this one",
    )
    zig_cpu: Line = Field(
        default="baseline", description="The CPU that Zig builds its run-time libraries for"
    )


class RuntimeLibrary(Model):
    """A part of Zig that is linked into the products."""

    license: Line = Field(description="Its SPDX licence expression")
    file: InnerPath = Field(description="Its licence or notices, in Zig's folder")
    libc: Libc | None = Field(default=None, description="It is used only with this C library")


class Zig(Model):
    """A release of Zig, which brings its own C and C++ libraries."""

    origins: tuple[Origin, ...] = Field(min_length=1, description="Where to get it")
    folder: InnerPath = Field(default=".", description="The archive's folder that has `zig`")
    headers_from: Name = Field(
        description="The Debian suite that supplies the source's header-only libraries"
    )
    runtime: dict[Name, RuntimeLibrary] = Field(
        description="What it links into the products, for the SBOM and the shipped licences"
    )

    def runtime_for(self, libc: Libc) -> dict[str, RuntimeLibrary]:
        return {name: it for name, it in self.runtime.items() if it.libc in (None, libc)}


class Toolchain(Entry):
    kind: Literal["image", "zig", "tree", "ndk", "xcode"] = Field(
        description="Where the compiler comes from: an image or Zig (for lean sources), the source "
        "tree's own WORKSPACE, the Android NDK or Xcode"
    )
    family: Literal["gcc", "clang"] = Field(description="Which compiler it is")
    version: Version = Field(description="The version of the compiler, of Zig or of the NDK")
    os: Os = Field(default="linux", description="The operating system that it compiles for")
    image: Name | None = Field(
        default=None, description="The file in toolchains/images that installs the compiler"
    )
    libstdcxx: Name | None = Field(
        default=None,
        description="The libstdc++ release for the sysroot. Required for the kind `image`",
    )
    older_libstdcxx: tuple[Name, ...] = Field(
        default=(), description="Older releases that it can use, for systems that lack `libstdcxx`"
    )
    arches: dict[Arch, Compiler] = Field(description="Its settings for each target architecture")
    refuses: dict[Arch, Prose] = Field(
        default={}, description="Why an architecture is not supported, for the error message"
    )
    host_driver: Line = Field(
        default="/usr/bin/gcc", description="The compiler for tools that run during the build"
    )
    chooses_cpu: bool = Field(
        default=False, description="Its own flags choose the CPU, so the board's copts are left out"
    )
    families: tuple[Name, ...] = Field(
        default=(), description="The source families that it works with. Empty means all"
    )
    since: Version = Field(default="0", description="The first TensorFlow version that has it")
    before: Version = Field(default="99", description="The first version that no longer has it")
    ndk: tuple[Origin, ...] = Field(default=(), description="The origins of the NDK's archive")
    zig: Zig | None = Field(default=None, description="Required for the kind `zig`")
    newest_api: int = Field(default=99, description="The highest Android API level of the NDK")
    configure_env: dict[Variable, str] = Field(
        default={}, description="Environment variables for TensorFlow's ./configure"
    )

    @property
    def is_lean(self) -> bool:
        return self.kind in ("image", "zig")

    @model_validator(mode="after")
    def _can_compile(self) -> Self:
        if (self.kind == "zig") != bool(self.zig):
            raise ValueError("the kind zig and the key `zig` go together")
        if self.kind == "image":
            needed = {"libstdcxx": self.libstdcxx}
            for arch, compiler in self.arches.items():
                needed[f"arches.{arch}.driver"] = compiler.driver
                needed[f"arches.{arch}.builtin_headers"] = compiler.builtin_headers
            if missing := [key for key, value in needed.items() if not value]:
                raise ValueError(f"a toolchain of the kind image needs {', '.join(missing)}")
        return self
