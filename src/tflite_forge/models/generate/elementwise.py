"""Recipes for element-wise operators."""

from dataclasses import replace

import numpy as np

from tflite_forge.models.builder import options
from tflite_forge.models.format.graph import Array, Quantization
from tflite_forge.models.generate.draft import (
    APPROXIMATION,
    ARITHMETIC,
    EXACT,
    JUMPS,
    Draft,
    Rounding,
    camel,
    recipe,
    require,
)
from tflite_forge.models.generate.sample import Value

_CAST_TO = (
    "float32",
    "int32",
    "int64",
    "uint8",
    "int8",
    "int16",
    "bool",
    "uint32",
    "float16",
    "uint16",
    "float64",
    "complex64",
)


def activation(draft: Draft) -> int:
    """A random fused activation: none, RELU, RELU_N1_TO_1 or RELU6, as the schema numbers them."""
    return draft.pick((0, 0, 0, 1, 1, 2, 3))


def fixed_range(x: Value, signed: bool) -> Quantization | None:
    """The quantization that TFLite requires for results from 0 to 1, or from -1 to 1."""
    if not x.quantization:
        return None
    if x.type == "int16":
        return Quantization.per_tensor(2.0**-15)
    middle = 128 if x.type == "uint8" else 0
    return Quantization.per_tensor(*((2.0**-7, middle) if signed else (2.0**-8, middle - 128)))


def _rounding(x: Value) -> Rounding:
    """The rounding of an operator that only selects values, but may rescale a quantized tensor."""
    return ARITHMETIC if x.quantization else EXACT


def _is_integer(x: Value) -> bool:
    return "int" in x.type and not x.quantization


@recipe("ABS NEG RELU_N1_TO_1 RELU_0_TO_1 LOGICAL_NOT ZEROS_LIKE")
@recipe("RELU RELU6", weight=3)
def _selection(draft: Draft, name: str, x: Value) -> None:
    draft.add(name, [x], None, _rounding(x))


@recipe("SIGN CEIL FLOOR ROUND")
def _step(draft: Draft, name: str, x: Value) -> None:
    draft.add(name, [x], None, JUMPS)


@recipe("SQUARE EXP")
@recipe("SQRT RSQRT", positive=True)
def _power(draft: Draft, name: str, x: Value) -> None:
    # A lookup table is too coarse for a square root near zero.
    require(not (x.quantization and "SQRT" in name) or x.real.min() > x.real.max() / 30)
    # An int16 table has an entry every 128 steps, so it is inexact where the result clips.
    corner = 128 * x.quantization.scales[0] / 3 if x.quantization and name == "EXP" else 0
    draft.add(name, [x], None, replace(APPROXIMATION, floor=0, table=APPROXIMATION.table + corner))


@recipe("SIN COS ELU GELU LEAKY_RELU")
@recipe("HARD_SWISH", weight=2)
@recipe("LOG", positive=True)
def _curve(draft: Draft, name: str, x: Value) -> None:
    settings = {
        "GELU": options("Gelu", approximate=draft.chance(0.5)),
        "LEAKY_RELU": options("LeakyRelu", alpha=draft.pick((0.01, 0.2, 0.5, 1.5, -0.3))),
    }
    draft.add(name, [x], settings.get(name), APPROXIMATION)


@recipe("LOGISTIC TANH", weight=2)
def _sigmoid(draft: Draft, name: str, x: Value) -> None:
    # A small probability needs a small relative error, since its logarithm is often taken.
    rounding = replace(APPROXIMATION, floor=0.2 if name == "TANH" else 1e-3)
    draft.add(name, [x], None, rounding, quantization=fixed_range(x, signed=name == "TANH"))


def _operands(draft: Draft, x: Value, **how: bool) -> list[Value]:
    """Returns `x` and a second operand that broadcasts with it, in either order."""
    shape = list(x.shape)
    if draft.chance(0.55):
        shape = [1 if draft.chance(0.5) else it for it in shape][draft.between(0, len(shape)) :]
        if draft.chance(0.25):
            shape = [
                draft.size(5) if size == x.shape[at - len(shape)] == 1 else size
                for at, size in enumerate(shape)
            ]
    other = draft.partner(x, shape, **how)
    return [other, x] if draft.chance(0.3) and not how.get("positive") else [x, other]


@recipe("ADD MUL", weight=5)
@recipe("SUB DIV", weight=2)
def _arithmetic(draft: Draft, name: str, x: Value) -> None:
    operands = _operands(draft, x, positive=name == "DIV")
    settings = options(camel(name), fusedActivationFunction=activation(draft))
    if x.kind in ("complex64", "uint32"):
        settings.fusedActivationFunction = 0
    if name in ("ADD", "SUB"):
        settings.potScaleInt16 = False
    if name == "MUL" and _is_integer(x):
        # A product that wraps would be hidden by the activation.
        require(abs(operands[0].real * operands[1].real).max() <= np.iinfo(x.type).max)
    draft.add(name, operands, settings, ARITHMETIC, integral=_is_integer(x))


