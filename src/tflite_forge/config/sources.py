"""What is compiled: pinned trees, and the Bazel that builds them.

A source's table of the operands that its kernels take.

A kind is a tensor type. With `q` before it, the tensor is quantized as a whole, and with `c` by
channel. A `*` after it stands for all three.
"""

from functools import cache
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, model_validator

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
)

QUANTIZED_TYPES = ("int4", "int8", "uint8", "int16")
# In the order of their bits in forge/fixes/operands.h.
KINDS = (
    *(f"{prefix}{name}" for name in QUANTIZED_TYPES for prefix in ("", "q", "c")),
    *("float32", "float16", "float64", "uint16", "int32", "uint32", "int64", "uint64"),
    *("bool", "complex64", "string"),
)
MOST_INPUTS = 3


@cache
def kinds_in(text: str) -> frozenset[str]:
    kinds = frozenset(
        prefix + word.removesuffix("*")
        for word in text.split()
        for prefix in (("", "q", "c") if word.endswith("*") else ("",))
    )
    if unknown := sorted(kinds.difference(KINDS)):
        raise ValueError(f"{unknown[0]!r} is not one of {', '.join(KINDS)}")
    return kinds


def _checked(text: str) -> str:
    kinds_in(text)
    return text


def _few(inputs: tuple[str, ...]) -> tuple[str, ...]:
    if len(inputs) > MOST_INPUTS:
        raise ValueError(f"a row describes at most {MOST_INPUTS} inputs")
    return inputs


Kinds = Annotated[str, AfterValidator(_checked)]


class OperandRow(Model):
    # Names and kinds are separated by spaces.
    operators: Annotated[str, AfterValidator(matching(r"[A-Z0-9_ ]+", "a list of operators"))]
    # For the leading inputs, and for the first output. What is not listed may be of any kind.
    inputs: Annotated[tuple[Kinds, ...], AfterValidator(_few)] = ()
    result: Kinds = ""
    # The highest rank of the listed inputs.
    rank: int | None = None


def as_c_rows(row: OperandRow) -> str:
    """Initializers for the library's own copy of the table."""

    def mask(text: str) -> str:
        return hex(sum(1 << KINDS.index(it) for it in kinds_in(text)))

    fields = f"{row.rank or 0}, {{{', '.join(map(mask, row.inputs))}}}, {mask(row.result)}"
    return "".join(f"{{BuiltinOperator_{name}, {fields}}},\n" for name in row.operators.split())


Commit = Annotated[str, AfterValidator(matching(r"[0-9a-f]{7,40}", "a commit id"))]
Tag = Annotated[str, AfterValidator(matching(r"\w[\w./+-]*", "the name of a tag"))]
Cpe = Annotated[str, AfterValidator(matching(r"[\w.-]+:[\w.-]+", "a CPE's vendor:product"))]


class Origin(Model):
    """One place that has a file or a tree: a path in Debian's pool, a URL, or a git commit."""

    debian: InnerPath | None = None
    url: Line | None = None
    sha256: Sha256 | None = None
    git: Line | None = None
    commit: Commit | None = None
    # Fetched in place of the commit, which it must point at. With it, `commit` may be abbreviated.
    tag: Tag | None = None
    submodules: tuple[InnerPath, ...] = ()
    # Where it holds another release than its tree's `version`.
    version: Line | None = None

    @model_validator(mode="after")
    def _is_pinned(self) -> Self:
        if sum(map(bool, (self.debian, self.url, self.git))) != 1:
            raise ValueError("an origin needs exactly one of debian, url and git")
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
        return self.url or self.git or f"debian:{self.debian}"

    @property
    def file_name(self) -> str:
        return self.address.split("?")[0].rpartition("/")[2]


class Tree(Model):
    """Source code, and where it lies in the build folder."""

    path: InnerPath
    version: Line = ""
    license: Line = ""
    # By this name a scanner finds its advisories.
    cpe: Cpe | None = None
    origins: tuple[Origin, ...]
    # File names in toolchains/patches.
    patches: tuple[InnerPath, ...] = ()
    # When given, only these paths of the archive or commit are used.
    keep: tuple[InnerPath, ...] = ()
    # Paths that no build reads. Origins that differ only in these have the same content.
    unread: tuple[InnerPath, ...] = ()


class Bazel(Model):
    """From `origins` when there are any, otherwise from conda-forge."""

    version: Version
    origins: tuple[Origin, ...] = ()
    conda_sha256: Sha256 | None = None


