"""Compiles a profile's own operators, and adds them to the registries that every product uses."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from tflite_forge.base.files import confined, walk, write_atomically
from tflite_forge.config.profile import CustomOp
from tflite_forge.config.variant import Variant
from tflite_forge.config.yaml_files import config_error
from tflite_forge.resolve.sources.trees import ResolvedTree

_PACKAGE = "forge/custom_ops"
_HEADERS = (".h", ".hh", ".hpp", ".inc")
# The libraries that an operator can use without listing them in `deps`.
_USUAL_DEPS = (
    "{lite}/c:common",
    "{lite}/kernels:kernel_util",
    "{lite}/kernels:padding",
    "{lite}/kernels/internal:tensor",
    "{lite}/kernels/internal:types",
    "{lite}:string_util",
    "@flatbuffers",
)
_CONSTRUCTOR = re.compile(r"^(\w+)::\1\(\) \{$.*?(?=^\})", re.MULTILINE | re.DOTALL)


def add_custom_ops(workspace: Path, variant: Variant, overlays: Sequence[ResolvedTree]) -> None:
    source, operators = variant.source, variant.profile.custom_ops
    if not (operators and source.operator_registry and source.registry_library):
        return
    _write_library(workspace, variant, overlays)
    declarations = "".join(map(_declaration, operators.values()))
    for registry in filter(None, (source.operator_registry, source.reference_registry)):
        text, found = _CONSTRUCTOR.subn(
            lambda it: it[0] + _registrations(operators), (workspace / registry).read_text(), 1
        )
        if not found:
            location = variant.place("source", "operator_registry")
            raise config_error(location, f"{registry} has no constructor that registers operators.")
        text = f"struct TfLiteRegistration;\n{declarations}{text}"
        write_atomically(confined(workspace, registry), text)
    package, _, name = source.registry_library.removeprefix("//").partition(":")
    rule = re.compile(rf'name = "{re.escape(name)}",.*?\bdeps = ', re.DOTALL)
    build = confined(workspace, f"{package}/BUILD")
    write_atomically(build, rule.sub(rf'\g<0>["//{_PACKAGE}"] + ', build.read_text(), 1))


def _write_library(workspace: Path, variant: Variant, overlays: Sequence[ResolvedTree]) -> None:
    """Copies the operators' files into a new package, so that an overlay needs no BUILD file."""
    operators = variant.profile.custom_ops
    files = {
        os.path.normpath(f"{overlay.path}/{name}"): Path(entry.path)
        for overlay in overlays
        for name, entry in walk(overlay.folder)
    }
    chosen = {path for path in files if path.endswith(_HEADERS)}
    for name, operator in operators.items():
        for index, path in enumerate(map(os.path.normpath, operator.sources)):
            if path not in files:
                place = variant.place("profile", "custom_ops", name, "sources", index)
                raise config_error(place, f"its overlay has no file {path}.")
            chosen.add(path)
    for path in chosen:
        write_atomically(confined(workspace, f"{_PACKAGE}/files/{path}"), files[path].read_bytes())
    deps = {it.replace("{lite}", variant.source.lite_package) for it in _USUAL_DEPS}
    rule = {
        "name": "custom_ops",
        "srcs": [f"files/{path}" for path in sorted(chosen)],
        "copts": [f"-iquote{_PACKAGE}/files"],
        "deps": sorted(deps.union(*(operator.deps for operator in operators.values()))),
    }
    arguments = "".join(
        f"    {key} = {json.dumps(value, ensure_ascii=False)},\n" for key, value in rule.items()
    )
    write_atomically(confined(workspace, f"{_PACKAGE}/BUILD"), f"cc_library(\n{arguments})\n")


def _declaration(operator: CustomOp) -> str:
    space, _, function = operator.function.rpartition("::")
    plain = f"TfLiteRegistration* {function}();"
    if all(file.endswith(".c") for file in operator.sources):
        plain = f'extern "C" {plain}'
    return f"namespace {space} {{ {plain} }}\n" if space else f"{plain}\n"


def _registrations(operators: Mapping[str, CustomOp]) -> str:
    return "".join(
        f"  AddCustom({json.dumps(name)}, ::{operator.function}());\n"
        for name, operator in operators.items()
    )
