"""Which operators forge's own XNNPACK delegate takes. native/delegate/support.cc has the rules."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from tflite_forge.models.format.graph import Graph, Operator, Tensor

# A letter for each input: (a)ctivations, (k) constant activations, (w)eights, (b)ias, constant
# (p)arameters, a (s)hape, or a (r)esource. A capital may be left out, and * repeats.
_FORMS = {
    "a": """ABS AVERAGE_POOL_2D CEIL DEPTH_TO_SPACE DEQUANTIZE ELU EXP FLOOR GELU HARD_SWISH
        LEAKY_RELU LOG LOGISTIC MAX_POOL_2D NEG QUANTIZE RELU RELU_0_TO_1 RELU6 RELU_N1_TO_1 ROUND
        RSQRT SOFTMAX SPACE_TO_DEPTH SQRT SQUARE SQUEEZE TANH UNPACK""",
    "aa": "ADD DIV MAXIMUM MINIMUM MUL PRELU SQUARED_DIFFERENCE SUB",
    "a*": "CONCATENATION PACK",
    "ap": "BROADCAST_TO EXPAND_DIMS MEAN PAD REDUCE_MAX REDUCE_MIN SUM TILE TRANSPOSE",
    "apK": "PADV2",
    "app": "SLICE SPLIT_V",
    "appp": "STRIDED_SLICE",
    "pa": "SPLIT",
    "aS": "RESHAPE",
    "as": "RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR",
    "aw": "BATCH_MATMUL",
    "awB": "CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED",
    "awb": "Convolution2DTransposeBias",
    "swaB": "TRANSPOSE_CONV",
    "r": "READ_VARIABLE",
    "ra": "ASSIGN_VARIABLE",
}
INPUTS = {name: letters for letters, names in _FORMS.items() for name in names.split()}
_INTEGERS, _STEPS = ("int32", "int64"), ("int8", "uint8", "int16")
_LAST_CLAMP = 3
_COMPUTED = "its weights or parameters are not constants"


def refusals(graph: Graph) -> dict[int, str]:
    """For each operator's index, why the delegate leaves it. Empty if it takes it."""
    rules = _Rules(graph)
    folded = {it.index for it in graph.operators if rules.folds(it)}
    needed, reasons = {it.index for it in graph.outputs}, {}
    for operator in reversed(graph.operators):
        if operator.index not in folded:
            reason = rules.refusal(operator)
        else:
            reason = "another kernel reads its result" if operator.outputs[0] in needed else ""
        reasons[operator.index] = reason
        needed.update(operator.inputs if reason else ())
    return reasons


def _why_not_activations(tensor: Tensor) -> str:
    if tensor.type == "float32" and not tensor.sparse:
        return ""
    scales = tensor.quantization.scales if tensor.quantization else ()
    if tensor.type not in _STEPS or tensor.sparse:
        return f"not supported for {'sparse ' * tensor.sparse}{tensor.type}"
    has_one_scale = len(scales) == 1 and scales[0] >= np.finfo(np.float32).tiny
    return "" if has_one_scale else f"{tensor.type} needs one scale for the whole tensor"


def _why_not_options(operator: Operator) -> str:
    options: Mapping[str, int] = vars(operator.options) if operator.options else {}
    if options.get("fusedActivationFunction", 0) > _LAST_CLAMP and operator.name != "CONCATENATION":
        return "its activation is not a clamp"
    if any(map(options.get, ("ellipsisMask", "newAxisMask", "offset"))):
        return "it has an ellipsis, a new axis or an offset"
    if options.get("weightsFormat"):
        return "its weights are shuffled"
    return "beta is not positive" if options.get("beta", 1) <= 0 else ""


@dataclass
class _Rules:
    graph: Graph
    # The results that need no step: unpacked constants, and the handles of variables.
    unpacked: set[int] = field(default_factory=set)
    handles: set[int] = field(default_factory=set)

    def is_constant(self, tensor: Tensor) -> bool:
        return tensor.constant or tensor.index in self.unpacked

    def folds(self, operator: Operator) -> bool:
        inputs, results = self.graph.inputs_of(operator), self.graph.outputs_of(operator)
        if operator.name == "VAR_HANDLE":
            self.handles.update(operator.outputs)
            return True
        if len(inputs) != 1 or len(results) != 1 or not self.is_constant(inputs[0]):
            return False
        dequantizes = operator.name == "DEQUANTIZE" and results[0].type == "float32"
        if unpacks := operator.name == "DENSIFY" if inputs[0].sparse else dequantizes:
            self.unpacked.update(operator.outputs)
        return unpacks

    def refusal(self, operator: Operator) -> str:
        if not (letters := INPUTS.get(operator.name)):
            return "a custom operator" if operator.custom else "not supported"
        results = self.graph.outputs_of(operator)
        reasons = [_why_not_options(operator), *map(_why_not_activations, results)]
        if operator.name == "READ_VARIABLE" and not results[0].shape:
            reasons.append("its shape is known only when it runs")
        if not self._has_computed_operands(operator):
            letters = "a" * len(operator.inputs) if "*" in letters else letters
            given = [*operator.inputs, -1, -1]
            for letter, index in zip(letters, given, strict=False):
                if index >= 0:
                    reasons.append(self._why_not(letter.lower(), self.graph.tensors[index]))
                elif letter.islower():
                    reasons.append("an input is missing")
            if "w" in letters and not any(reasons):
                reasons.append(self._why_not_layer(operator, letters))
        return next(filter(None, reasons), "")

    def _why_not(self, letter: str, tensor: Tensor) -> str:
        if letter == "r":
            return "" if tensor.index in self.handles else "its variable is not from a VAR_HANDLE"
        if letter not in "as" and not self.is_constant(tensor):
            return _COMPUTED
        if letter in "ak":
            return _why_not_activations(tensor)
        fits = tensor.type in _INTEGERS
        if letter in "wb":
            is_quantized = fits if letter == "b" else bool(tensor.quantization or tensor.scheme)
            fits = not tensor.sparse and (tensor.type == "float32" or is_quantized)
        return "" if fits else f"not supported for {'sparse ' * tensor.sparse}{tensor.type}"

    def _has_computed_operands(self, operator: Operator) -> bool:
        inputs = self.graph.inputs_of(operator)
        in_float = all(it.type == "float32" for it in inputs)
        return (
            (operator.name == "BATCH_MATMUL" or (operator.name == "FULLY_CONNECTED" and in_float))
            and not any(map(_why_not_activations, inputs))
            and not all(map(self.is_constant, inputs[1:]))
        )

    def _why_not_layer(self, operator: Operator, letters: str) -> str:
        operands = dict(zip(letters.lower(), self.graph.inputs_of(operator), strict=False))
        data, weights, bias = operands["a"], operands["w"], operands.get("b")
        if (weights.type == "uint8") != (data.type == "uint8"):
            return f"{weights.type} weights with {data.type} activations"
        if bias and (bias.type == "float32") != (data.type == "float32"):
            return f"a {bias.type} bias with {data.type} activations"
        stored, axis = weights.quantization, 3 if operator.name == "DEPTHWISE_CONV_2D" else 0
        by_channel = stored and len({*stored.zero_points}) == 1
        by_channel = by_channel and stored and (len(stored.scales) == 1 or stored.axis == axis)
        if bias and data.type != "float32" and not by_channel:
            return "its weights have no scale for each channel"
        return ""
