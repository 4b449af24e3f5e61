"""Wraps tflite_runtime.interpreter, which cannot be renamed, and accepts LiteRT's keywords."""

from tflite_runtime import interpreter as _runtime
from tflite_runtime.interpreter import Delegate, OpResolverType, SignatureRunner, load_delegate

__all__ = [
    "Delegate",
    "Interpreter",
    "InterpreterWithCustomOps",
    "OpResolverType",
    "SignatureRunner",
    "load_delegate",
]


class Interpreter(_runtime.Interpreter):
    """Accepts and ignores LiteRT's extra options, which only affect tuning and profiling."""

    def __init__(
        self,
        *arguments,
        experimental_default_delegate_latest_features=False,
        experimental_compress_quantization_zero_points=False,
        experimental_disable_delegate_node_fusion=False,
        experimental_force_delegate_node_profiling=False,
        **options,
    ):
        super().__init__(*arguments, **options)


class InterpreterWithCustomOps(_runtime.InterpreterWithCustomOps, Interpreter):
    pass
