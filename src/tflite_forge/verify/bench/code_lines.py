"""Writes the lines of C or Python with which a caller gets a contender's setup."""

import os
from collections.abc import Iterator

from tflite_forge.config.products import Delegate
from tflite_forge.run.drivers.python_wheel import PythonWheel
from tflite_forge.run.setups import DEFAULT, Setup
from tflite_forge.verify.bench.contenders import Contender


def code_for(contender: Contender) -> tuple[str, str]:
    """Returns the language and the lines."""
    if isinstance(contender.tool, PythonWheel):
        return "Python", "\n".join(_python(contender, contender.tool.module))
    return "C", "\n".join(_c(contender))


def _python(contender: Contender, module: str) -> Iterator[str]:
    setup, binaries = contender.setup, contender.entrant.binaries
    names, arguments = (
        ["Interpreter"],
        [repr(str(contender.case.path)), f"num_threads={setup.threads}"],
    )
    delegate = binaries.delegates.get(setup.delegate)
    if is_plugin := delegate and delegate.use.plugin:
        assert delegate
        names.append("load_delegate")
        library, options = binaries.library_of(delegate), delegate.use.options.at(setup.precision)
        place = str(binaries.files.get(library, library))
        arguments.append(f"experimental_delegates=[load_delegate({place!r}, {options!r})]")
    if is_plugin or not setup.is_delegated:
        names.append("OpResolverType")
        kind = "OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES"
        arguments.append(f"experimental_op_resolver_type={kind}")
    yield f"from {module} import {', '.join(sorted(names))}"
    yield f"interpreter = Interpreter({', '.join(arguments)})"


def _c(contender: Contender) -> Iterator[str]:
    setup, entrant = contender.setup, contender.entrant
    defaults = entrant.artifacts.manifest.default_delegates if entrant.artifacts else ()
    yield f"TfLiteModel* model = TfLiteModelCreateFromFile({_c_string(str(contender.case.path))});"
    yield "TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();"
    yield f"TfLiteInterpreterOptionsSetNumThreads(options, {setup.threads});"
    if setup.delegate not in (DEFAULT, *defaults) or setup.precision != "fp32":
        if defaults:
            yield "TfLiteInterpreterOptionsSetUseDefaultDelegates(options, false);"
        if setup.names_delegate:
            yield from _c_delegate(entrant.binaries.delegate(setup.delegate), setup)
            yield "TfLiteInterpreterOptionsAddDelegate(options, delegate);"
    yield "TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, options);"


def _c_delegate(delegate: Delegate, setup: Setup) -> Iterator[str]:
    if lines := delegate.use.c_lines.get(setup.precision):
        yield from (line.replace("{threads}", str(setup.threads)) for line in lines)
    elif delegate.use.plugin:
        options = delegate.use.options.at(setup.precision)
        for name, texts in (("keys", [*options]), ("values", [*options.values()])):
            yield f"char* {name}[] = {{{', '.join([*map(_c_string, texts), 'NULL'])}}};"
        create = f"tflite_plugin_create_delegate(keys, values, {len(options)}, NULL)"
        yield f"TfLiteDelegate* delegate = {create};"
    else:
        yield f"/* Create `delegate` here: {delegate.name}, in {setup.precision}. */"


def _c_string(text: str) -> str:
    def escaped(letter: str) -> str:
        is_plain = letter.isprintable() and letter not in '"\\?'
        return letter if is_plain else "".join(f"\\{byte:03o}" for byte in os.fsencode(letter))

    return f'"{"".join(map(escaped, text))}"'
