"""Fixed networks with seeded weights, in float, int8 or hybrid form.

The small ones reach the important kernels and run quickly under qemu. The realistic ones are for
measuring speed. Weights are scaled to keep activations near unit size, so int8 ranges need no
calibration run, and a model has the same bytes on every machine. No operator version is newer than
TFLite 2.3.
"""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from tflite_forge.models.builder import ModelBuilder, options
from tflite_forge.models.format.graph import Array, Quantization

# hybrid: dense layers hold int8 weights, and everything else is float.
NetworkKind = Literal["float", "int8", "hybrid"]
KINDS: tuple[NetworkKind, ...] = ("float", "int8", "hybrid")

_SAME, _VALID = 0, 1
_NO_ACTIVATION, _RELU6 = 0, 3
_UNIT = Quantization.per_tensor(1 / 128)
_SIGNED = Quantization.per_tensor(5 / 128)
_RECTIFIED = Quantization.per_tensor(6 / 255, -128)
_PROBABILITY = Quantization.per_tensor(1 / 256, -128)


class Network:
    def __init__(self, kind: NetworkKind, seed: int = 0) -> None:
        self.builder = ModelBuilder(f"tflite-forge {kind} model")
        self._kind = kind
        self._int8 = kind == "int8"
        # numpy promises a fixed stream only for this older generator.
        self._random = np.random.RandomState(seed)
        self._ranges: dict[int, Quantization] = {}

    def input(self, name: str, shape: Sequence[int]) -> int:
        stored = ("int8", _UNIT) if self._int8 else ("float32", None)
        index = self.builder.input(name, shape, *stored)
        self._ranges[index] = _UNIT
        return index

    def _activation(self, name: str, shape: Sequence[int], span: Quantization) -> int:
        stored = ("int8", span) if self._int8 else ("float32", None)
        index = self.builder.tensor(name, shape, *stored)
        self._ranges[index] = span
        return index

    def _parameters(
        self, name: str, source: int, shape: Sequence[int], axis: int, gain: float, *, dense: bool
    ) -> list[int]:
        """Weights and bias for the output channels along `axis`."""
        channels = shape[axis]
        bound = gain * math.sqrt(3 * channels / math.prod(shape))
        weights = self._random.uniform(-bound, bound, shape)
        bias = self._random.uniform(-0.1, 0.2, channels)
        others = tuple(it for it in range(len(shape)) if it != axis)
        # Without this, the mean of rectified inputs would switch whole channels on or off.
        weights -= weights.mean(axis=others, keepdims=True)
        weight_span = bias_span = None
        stored_weights: Array = weights.astype(np.float32)
        stored_bias: Array = bias.astype(np.float32)
        if self._int8 or (dense and self._kind == "hybrid"):
            peaks = np.abs(weights).max(axis=None if dense else others, keepdims=True)
            scales = (peaks / 127).astype(np.float32)
            stored_weights = np.rint(weights / scales).astype(np.int8)
            weight_span = _symmetric(scales, axis)
            if self._int8:
                bias_scales = scales.ravel() * np.float32(self._ranges[source].scales[0])
                stored_bias = np.rint(bias / bias_scales).astype(np.int32)
                bias_span = _symmetric(bias_scales, 0)
        return [
            self.builder.constant(f"{name}/weights", stored_weights, weight_span),
            self.builder.constant(f"{name}/bias", stored_bias, bias_span),
        ]

    def _gain(self, source: int) -> float:
        """The weight gain that brings a tensor's spread back to about 1."""
        return {_UNIT: 1.7, _RECTIFIED: 1.6}.get(self._ranges.get(source, _SIGNED), 1.0)

    def _window_output(self, name: str, source: int, channels: int, stride: int, relu: bool) -> int:
        batch, height, width, _ = self.builder.shape(source)
        shape = [batch, math.ceil(height / stride), math.ceil(width / stride), channels]
        return self._activation(name, shape, _RECTIFIED if relu else _SIGNED)

    def conv(
        self, name: str, source: int, channels: int, size: int, stride: int = 1, relu: bool = True
    ) -> int:
        shape = [channels, size, size, self.builder.shape(source)[3]]
        parameters = self._parameters(name, source, shape, 0, self._gain(source), dense=False)
        result = self._window_output(name, source, channels, stride, relu)
        settings = options("Conv2D", **_window(stride, relu))
        version = 3 if self._int8 else 1
        self.builder.operator("CONV_2D", [source, *parameters], [result], settings, version)
        return result

    def depthwise(self, name: str, source: int, stride: int = 1) -> int:
        channels = self.builder.shape(source)[3]
        shape = [1, 3, 3, channels]
        parameters = self._parameters(name, source, shape, 3, self._gain(source), dense=False)
        result = self._window_output(name, source, channels, stride, relu=True)
        settings = options("DepthwiseConv2D", depthMultiplier=1, **_window(stride, relu=True))
        inputs, version = [source, *parameters], 3 if self._int8 else 1
        self.builder.operator("DEPTHWISE_CONV_2D", inputs, [result], settings, version)
        return result

    def dense(self, name: str, source: int, units: int, relu: bool = True) -> int:
        rows, width = self.builder.shape(source)
        gain = self._gain(source)
        parameters = self._parameters(name, source, [units, width], 0, gain, dense=True)
        result = self._activation(name, [rows, units], _RECTIFIED if relu else _SIGNED)
        settings = options(
            "FullyConnected", fusedActivationFunction=_RELU6 if relu else _NO_ACTIVATION
        )
        version = {"float": 1, "hybrid": 3, "int8": 4}[self._kind]
        self.builder.operator("FULLY_CONNECTED", [source, *parameters], [result], settings, version)
        return result

    def _simple(self, operator: str, inputs: Sequence[int], result: int, settings: object) -> int:
        self.builder.operator(operator, inputs, [result], settings, 2 if self._int8 else 1)
        return result

    def pool(self, name: str, source: int, size: int, mode: Literal["MAX", "AVERAGE"]) -> int:
        batch, height, width, channels = self.builder.shape(source)
        shape = [batch, height // size, width // size, channels]
        result = self._activation(name, shape, self._ranges[source])
        settings = options(
            "Pool2D",
            padding=_VALID,
            strideW=size,
            strideH=size,
            filterWidth=size,
            filterHeight=size,
        )
        return self._simple(f"{mode}_POOL_2D", [source], result, settings)

    def add(self, name: str, first: int, second: int) -> int:
        result = self._activation(name, self.builder.shape(first), _SIGNED)
        return self._simple("ADD", [first, second], result, options("Add"))

    def softmax(self, name: str, source: int, beta: float = 1.0) -> int:
        result = self._activation(name, self.builder.shape(source), _PROBABILITY)
        return self._simple("SOFTMAX", [source], result, options("Softmax", beta=beta))

    def reshape(self, name: str, source: int, shape: Sequence[int]) -> int:
        wanted = self.builder.constant(f"{name}/shape", np.array(shape, np.int32))
        result = self._activation(name, shape, self._ranges[source])
        settings = options("Reshape", newShape=list(shape))
        self.builder.operator("RESHAPE", [source, wanted], [result], settings)
        return result


def _window(stride: int, relu: bool) -> dict[str, int]:
    activation = _RELU6 if relu else _NO_ACTIVATION
    return {
        "padding": _SAME,
        "strideW": stride,
        "strideH": stride,
        "fusedActivationFunction": activation,
    }


def _symmetric(scales: Array, axis: int) -> Quantization:
    return Quantization(tuple(scales.ravel().tolist()), (0,) * scales.size, axis)


def smoke_model(kind: NetworkKind) -> bytes:
    """A small model with outputs `rows` (matrix-matrix), `logits` (matrix-vector), `classes`."""
    net = Network(kind)
    if kind == "hybrid":
        # As in a speech model: 16 time steps at once, and then a single wide row.
        steps = net.dense("steps", net.input("features", [16, 96]), 64)
        rows = net.dense("rows", steps, 32, relu=False)
    else:
        stem = net.conv("stem", net.input("image", [1, 16, 16, 3]), 16, size=3)
        mixed = net.conv("pointwise", net.depthwise("depthwise", stem), 16, size=1, relu=False)
        pooled = net.pool("max_pool", net.add("residual", mixed, stem), 2, "MAX")
        pooled = net.pool("average_pool", pooled, 2, "AVERAGE")
        rows = net.dense("rows", net.reshape("positions", pooled, [16, 16]), 32, relu=False)
    hidden = net.dense("hidden", net.reshape("flat", rows, [1, 512]), 128)
    logits = net.dense("logits", hidden, 24, relu=False)
    return net.builder.finish([rows, logits, net.softmax("classes", logits)])


# MobileNet v1: the channels and the stride of each separable block.
_BLOCKS = (
    *((64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2)),
    *((512, 1),) * 5,
    *((1024, 2), (1024, 1)),
)


def realistic_model(kind: NetworkKind) -> bytes:
    """MobileNet v1 at 224 x 224 in float or int8; for hybrid, a speech model's dense stack."""
    return _dense_stack() if kind == "hybrid" else mobilenet(kind)


def mobilenet(kind: NetworkKind, width: float = 1, size: int = 224) -> bytes:
    """`width` scales the channels, and `size` is the image's, a multiple of 32."""
    net = Network(kind)
    features = net.conv(
        "stem", net.input("image", [1, size, size, 3]), int(32 * width), size=3, stride=2
    )
    for number, (channels, stride) in enumerate(_BLOCKS, 1):
        features = net.depthwise(f"depthwise_{number}", features, stride)
        features = net.conv(f"pointwise_{number}", features, int(channels * width), size=1)
    pooled = net.reshape(
        "flat", net.pool("pool", features, size // 32, "AVERAGE"), [1, int(1024 * width)]
    )
    logits = net.dense("logits", pooled, 1000, relu=False)
    # The int8 reference softmax aborts on more than 512 classes that are about equally likely.
    return net.builder.finish([logits, net.softmax("classes", logits, beta=8.0)])


def _dense_stack() -> bytes:
    """DeepSpeech's widths for one time step, so every product is matrix by vector."""
    net = Network("hybrid")
    features = net.input("features", [1, 494])
    for number, units in enumerate((2048, 2048, 2048, 4096, 2048), 1):
        features = net.dense(f"dense_{number}", features, units)
    logits = net.dense("logits", features, 29, relu=False)
    return net.builder.finish([logits, net.softmax("classes", logits)])
