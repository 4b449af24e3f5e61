"""Sources: pinned source trees, the Bazel that builds them, and what their kernels accept."""

from collections.abc import Collection
from functools import cache
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from tflite_forge.config.fields import (
    Entry,
    FileName,
    InnerPath,
    Label,
    Line,
    Model,
    Name,
    Prose,
    Sha256,
    Variable,
    Version,
    matching,
    version_tuple,
)

Commit = Annotated[str, AfterValidator(matching(r"[0-9a-f]{7,40}", "a commit id"))]
Tag = Annotated[str, AfterValidator(matching(r"\w[\w./+-]*", "the name of a tag"))]
Cpe = Annotated[str, AfterValidator(matching(r"[\w.-]+:[\w.-]+", "a CPE's vendor:product"))]
WheelName = Annotated[
    str, AfterValidator(matching(r"\w[\w.]*(-[\w.+!]+){4,5}\.whl", "the file name of a wheel"))
]
# The start of the address of a file that pip downloads.
PIP = "pip:"

QUANTIZED_TYPES = ("int2", "int4", "int8", "uint8", "int16")
# An operand's kind is its tensor type, with the prefix `q` if it is quantized per tensor, `c` if
# per channel, or `b` if per block. The order is that of the bits in the library's operands.h.
KINDS = (
    *(f"{prefix}{name}" for name in QUANTIZED_TYPES for prefix in ("", "q", "c", "b")),
    *("float32", "float16", "float64", "uint16", "int32", "uint32", "int64", "uint64"),
    *("bool", "complex64", "string"),
)
MAX_INPUTS = 3


@cache
def kinds_in(text: str) -> frozenset[str]:
    """The kinds in a list such as `float32 int8*`, where `int8*` is int8, qint8 and cint8."""
    kinds = frozenset(
        prefix + word.removesuffix("*")
        for word in text.split()
        for prefix in (("", "q", "c") if word.endswith("*") else ("",))
    )
    if unknown := sorted(kinds.difference(KINDS)):
        raise ValueError(f"{unknown[0]!r} is not one of {', '.join(KINDS)}")
    return kinds


def _valid_kinds(text: str) -> str:
    kinds_in(text)
    return text


def _within_input_limit(inputs: tuple[str, ...]) -> tuple[str, ...]:
    if len(inputs) > MAX_INPUTS:
        raise ValueError(f"a row describes at most {MAX_INPUTS} inputs")
    return inputs


Kinds = Annotated[str, AfterValidator(_valid_kinds)]
Operators = Annotated[str, AfterValidator(matching(r"[A-Z0-9_ ]+", "a list of operators"))]


class OperandRow(Model):
    """One combination of operands that some operators compute correctly."""

    operators: Operators = Field(description="The operators' names, separated by spaces")
    inputs: Annotated[tuple[Kinds, ...], AfterValidator(_within_input_limit)] = Field(
        default=(),
        description="The allowed types of up to three leading inputs, such as `float32 qint8`. "
        "The prefix `q` means quantized per tensor, `c` per channel and `b` per block; `int8*` "
        "allows int8, qint8 and cint8. An input that is not listed may have any type",
    )
    result: Kinds = Field(default="", description="The allowed types of the first output")
    rank: int | None = Field(default=None, description="The highest rank of the listed inputs")
    in_float: bool = Field(
        default=False,
        description="Whether the operands are dequantized for the float32 kernel. Such a row "
        "applies only if no other does",
    )

    def can_occur(self, types: Collection[str]) -> bool:
        """Whether a model with only these tensor types can match. It may lack later inputs."""
        kinds = {prefix + name for name in types for prefix in ("", "q", "c", "b")}
        return all(kinds & kinds_in(it) for it in (*self.inputs[:2], self.result) if it)


def as_c_rows(row: OperandRow) -> str:
    """The row as C initializers, for the copy of the table that is compiled into the library."""

    def mask(text: str) -> str:
        return hex(sum(1 << KINDS.index(it) for it in kinds_in(text)))

    inputs = ", ".join(map(mask, row.inputs))
    fields = f"{row.rank or 0}, {int(row.in_float)}, {{{inputs}}}, {mask(row.result)}"
    return "".join(f"{{BuiltinOperator_{name}, {fields}}},\n" for name in row.operators.split())


