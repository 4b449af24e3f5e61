"""The files in configs/lint: facts about TensorFlow's releases, known defects and CPU flags."""

from typing import Literal

from pydantic import Field

from tflite_forge.config.fields import Arch, Entry, Line, Model, Name, Os, Prose, Version


class TensorFlowRelease(Model):
    """The tools that a range of TensorFlow versions can be built with."""

    since: Version = Field(description="The first TensorFlow version. The next row ends the range")
    bazel_since: Version = Field(description="The oldest Bazel that builds it")
    bazel_before: Version = Field(description="The first Bazel that is too new for it")
    ndks: tuple[int, ...] = Field(description="The major NDK releases that its ./configure accepts")


class Defect(Model):
    """A known problem. Lint reports it when every condition that is given holds."""

    since: Version = Field(default="0", description="The first affected TensorFlow version")
    before: Version = Field(default="99", description="The first version that has the fix")
    arches: tuple[Arch, ...] = Field(default=(), description="Only on these architectures")
    toolchains: tuple[Name, ...] = Field(default=(), description="Only with these toolchains")
    systems: tuple[Os, ...] = Field(default=(), description="Only on these operating systems")
    products: tuple[Name, ...] = Field(default=(), description="Only with one of these products")
    android_api_before: int | None = Field(
        default=None, description="Only on Android below this API level"
    )
    flags: tuple[Line, ...] = Field(default=(), description="Only with one of these flags")
    severity: Literal["error", "warning"] = Field(
        default="error", description="An error stops the build, and a warning does not"
    )
    reason: Prose = Field(description="What goes wrong")
    fix: Prose = Field(description="What the user should change")


class LintRules(Entry):
    """One file of configs/lint. Every file there applies to every profile."""

    releases: tuple[TensorFlowRelease, ...] = Field(
        default=(), description="The Bazel and NDK releases for each range of TensorFlow versions"
    )
    defects: dict[Name, Defect] = Field(
        default={}, description="Known problems, by the name under which lint reports them"
    )
    needs: dict[Line, tuple[Line, ...]] = Field(
        default={},
        description="The board features or instruction sets that are needed by a machine flag, a "
        "value of -march, -mcpu or -mfpu, or a `+` extension",
    )
