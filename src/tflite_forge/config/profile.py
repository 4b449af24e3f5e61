"""One buildable variant, as its author writes it.

A profile's waivers of audit rules: `audit-RULE`, or `audit-RULE.FILE` for one shipped file.
"""

import re
from collections.abc import Callable, Mapping
from pathlib import PurePosixPath
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from tflite_forge.config.fields import (
    AnyCase,
    Arch,
    Entry,
    FileName,
    InnerPath,
    Label,
    Line,
    Model,
    Name,
    Prose,
    Size,
    Variable,
    Version,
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
    ruy: bool | None = Field(
        default=None, description="Use ruy for all matrix products. Left out, TensorFlow decides"
    )
    ruy_gemv: bool = Field(
        default=False, description="Send matrix-vector products to ruy too: TFLITE_WITH_RUY_GEMV"
    )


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


def _sizes(shape: object) -> object:
    return re.split("[,x]", shape.replace(" ", "")) if isinstance(shape, str) else shape


Shape = Annotated[tuple[Annotated[int, Field(gt=0)], ...], BeforeValidator(_sizes)]
Bound = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class ModelEntry(Model):
    """A model, and how it is checked. An input goes by its name or its position."""

    path: Line = Field(description="The .tflite file")
    signature: Prose = Field(default="", description="The signature to run, if not the main graph")
    shapes: dict[Line, Shape] = Field(default={}, description="Input to its shape")
    inputs: dict[Line, Line] = Field(default={}, description="Input to a file with its values")
    outputs: dict[Line, Line] = Field(
        default={}, description="Output to a file with its right values, in the reference's place"
    )
    invokes: int | None = Field(default=None, ge=1, description="Invokes of one interpreter")
    atol: Bound | None = Field(default=None, description="The absolute error that is allowed")
    rtol: Bound | None = Field(default=None, description="The relative error that is allowed")
    steps: int | None = Field(
        default=None, ge=0, description="The steps by which a quantized value may be off"
    )
    unchecked: Prose = Field(default="", description="Why smoke is to leave it out")

    @property
    def files(self) -> tuple[str, ...]:
        return (self.path, *self.inputs.values(), *self.outputs.values())

    @property
    def settings(self) -> dict[str, object]:
        """All but where the files lie."""
        names = {"inputs": [*self.inputs], "outputs": [*self.outputs]}
        return self.model_dump(mode="json", exclude={"path", *names}) | names

    def with_paths(self, moved: Callable[[str], str]) -> "ModelEntry":
        inputs = {name: moved(path) for name, path in self.inputs.items()}
        outputs = {name: moved(path) for name, path in self.outputs.items()}
        changes = {"path": moved(self.path), "inputs": inputs, "outputs": outputs}
        return self.model_copy(update=changes)


_FUNCTION = matching(r"([A-Za-z_]\w*::)*[A-Za-z_]\w*", "a function's name, such as my::Register_OP")


class CustomOp(Model):
    function: Annotated[Word, AfterValidator(_FUNCTION)] = Field(
        description="The function that returns its TfLiteRegistration*"
    )
    sources: tuple[InnerPath, ...] = Field(
        min_length=1, description="Its C or C++ files, by their paths in an overlay"
    )
    deps: tuple[Label, ...] = Field(default=(), description="Further libraries that they use")


def _as_entry(item: object) -> object:
    """Left to the union, a mistake in a mapping would also be reported as a bad path."""
    return ModelEntry.model_validate(item) if isinstance(item, dict) else item


class Profile(Entry):
    arch: Arch = Field(description="One of the board's architectures")
    board: Name = Field(description="A file in configs/boards")
    system: Name = Field(description="The oldest OS that the result must load on")
    source: Name = Field(description="A file in configs/sources")
    toolchain: Name = Field(description="A file in toolchains/compilers")
    products: tuple[Name, ...] = Field(description="Names in configs/products or own_products")
    own_products: dict[Name, Product] = Field(
        default={}, description="Any Bazel label, as a product"
    )
    delegates: tuple[Name, ...] = Field(default=(), description="Names in configs/delegates")
    features: Features = Field(default_factory=Features, description="TensorFlow's own switches")
    ruy_from: RuyFrom = Field(default="prebuilt", description="Where a lean build gets ruy")
    ruy_fallback: Annotated[Literal["prebuilt", "none"], AnyCase] = Field(
        "none", description="What to use when ruy's source cannot be downloaded"
    )
    copts: tuple[Word, ...] = Field(
        default=(), description="Flags for the compiler, after the board's"
    )
    cxxopts: tuple[Word, ...] = Field(default=(), description="Flags for the C++ compiler alone")
    linkopts: tuple[Word, ...] = Field(default=(), description="Flags for the linker")
    defines: tuple[Define, ...] = Field(
        default=(), description="NAME=value for Bazel's --define. C macros go in copts"
    )
    bazel_flags: tuple[BazelFlag, ...] = Field(default=(), description="Any other Bazel options")
    configure_env: dict[Variable, Line] = Field(
        default={}, description="Answers for ./configure in upstream mode"
    )
    overlays: dict[InnerPath, Line] = Field(
        default={}, description="Workspace path to your own folder"
    )
    models: tuple[Annotated[Line | ModelEntry, BeforeValidator(_as_entry)], ...] = Field(
        default=(), description="Keep only the operators of these models, and test with them"
    )
    custom_ops: dict[Word, CustomOp] = Field(
        default={}, description="Your own operators, by the names that models call them"
    )
    python_versions: tuple[Version, ...] = Field(
        default=(), description="Pythons to build wheels for, besides the system's own"
    )
    size_budgets: dict[FileName, Size] = Field(
        default={},
        description="Shipped file to its largest size, such as 2.5MB, with the libraries it needs",
    )
    waive: dict[Name, Prose] = Field(
        default={}, description="Lint finding, or audit-RULE[.FILE], to the reason for waiving it"
    )
    tuning: Tuning = Field(
        default_factory=Tuning, description="Switches for the speed-ups of a build"
    )
    proven: Annotated[Literal["run", "rendered", "no"], AnyCase] = Field(
        "no", description="How far its author claims to have taken it. Not inherited"
    )

    @property
    def model_entries(self) -> list[ModelEntry]:
        return [ModelEntry(path=it) if isinstance(it, str) else it for it in self.models]


PREFIX = "audit-"
# All but `machine`, without which no other rule can judge a file.
RULES = (
    *("loader", "float-abi", "instructions", "symbol-versions", "android-api-level"),
    *("page-alignment", "stack", "text-relocations", "search-paths", "exports", "size"),
    *("libraries", "string-abi", "undefined-symbols", "ruy-neon-kernels"),
)


def of_audit(waive: Mapping[str, str]) -> dict[str, str]:
    return {key: reason for key, reason in sorted(waive.items()) if key.startswith(PREFIX)}


def key_for(rule: str, file: str = "") -> str:
    """`rule` as reports name it, such as `page alignment`."""
    suffix = f".{PurePosixPath(file).name}" if file else ""
    return f"{PREFIX}{rule.replace(' ', '-')}{suffix}".lower()


def reason_for(waivers: Mapping[str, str], rule: str, file: str = "") -> str:
    """Empty where the rule is not waived."""
    return waivers.get(key_for(rule, file)) or waivers.get(key_for(rule), "")
