"""Lays out the folder that Bazel builds in: trees, forge's layers, overlays, generated files."""

import json
import os
import posixpath
import re
import shlex
import shutil
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from tflite_forge.base.files import (
    confined,
    lay,
    remove,
    staged_folder,
    value_digest,
    walk,
    write_atomically,
)
from tflite_forge.build import selective
from tflite_forge.build.custom_ops import add_custom_ops
from tflite_forge.build.selective import prune
from tflite_forge.build.untracked import named_by_flags
from tflite_forge.config.sources import Merging, as_c_rows
from tflite_forge.config.yaml_files import refusal
from tflite_forge.plan.compilers import compiler_settings
from tflite_forge.plan.plan import BuildPlan
from tflite_forge.resolve.inputs import Inputs
from tflite_forge.resolve.sources.trees import ResolvedTree
from tflite_forge.resolve.store import Stored

_REPOSITORIES = "forge/repos"
_EDITED = "edited"
_HEADERS = (".h", ".hh", ".hpp", ".inc", ".inl")
_INCLUDED_NAME = re.compile(rb'^\s*#\s*include\s*["<]([^">]+)', re.MULTILINE)


def prepare_workspace(
    folder: Path,
    plan: BuildPlan,
    inputs: Inputs,
    operators: Collection[str] | None,
    *,
    for_shell: bool = False,
    tensor_types: Collection[str] = (),
) -> None:
    """Lays the trees out again only when they would differ.

    What a shell writes into an upstream workspace lasts for further shells, but reaches no build.
    """
    source = plan.variant.source
    key = value_digest(
        [
            [(component.title, component.digest) for component in inputs.components],
            # A tree that was unpacked again has new files to link to.
            [tree.folder.stat().st_mtime_ns for tree in (*inputs.trees, *inputs.overlays)],
            source.model_dump(mode="json"),
            compiler_settings(plan.variant),
            # A lean stamp covers the files that flags name.
            [it.text for it in plan.flags if source.mode == "lean" and not it.global_form],
            sorted(tensor_types),
            {name: it.model_dump() for name, it in plan.variant.profile.custom_ops.items()},
            [root.path.stat().st_mtime_ns for root in inputs.pythons.values()],
            [(output.label, output.file) for output in plan.outputs],
            [plan.merges, plan.configure_env, None if operators is None else sorted(operators)],
        ]
    )
    marker = folder / "key"
    is_current = marker.is_file() and marker.read_text() == key
    # ./configure and Bazel write into an upstream workspace, so its seal would not hold.
    if source.mode == "upstream":
        is_current = is_current and (for_shell or not (folder / _EDITED).exists())
    if not is_current or (source.mode == "lean" and not Stored(folder).is_intact()):
        _make(folder, key, plan, inputs, operators, tensor_types)
    if for_shell and source.mode == "upstream":
        (folder / _EDITED).touch()


def _make(
    folder: Path,
    key: str,
    plan: BuildPlan,
    inputs: Inputs,
    operators: Collection[str] | None,
    tensor_types: Collection[str],
) -> None:
    source = plan.variant.source
    with staged_folder(folder) as staging:
        _lay_out(staging / "root", plan, inputs)
        workspace = staging / "root" / source.workspace
        left_out = []
        if operators is not None:
            stock = set(operators) - plan.variant.profile.custom_ops.keys()
            left_out = selective.keep_only(workspace, source, stock)
        add_custom_ops(workspace, plan.variant, inputs.overlays)
        selection = {}
        if operators and tensor_types and source.pruning:
            prune(workspace, source, operators, tensor_types)
            selection = {"operators": sorted(operators), "tensor_types": sorted(tensor_types)}
        if source.mode == "lean":
            _write_settings(workspace, plan, inputs, left_out, selection)
        if source.status:
            _write_status(staging / "root", plan, inputs)
        (staging / "key").write_text(key)
        Stored(staging).seal()


def _lay_out(root: Path, plan: BuildPlan, inputs: Inputs) -> None:
    source = plan.variant.source
    # The lean workspace is mounted read-only, so it can share files with the cache.
    place = os.link if source.mode == "lean" else shutil.copy2
    for tree in inputs.trees:
        lay(tree.folder, confined(root, tree.path), place)
    present = {tree.path for tree in inputs.trees}
    absent = [tree.path for tree in source.trees.values() if tree.path not in present]
    for copy, original in source.copies.items():
        if not any(copy.startswith(f"{path}/") for path in absent):
            if not (root / original).is_file():
                raise refusal(plan.variant.place("source", "copies", copy), f"no {original}.")
            write_atomically(confined(root, copy), (root / original).read_bytes())
    for layer in inputs.layers:
        layer.copy_into(confined(root, source.workspace))
    for version, headers in inputs.pythons.items():
        folder, usr = confined(root, f"forge/python/{version}"), headers.path / "usr"
        lay(usr / "include", folder / "include", place)
        lay(next(usr.rglob("numpy/arrayobject.h")).parents[1], folder / "numpy", place)
    for link, target in source.links.items():
        if confined(root, link).is_symlink() or not (root / link).exists():
            remove(root / link)
            (root / link).symlink_to(os.path.relpath(root / target, (root / link).parent))
    # Outer ones first: the order in the profile is no part of the input key.
    for overlay in sorted(inputs.overlays, key=lambda it: Path(it.path).parts):
        lay(overlay.folder, confined(root, overlay.path), place)


