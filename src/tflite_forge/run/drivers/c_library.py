"""Drives a library with the TFLite C API."""

from tflite_forge.config.products import Delegate, Symbols
from tflite_forge.models.format.strings import is_strings
from tflite_forge.run.binaries import ANY_PLUGIN
from tflite_forge.run.drivers.runner import Call, Library
from tflite_forge.run.setups import DEFAULT, MODEL, Setup, Workload


class CLibrary(Library):
    title = "C API"
    product = "libtensorflowlite_c"
    takes_steps = True

    @classmethod
    def can_apply(cls, delegate: Delegate) -> bool:
        return delegate.use.plugin or delegate.use.symbols is not None

    def _upload(self, setup: Setup, workload: Workload) -> Call:
        # Without a delegate, let the library resize the inputs, so that resizing is tested too.
        delegate = self._delegate(setup)
        self.device.put({MODEL: workload.sized_model if delegate else workload.model})
        arguments = ["tflite", "--model", MODEL, "--runs", str(workload.repeats)]
        arguments += self._input_arguments(workload)
        if len(workload.steps) > 1 or any(map(is_strings, workload.inputs)):
            arguments += ["--steps", str(len(workload.steps))]
        if setup.delegate == DEFAULT:
            arguments += ["--default-delegates", str(workload.operator_count)]
        if delegate:
            arguments += self._delegate_arguments(delegate, setup)
        return Call(arguments, {})

    def _delegate_arguments(self, delegate: Delegate, setup: Setup) -> list[str]:
        use = delegate.use
        arguments = ["--delegate", ANY_PLUGIN if use.plugin else delegate.name]
        if library := self.binaries.library_of(delegate):
            arguments += ["--delegate-library", self.installation.place(library)]
        if use.plugin:
            for key, value in use.options.at(setup.precision).items():
                arguments += ["--delegate-option", f"{key}={value}"]
        elif use.symbols:
            arguments += self._symbol_arguments(use.symbols, setup)
        return arguments

    def _symbol_arguments(self, symbols: Symbols, setup: Setup) -> list[str]:
        arguments = ["--delegate-create", symbols.create, "--delegate-delete", symbols.delete]
        if symbols.defaults:
            arguments += ["--delegate-defaults", symbols.defaults]
        if symbols.defaults_since:
            arguments += ["--delegate-defaults-since", symbols.defaults_since]
        is_64_bit = self.binaries.platform.is_64_bit
        for field in symbols.fields:
            word = field.word_64_bit if is_64_bit and field.word_64_bit else field.word
            place = f"{word},{field.later_word or word}"
            for change, value in (("set", field.value), ("or", field.bits)):
                if value is not None and field.precision in (None, setup.precision):
                    arguments += ["--delegate-field", f"{place},{change},{value}"]
        return arguments
