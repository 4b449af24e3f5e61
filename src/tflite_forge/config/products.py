"""Products, which are the files that a build makes, and the delegates that it can include."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from tflite_forge.config.fields import (
    AnyCase,
    Entry,
    FileName,
    InnerPath,
    Line,
    Model,
    Name,
    Os,
    Variable,
    Version,
    matching,
)

# A product's role decides which checks apply. `tflite-c` is a library with TFLite's C API, and
# `speech` one with the C API of DeepSpeech or Coqui STT.
Role = Literal[
    "benchmark",
    "tflite-c",
    "tflite-cxx",
    "tflite-static",
    "wheel",
    "wheel-alias",
    "speech",
    "runner",
    "delegate",
    "other",
]

_LABEL = r"(@[\w.-]*)?//(\{lite\}|[\w./+=,@~-])*(:[\w./+=,@~-]+)?"
ProductLabel = Annotated[str, AfterValidator(matching(_LABEL, "a label like //pkg:name"))]
PrecisionName = Annotated[Literal["fp32", "fp16"], AnyCase]
Position = Annotated[int, Field(ge=0, lt=128)]
Number = Annotated[int, Field(ge=-(2**31), lt=2**31)]


def _valid_regex(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"{text!r} is not a regular expression: {error}") from error
    return text


Regex = Annotated[Line, AfterValidator(_valid_regex)]


class Product(Entry):
    """In `label` and `headers`, {lite} stands for TFLite's folder in the source."""

    label: ProductLabel = Field(description="Its Bazel label, such as //app:libapp.so")
    label_before: dict[Version, ProductLabel] = Field(
        default={}, description="For a product that moved: its label before each TensorFlow version"
    )
    file: FileName | None = Field(
        default=None, description="The output's file name, if not the label's. A .so goes to lib/"
    )
    role: Role = Field(default="other", description="Which checks apply to it")
    headers: tuple[InnerPath, ...] = Field(
        default=(), description="Workspace paths to ship, with the headers that they include"
    )
    flat_headers: bool = Field(default=False, description="Ship the headers under their bare names")
    exports: tuple[Line, ...] = Field(default=(), description="Symbols that it must export")
    families: tuple[Name, ...] = Field(
        default=(), description="The source families that can build it. Empty means all"
    )
    modes: tuple[Literal["lean", "upstream"], ...] = Field(
        default=("lean", "upstream"), description="The source modes that can build it"
    )
    needs: tuple[Name, ...] = Field(default=(), description="Products that it needs at run time")


class OptionField(Model):
    """A 32-bit field to set in the C struct of a delegate's options."""

    word: Position = Field(description="Its position in the struct, counted in 32-bit words from 0")
    word_64_bit: Position | None = Field(
        default=None, description="Its position on a 64-bit system, if a pointer comes before it"
    )
    later_word: Position | None = Field(
        default=None,
        description="Its position in newer versions. It is used if the default there is not zero",
    )
    value: Number | Literal["threads"] | None = Field(
        default=None, description="The value to set in it; `threads` means the number of threads"
    )
    bits: Number | None = Field(default=None, description="Bits to set in it, after `value`")
    precision: PrecisionName | None = Field(
        default=None, description="Set it only when running at this precision"
    )


class Symbols(Model):
    """The C functions that create and delete a delegate."""

    create: Variable = Field(
        description="The function that creates it, from a pointer to the options or from null"
    )
    delete: Variable = Field(description="The function that deletes it")
    defaults: Variable | None = Field(
        default=None, description="The function that returns its default options as a struct"
    )
    defaults_since: Version | None = Field(
        default=None, description="Before this TensorFlow version, the options start as zeros"
    )
    fields: tuple[OptionField, ...] = Field(default=(), description="The options to set")


