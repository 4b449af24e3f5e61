"""Digests of the files that actions read behind Bazel's back, so that an edit there counts."""

import os
import posixpath
import re
from pathlib import Path

from tflite_forge.base.files import file_digest
from tflite_forge.plan.plan import BuildPlan

_PATH = re.compile(r"[^\s=,@:'\"]+")
# An option that has its file right behind it, such as -Tlink.ld.
_SHORT_OPTION = re.compile(r"^-(include|imacros|[A-Z])")


def named_by_flags(workspace: Path, plan: BuildPlan, *, linking: bool) -> list[str]:
    """Of the workspace's files that a flag names, such as a response file or a linker script."""
    flags = (flag.text for flag in plan.flags if linking or not flag.text.startswith("--linkopt="))
    words = {_SHORT_OPTION.sub("", word) for flag in flags for word in _PATH.findall(flag)}
    names = {posixpath.normpath(word.removeprefix(f"{plan.workdir}/")) for word in words}
    inside = (name for name in sorted(names) if not name.startswith(("/", "..")))
    return [file_digest(path) for name in inside if os.path.isfile(path := workspace / name)]  # noqa: PTH113
