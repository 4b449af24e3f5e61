"""Lays out the folder that Bazel builds in: source trees, our layers, and the user's overlays."""

import os
import posixpath
import re
import shlex
import shutil
from collections.abc import Callable
from pathlib import Path

from tflite_forge.base.files import (
    confined,
    copy_tree_over,
    file_digest,
    remove,
    staged_folder,
    value_digest,
    write_atomically,
)
from tflite_forge.build.container import Builder
from tflite_forge.build.operators import add_custom_ops, keep_only, prune
from tflite_forge.config.yaml_files import config_error
from tflite_forge.plan.plan import BuildPlan
from tflite_forge.resolve.inputs import Inputs
from tflite_forge.resolve.store import Stored

_WORD = re.compile(r"[^\s=,@:'\"]+")
# An option that is directly followed by a file name, such as -Tlink.ld.
_SHORT_OPTION = re.compile(r"^-(include|imacros|[A-Z])")


def _workspace_key(builder: Builder, extra: object) -> str:
    plan, inputs = builder.plan, builder.inputs
    return value_digest(
        [
            [(component.title, component.digest) for component in inputs.components],
            # A tree that was unpacked again has new files to link to.
            [tree.folder.stat().st_mtime_ns for tree in (*inputs.trees, *inputs.overlays)],
            inputs.python_headers and inputs.python_headers.path.stat().st_mtime_ns,
            plan.variant.source.model_dump(mode="json"),
            {name: it.model_dump() for name, it in plan.variant.profile.custom_ops.items()},
            [(output.label, output.file) for output in plan.outputs],
            None if builder.operators is None else sorted(builder.operators),
            sorted(builder.tensor_types),
            extra,
        ]
    )


def ensure_workspace(
    builder: Builder,
    extra_key: object,
    is_unedited: Callable[[], bool],
    add_files: Callable[[Path, list[str]], None] | None = None,
) -> None:
    """Lays out the workspace unless it is current. The old one stays until the new is complete.

    `add_files` gets the new workspace and the kernel files that a selective build does not need.
    """
    key, marker = _workspace_key(builder, extra_key), builder.trees.parent / "key"
    if marker.is_file() and marker.read_text() == key and is_unedited():
        return
    plan, inputs, operators = builder.plan, builder.inputs, builder.operators
    source = plan.variant.source
    with staged_folder(builder.trees.parent) as staging:
        root = staging / builder.trees.name
        _lay_out_trees(builder, root)
        workspace, unneeded = root / source.workspace, []
        if operators is not None:
            stock = set(operators) - plan.variant.profile.custom_ops.keys()
            unneeded = keep_only(workspace, source, stock)
        add_custom_ops(workspace, plan.variant, inputs.overlays)
        if operators and builder.tensor_types:
            prune(workspace, source, operators, builder.tensor_types)
        if add_files:
            add_files(workspace, unneeded)
        if source.status:
            _write_status_script(root, plan, inputs)
        (staging / "key").write_text(key)
        Stored(staging).seal()


def _lay_out_trees(builder: Builder, root: Path) -> None:
    variant, inputs = builder.plan.variant, builder.inputs
    source = variant.source
    # Trees that are mounted read-only can share their files with the cache.
    place = shutil.copy2 if builder.writes_to_trees else os.link
    for tree in inputs.trees:
        copy_tree_over(tree.folder, confined(root, tree.path), place)
    present = {tree.path for tree in inputs.trees}
    absent = [tree.path for tree in source.trees.values() if tree.path not in present]
    for copy, original in source.copies.items():
        if not any(copy.startswith(f"{path}/") for path in absent):
            if not (root / original).is_file():
                location = variant.place("source", "copies", copy)
                raise config_error(location, f"the source has no {original}.")
            write_atomically(confined(root, copy), (root / original).read_bytes())
    for layer in inputs.layers:
        layer.copy_into(confined(root, source.workspace))
    if inputs.python_headers:
        folder, usr = confined(root, "forge/python/headers"), inputs.python_headers.path / "usr"
        copy_tree_over(usr / "include", folder / "include", place)
        copy_tree_over(next(usr.rglob("numpy/arrayobject.h")).parents[1], folder / "numpy", place)
    for link, target in source.links.items():
        if confined(root, link).is_symlink() or not (root / link).exists():
            remove(root / link)
            (root / link).symlink_to(os.path.relpath(root / target, (root / link).parent))
    # Copy outer overlays first. The profile's order must not matter, as the input key omits it.
    for overlay in sorted(inputs.overlays, key=lambda it: Path(it.path).parts):
        copy_tree_over(overlay.folder, confined(root, overlay.path), place)


def _write_status_script(root: Path, plan: BuildPlan, inputs: Inputs) -> None:
    """Replaces upstream's script, whose `git describe` fails on an archive or a shallow clone."""
    source = plan.variant.source
    # A library built from the user's own code must not report the version of the release.
    components = [it.component for it in (*inputs.trees, *inputs.overlays)]
    checkouts = [it.digest for it in components if it.origin == "checkout"]
    suffix = f"-local-{value_digest(checkouts)[:8]}" if checkouts else ""
    lines = []
    for key, value in source.status.items():
        if value.startswith("file:"):
            if not (file := root / value.removeprefix("file:")).is_file():
                location = plan.variant.place("source", "status", key)
                raise config_error(location, f"the source has no {value}.")
            value = " ".join(file.read_text().split())
        else:
            value += suffix
        lines.append(f"printf '%s\\n' {shlex.quote(f'{key} {value}')}\n")
    script = confined(root, f"{source.workspace}/forge/workspace_status.sh")
    write_atomically(script, "".join(lines))


def flag_file_digests(workspace: Path, plan: BuildPlan, *, linking: bool) -> list[str]:
    """The digests of the files that flags name, such as a response file or a linker script.

    Bazel does not track these files, so it would miss an edit to them.
    """
    flags = (flag.text for flag in plan.flags if linking or not flag.text.startswith("--linkopt="))
    words = {_SHORT_OPTION.sub("", word) for flag in flags for word in _WORD.findall(flag)}
    names = {posixpath.normpath(word.removeprefix(f"{plan.workdir}/")) for word in words}
    paths = (workspace / name for name in sorted(names) if not name.startswith(("/", "..")))
    # Unlike Path.is_file, this accepts a word that is too long for a file name.
    return [file_digest(path) for path in paths if os.path.isfile(path)]  # noqa: PTH113
