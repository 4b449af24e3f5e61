"""Checks that a build's own models fit into their memory budget, or else into the board."""

from dataclasses import asdict

from tflite_forge.base.units import size_text
from tflite_forge.models.cases.case import Case
from tflite_forge.records.results import Check, State
from tflite_forge.run.drivers.runner import Library
from tflite_forge.run.memory import measure_memory, smallest_board
from tflite_forge.run.setups import DEFAULT, Setup, Workload


def check_memory(driver: Library, name: str, case: Case, budget: int | None) -> Check:
    """Measures what a caller gets who names no delegate and no threads."""
    setup, board = Setup(delegate=DEFAULT), driver.device.platform.board
    memory = measure_memory(driver, setup, Workload.of(case.scenarios[0]))
    state: State = "unable" if budget else "skipped"
    detail = "its memory could not be measured"
    if memory:
        limit = budget or board.memory
        state, detail = "failed" if limit and memory.peak > limit else "passed", memory.summary()
        if budget:
            detail += f"; the budget is {size_text(budget)}"
        elif limit:
            detail += f"; {smallest_board(board)}"
            detail += ". If yours have more, set a `memory_budget`" * (state == "failed")
    return Check(
        name=f"{driver.title}, {name}, memory",
        state=state,
        detail=detail,
        evidence={
            "model": case.model.path.name,
            "memory": memory and asdict(memory),
            "memory_budget": budget,
        },
        # Without the budget, so that raising it in the profile clears a failure, as for a size.
        question={"model": case.identity["model"]},
    )
