"""Generates random graphs from seeds. This runs LiteRT, so call it in the reference process."""

from typing import Literal

import numpy as np

from tflite_forge.models.format.graph import Array
from tflite_forge.models.generate import (  # noqa: F401
    elementwise,
    fusions,
    layers,
    movements,
    reductions,
)
from tflite_forge.models.generate.draft import RECIPES, DoesNotFit, Draft, OperatorRecipe, require
from tflite_forge.models.generate.sample import RandomGraph, Value
from tflite_forge.models.generate.scope import Scope

# A model holds graphs of one style only, as one dynamic tensor bars TensorFlow's delegates.
Style = Literal["static", "dynamic", "half"]

FEWEST_NODES, MOST_NODES = 2, 12
KINDS = (
    *("float32", "qint8", "quint8", "qint16", "int32", "int64", "bool", "int8", "uint8", "int16"),
    *("float16", "float64", "uint16", "uint32", "uint64", "complex64", "string"),
)
_KIND_WEIGHTS = np.array([40, 26, 8, 8, 4, 2, 2, *[0.6] * 10])
_TRIES = 60


def generate(seed: int, style: Style, scope: Scope) -> RandomGraph | None:
    """Returns the graph for a seed, or None if the scope allows too few nodes."""
    draft = Draft(seed, scope, dynamic=style == "dynamic", half=style == "half")
    recipes = [it for it in RECIPES.values() if it.name.islower() or scope.has_operator(it.name)]
    weights = np.array([it.weight for it in recipes])
    length = draft.between(FEWEST_NODES, MOST_NODES)
    kinds = _KIND_WEIGHTS * [scope.has_type(it.removeprefix("q")) for it in KINDS]
    kind = KINDS[0 if draft.half or not kinds.any() else _weighted(draft, kinds)]
    # Few operators take a rare type, so the first nodes get more tries.
    for tries in range(6 * _TRIES):
        if len(draft.nodes) >= (length if tries < _TRIES else FEWEST_NODES):
            break
        extend(draft, recipes[_weighted(draft, weights)], kind)
    if len(draft.nodes) < FEWEST_NODES:
        return None
    results = [value for node in draft.nodes for value in node.outputs]
    return RandomGraph(tuple(draft.nodes), frozenset(it for it in results if draft.chance(0.1)))


def _weighted(draft: Draft, weights: Array) -> int:
    return int(np.searchsorted(weights.cumsum(), draft.random.random() * weights.sum()))


def extend(draft: Draft, recipe: OperatorRecipe, kind: str) -> None:
    count = len(draft.nodes)
    with np.errstate(all="ignore"):
        try:
            recipe.draw(draft, recipe.name, _operand(draft, recipe, kind))
            require(len(draft.nodes) <= MOST_NODES)
        except DoesNotFit:
            del draft.nodes[count:]


def _operand(draft: Draft, recipe: OperatorRecipe, kind: str) -> Value:
    """Picks the first operand: usually the newest result, sometimes an older one or a new input."""
    fitting = [
        it
        for it in draft.values()
        if len(it.shape) in recipe.ranks and (not recipe.positive or it.real.min() > 0)
    ]
    if fitting and draft.chance(0.93):
        return fitting[-1] if draft.chance(0.7) else draft.pick(fitting)
    require(not draft.nodes or fitting or draft.chance(0.2))
    fresh = draft.fresh(draft.shape(draft.pick(recipe.ranks)), kind, recipe.positive)
    # Some kernels compute the result for a constant input during Prepare.
    if draft.dynamic and kind != "string" and draft.chance(0.1):
        fresh.storage = "constant"
    return fresh