class Packages(Model):
    """Debian packages of a sysroot. Those in `alone` come without their dependencies."""

    include: tuple[Name, ...] = ()
    alone: tuple[Name, ...] = ()
    # Another suite, and packages that are taken from it alone.
    borrowed: dict[Name, tuple[Name, ...]] = {}
    # The releases of libstdc++ that it has. Empty for any.
    libstdcxx: tuple[Name, ...] = ()
    # A toolchain that can use one of them, for lint to name.
    toolchain: Name | None = None
    # What this suite lacks, so that lint can refuse it before a build.
    lacks: dict[Name, str] = {}


class Merging(Model):
    """Which files may share a translation unit. The longest matching pattern wins."""

    alone: tuple[Line, ...] = ()
    units: dict[Name, tuple[Line, ...]] = {}
    # By unit: options for all its files, in place of their own -O. The unit is then linked whole.
    options: dict[Name, tuple[Line, ...]] = {}
    shared_macros: tuple[Variable, ...] = ()


class Pruning(Model):
    """What a selective build cuts out besides the kernels of other operators."""

    # The file whose ParseTensors then refuses the tensor types that the kernels no longer have.
    tensor_parser: InnerPath
    # Delegates' files that switch over operators.
    visitors: tuple[InnerPath, ...] = ()
    # A file that nothing reaches on this source's systems, to the stub that upstream has for it.
    stubs: dict[InnerPath, InnerPath] = {}


class PythonModule(Model):
    """What a source needs to build Python's extension module, and what ships beside it."""

    name: Variable
    # Each version of Python that can be had, to the Debian suite that has its headers.
    versions: dict[Version, Name]
    # A suite, and its packages with headers that serve all those versions.
    headers: dict[Name, tuple[Name, ...]]
    # The oldest NumPy that the module loads with.
    numpy: Version
    # File name in the package, to its path in the workspace.
    files: dict[FileName, InnerPath]


class Replacement(Model):
    """What a source builds and ships for a product, in place of that product's own."""

    label: Label
    headers: tuple[InnerPath, ...]


class Source(Entry):
    # `lean` replaces WORKSPACE and downloads nothing in Bazel; `upstream` keeps the tree's own.
    mode: Literal["lean", "upstream"]
    tensorflow: Version
    # What the tree is of. A product says which families have it.
    family: Name = "tensorflow"
    # Says what stands in for the real trees or toolchain. Such a build is no evidence.
    rehearsal: Prose = ""
    lite_package: Label = "//tensorflow/lite"
    bazel: Bazel
    # The image recipe in upstream mode. In lean mode the toolchain names it.
    image: Name | None = None
    trees: dict[Name, Tree]
    # What its WORKSPACE clones with git. A bare clone in the site's archives serves instead.
    clones: tuple[Line, ...] = ()
    # The folder that holds WORKSPACE.
    workspace: InnerPath = "."
    # Folders of toolchains/workspaces that are laid over the trees, in order.
    layers: tuple[Name, ...] = ()
    # Destination to original, both in the build folder. Skipped if the destination's tree is.
    copies: dict[InnerPath, InnerPath] = {}
    links: dict[InnerPath, InnerPath] = {}
    # By Debian suite, under `any` for all of them.
    sysroots: dict[Name, Packages] = {}
    # Folders below the sysroot's /usr/include that go on the include path.
    include_folders: tuple[InnerPath, ...] = ()
    # The names that --config may take.
    configs: tuple[Line, ...] = ()
    bazel_flags: tuple[Line, ...] = ()
    configure_env: dict[Variable, str] = {}
    # Workspace status keys to their text, or to `file:PATH` for the content of a file.
    status: dict[Variable, Line] = {}
    # Macros, and the files that read them. Each build checks this against the tree.
    macro_readers: dict[Variable, tuple[InnerPath, ...]] = {}
    merging: Merging | None = None
    products: dict[Name, Replacement] = {}
    # The delegates that its C library applies by itself, where a profile has them.
    default_delegates: tuple[Name, ...] = ()
    # The file that registers the built-in operators, for selective builds.
    operator_registry: InnerPath | None = None
    # The same for the reference kernels.
    reference_registry: InnerPath | None = None
    # The library that compiles `operator_registry`, which a profile's `custom_ops` then join.
    registry_library: Label | None = None
    # Operators that its patches take further than its TensorFlow version, to their newest version.
    operator_versions: dict[Variable, int] = {}
    # An operator that has rows here runs only on the operands that one of them allows.
    operands: tuple[OperandRow, ...] = ()
    pruning: Pruning | None = None
    python: PythonModule | None = None

    @model_validator(mode="after")
    def _can_be_fetched(self) -> Self:
        if not self.trees or not all(tree.origins for tree in self.trees.values()):
            raise ValueError("a source needs a tree, and each tree an origin")
        return self
