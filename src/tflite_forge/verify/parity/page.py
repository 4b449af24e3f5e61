"""The HTML page of parity, with a heat map of each output's errors."""

import math
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from tflite_forge.models.format.graph import Array
from tflite_forge.models.tensors.compare import TensorComparison
from tflite_forge.verify.html.page import write_page
from tflite_forge.verify.parity.report import Report

MAX_ROWS, MAX_COLUMNS = 64, 128
# The upper bound of each colour level, in multiples of the tolerance. The last level, for NaN and
# infinity, has no bound.
_LEVELS = (0, 0.1, 1, 10, 100, float(np.finfo(np.float32).max))
LEGEND = (
    "exact",
    "under a tenth of the tolerance",
    "within tolerance",
    "up to 10 times the tolerance",
    "up to 100 times",
    "more",
    "NaN or infinite",
)


@dataclass(frozen=True)
class HeatMap:
    rows: int
    columns: int
    # An SVG path for each colour level, which covers the cells of that level.
    paths: dict[int, str]
    caption: str


def heat_map(result: TensorComparison) -> HeatMap | None:
    if result.problem or not result.excess.size:
        return None
    excess = np.atleast_1d(result.excess)
    grid = excess.reshape(-1, excess.shape[-1])
    caption = f"Across: the last axis ({grid.shape[1]:,}). Down: all others ({grid.shape[0]:,})."
    if 1 in grid.shape:
        width = min(grid.size, max(MAX_COLUMNS, math.ceil(grid.size / MAX_ROWS)))
        padded = np.append(grid.ravel(), np.full(-grid.size % width, -1))
        grid = padded.reshape(-1, width)
        caption = f"{excess.size:,} values in reading order."
    cells = _worst_of_blocks(_worst_of_blocks(grid, 0, MAX_ROWS), 1, MAX_COLUMNS)
    if cells.size < grid.size:
        caption += " Each cell shows the worst of the values that it covers."
    levels = np.where(cells < 0, -1, np.searchsorted(_LEVELS, cells))
    paths: dict[int, str] = {}
    for y, row in enumerate(levels.tolist()):
        x = 0
        for level, run in groupby(row):
            length = len(list(run))
            if level >= 0:
                paths[level] = paths.get(level, "") + f"M{x} {y}h{length}v1h-{length}z"
            x += length
    return HeatMap(cells.shape[0], cells.shape[1], paths, caption)


def _worst_of_blocks(grid: Array, axis: int, most: int) -> Array:
    """Shrinks an axis by taking maxima. Index 0 stays separate, as channel 0 often differs."""
    size = grid.shape[axis]
    if size <= most:
        return grid
    starts = np.r_[0, 1 + np.arange(most - 1) * (size - 1) // (most - 1)]
    return np.asarray(np.maximum.reduceat(grid, starts, axis))


_MAPS_PER_TRIAL = 4


def write_parity_page(path: Path, report: Report) -> None:
    trials = sorted(report.trials, key=lambda trial: trial.state == "passed")
    maps = []
    for trial in trials:
        worst_first = sorted(
            trial.wrong_outputs or trial.outputs, key=lambda it: it.severity, reverse=True
        )
        shown = worst_first[: _MAPS_PER_TRIAL if trial.wrong_outputs else 1]
        maps += [(trial, result, drawn) for result in shown if (drawn := heat_map(result))]
    slowest = max((trial.latency or 0 for trial in trials), default=0)
    write_page(
        path, "verify/parity/page.html", report=report, maps=maps, legend=LEGEND, slowest=slowest
    )