def _write_settings(
    workspace: Path,
    plan: BuildPlan,
    inputs: Inputs,
    left_out: list[str],
    selection: dict[str, list[str]],
) -> None:
    repositories = sorted(confined(workspace, _REPOSITORIES).glob("*/"))
    for repository in repositories:
        path = confined(workspace, f"{_REPOSITORIES}/{repository.name}/WORKSPACE")
        write_atomically(path, f"workspace(name = {json.dumps(repository.name)})\n")
    merging = plan.variant.source.merging or Merging()
    units, options = _units(workspace, merging, plan, inputs)
    settings = {
        "repositories": [repository.name for repository in repositories],
        "compilers": compiler_settings(plan.variant),
        "pythons": list(inputs.pythons),
        "selection": selection,
        "merged": {
            "binaries": {output.label: output.file for output in plan.outputs},
            "guests": [output.file for output in plan.outputs if output.python],
            "left_out": left_out,
            "shared_macros": merging.shared_macros,
            "unit_options": options,
            "units": units,
        },
    }
    text = json.dumps(settings, indent=1, ensure_ascii=False)
    write_atomically(confined(workspace, "forge/settings.bzl"), f"SETTINGS = {text}\n")
    rows = "".join(map(as_c_rows, plan.variant.source.operands))
    write_atomically(confined(workspace, "forge/fixes/operand_rows.inc"), rows)
    roots = (inputs.image, inputs.sysroot)
    compiling = [root.digest for root in roots if root]
    compiling += named_by_flags(workspace, plan, linking=False)
    # Linking is quick, so it is repeated after any edit: a build file can name a script too.
    linking = [tree.component.digest for tree in (*inputs.trees, *inputs.overlays)]
    for name, digests in (("stamp", compiling), ("link_stamp", linking)):
        text = "".join(f"{digest}\n" for digest in digests)
        write_atomically(confined(workspace, f"forge/toolchain/{name}.txt"), text)


def _units(
    workspace: Path, merging: Merging, plan: BuildPlan, inputs: Inputs
) -> tuple[dict[str, list[str]], dict[str, tuple[str, ...]]]:
    """Each unit's paths, as Bazel spells them, and its options.

    Files that a scoped macro is aimed at stay alone. So does all code but the release that the
    units were made for: in one unit, a file may silently call another's private overload.
    """
    options = dict(merging.options)
    if not plan.merges:
        return {}, options
    own = _files_of(inputs.overlays)
    alone = own | {path for paths in plan.choices.macro_readers.values() for path in paths}
    trees = plan.variant.source.trees
    unchecked = _includers(workspace, own) | _files_of(
        tree
        for tree in inputs.trees
        if (it := tree.component).origin == "checkout" or it.version != trees[it.name].version
    )
    units: dict[str, list[str]] = {name: [] for name in merging.units}
    patterns = [(pattern, name) for name, listed in merging.units.items() for pattern in listed]
    patterns.sort(key=lambda pair: -len(pair[0]))
    for path, _ in walk(workspace):
        if not path.endswith(".cc") or path.endswith("_test.cc") or path in alone:
            continue
        name = next((unit for pattern, unit in patterns if fnmatchcase(path, pattern)), None)
        if not name or any(fnmatchcase(path, pattern) for pattern in merging.alone):
            continue
        if path in unchecked:
            # A unit of one file, which keeps the options that it would have had.
            name, options[path] = path, merging.options.get(name, ())
        units.setdefault(name, []).append(path.replace(f"{_REPOSITORIES}/", "external/", 1))
    return units, options


def _files_of(trees: Iterable[ResolvedTree]) -> set[str]:
    return {posixpath.normpath(f"{it.path}/{name}") for it in trees for name, _ in walk(it.folder)}


def _includers(workspace: Path, paths: set[str]) -> set[str]:
    """The files that include a header among these, directly or not."""
    waiting = {path for path in paths if path.endswith(_HEADERS)}
    readers: dict[str, list[str]] = {}
    for path, entry in walk(workspace) if waiting else ():
        if path.endswith((".cc", *_HEADERS)) and entry.is_file():
            for name in map(os.fsdecode, _INCLUDED_NAME.findall(Path(entry.path).read_bytes())):
                for place in (name, posixpath.normpath(f"{path}/../{name}")):
                    readers.setdefault(place, []).append(path)
    found: set[str] = set()
    while waiting:
        # Any folder may be on the include path. But <math.h> is not the release's own math.h.
        parts = (header := waiting.pop()).split("/")
        for start in range(len(parts) if header in paths else max(len(parts) - 1, 1)):
            found.update(including := readers.pop("/".join(parts[start:]), []))
            waiting.update(including)
    return found


def _write_status(root: Path, plan: BuildPlan, inputs: Inputs) -> None:
    """Upstream's script runs `git describe`, which fails on an archive or a shallow clone."""
    source = plan.variant.source
    # A library made of the user's own code must not pass for the release.
    parts = [it.component for it in (*inputs.trees, *inputs.overlays)]
    own = [part.digest for part in parts if part.origin == "checkout"]
    suffix = f"-local-{value_digest(own)[:8]}" if own else ""
    lines = []
    for key, value in source.status.items():
        if value.startswith("file:"):
            if not (file := root / value.removeprefix("file:")).is_file():
                raise refusal(plan.variant.place("source", "status", key), f"no {value}.")
            value = " ".join(file.read_text().split())
        else:
            value += suffix
        lines.append(f"printf '%s\\n' {shlex.quote(f'{key} {value}')}\n")
    script = confined(root, f"{source.workspace}/forge/workspace_status.sh")
    write_atomically(script, "".join(lines))
