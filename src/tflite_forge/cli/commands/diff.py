"""The diff command."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from tflite_forge.cli.console import open_forge
from tflite_forge.cli.output import say, table, write_json
from tflite_forge.cli.results import show_record
from tflite_forge.records.results import demand_pass
from tflite_forge.release.diff import BuildComparison, Difference, diff
from tflite_forge.request.building import DiffRequest

_MAX_ROWS = 25


def run(request: DiffRequest) -> None:
    comparison = diff(open_forge(), request)
    if request.as_json:
        builds = [
            asdict(it) | {"checks": [check.model_dump() for check in it.checks]}
            for it in comparison.differences
        ]
        sets = {"removed": comparison.removed, "added": comparison.added}
        write_json({"state": comparison.record.state, "builds": builds} | sets)
    else:
        _show(comparison)
    demand_pass([comparison.record])


def _show(comparison: BuildComparison) -> None:
    for it in comparison.differences:
        say(it.new if it.old == it.new else f"{it.old} -> {it.new}")
        for title, lines in (
            ("settings", it.settings),
            ("flags", it.flags),
            ("sources", it.sources),
            ("operators", it.selection),
        ):
            _section(title, [(line,) for line in lines])
        if it.sizes:
            _section("sizes", list(_sizes(it)))
            for path, causes in it.size_causes.items():
                _section(f"why {path} changed", [(k, f"{gain:+,}") for k, gain in causes.items()])
            _section("exports", list(_exports(it)))
            floors = it.floors.items()
            _section("required", [(name, a or "-", "->", b or "-") for name, (a, b) in floors])
            timings = it.timings.items()
            _section("build time", [(name, _time(a), "->", _time(b)) for name, (a, b) in timings])
        say()
    for name in comparison.added:
        say(f"{name} is new")
    show_record(comparison.record)


def _section(title: str, rows: Sequence[Sequence[object]]) -> None:
    say(f"  {title}:{'' if rows else ' the same'}")
    table(rows[:_MAX_ROWS], "    ")
    if len(rows) > _MAX_ROWS:
        say(f"    and {len(rows) - _MAX_ROWS} more, which --json lists")


def _time(seconds: float | None) -> str:
    return "-" if seconds is None else f"{seconds:.1f} s"


def _sizes(difference: Difference) -> Iterator[tuple[str, ...]]:
    for path, (old, new) in difference.sizes.items():
        if old is None or new is None:
            change = "added" if old is None else "removed"
        elif path in difference.identical:
            change = "identical"
        else:
            change = f"{new - old:+,} ({(new - old) / max(old, 1):+.1%})"
        before, after = ("-" if size is None else f"{size:,}" for size in (old, new))
        yield path, before, "->", after, change
    old, new = difference.deployed
    if old or new:
        yield "all shared libraries", f"{old:,}", "->", f"{new:,}", f"{new - old:+,}"


def _exports(difference: Difference) -> Iterator[tuple[str, ...]]:
    for sign, changed in (("-", difference.removed_exports), ("+", difference.added_exports)):
        yield from ((sign, path, name) for path, names in changed.items() for name in names)
