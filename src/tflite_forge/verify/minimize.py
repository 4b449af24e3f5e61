"""Delta debugging, for the operators of a model and for the flags of a build."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeVar

Item = TypeVar("Item")


def minimize(items: Sequence[Item], fails: Callable[[list[Item]], bool]) -> list[Item]:
    """Returns a subsequence of `items` that still fails, and from which no item can be removed.

    The whole list must fail, and the empty list must pass. A single culprit is found in at most 2
    log2(n) calls. `fails` may be called twice with the same list.
    """
    kept, pieces = list(items), 2
    while len(kept) > 1:
        pieces = min(pieces, len(kept))
        bounds = [len(kept) * piece // pieces for piece in range(pieces + 1)]
        spans = list(pairwise(bounds))
        parts = (kept[start:end] for start, end in spans)
        rests = (kept[:start] + kept[end:] for start, end in spans if pieces > 2)
        if part := next(filter(fails, parts), None):
            kept, pieces = part, 2
        elif rest := next(filter(fails, rests), None):
            kept, pieces = rest, pieces - 1
        elif pieces == len(kept):
            break
        else:
            pieces *= 2
    return kept
