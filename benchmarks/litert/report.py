"""Prints the results as Markdown. A model counts in a mean only if our outputs were right."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from sides import Result

# How each figure is shown: its divisor and its unit.
UNITS = {
    "instructions": (1e6, "M"),
    "seconds": (1e-3, "ms"),
    "first answer": (1e-3, "ms"),
    "memory": (1e6, "MB"),
}


@dataclass(frozen=True)
class Column:
    title: str
    # Empty if the column only says whether the outputs are right.
    figure: str
    # By the model's name: our result, and the peer's.
    pairs: dict[str, tuple[Result, Result]]

    def cell(self, name: str) -> str:
        if name not in self.pairs:
            return "-"
        ours, peer = self.pairs[name]
        if not peer.figures:
            return f"peer {peer.fault}; ours {ours.fault or 'right'}"
        if not self.figure:
            return f"**{ours.fault}**" if ours.fault else "right"
        divisor, other = UNITS[self.figure][0], peer.figures[self.figure]
        if not ours.figures:
            return f"**{ours.fault}** (-/{other / divisor:.4g})"
        own = ours.figures[self.figure]
        text = f"{own / other:.2f} ({own / divisor:.4g}/{other / divisor:.4g})"
        return f"**{ours.fault}**, {text}" if ours.fault else text

    def summary(self) -> list[str]:
        wanted = {name: pair for name, pair in self.pairs.items() if pair[1].figures}
        right = {name: pair for name, pair in wanted.items() if not pair[0].fault}
        cells = [self.title, f"{len(right)} of {len(wanted)}"]
        if not (self.figure and right):
            return [*cells, "-", "-", "-"]
        ratios = {
            name: ours.figures[self.figure] / peer.figures[self.figure]
            for name, (ours, peer) in right.items()
        }
        worst = max(ratios, key=ratios.__getitem__)
        mean, losses = geometric_mean(ratios.values()), sum(it > 1 for it in ratios.values())
        return [*cells, f"{mean:.2f}x", f"{ratios[worst]:.2f}x, {worst}", str(losses)]


def table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print()
    for row in (titles, ["---"] * len(titles), *rows):
        print(f"| {' | '.join(row)} |", flush=True)


def report(names: Sequence[str], columns: Sequence[Column]) -> None:
    print("Each cell is our figure divided by the peer's, followed by both figures.")
    titles = [f"{it.title}, {UNITS[it.figure][1]}" if it.figure else it.title for it in columns]
    table(["Model", *titles], ([name, *(it.cell(name) for it in columns)] for name in names))
    print()
    for name in names:
        # One line for each kind of fault, however many columns show it.
        notes = {
            (side, it.fault): f"- {name}, {side} ({column.title}): {it.fault}: {it.detail}"
            for column in reversed(columns)
            for side, it in zip(("ours", "peer"), column.pairs.get(name, ()), strict=False)
            if it.detail
        }
        print(*(f"{it}\n" for it in notes.values()), sep="", end="")
    titles = ["Case", "Right, of those that the peer runs", "Geometric mean", "Worst", "Losses"]
    table(titles, (it.summary() for it in columns))
