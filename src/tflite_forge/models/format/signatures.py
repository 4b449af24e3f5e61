"""Signatures: the named entry points of a model, each of which is a subgraph."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np

from tflite_forge.base.errors import InputError, did_you_mean
from tflite_forge.models.format.graph import Graph, ModelFile

_OPTION_TABLES = ("builtinOptions", "builtinOptions2")


def signatures(model: ModelFile) -> dict[str, int]:
    """The subgraph index of each signature, by name."""
    return {
        (it.signatureKey or b"").decode(errors="replace"): it.subgraphIndex
        for it in model.schema.signatureDefs or []
        if it.subgraphIndex < len(model.graphs)
    }


def at_signature(model: ModelFile, signature: str) -> ModelFile:
    """Returns the model with the signature's subgraph as its main graph. No file is written."""
    known = signatures(model)
    if signature and signature not in known:
        fix = did_you_mean(signature, known) or "It has no signatures; leave the setting out."
        raise InputError(f"{model.path} has no signature {signature!r}.", fix)
    entry = known[signature] if signature else 0
    if entry == 0:
        return model
    swapped = {0: entry, entry: 0}
    order = [swapped.get(number, number) for number in range(len(model.graphs))]
    changed = copy.copy(model.schema)
    changed.subgraphs = [_renumbered(changed.subgraphs[number], swapped) for number in order]
    changed.signatureDefs = [copy.copy(it) for it in changed.signatureDefs]
    for it in changed.signatureDefs:
        it.subgraphIndex = swapped.get(it.subgraphIndex, it.subgraphIndex)
    graphs = tuple(model.graphs[number] for number in order)
    return ModelFile(model.path, graphs, changed, edited=True)


def reachable_graphs(model: ModelFile) -> dict[int, Graph]:
    """The main graph and the subgraphs that it calls, such as through IF or WHILE, by index."""
    found, waiting = dict[int, Graph](), [0]
    while waiting:
        number = waiting.pop()
        if number not in found and 0 <= number < len(model.graphs):
            found[number] = model.graphs[number]
            for operator in model.schema.subgraphs[number].operators or []:
                for _, _, called in _calls(operator):
                    waiting += np.ravel(called).tolist()
    return dict(sorted(found.items()))


def _calls(operator: Any) -> Iterator[tuple[str, str, Any]]:
    """Yields the table, name and value of each option that holds subgraph indices."""
    for table in _OPTION_TABLES:
        if (options := getattr(operator, table)) is not None:
            for name, value in vars(options).items():
                if "subgraph" in name.lower() and value is not None:
                    yield table, name, value


def _renumbered(graph: Any, numbers: dict[int, int]) -> Any:
    graph = copy.copy(graph)
    graph.operators = [copy.copy(operator) for operator in graph.operators or []]
    for operator in graph.operators:
        for table, name, called in list(_calls(operator)):
            options = copy.copy(getattr(operator, table))
            new = [numbers.get(number, number) for number in np.ravel(called).tolist()]
            setattr(options, name, new if np.ndim(called) else new[0])
            setattr(operator, table, options)
    return graph
