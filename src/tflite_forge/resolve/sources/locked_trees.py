"""Fetches the tree that a lock names, from another origin if the locked one is gone."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tflite_forge.base.files import tree_digest, value_digest, write_json
from tflite_forge.config.forge import Forge
from tflite_forge.config.sources import Origin, Tree
from tflite_forge.resolve.components import Component
from tflite_forge.resolve.network.download import Unavailable
from tflite_forge.resolve.sources.trees import ResolvedTree, ensure_tree


def locked_tree(
    forge: Forge, tree: Tree, patches: Sequence[Path], locked: Component
) -> ResolvedTree:
    """Uses the locked origin, or else the first other origin that has the same files."""

    def from_origins(*origins: Origin) -> ResolvedTree:
        found = ensure_tree(
            forge, locked.name, tree.model_copy(update={"origins": origins}), patches
        )
        return (
            found if found.component.digest == locked.digest else with_content(forge, tree, found)
        )

    failure = None
    if same := [it for it in tree.origins if it.pin == locked.digest]:
        try:
            return from_origins(*same)
        except Unavailable as error:
            failure = error
    reasons = []
    for origin in (it for it in tree.origins if locked.content and it not in same):
        try:
            found = from_origins(origin)
        except Unavailable as error:
            reasons.append(error.message)
            continue
        if found.component.content == locked.content:
            forge.reporter.note(f"{found.component.origin} has the locked files of {locked.name}")
            return found
        reasons.append(f"{found.component.origin} has other files than the lock.")
    if failure:
        message = "\n".join([failure.message, *reasons])
        fix = f"{failure.fix}\nOr run `lock` again, which picks an origin that is available."
        raise Unavailable(message, fix, is_temporary=failure.is_temporary)
    # The source's file no longer lists the locked origin. The caller reports that as drift.
    return from_origins(*tree.origins)


def with_content(forge: Forge, tree: Tree, found: ResolvedTree) -> ResolvedTree:
    """Adds the digest of the tree's files. It is cached, as reading TensorFlow takes seconds."""
    key = value_digest(["content", found.entry.path.name, tree.unread])
    memo = forge.cache.area("scans") / f"{key[:24]}.json"
    try:
        content = str(json.loads(memo.read_bytes()))
    except (OSError, ValueError):
        content = tree_digest(found.folder, frozenset(f"/{it.strip('/')}" for it in tree.unread))
        write_json(memo, content)
    return replace(found, component=found.component.model_copy(update={"content": content}))
