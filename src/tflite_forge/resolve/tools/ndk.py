"""The Android NDK: the user's own, or the release that the toolchain pins."""

import os
import re
from pathlib import Path

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import file_digest, user_path
from tflite_forge.config.forge import Forge
from tflite_forge.config.sources import Tree
from tflite_forge.config.toolchains import Toolchain
from tflite_forge.resolve.components import Component
from tflite_forge.resolve.network.download import Unavailable
from tflite_forge.resolve.sources.trees import ensure_tree
from tflite_forge.resolve.store import Tool


def _revision(folder: Path) -> str:
    properties = folder / "source.properties"
    text = properties.read_text(errors="replace") if properties.is_file() else ""
    if found := re.search(r"^Pkg\.Revision\s*=\s*(\d[\w.-]*)", text, re.MULTILINE):
        return found[1]
    raise InputError(
        f"{folder} is not an Android NDK: no source.properties there names a revision.",
        "Point ANDROID_NDK_HOME at an unpacked NDK, or unset it to use the pinned one.",
    )


def installed_ndk(toolchain: Toolchain) -> Tool | None:
    """The NDK in ANDROID_NDK_HOME, if it is the toolchain's major release.

    Other releases are ignored, because CI images set the variable to their newest NDK, which most
    TensorFlow releases cannot use.
    """
    if not (home := os.environ.get("ANDROID_NDK_HOME")):
        return None
    found = _revision(folder := user_path(home).resolve())
    if found.split(".")[0] != toolchain.version.split(".")[0]:
        return None
    digest = file_digest(folder / "source.properties")
    own = Component(kind="toolchain", name="ndk", version=found, digest=digest, origin="checkout")
    return Tool(folder, own)


def ensure_ndk(forge: Forge, toolchain: Toolchain) -> Tool:
    if own := installed_ndk(toolchain):
        return own
    major = toolchain.version.split(".")[0]
    if home := os.environ.get("ANDROID_NDK_HOME"):
        forge.reporter.note(
            f"ANDROID_NDK_HOME holds NDK {_revision(user_path(home))}, but {toolchain.name} is "
            f"NDK {toolchain.version}; using the pinned one"
        )
    pinned = Tree(path=".", version=toolchain.version, origins=toolchain.ndk)
    try:
        tree = ensure_tree(forge, "ndk", pinned, ())
    except Unavailable as failure:
        failure.fix += f"\nOr point ANDROID_NDK_HOME at an unpacked NDK {major}."
        raise
    return Tool(tree.folder, tree.component.model_copy(update={"kind": "toolchain"}), tree.entry)
