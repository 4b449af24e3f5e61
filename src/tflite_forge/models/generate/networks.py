"""Fixed networks with seeded weights, in float, int8 or hybrid form.

The small ones reach the important kernels and run quickly under qemu. MobileNet is for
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

    def _activation(self, name: str, shape: Sequence[int], quantization: Quantization) -> int:
        stored = ("int8", quantization) if self._int8 else ("float32", None)
        index = self.builder.tensor(name, shape, *stored)
        self._ranges[index] = quantization
        return index

    def _parameters(self, name: str, source: int, shape: Sequence[int], axis: int) -> list[int]:
        """Weights and bias for the output channels along `axis`."""
        dense = len(shape) == 2
        # This gain keeps the output's standard deviation near 1.
        gain = {_UNIT: 1.7, _RECTIFIED: 1.6}.get(self._ranges.get(source, _SIGNED), 1.0)
        channels = shape[axis]
        bound = gain * math.sqrt(3 * channels / math.prod(shape))
        weights = self._random.uniform(-bound, bound, shape)
        bias = self._random.uniform(-0.1, 0.2, channels)
        others = tuple(it for it in range(len(shape)) if it != axis)
        # Without this, the mean of rectified inputs would switch whole channels on or off.
        weights -= weights.mean(axis=others, keepdims=True)
        weight_quantization = bias_quantization = None
        stored_weights: Array = weights.astype(np.float32)
        stored_bias: Array = bias.astype(np.float32)
        if self._int8 or (dense and self._kind == "hybrid"):
            peaks = np.abs(weights).max(axis=None if dense else others, keepdims=True)
            scales = (peaks / 127).astype(np.float32)
            stored_weights = np.rint(weights / scales).astype(np.int8)
            weight_quantization = _symmetric(scales, axis)
            if self._int8:
                bias_scales = scales.ravel() * np.float32(self._ranges[source].scales[0])
                stored_bias = np.rint(bias / bias_scales).astype(np.int32)
                bias_quantization = _symmetric(bias_scales, 0)
        return [
            self.builder.constant(f"{name}/weights", stored_weights, weight_quantization),
            self.builder.constant(f"{name}/bias", stored_bias, bias_quantization),
        ]

    def conv(
        self, name: str, source: int, channels: int, size: int, stride: int = 1, relu: bool = True
    ) -> int:
        shape = [channels, size, size, self.builder.shape(source)[3]]
        return self._convolve("CONV_2D", name, source, shape, stride, relu)

    def depthwise(self, name: str, source: int, stride: int = 1) -> int:
        shape = [1, 3, 3, self.builder.shape(source)[3]]
        return self._convolve("DEPTHWISE_CONV_2D", name, source, shape, stride, relu=True)

    def _convolve(
        self, operator: str, name: str, source: int, kernel: list[int], stride: int, relu: bool
    ) -> int:
        if operator == "CONV_2D":
            axis, settings = 0, options("Conv2D", padding=_SAME)
        else:
            axis, settings = 3, options("DepthwiseConv2D", padding=_SAME, depthMultiplier=1)
        settings.strideW = settings.strideH = stride
        settings.fusedActivationFunction = _RELU6 if relu else _NO_ACTIVATION
        inputs = [source, *self._parameters(name, source, kernel, axis)]
        batch, height, width, _ = self.builder.shape(source)
        shape = [batch, math.ceil(height / stride), math.ceil(width / stride), kernel[axis]]
        result = self._activation(name, shape, _RECTIFIED if relu else _SIGNED)
        self.builder.operator(operator, inputs, [result], settings, 3 if self._int8 else 1)
        return result

    def dense(self, name: str, source: int, units: int, relu: bool = True) -> int:
        rows, width = self.builder.shape(source)
        parameters = self._parameters(name, source, [units, width], 0)
        result = self._activation(name, [rows, units], _RECTIFIED if relu else _SIGNED)
        activation = _RELU6 if relu else _NO_ACTIVATION
        settings = options("FullyConnected", fusedActivationFunction=activation)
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
        window = dict.fromkeys(("strideW", "strideH", "filterWidth", "filterHeight"), size)
        settings = options("Pool2D", padding=_VALID, **window)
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


def _symmetric(scales: Array, axis: int) -> Quantization:
    return Quantization(tuple(scales.ravel().tolist()), (0,) * scales.size, axis)


def smoke_model(kind: NetworkKind) -> bytes:
    """Outputs `rows` of a matrix product, `logits` of a matrix-vector product, and `classes`."""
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


def mobilenet(kind: NetworkKind, width: float = 1, size: int = 224) -> bytes:
    """MobileNet v1. `width` scales the channels, and the image's `size` is a multiple of 32."""
    net = Network(kind)
    image = net.input("image", [1, size, size, 3])
    features = net.conv("stem", image, int(32 * width), size=3, stride=2)
    for number, (channels, stride) in enumerate(_BLOCKS, 1):
        features = net.depthwise(f"depthwise_{number}", features, stride)
        features = net.conv(f"pointwise_{number}", features, int(channels * width), size=1)
    pooled = net.pool("pool", features, size // 32, "AVERAGE")
    flat = net.reshape("flat", pooled, [1, int(1024 * width)])
    logits = net.dense("logits", flat, 1000, relu=False)
    # The int8 reference softmax aborts on more than 512 classes that are about equally likely.
    # A large beta spreads them apart.
    return net.builder.finish([logits, net.softmax("classes", logits, beta=8.0)])
