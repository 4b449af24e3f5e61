"""Lean builds: our own WORKSPACE and toolchain, read-only trees, and no downloads in Bazel."""

import json
import os
import posixpath
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from tflite_forge.base.files import confined, walk, write_atomically
from tflite_forge.build.container import Builder
from tflite_forge.build.driver import bazel_run
from tflite_forge.build.operators import kept_rows
from tflite_forge.build.workspace import ensure_workspace, flag_file_digests
from tflite_forge.config.sources import Merging, as_c_rows
from tflite_forge.diagnose.diagnosis import Diagnosis
from tflite_forge.engine.base import Engine
from tflite_forge.plan.compilers import compiler_settings
from tflite_forge.resolve.sources.trees import ResolvedTree
from tflite_forge.resolve.store import Stored

_REPOSITORIES = "forge/repos"
_HEADERS = (".h", ".hh", ".hpp", ".inc", ".inl")
_INCLUDED_NAME = re.compile(rb'^\s*#\s*include\s*["<]([^">]+)', re.MULTILINE)


class LeanBuilder(Builder):
    writes_to_trees = False

    def prepare_workspace(self, *, for_shell: bool = False) -> None:
        plan = self.plan
        # Flags are in the key for `_write_stamps`. Scoped macros name only files that Bazel tracks.
        flags = [flag.text for flag in plan.flags if not flag.global_form]
        key = (compiler_settings(plan.variant), flags, plan.merges)
        ensure_workspace(self, key, Stored(self.trees.parent).is_intact, self._write_settings)

    def run_bazel(self, engine: Engine, log: Path, *, in_one_step: bool = False) -> dict[str, int]:
        with bazel_run(self, engine, log) as run:
            run.compile()
        return run.follower.actions

    @property
    def repositories(self) -> Path:
        return self.workspace / _REPOSITORIES

    def advice(self, diagnosis: Diagnosis) -> list[str]:
        is_merged = self.plan.merges and "forge/merged/units/" in diagnosis.excerpt
        if diagnosis.environment or not is_merged:
            return []
        return ["If two files clash, --set tuning.merge_units=false compiles them apart."]

    def _write_settings(self, workspace: Path, unneeded: list[str]) -> None:
        """Writes the generated files that our Starlark and C++ in the workspace read."""
        plan, source = self.plan, self.plan.variant.source
        repositories = [it.name for it in sorted(confined(workspace, _REPOSITORIES).glob("*/"))]
        for name in repositories:
            path = confined(workspace, f"{_REPOSITORIES}/{name}/WORKSPACE")
            write_atomically(path, f"workspace(name = {json.dumps(name)})\n")
        selection = {}
        if self.operators and self.tensor_types and source.pruning:
            selection["operators"] = sorted(self.operators)
            selection["tensor_types"] = sorted(self.tensor_types)
        merging = source.merging or Merging()
        units, options = self._units(workspace, merging)
        settings = {
            "repositories": repositories,
            "compilers": compiler_settings(plan.variant),
            "arch": plan.variant.profile.arch,
            "python": module.oldest if (module := plan.variant.python_module) else "",
            "selection": selection,
            "merged": {
                "binaries": {output.label: output.file for output in plan.outputs},
                "guests": [it.file for it in plan.outputs if it.is_python_module],
                "left_out": unneeded,
                "shared_macros": merging.shared_macros,
                "unit_options": options,
                "units": units,
            },
        }
        text = json.dumps(settings, indent=1, ensure_ascii=False)
        write_atomically(confined(workspace, "forge/settings.bzl"), f"SETTINGS = {text}\n")
        rows = "".join(map(as_c_rows, kept_rows(source, self.operators, self.tensor_types)))
        write_atomically(confined(workspace, "forge/fixes/operand_rows.inc"), rows)
        self._write_stamps(workspace)

    def _write_stamps(self, workspace: Path) -> None:
        """Writes digests of what Bazel does not track, as inputs of every compile and link."""
        inputs = self.inputs
        compiling = [root.digest for root in (inputs.image, inputs.sysroot) if root]
        compiling += [inputs.zig.folder.parent.name] if inputs.zig else []
        compiling += flag_file_digests(workspace, self.plan, linking=False)
        # A BUILD file can name a linker script too. Linking is quick, so any source edit relinks.
        linking = [tree.component.digest for tree in (*inputs.trees, *inputs.overlays)]
        for name, digests in (("stamp", compiling), ("link_stamp", linking)):
            text = "".join(f"{digest}\n" for digest in digests)
            write_atomically(confined(workspace, f"forge/toolchain/{name}.txt"), text)

    def _units(
        self, workspace: Path, merging: Merging
    ) -> tuple[dict[str, list[str]], dict[str, tuple[str, ...]]]:
        """Returns the files of each merged translation unit, as Bazel's paths, and its options.

        Files that read a scoped macro are compiled alone. So is all code that differs from the
        pinned release, because in one unit a file could silently call another's private overload.
        """
        plan, inputs, options = self.plan, self.inputs, dict(merging.options)
        if not plan.merges:
            return {}, options
        overlaid = _files_of(inputs.overlays)
        alone = overlaid.union(*plan.macro_readers.values())
        pinned = plan.variant.source.trees
        unpinned = _includers(workspace, overlaid) | _files_of(
            tree
            for tree in inputs.trees
            if (it := tree.component).origin == "checkout" or it.version != pinned[it.name].version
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
            if path in unpinned:
                # The file becomes a unit of its own, with the options of the unit that it left.
                name, options[path] = path, merging.options.get(name, ())
            units.setdefault(name, []).append(path.replace(f"{_REPOSITORIES}/", "external/", 1))
        return units, options


def _files_of(trees: Iterable[ResolvedTree]) -> set[str]:
    return {posixpath.normpath(f"{it.path}/{name}") for it in trees for name, _ in walk(it.folder)}


def _includers(workspace: Path, paths: set[str]) -> set[str]:
    """The files that include one of the headers in `paths`, directly or indirectly."""
    pending = {path for path in paths if path.endswith(_HEADERS)}
    if not pending:
        return set()
    readers: dict[str, list[str]] = {}
    for path, entry in walk(workspace):
        if path.endswith((".cc", *_HEADERS)) and entry.is_file():
            for name in map(os.fsdecode, _INCLUDED_NAME.findall(Path(entry.path).read_bytes())):
                for spelling in (name, posixpath.normpath(f"{path}/../{name}")):
                    readers.setdefault(spelling, []).append(path)
    found: set[str] = set()
    while pending:
        # Any folder may be on the include path, so try every suffix of the header's path. A bare
        # name counts only for `paths`. Otherwise <math.h> would match the release's own math.h.
        parts = (header := pending.pop()).split("/")
        for start in range(len(parts) if header in paths else max(len(parts) - 1, 1)):
            found.update(including := readers.pop("/".join(parts[start:]), []))
            pending.update(including)
    return found
