"""Edits the operators of a workspace.

A selective build keeps only the operators and tensor types that models use. A profile's own
operators are added to the registries that every product uses.
"""

import json
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import confined, walk, write_atomically
from tflite_forge.config.profile import CustomOp
from tflite_forge.config.sources import OperandRow, Pruning, Source
from tflite_forge.config.variant import Variant
from tflite_forge.config.yaml_files import config_error
from tflite_forge.resolve.sources.trees import ResolvedTree

_REGISTRATION = re.compile(r'\bAdd(?:Builtin\(\s*BuiltinOperator_(\w+)|Custom\(\s*"(\w+)")[^;]*;')
_DEFINITION = re.compile(r"TfLiteRegistration\s*\*\s*(Register_\w+)\(\)\s*\{")
_USE = re.compile(r"\b(Register_\w+)\(\)(?!\s*\{)")
_DECLARATION = re.compile(r"TfLiteRegistration\s*\*\s*Register_\w+\(\);")
_INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)
_TYPE_LABEL = re.compile(r"\bcase kTfLite((?:U?Int|Float|Complex)\d+|Bool|String):")
_OPERATOR_LABEL = re.compile(r"\bcase kTfLiteBuiltin(\w+):")
# Files that define no registration, but that only some operators need.
_OPTIONAL = re.compile(r"(lstm|rnn|gru|audio|mfcc|spectrogram).*\.cc$|/register_ref\.cc$")
_PARSER = "TfLiteStatus InterpreterBuilder::ParseTensors("
_CONVERSION = "ConvertTensorType(tensor->type(),"
_GUARD = """\
static TfLiteStatus ConvertKeptType(TensorType stored, TfLiteType* type, ErrorReporter* reporter) {{
  const std::string name = stored == 19 ? "INT2" : EnumNameTensorType(stored);
  if (std::string(" {names} ").find(" " + name + " ") != std::string::npos) {{
    return ConvertTensorType(stored, type, reporter);
  }}
  reporter->Report("This selective build left out the tensor type %s. Add the model to the "
                   "`models` of its profile, and build again.", name.c_str());
  return kTfLiteError;
}}

"""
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


def keep_only(workspace: Path, source: Source, operators: Collection[str]) -> list[str]:
    """Rewrites the operator registries, and returns the kernel files that are no longer needed."""
    text = (workspace / str(source.operator_registry)).read_text()
    known = {found[1] or found[2] for found in _REGISTRATION.finditer(text)}
    if unknown := sorted(set(operators) - known):
        raise InputError(
            f"The profile's models use {', '.join(unknown)}, which {source.name} does not have.",
            "Convert the model for this TensorFlow version, or choose a later source.",
        )
    kept = ""
    for registry in filter(None, (source.operator_registry, source.reference_registry)):
        text = (workspace / registry).read_text()
        text = _REGISTRATION.sub(lambda it: it[0] if (it[1] or it[2]) in operators else "", text)
        write_atomically(confined(workspace, registry), text)
        kept += text
    unneeded = _unneeded(workspace, f"{source.lite_package[2:]}/kernels", kept)
    return [path for path in unneeded if path != source.reference_registry]


def _unneeded(workspace: Path, kernels: str, registry: str) -> list[str]:
    """The files in the kernels' folder that the reduced `registry` does not need.

    A file is needed if it defines a registration that is in use, or if a needed file includes its
    header. Helpers that the rest of TFLite uses are always kept. A mistake here causes a link
    error, never a wrong result.
    """
    texts = {
        f"{kernels}/{name}": Path(entry.path).read_text(errors="replace")
        for name, entry in walk(workspace / kernels)
        if name.endswith((".cc", ".h")) and "test" not in name
    }
    defined_in = {name: path for path, text in texts.items() for name in _DEFINITION.findall(text)}

    def needs(text: str) -> set[str]:
        used = _USE.findall(_DECLARATION.sub("", text))
        headers = _INCLUDE.findall(text)
        paths = [*headers, *(header.removesuffix(".h") + ".cc" for header in headers)]
        return {path for path in (*paths, *map(defined_in.get, used)) if path and path in texts}

    optional = {*defined_in.values(), *filter(_OPTIONAL.search, texts)}
    pending = needs(registry)
    needed: set[str] = set()
    while pending:
        needed.add(path := pending.pop())
        pending |= needs(texts[path]) - needed
    return sorted(optional - needed)


def kept_rows(
    source: Source, operators: Collection[str] | None, tensor_types: Collection[str]
) -> list[OperandRow]:
    """The part of the operand table that a build needs. Without a selection, that is all of it."""
    rows = []
    for row in source.operands:
        names = [it for it in row.operators.split() if not operators or it in operators]
        # The other rows stay, since an operator without any is not checked.
        if names and not (row.in_float and tensor_types and not row.can_occur(tensor_types)):
            rows.append(row.model_copy(update={"operators": " ".join(names)}))
    return rows


def prune(
    workspace: Path, source: Source, operators: Collection[str], tensor_types: Collection[str]
) -> None:
    """Removes the `case` labels of other types and operators, so the compiler drops their code.

    The removed cases cannot occur. When a model loads, the registry refuses other operators, and
    the guard that is added here refuses other tensor types.
    """
    if not (pruning := source.pruning):
        return
    # Kernels keep sums in int32 tensors of their own, and unpack int4 to int8.
    internal = {"int32", *(["int8"] if "int4" in tensor_types else [])}
    if any(row.in_float for row in kept_rows(source, operators, tensor_types)):
        internal.add("float32")
    types = {name.lower() for name in (*tensor_types, *internal)}
    for kernel in sorted((workspace / source.lite_package[2:] / "kernels").glob("*.cc")):
        _edit(workspace, str(kernel.relative_to(workspace)), lambda it: _prune_kernel(it, types))
    names = {name.replace("_", "").lower() for name in operators}
    for visitor in pruning.visitors:
        _edit(workspace, visitor, lambda text: _without_labels(text, _OPERATOR_LABEL, names))
    for path, stub in pruning.stubs.items():
        write_atomically(confined(workspace, path), (workspace / stub).read_bytes())
    _edit(
        workspace, pruning.tensor_parser, lambda text: _with_type_guard(text, tensor_types, pruning)
    )


def _edit(workspace: Path, path: str, change: Callable[[str], str]) -> None:
    text = (workspace / path).read_text(errors="surrogateescape")
    if (changed := change(text)) != text:
        write_atomically(confined(workspace, path), changed.encode(errors="surrogateescape"))


def _prune_kernel(text: str, types: set[str]) -> str:
    """Leaves alone helpers, which the runtime shares, and files whose fall-throughs need labels."""
    if "TfLiteRegistration* Register" not in text or re.search(r"\[\[fallth|FALLTHROUGH", text):
        return text
    return _without_labels(text, _TYPE_LABEL, types)


def _without_labels(text: str, label: re.Pattern[str], kept: set[str]) -> str:
    return label.sub(lambda found: found[0] if found[1].lower() in kept else "", text)


def _with_type_guard(text: str, tensor_types: Collection[str], pruning: Pruning) -> str:
    if _PARSER not in text or _CONVERSION not in text:
        raise InputError(
            f"{pruning.tensor_parser} does not read tensor types where a selective build expects.",
            "Remove `pruning` from the source, or `models` from the profile.",
        )
    names = " ".join(sorted(re.sub(r"\W", "", name.upper()) for name in tensor_types))
    text = text.replace(_CONVERSION, "ConvertKeptType(tensor->type(),")
    return text.replace(_PARSER, _GUARD.format(names=names) + _PARSER)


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
