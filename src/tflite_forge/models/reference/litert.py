"""Wraps LiteRT's interpreter. A bad model can crash it, so only the reference process uses it."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from tflite_forge.models.format.graph import Array
from tflite_forge.models.format.strings import is_strings, string_array
from tflite_forge.models.reference.substitutes import with_substitutes

# LiteRT's kernel sets: reference, optimised, and optimised with the XNNPACK delegate.
Kernels = Literal["BUILTIN_REF", "BUILTIN_WITHOUT_DEFAULT_DELEGATES", "BUILTIN"]
OPTIMISED: tuple[Kernels, ...] = ("BUILTIN_WITHOUT_DEFAULT_DELEGATES", "BUILTIN")
ALL_KERNELS: tuple[Kernels, ...] = ("BUILTIN_REF", *OPTIMISED)
# What LiteRT raises for a model or an input that it refuses.
REFUSALS = (ValueError, RuntimeError, MemoryError)


class Interpreter:
    def __init__(
        self, model: Path | bytes, kernels: Kernels = "BUILTIN_REF", keep_all: bool = False
    ) -> None:
        from ai_edge_litert import interpreter

        model = with_substitutes(model, exact=kernels == "BUILTIN_REF")
        source = {"model_path": str(model)} if isinstance(model, Path) else {"model_content": model}
        with warnings.catch_warnings(action="ignore"):
            self._litert: Any = interpreter.Interpreter(
                **source,
                num_threads=1,
                experimental_op_resolver_type=interpreter.OpResolverType[kernels],
                # When tensors share memory, LiteRT can overwrite one that is still needed.
                experimental_preserve_all_tensors=keep_all or kernels == "BUILTIN_REF",
            )
        self._inputs = self._litert.get_input_details()
        self._outputs = [it["index"] for it in self._litert.get_output_details()]
        self._shapes: list[tuple[int, ...]] | None = None

    def invoke(self, inputs: Sequence[Array]) -> list[Array]:
        # Allocating again would clear the model's state.
        if (shapes := [array.shape for array in inputs]) != self._shapes:
            for detail, shape in zip(self._inputs, shapes, strict=True):
                if self._shapes is not None or tuple(detail["shape"]) != shape:
                    self._litert.resize_tensor_input(detail["index"], shape)
            self._litert.allocate_tensors()
            self._shapes = shapes
        for detail, array in zip(self._inputs, inputs, strict=True):
            self._litert.set_tensor(detail["index"], array)
        self._litert.invoke()
        return [self.read(index) for index in self._outputs]

    @property
    def is_delegated(self) -> bool:
        """Whether XNNPACK took any operator. Valid after the first invoke."""
        return any(it["op_name"] == "DELEGATE" for it in self._litert._get_ops_details())

    def read(self, index: int) -> Array:
        array = np.asarray(self._litert.get_tensor(index))
        if array.dtype == object and any(it is None for it in array.flat):
            raise ValueError(f"the strings of tensor {index} were not written")
        return string_array(array.flat, array.shape) if is_strings(array) else array


def run_steps(
    model: Path | bytes, steps: Sequence[Sequence[Array]], kernels: Kernels = "BUILTIN_REF"
) -> list[list[Array]]:
    """Returns the outputs of each step, from a new interpreter."""
    interpreter = Interpreter(model, kernels)
    return [interpreter.invoke(inputs) for inputs in steps]
