"""Recipes for the sizes and sequences that forge's delegate has special code for."""

from tflite_forge.models.builder import options
from tflite_forge.models.generate.draft import (
    APPROXIMATION,
    ARITHMETIC,
    RECIPES,
    Draft,
    recipe,
    require,
)
from tflite_forge.models.generate.elementwise import activation, fixed_range
from tflite_forge.models.generate.layers import SAME, VALID, convolve, padded
from tflite_forge.models.generate.sample import Value

_PRODUCERS = (
    *("CONV_2D", "CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "MUL"),
    *("BATCH_MATMUL", "MAX_POOL_2D", "RESIZE_BILINEAR", "MEAN"),
)
_FUNCTIONS = ("silu", "silu", "HARD_SWISH", "GELU", "LOGISTIC", "TANH")


def _then(draft: Draft, name: str, x: Value) -> Value:
    RECIPES[name].draw(draft, name, x)
    return draft.nodes[-1].outputs[0]


def _image(draft: Draft, x: Value, sides: tuple[int, int], channels: int) -> Value:
    require(not draft.nodes and x.kind in ("float32", "qint8", "quint8", "qint16"))
    shape = (draft.pick((1, 1, 1, 2)), draft.between(*sides), draft.between(*sides), channels)
    return draft.fresh(shape, x.kind)


def _tail(draft: Draft, x: Value) -> None:
    """Some of the operators that can join the step before them, in the order in which they can."""
    if draft.chance(0.15):
        x = _then(draft, "RESHAPE", x)
    if x.shape and draft.chance(0.5):
        other = draft.partner(x, x.shape)
        if x.shape[-1] > 1 and draft.chance(0.3):
            missing = draft.between(1, x.shape[-1] - 1)
            narrower = draft.fresh((*x.shape[:-1], x.shape[-1] - missing), x.kind)
            margins = [(0, 0)] * (len(x.shape) - 1) + [(0, missing)]
            other = draft.add("PAD", [narrower, draft.index(margins)])
        settings = options("Add", fusedActivationFunction=activation(draft), potScaleInt16=False)
        x = draft.add("ADD", draft.pick(([x, other], [other, x])), settings, ARITHMETIC)
    if x.shape and draft.chance(0.4):
        x = _then(draft, draft.pick(("PRELU", "LEAKY_RELU")), x)
    if draft.chance(0.4):
        x = _then(draft, draft.pick(("RELU", "RELU6", "MAXIMUM", "MINIMUM")), x)
    if draft.chance(0.4):
        _then(draft, draft.pick(_FUNCTIONS), x)


@recipe("silu")
def _silu(draft: Draft, _: str, x: Value) -> None:
    gate = fixed_range(x, signed=False)
    sigmoid = draft.add("LOGISTIC", [x], None, APPROXIMATION, quantization=gate)
    draft.add("MUL", draft.pick(([x, sigmoid], [sigmoid, x])), options("Mul"), ARITHMETIC)


@recipe("layer-and-tail", ranks=(4,), weight=10)
def _layer_and_tail(draft: Draft, _: str, x: Value) -> None:
    _tail(draft, _then(draft, draft.pick(_PRODUCERS), x))


@recipe("wide-convolution", weight=4)
def _wide_convolution(draft: Draft, _: str, x: Value) -> None:
    """Large enough for Winograd's algorithm, which needs 64 channels with AVX-512."""
    depth, channels = (draft.pick((16, 19, 32, 35, 64, 67)) for _ in range(2))
    x = _image(draft, x, (9, 15), depth)
    padding = draft.pick((SAME, SAME, VALID))
    x = padded(draft, x, draft.between(1, 3)) if draft.chance(0.2) else x
    _tail(draft, convolve(draft, "CONV_2D", x, (channels, 3, 3, depth), padding=padding))


@recipe("long-depthwise-rows", weight=3)
def _long_depthwise_rows(draft: Draft, _: str, x: Value) -> None:
    """Rows that fill several tiles of neighbouring pixels."""
    x = _image(draft, x, (5, 44), draft.size(17))
    side, stride = draft.pick((3, 5)), draft.between(1, 2)
    sliding = {"padding": draft.pick((SAME, VALID)), "strideH": stride, "strideW": stride}
    shape = (1, side, side, x.shape[3])
    _tail(draft, convolve(draft, "DEPTHWISE_CONV_2D", x, shape, "", **sliding))


@recipe("sparse-pointwise", weight=3)
def _sparse_pointwise(draft: Draft, _: str, x: Value) -> None:
    require(x.type == "float32")
    x = _image(draft, x, (5, 10), draft.between(24, 70))
    shape = (draft.between(24, 70), 1, 1, x.shape[3])
    _tail(draft, convolve(draft, "CONV_2D", x, shape, "sparse", padding=VALID))


@recipe("large-weights", weight=2)
def _large_weights(draft: Draft, _: str, x: Value) -> None:
    """Weights that are multiplied block by block, and that threads share by their columns."""
    x = _image(draft, x, (1, 7), draft.pick((96, 128, 200)))
    _tail(draft, convolve(draft, "CONV_2D", x, (draft.between(260, 350), 1, 1, x.shape[3])))
