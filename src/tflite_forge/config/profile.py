"""One buildable variant, as its author writes it."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from tflite_forge.config.fields import (
    AnyCase,
    Arch,
    Entry,
    FileName,
    InnerPath,
    Line,
    Model,
    Name,
    Prose,
    Size,
    Variable,
    matching,
)
from tflite_forge.config.products import Product

# Bazel reads an rc file as Latin-1, and would hand other bytes on to the compiler.
Word = Annotated[Line, AfterValidator(matching(r"[ -~]+", "ASCII, as Bazel needs; use escapes"))]
RuyFrom = Annotated[Literal["source", "prebuilt"], AnyCase]
Define = Annotated[
    Word,
    AfterValidator(
        matching(r"[A-Za-z_][\w.-]*=.*", "NAME=value for Bazel's --define; C macros go in copts")
    ),
]
BazelFlag = Annotated[Word, AfterValidator(matching(r"--[\w@/].*|-[ks]", "a Bazel option"))]


class Features(Model):
    ruy: bool | None = Field(default=None, description="Use ruy for all matrix products")
    ruy_gemv: bool = Field(default=False, description="Send matrix-vector products to ruy too")


class Tuning(Model):
    merge_units: bool = Field(
        default=True, description="Compile many files as one translation unit"
    )
    scope_macros: bool = Field(
        default=True, description="Give a macro only to the files that read it"
    )
    single_pic: bool = Field(
        default=True, description="Compile once for programs and libraries alike"
    )


class Profile(Entry):
    arch: Arch
    board: Name = Field(description="A file in configs/boards")
    system: Name = Field(description="The oldest OS that the result must load on")
    source: Name = Field(description="A file in configs/sources")
    toolchain: Name = Field(description="A file in toolchains/compilers")
    products: tuple[Name, ...] = Field(description="Names in configs/products or own_products")
    own_products: dict[Name, Product] = Field(
        default={}, description="Any Bazel label, as a product"
    )
    delegates: tuple[Name, ...] = ()
    features: Features = Field(default_factory=Features)
    ruy_from: RuyFrom = Field(default="prebuilt", description="Where a lean build gets ruy")
    ruy_fallback: Annotated[Literal["prebuilt", "none"], AnyCase] = Field(
        "none", description="What to use when ruy's source cannot be downloaded"
    )
    copts: tuple[Word, ...] = ()
    cxxopts: tuple[Word, ...] = ()
    linkopts: tuple[Word, ...] = ()
    defines: tuple[Define, ...] = ()
    bazel_flags: tuple[BazelFlag, ...] = ()
    configure_env: dict[Variable, Line] = Field(default={}, description="Answers for ./configure")
    overlays: dict[InnerPath, Line] = Field(
        default={}, description="Workspace path to your own folder"
    )
    models: tuple[Line, ...] = Field(
        default=(), description="Keep only the operators of these models"
    )
    size_budgets: dict[FileName, Size] = Field(
        default={}, description="Shipped file to its largest size"
    )
    waive: dict[Name, Prose] = Field(
        default={}, description="Lint finding to the reason for waiving it"
    )
    tuning: Tuning = Field(default_factory=Tuning)
    proven: Annotated[Literal["run", "rendered", "no"], AnyCase] = Field(
        "no", description="How far the profile's author took it. Not inherited"
    )