class ByPrecision(Model):
    """Names and values, some of which depend on the precision."""

    any: dict[Line, Line] = Field(default={}, description="Names and values for every precision")
    fp32: dict[Line, Line] = Field(default={}, description="Names and values for fp32 only")
    fp16: dict[Line, Line] = Field(default={}, description="Names and values for fp16 only")

    def only(self, precision: PrecisionName) -> dict[str, str]:
        return self.fp16 if precision == "fp16" else self.fp32

    def at(self, precision: PrecisionName) -> dict[str, str]:
        return self.any | self.only(precision)


class Use(Model):
    """How smoke, parity and bench apply a delegate."""

    library: Line | None = Field(
        default=None,
        description="Its library: a shipped file's name, which may contain `*`, or an absolute "
        "path on the device. Leave it out if the delegate is linked into each product",
    )
    plugin: bool = Field(
        default=False, description="The library exports tflite_plugin_create_delegate"
    )
    options: ByPrecision = Field(
        default_factory=ByPrecision, description="The options that a plugin is created with"
    )
    symbols: Symbols | None = Field(
        default=None, description="Its C functions, if it is not a plugin"
    )
    benchmark_flags: ByPrecision = Field(
        default_factory=ByPrecision,
        description="The flags of benchmark_model that turn it on, without their dashes",
    )
    benchmark_flags_when_unused: dict[Line, Line] = Field(
        default={}, description="The flags that stop benchmark_model from applying it by default"
    )
    c_lines: dict[PrecisionName, tuple[Line, ...]] = Field(
        default={},
        description="For each precision, the C that makes `delegate`, which bench prints for a "
        "winner. `{threads}` is the number of threads",
    )
    speech: bool = Field(default=False, description="libdeepspeech and libstt select it by name")
    python_default: bool = Field(
        default=False, description="Python's Interpreter applies it by default, if the wheel has it"
    )
    precisions: tuple[PrecisionName, ...] = Field(
        default=("fp32",), min_length=1, description="The precisions to try if the user names none"
    )
    own_precision: PrecisionName = Field(
        default="fp32", description="The precision that it uses by default"
    )
    portable: bool = Field(
        default=False, description="It needs no special hardware, so smoke always tries it"
    )


class Signs(Model):
    """How a delegate is recognised in binaries and logs."""

    in_binary: tuple[Line, ...] = Field(
        default=(), description="Whole C strings. A binary with any of them contains the delegate"
    )
    log_names: tuple[Line, ...] = Field(
        default=(), description="Other names, or parts of names, that TFLite's log uses for it"
    )
    log_counts: tuple[Regex, ...] = Field(
        default=(),
        description="Regular expressions for its log lines that give counts, in groups named "
        "`nodes`, `total`, `rest` or `kernels`",
    )
    log_refusals: Regex | None = Field(
        default=None, description="A regular expression for the heading of its refused operators"
    )
    log_no_driver: dict[Regex, Line] = Field(
        default={},
        description="Regular expressions for lines that show a missing driver, each with the "
        "explanation to report",
    )


class Delegate(Entry):
    systems: tuple[Os, ...] = Field(description="The operating systems that it can be built for")
    since: Version = Field(default="0", description="The first TensorFlow version that has it")
    flags: dict[Name, tuple[Line, ...]] = Field(
        default={}, description="Bazel flags for each operating system, or under `any` for all"
    )
    flags_when_absent: tuple[Line, ...] = Field(
        default=(), description="Bazel flags for a profile that does not list this delegate"
    )
    products: tuple[Name, ...] = Field(default=(), description="Products that it adds to a build")
    headers: tuple[InnerPath, ...] = Field(
        default=(), description="Its headers, which are shipped with the C library"
    )
    headers_since: Version = Field(
        default="0", description="The first TensorFlow version that has those headers"
    )
    trees: tuple[Name, ...] = Field(
        default=(), description="Trees of a lean source that are fetched only for this delegate"
    )
    use: Use = Field(
        default_factory=Use,
        description="How checks apply it. If left out, the built-in file of this name supplies it",
    )
    signs: Signs = Field(
        default_factory=Signs,
        description="How to recognise it. If left out, the built-in file of this name supplies it",
    )
