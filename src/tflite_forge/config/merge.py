"""Profile inheritance: normalises the ways in which lists are written, and merges profiles."""

import re
import shlex

from tflite_forge.base.errors import did_you_mean
from tflite_forge.base.files import user_path
from tflite_forge.config.yaml_files import Node, Problem

NAME_LISTS = ("products", "delegates", "python_versions")
# Each list of flags, with the Bazel option that users may paste in front of its items.
FLAG_LISTS = {
    "copts": "--copt",
    "cxxopts": "--cxxopt",
    "linkopts": "--linkopt",
    "defines": "--define",
    "bazel_flags": "",
}
LISTS = (*NAME_LISTS, *FLAG_LISTS, "models")
EDITS = ("replace", "remove", "prepend", "append")


def normalise(root: Node, problems: list[Problem]) -> Node:
    """Turns each list into a mapping of edits, and makes the paths in it absolute."""
    entries = {key: node for key, node in root.entries.items() if node.value is not None}
    for key in entries.keys() & LISTS:
        node = entries[key]
        edits = node.value if isinstance(node.value, dict) else {"append": node}
        for edit in edits.keys() - EDITS:
            text = f"{key} takes a list, or a mapping of edits, and {edit!r} is not an edit."
            problems.append(Problem(edits[edit].place, f"{text} {did_you_mean(edit, EDITS)}"))
        entries[key] = Node(
            {
                edit: Node(_items(key, items, problems), items.place)
                for edit, items in edits.items()
            },
            node.place,
        )
    if (overlays := entries.get("overlays")) and overlays.entries:
        folders = {path: _absolute(folder) for path, folder in overlays.entries.items()}
        entries["overlays"] = Node(folders, overlays.place)
    return Node(entries, root.place)


def _absolute(node: Node) -> Node:
    if not isinstance(node.value, str):
        return node
    return Node(str((node.place.folder / user_path(node.value)).absolute()), node.place)


def _model_entry(item: Node) -> Node:
    entries = dict(item.entries)
    for key in entries.keys() & {"path", "dataset", "labels"}:
        entries[key] = _absolute(entries[key])
    for key in entries.keys() & {"inputs", "outputs"}:
        if listed := entries[key].entries:
            files = {name: _absolute(file) for name, file in listed.items()}
            entries[key] = Node(files, entries[key].place)
    return Node(entries, item.place)


def _name(item: Node) -> str:
    """The text that identifies an item for `remove`. For a model with settings, its path."""
    return str(item.entries.get("path", item).value)


def _items(key: str, node: Node, problems: list[Problem]) -> list[Node]:
    written = node.value if isinstance(node.value, list) else [node]
    items: list[Node] = []
    for item in written:
        if isinstance(item.value, list):
            items += _items(key, item, problems)
        elif isinstance(item.value, dict) and key == "models":
            items.append(_model_entry(item))
        elif isinstance(item.value, dict):
            text = f"an item of {key} reads as `key: value`. Put it in quotes."
            problems.append(Problem(item.place, text))
        elif item.value is None:
            continue
        elif key == "models":
            items.append(_absolute(item))
        elif key in NAME_LISTS:
            names = item.value.lower().replace(",", " ").split()
            items += [Node(name, item.place) for name in names]
        else:
            items += [Node(word, item.place) for word in _split_flags(item, item is node, problems)]
    return _joined(key, items, problems) if key in FLAG_LISTS else items


def _split_flags(item: Node, is_whole_list: bool, problems: list[Problem]) -> list[str]:
    """Splits text into flags as a shell would, unless it is a list item with just one flag."""
    text = str(item.value).strip()
    if not is_whole_list and not re.search(r"^-[^\s=]+\s|\s-", text):
        return [text]
    try:
        words = shlex.split(text.replace("\\\n", " "))
    except ValueError as error:
        problems.append(Problem(item.place, f"cannot split {text!r} into flags: {error}."))
        return []
    if is_whole_list or not re.search(r"""["'\\]""", text):
        return words
    if len(words) > 1:
        advice = "could be one flag or several. Give each flag an item of its own."
        problems.append(Problem(item.place, f"{text!r} {advice}"))
    return [text]


def _joined(key: str, items: list[Node], problems: list[Problem]) -> list[Node]:
    """Drops a pasted `--copt=`, and rejoins what YAML or a space has split."""
    option = FLAG_LISTS[key]
    joined: list[Node] = []
    for item in items:
        text = str(item.value)
        last = str(joined[-1].value) if joined else ""
        pasted = text.partition("=")[0]
        if option and pasted == option:
            joined += [Node(text.partition("=")[2], item.place)] if "=" in text else []
        elif option and pasted in (*filter(None, FLAG_LISTS.values()), "--config"):
            problems.append(Problem(item.place, f"{text} belongs in bazel_flags, not in {key}."))
        elif last in ("-Wl", "-Wa", "-Wp"):
            text = f"YAML splits {last},... at its commas inside [ ]. Put the flag in quotes."
            problems.append(Problem(item.place, text))
        elif not option and "=" not in last and (last in FLAG_LISTS.values() or text[:1] != "-"):
            name = "--compilation_mode" if last == "-c" else last
            joined[-1:] = [Node(f"{name}={text}" if last else text, item.place)]
        else:
            joined.append(item)
    return joined


def merge(base: Node, over: Node, problems: list[Problem]) -> Node:
    """Applies the normalised profile `over` to `base`, the result of merging its ancestors."""
    entries = dict(base.entries)
    for key, node in over.entries.items():
        if key in LISTS:
            entries[key] = Node(_edited(key, base.at(key).items, node, problems), node.place)
        else:
            entries[key] = _deep_merge(entries.get(key), node)
    return Node(entries, over.place)


def _deep_merge(below: Node | None, over: Node) -> Node:
    """Merges mappings key by key. Any other value replaces the inherited one."""
    if below is None or not isinstance(below.value, dict) or not isinstance(over.value, dict):
        return below if below and over.value is None else over
    changed = {key: _deep_merge(below.value.get(key), node) for key, node in over.value.items()}
    return Node(below.value | changed, over.place)


def _edited(key: str, items: list[Node], edits: Node, problems: list[Problem]) -> list[Node]:
    if "replace" in edits.entries:
        items = edits.at("replace").items
    present = {_name(item) for item in items}
    removed = {_name(item): item.place for item in edits.at("remove").items}
    for value in removed.keys() - present:
        text = f"cannot remove {value!r}: it is not in {key}. {did_you_mean(value, present)}"
        problems.append(Problem(removed[value], text))
    items = [item for item in items if _name(item) not in removed]
    items = edits.at("prepend").items + items + edits.at("append").items
    # Order and repetition matter in flags, as in `-include a.h -include b.h`.
    if key in FLAG_LISTS:
        return items
    # A model's later entry replaces its earlier one, unless their signatures differ.
    latest = {
        (_name(it), _name(it.entries.get("signature", Node("", it.place)))): it for it in items
    }
    return list(latest.values())