class Origin(Model):
    """One place to get a file or a tree from. It has one of `debian`, `url`, `wheel` and `git`."""

    debian: InnerPath | None = Field(
        default=None, description="An archive's path on a Debian mirror, starting with pool/"
    )
    url: Line | None = Field(default=None, description="The URL of an archive or a file")
    wheel: WheelName | None = Field(
        default=None, description="The file name of a wheel, which pip downloads from its index"
    )
    sha256: Sha256 | None = Field(
        default=None, description="The file's checksum. Required except with `git`"
    )
    git: Line | None = Field(default=None, description="The address of a git repository")
    commit: Commit | None = Field(default=None, description="The commit id. Required with `git`")
    tag: Tag | None = Field(
        default=None,
        description="A tag to fetch, which must point at `commit`. The id may then be abbreviated",
    )
    submodules: tuple[InnerPath, ...] = Field(
        default=(), description="The paths of the git submodules to fetch too"
    )
    version: Line | None = Field(
        default=None, description="The release that this origin has, if not the tree's `version`"
    )

    @model_validator(mode="after")
    def _is_pinned(self) -> Self:
        if sum(map(bool, (self.debian, self.url, self.wheel, self.git))) != 1:
            raise ValueError("an origin needs exactly one of debian, url, wheel and git")
        if not (self.commit if self.git else self.sha256):
            raise ValueError(f"this origin needs its {'commit' if self.git else 'sha256'}")
        if self.commit and len(self.commit) < 40 and not self.tag:
            raise ValueError("without a tag, this origin needs a full commit id")
        return self

    @property
    def pin(self) -> str:
        return self.commit or self.sha256 or ""

    @property
    def address(self) -> str:
        if self.wheel:
            return f"{PIP}{self.wheel}"
        return self.url or self.git or f"debian:{self.debian}"

    @property
    def file_name(self) -> str:
        return self.wheel or self.address.split("?")[0].rpartition("/")[2]


class Tree(Model):
    """One project's source code, and its place in the build folder."""

    path: InnerPath = Field(description="Where the tree goes in the build folder")
    version: Line = Field(default="", description="Its version, for manifests and the SBOM")
    license: Line = Field(default="", description="Its SPDX licence identifier")
    cpe: Cpe | None = Field(
        default=None, description="Its CPE `vendor:product`, by which scanners find advisories"
    )
    origins: tuple[Origin, ...] = Field(
        description="Where to get it. Archives are tried in order, and then git repositories"
    )
    patches: tuple[InnerPath, ...] = Field(
        default=(), description="Files in toolchains/patches to apply, in order"
    )
    keep: tuple[InnerPath, ...] = Field(
        default=(), description="Use only these paths of the archive or commit. Empty means all"
    )
    unread: tuple[InnerPath, ...] = Field(
        default=(), description="Paths that no build reads. A lock ignores differences in them"
    )


class Bazel(Model):
    """The Bazel release that builds a source."""

    version: Version = Field(description="Bazel's version")
    origins: tuple[Origin, ...] = Field(
        default=(), description="Where to get its binary. Without any, it comes from conda-forge"
    )
    conda_sha256: Sha256 | None = Field(
        default=None, description="The checksum of conda-forge's package"
    )


class Packages(Model):
    """The Debian packages of a sysroot."""

    include: tuple[Name, ...] = Field(default=(), description="Packages, with their dependencies")
    alone: tuple[Name, ...] = Field(default=(), description="Packages, without their dependencies")
    borrowed: dict[Name, tuple[Name, ...]] = Field(
        default={}, description="Packages to take from each other suite, without their dependencies"
    )
    libstdcxx: tuple[Name, ...] = Field(
        default=(), description="The libstdc++ releases that the suite has. Empty means any"
    )
    toolchain: Name | None = Field(
        default=None, description="A toolchain that works with this suite, for lint to suggest"
    )
    lacks: dict[Name, str] = Field(
        default={}, description="Delegates that this suite cannot build, each with the reason"
    )


class Merging(Model):
    """Which files are compiled together as one translation unit."""

    alone: tuple[Line, ...] = Field(
        default=(), description="Patterns for the files that must be compiled separately"
    )
    units: dict[Name, tuple[Line, ...]] = Field(
        default={}, description="Patterns for the files of each unit. The longest match wins"
    )
    options: dict[Name, tuple[Line, ...]] = Field(
        default={},
        description="Compiler flags for a unit, which replace its files' own -O. Such a unit is "
        "linked whole",
    )
    shared_macros: tuple[Variable, ...] = Field(
        default=(),
        description="Macros that only their own library reads, so files that differ in them may "
        "still share a unit",
    )


class Pruning(Model):
    """What a selective build removes besides the kernels of unused operators."""

    tensor_parser: InnerPath = Field(
        description="The file with ParseTensors, which is made to refuse the removed tensor types"
    )
    visitors: tuple[InnerPath, ...] = Field(
        default=(), description="Delegates' files that have a `case` for each operator"
    )
    stubs: dict[InnerPath, InnerPath] = Field(
        default={}, description="Files that are never used here, each with the stub to replace it"
    )


class PythonModule(Model):
    """How to build the extension module of the Python wheel."""

    name: Variable = Field(description="The extension module's name")
    versions: dict[Version, Name] = Field(
        min_length=1,
        description="Python versions, each with the Debian suite that has its headers. The module "
        "is compiled for the stable ABI of the oldest, and loads in every later Python",
    )
    headers: dict[Name, tuple[Name, ...]] = Field(
        description="For each Debian suite, other header packages that the module needs"
    )
    numpy: Version = Field(description="The oldest NumPy that the module loads with")
    files: dict[FileName, InnerPath] = Field(
        description="The wheel's other files, each with its path in the workspace"
    )

    @property
    def oldest(self) -> str:
        return min(self.versions, key=version_tuple)


