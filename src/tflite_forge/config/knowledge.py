"""What lint knows of TensorFlow's releases and of compiler flags."""

from typing import Literal

from tflite_forge.config.fields import Arch, Entry, Line, Model, Name, Os, Prose, Version


class TensorFlowRelease(Model):
    """TensorFlow versions from `since` up to the next row."""

    since: Version
    bazel_since: Version
    bazel_before: Version
    # The NDK major releases that its ./configure supports.
    ndks: tuple[int, ...]


class Defect(Model):
    since: Version = "0"
    before: Version = "99"
    arches: tuple[Arch, ...] = ()
    toolchains: tuple[Name, ...] = ()
    systems: tuple[Os, ...] = ()
    # When given, it applies only to a profile that has one of these.
    products: tuple[Name, ...] = ()
    # When given, it applies only to Android systems below this API level.
    android_api_before: int | None = None
    # It applies when any one of these options is in force, or always if there are none.
    flags: tuple[Line, ...] = ()
    severity: Literal["error", "warning"] = "error"
    reason: Prose
    fix: Prose


class Knowledge(Entry):
    """One file of configs/lint. All of them apply."""

    releases: tuple[TensorFlowRelease, ...] = ()
    defects: dict[Name, Defect] = {}
    # Machine flags, values of -march, -mcpu and -mfpu, and `+` extensions, to their needs: board
    # features, and instruction sets as boards spell them.
    needs: dict[Line, tuple[Line, ...]] = {}
