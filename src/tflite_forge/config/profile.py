"""A profile: one buildable variant, as written in its YAML file."""

from collections.abc import Mapping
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
from tflite_forge.config.model_spec import ModelEntry
from tflite_forge.config.products import Product

# Bazel reads an rc file as Latin-1, so it would garble non-ASCII characters.
Word = Annotated[Line, AfterValidator(matching(r"[ -~]+", "ASCII, as Bazel needs; use escapes"))]
Define = Annotated[
    Word,
    AfterValidator(
        matching(r"[A-Za-z_][\w.-]*=.*", "NAME=value for Bazel's --define; C macros go in copts")
    ),
]
BazelFlag = Annotated[Word, AfterValidator(matching(r"--[\w@/].*|-[ks]", "a Bazel option"))]


class Features(Model):
    ruy: bool | None = Field(
        default=None, description="Use ruy for all matrix products. If unset, TensorFlow decides"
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
        default=True, description="Compile each file once, as PIC, for both programs and libraries"
    )


_FUNCTION = matching(r"([A-Za-z_]\w*::)*[A-Za-z_]\w*", "a function's name, such as my::Register_OP")


class CustomOp(Model):
    function: Annotated[Word, AfterValidator(_FUNCTION)] = Field(
        description="The function that returns its TfLiteRegistration*"
    )
    sources: tuple[InnerPath, ...] = Field(
        min_length=1, description="Its C or C++ files, by their paths in an overlay"
    )
    deps: tuple[Label, ...] = Field(
        default=(), description="Other Bazel targets that those files need"
    )


def _as_entry(item: object) -> object:
    """Validates a mapping before the union does, which would add an error about a bad path."""
    return ModelEntry.model_validate(item) if isinstance(item, dict) else item


# Stored profiles may still have these keys.
RETIRED_KEYS = ("ruy_from", "ruy_fallback")
_RETIRED = "No effect, since ruy is always compiled from source"


class Profile(Entry):
    arch: Arch = Field(description="One of the board's architectures")
    board: Name = Field(description="A file in configs/boards")
    system: Name = Field(description="The oldest OS that the result must load on")
    source: Name = Field(description="A file in configs/sources")
    toolchain: Name | None = Field(
        default=None,
        description="A file in toolchains/compilers. If unset, it follows from `arch` and `system`",
    )
    products: tuple[Name, ...] = Field(description="Names in configs/products or own_products")
    own_products: dict[Name, Product] = Field(
        default={}, description="Your own Bazel targets, as products"
    )
    delegates: tuple[Name, ...] = Field(default=(), description="Names in configs/delegates")
    features: Features = Field(default_factory=Features, description="TensorFlow's own switches")
    ruy_from: Annotated[Literal["source", "prebuilt"], AnyCase] | None = Field(
        None, description=_RETIRED
    )
    ruy_fallback: Annotated[Literal["prebuilt", "none"], AnyCase] | None = Field(
        None, description=_RETIRED
    )
    copts: tuple[Word, ...] = Field(
        default=(), description="Flags for the compiler, after the board's"
    )
    cxxopts: tuple[Word, ...] = Field(default=(), description="Flags for the C++ compiler only")
    linkopts: tuple[Word, ...] = Field(default=(), description="Flags for the linker")
    defines: tuple[Define, ...] = Field(
        default=(), description="NAME=value for Bazel's --define. C macros go in copts"
    )
    bazel_flags: tuple[BazelFlag, ...] = Field(default=(), description="Any other Bazel options")
    configure_env: dict[Variable, Line] = Field(
        default={}, description="Environment variables for ./configure in upstream mode"
    )
    overlays: dict[InnerPath, Line] = Field(
        default={}, description="Workspace paths, each with your folder to copy over it"
    )
    models: tuple[Annotated[Line | ModelEntry, BeforeValidator(_as_entry)], ...] = Field(
        default=(), description="Keep only the operators of these models, and test with them"
    )
    custom_ops: dict[Word, CustomOp] = Field(
        default={}, description="Your own operators, by their names in models"
    )
    python_versions: tuple[Version, ...] = Field(
        default=(), description="Pythons that smoke runs the wheel in, besides the system's own"
    )
    size_budgets: dict[FileName, Size] = Field(
        default={},
        description="The largest allowed size of a file with the libraries it needs, such as 2.5MB",
    )
    waive: dict[Name, Prose] = Field(
        default={}, description="Your reason for ignoring a lint finding or audit-RULE[.FILE]"
    )
    tuning: Tuning = Field(
        default_factory=Tuning, description="Switches for the speed-ups of a build"
    )
    proven: Annotated[Literal["run", "rendered", "no"], AnyCase] = Field(
        "no", description="How far its author has tested it. Not inherited"
    )

    @property
    def model_entries(self) -> list[ModelEntry]:
        return [ModelEntry(path=it) if isinstance(it, str) else it for it in self.models]


PREFIX = "audit-"
# The audit rules that `waive` accepts, as `audit-RULE` or `audit-RULE.FILE`. `machine` cannot be
# waived, because every other rule depends on it.
RULES = (
    *("loader", "float-abi", "instructions", "symbol-versions", "android-api-level"),
    *("page-alignment", "stack", "text-relocations", "search-paths", "exports", "size"),
    *("libraries", "string-abi", "undefined-symbols", "ruy-neon-kernels"),
)


def of_audit(waive: Mapping[str, str]) -> dict[str, str]:
    return {key: reason for key, reason in sorted(waive.items()) if key.startswith(PREFIX)}


def key_for(rule: str, file: str = "") -> str:
    """The key in `waive` for a rule, given as reports name it, such as `page alignment`."""
    suffix = f".{PurePosixPath(file).name}" if file else ""
    return f"{PREFIX}{rule.replace(' ', '-')}{suffix}".lower()


def reason_for(waivers: Mapping[str, str], rule: str, file: str = "") -> str:
    """The profile's reason for waiving the rule, or "" if it is not waived."""
    return waivers.get(key_for(rule, file)) or waivers.get(key_for(rule), "")