@recipe("SQUARED_DIFFERENCE")
@recipe("POW ATAN2", positive=True)
def _function_of_two(draft: Draft, name: str, x: Value) -> None:
    if name == "POW":
        exponent = np.full(x.shape[-1:], draft.between(0, 3) if _is_integer(x) else 1.5, np.float32)
        operands = [x, Value(exponent, x.type, x.quantization, "constant")]
    elif name == "ATAN2":
        operands = [draft.partner(x, x.shape), x]
    else:
        operands = _operands(draft, x)
    draft.add(name, operands, None, ARITHMETIC)


@recipe("MAXIMUM MINIMUM LOGICAL_AND LOGICAL_OR")
def _choice(draft: Draft, name: str, x: Value) -> None:
    draft.add(name, _operands(draft, x, same_scale=True))


@recipe("FLOOR_DIV FLOOR_MOD BITWISE_XOR RIGHT_SHIFT")
def _whole_numbers(draft: Draft, name: str, x: Value) -> None:
    # Powers of two divide floats exactly.
    second = 2.0 ** draft.random.integers(0, 3, x.shape[draft.between(0, len(x.shape)) :])
    if name != "RIGHT_SHIFT" and not x.type.startswith("u") and draft.chance(0.3):
        second = -second
    if name == "BITWISE_XOR" or (name != "RIGHT_SHIFT" and _is_integer(x)):
        second = second * 3
    other = Value(np.asarray(second, np.float32), x.type, x.quantization, "constant")
    require(not x.quantization)
    rounding = replace(ARITHMETIC, discontinuous=True) if name == "FLOOR_MOD" else JUMPS
    draft.add(name, [x, other], None, rounding, integral=_is_integer(x))


@recipe("EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL", weight=0.5)
def _comparison(draft: Draft, name: str, x: Value) -> None:
    require(x.type != "string" or draft.dynamic)
    draft.add(name, _operands(draft, x, same_scale=True), None, JUMPS, kinds=["bool"])


@recipe("SELECT SELECT_V2")
def _select(draft: Draft, name: str, x: Value) -> None:
    if name == "SELECT":
        operands = [x, draft.partner(x, x.shape, same_scale=True)]
        shape = draft.pick((x.shape, x.shape, x.shape[:1]))
    else:
        operands = _operands(draft, x, same_scale=True)
        shape = x.shape[draft.between(0, len(x.shape)) :]
    masks = [it for it in draft.values() if (it.type, it.shape) == ("bool", shape)]
    draft.add(name, [masks[-1] if masks else draft.fresh(shape, "bool"), *operands], like=x)


@recipe("ADD_N")
def _add_n(draft: Draft, name: str, x: Value) -> None:
    others = [draft.partner(x, x.shape) for _ in range(draft.between(1, 8))]
    draft.add(name, [x, *others], None, replace(ARITHMETIC, cancels=True))


@recipe("PRELU", ranks=(1, 2, 3, 4, 4, 4, 5))
def _prelu(draft: Draft, name: str, x: Value) -> None:
    shape = draft.pick((x.shape[-1:], (1, 1, x.shape[-1])[-len(x.shape) :], x.shape[1:], x.shape))
    slope = draft.tensor(draft.random.uniform(-0.5, 1, shape), x.kind, "constant")
    draft.add(name, [x, slope], None, APPROXIMATION)


def same(arrays: list[Array]) -> list[Array]:
    return arrays


@recipe("QUANTIZE", weight=3)
def _quantize(draft: Draft, name: str, x: Value) -> None:
    require(x.type == "float32" or x.quantization)
    kind = draft.pick(("qint8", "qint8", "quint8", "qint16"))
    draft.add(name, [x], None, ARITHMETIC, kinds=[kind], function=same)


@recipe("DEQUANTIZE", weight=3)
def _dequantize(draft: Draft, name: str, x: Value) -> None:
    require(x.type == "float16" or x.quantization)
    draft.add(name, [x], None, ARITHMETIC, kinds=["float32"], function=same)


@recipe("CAST")
def _cast(draft: Draft, name: str, x: Value) -> None:
    require(not x.quantization and x.type != "string")
    kind = draft.pick(_CAST_TO)

    def cast(arrays: list[Array]) -> list[Array]:
        return [np.trunc(arrays[0] * 1.0) if "int" in kind else arrays[0].astype(kind).real]

    draft.add(name, [x], None, JUMPS, kinds=[kind], function=cast)


@recipe("BUCKETIZE", weight=0.5)
def _bucketize(draft: Draft, name: str, x: Value) -> None:
    boundaries = sorted(np.unique(np.rint(draft.random.uniform(-5, 5, 4))) + 0.25)
    draft.add(name, [x], options("Bucketize", boundaries=boundaries), JUMPS, kinds=["index"])


@recipe("READ_VARIABLE", weight=0.5)
def _variable(draft: Draft, name: str, x: Value) -> None:
    # TFLite treats a variable of rank 0 as having unknown shape, which makes the graph dynamic.
    require(x.shape and x.type != "string")
    draft.add(name, [x], function=same)
