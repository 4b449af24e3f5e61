"""What is compiled: pinned trees, and the Bazel that builds them."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, model_validator

from tflite_forge.config.fields import (
    Entry,
    InnerPath,
    Label,
    Line,
    Model,
    Name,
    Sha256,
    Variable,
    Version,
    matching,
)

Commit = Annotated[str, AfterValidator(matching(r"[0-9a-f]{7,40}", "a commit id"))]
Tag = Annotated[str, AfterValidator(matching(r"\w[\w./+-]*", "the name of a tag"))]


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
    origins: tuple[Origin, ...]
    # File names in toolchains/patches.
    patches: tuple[InnerPath, ...] = ()
    # When given, only these paths of the archive are used.
    keep: tuple[InnerPath, ...] = ()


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
    # What this suite lacks, so that lint can refuse it before a build.
    lacks: dict[Name, str] = {}


class Merging(Model):
    """Which files may share a translation unit. The longest matching pattern wins."""

    alone: tuple[Line, ...] = ()
    units: dict[Name, tuple[Line, ...]] = {}
    shared_macros: tuple[Variable, ...] = ()


class Source(Entry):
    # `lean` replaces WORKSPACE and downloads nothing in Bazel; `upstream` keeps the tree's own.
    mode: Literal["lean", "upstream"]
    tensorflow: Version
    # What the tree is of. A product says which families have it.
    family: Name = "tensorflow"
    lite_package: Label = "//tensorflow/lite"
    bazel: Bazel
    # The image recipe in upstream mode. In lean mode the toolchain names it.
    image: Name | None = None
    trees: dict[Name, Tree]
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
    # The file that registers the built-in operators, for selective builds.
    operator_registry: InnerPath | None = None

    @model_validator(mode="after")
    def _can_be_fetched(self) -> Self:
        if not self.trees or not all(tree.origins for tree in self.trees.values()):
            raise ValueError("a source needs a tree, and each tree an origin")
        return self