class Replacement(Model):
    """A label and headers that a source uses instead of a product's own."""

    label: Label = Field(description="The Bazel label to build")
    headers: tuple[InnerPath, ...] = Field(description="The headers to ship")


class Source(Entry):
    mode: Literal["lean", "upstream"] = Field(
        description="`lean` uses forge's WORKSPACE, in which Bazel downloads nothing. `upstream` "
        "keeps the tree's own"
    )
    tensorflow: Version = Field(description="The TensorFlow version that it is, or is based on")
    family: Name = Field(
        default="tensorflow",
        description="The project, such as deepspeech. Products and toolchains may require one",
    )
    rehearsal: Prose = Field(
        default="",
        description="For tests: says what replaces the real trees or toolchain. Such a build does "
        "not count as evidence",
    )
    lite_package: Label = Field(
        default="//tensorflow/lite", description="TFLite's Bazel package: `{lite}` in products"
    )
    bazel: Bazel = Field(description="The Bazel release that builds it")
    image: Name | None = Field(
        default=None,
        description="The file in toolchains/images to build in. In lean mode the toolchain decides",
    )
    toolchains: tuple[Name, ...] = Field(
        default=("debian-gcc14", "debian-gcc12", "zig"),
        min_length=1,
        description="A profile that names no toolchain gets the first of these that can build for "
        "its architecture and system",
    )
    trees: dict[Name, Tree] = Field(description="Its source trees by name, the main one first")
    clones: tuple[Line, ...] = Field(
        default=(),
        description="Git repositories that its WORKSPACE clones. A bare clone in the site's "
        "`archives` is used instead, if there is one",
    )
    workspace: InnerPath = Field(default=".", description="The folder that contains WORKSPACE")
    layers: tuple[Name, ...] = Field(
        default=(),
        description="Folders of toolchains/workspaces that are copied over the trees, in order",
    )
    copies: dict[InnerPath, InnerPath] = Field(
        default={},
        description="Files to copy within the build folder, as `destination: original`. A copy "
        "into a tree that the build does not use is skipped",
    )
    links: dict[InnerPath, InnerPath] = Field(
        default={}, description="Symbolic links to make within the build folder, as `link: target`"
    )
    sysroots: dict[Name, Packages] = Field(
        default={}, description="Sysroot packages for each Debian suite, or under `any` for all"
    )
    include_folders: tuple[InnerPath, ...] = Field(
        default=(), description="Folders below the sysroot's /usr/include to search for headers"
    )
    configs: tuple[Line, ...] = Field(
        default=(), description="The values of --config that lint accepts. Empty means any"
    )
    bazel_flags: tuple[Line, ...] = Field(default=(), description="Bazel flags for every build")
    configure_env: dict[Variable, str] = Field(
        default={}, description="Environment variables for TensorFlow's ./configure"
    )
    status: dict[Variable, Line] = Field(
        default={},
        description="Bazel's workspace status keys, each with its text or with `file:PATH`",
    )
    macro_readers: dict[Variable, tuple[InnerPath, ...]] = Field(
        default={},
        description="Macros, each with the files that use it, so that changing one recompiles only "
        "those files. Every build checks the lists against the tree",
    )
    merging: Merging | None = Field(
        default=None, description="Which files `tuning.merge_units` compiles together"
    )
    products: dict[Name, Replacement] = Field(
        default={}, description="Products whose label and headers differ in this source"
    )
    default_delegates: tuple[Name, ...] = Field(
        default=(), description="Delegates that its C library applies by default, if they are built"
    )
    own_xnnpack: bool = Field(
        default=False,
        description="Whether its layers put forge's own delegate behind XNNPACK's API",
    )
    operator_registry: InnerPath | None = Field(
        default=None, description="The file that registers the operators. Selective builds need it"
    )
    reference_registry: InnerPath | None = Field(
        default=None, description="The file that registers the reference kernels"
    )
    registry_library: Label | None = Field(
        default=None,
        description="The library that compiles `operator_registry`. `custom_ops` are added to it",
    )
    operator_versions: dict[Variable, int] = Field(
        default={}, description="The newest version of each operator that its patches add or extend"
    )
    operands: tuple[OperandRow, ...] = Field(
        default=(),
        description="An operator that has rows here is refused at load unless one of them allows "
        "its operands",
    )
    pruning: Pruning | None = Field(
        default=None, description="What a selective build removes besides unused kernels"
    )
    python: PythonModule | None = Field(default=None, description="How to build its Python wheel")

    @model_validator(mode="after")
    def _can_be_fetched(self) -> Self:
        if not self.trees or not all(tree.origins for tree in self.trees.values()):
            raise ValueError("a source needs a tree, and each tree an origin")
        return self
