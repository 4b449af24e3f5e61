"""The list of operators that graphs are drawn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tflite_forge.models.generate.draft import Draft
from tflite_forge.models.generate.sample import Value

# Adds the named operator, which reads the given tensor, with random options and other operands.
Draw = Callable[[Draft, str, Value], object]


@dataclass(frozen=True)
class Recipe:
    # An operator, or in lower case a pattern of several that real models have.
    name: str
    draw: Draw
    # Those that its first operand may have. Where one is listed twice, it is twice as likely.
    ranks: Sequence[int]
    # How often it is drawn.
    weight: float
    # Whether it is defined only for numbers above zero.
    positive: bool


RECIPES: dict[str, Recipe] = {}


def recipe(
    names: str,
    ranks: Sequence[int] = (0, 1, 2, 2, 3, 3, 4, 4, 4, 4, 4, 5, 6),
    weight: float = 1,
    positive: bool = False,
) -> Callable[[Draw], Draw]:
    """`names` are separated by spaces."""

    def register(draw: Draw) -> Draw:
        RECIPES.update({it: Recipe(it, draw, ranks, weight, positive) for it in names.split()})
        return draw

    return register


def camel(name: str) -> str:
    """The usual name of an operator's options."""
    return name.title().replace("_", "")
