"""Ranks the contenders, and says what to make of the fastest one."""

from collections.abc import Iterator, Sequence
from typing import cast

from tflite_forge.base.units import size_text
from tflite_forge.run.memory import smallest_board
from tflite_forge.verify.bench.code_lines import code_for
from tflite_forge.verify.bench.contenders import Contender
from tflite_forge.verify.bench.operators import work_by_operator
from tflite_forge.verify.bench.report import Series, Winner

_BUSIEST_THREAD = (
    "With several threads, the count is the busiest thread's. It shows whether the work is divided "
    "at all, and the most that threads can gain. It cannot show what they lose by waiting for each "
    "other, by sharing caches and memory, or to heat, and it varies from run to run. Confirm a "
    "thread count on a board."
)


def rank(contenders: Sequence[Contender]) -> list[Contender]:
    """Numbers those that may win, the fastest first, and returns them."""
    able = [it for it in contenders if it.series.cost and not it.series.disqualified]
    able.sort(key=lambda it: it.series.order)
    for number, contender in enumerate(able, 1):
        contender.series.rank = number
    return able


def _cost(series: Series) -> float:
    return cast(float, series.cost)


def describe_winner(ranked: Sequence[Contender]) -> Winner:
    best = ranked[0]
    language, code = code_for(best)
    operators, measured_in, fallbacks = work_by_operator(best)
    return Winner(
        model=best.case.name,
        setup=best.series.label,
        summary=f"{best.case.name} with {best.series.label}: {best.series.cost_text}",
        remarks=(*_about_rivals(ranked), *_about_itself(ranked)),
        language=language,
        code=code,
        operators=operators,
        measured_in=measured_in,
        fallbacks=fallbacks,
    )


def _about_rivals(ranked: Sequence[Contender]) -> Iterator[str]:
    """Compares each build's and library's best setup, on one model and thread count at a time."""
    groups: dict[tuple[str, int], dict[str, Series]] = {}
    for it in ranked:
        groups.setdefault((it.case.name, it.setup.threads), {}).setdefault(
            it.entrant.name, it.series
        )
    if ranked[0].series.instructions:
        # Libraries wait in different ways, and the counts leave out only some of them.
        fewest = min(threads for _, threads in groups)
        groups = {key: it for key, it in groups.items() if key[1] == fewest}
    has_threads = any(it.setup.threads > 1 for it in ranked)
    for (model, threads), by_entrant in sorted(groups.items()):
        (name, best), *others = by_entrant.items()
        what = "the instructions" if best.instructions else "the time"
        where = f"{model} and {threads} thread{'s' * (threads > 1)}" if has_threads else model
        for other, rival in others:
            text = (
                f"On {where}, {name} takes {_cost(best) / _cost(rival):.2f} times {what} of {other}"
            )
            if best.memory and rival.memory:
                text += f", and {best.memory / rival.memory:.2f} times the memory"
            yield f"{text}."


def _about_itself(ranked: Sequence[Contender]) -> Iterator[str]:
    best, series = ranked[0], ranked[0].series
    own, second = series.range, ranked[1].series.range if len(ranked) > 1 else None
    if not series.instructions and own and second and own[1] >= second[0]:
        yield f"Its lead over {ranked[1].series.label} is within the noise. Add --rounds."
    if series.instructions and any(it.setup.threads > 1 for it in ranked):
        yield _BUSIEST_THREAD
        single = next((it for it in ranked if it.setup.threads == 1), best)
        if single is not best:
            yield f"On one thread, {single.case.name} with {single.series.label} wins."
    if series.answer != "right":
        yield f"Its answer was not checked: {series.answer_detail}"
    if len({it.case for it in ranked}) > 1:
        yield "Each model was checked only against itself. `parity --dataset` gives its accuracy."
    if memory := series.memory_parts:
        board, text = (
            best.tool.device.platform.board,
            f"Its peak memory is {size_text(memory.peak)}",
        )
        if best.case.budget:
            text += f", within the budget of {size_text(best.case.budget)}"
        if board.memory:
            fits = ", which is too little" if memory.peak > board.memory else ""
            text += f"; {smallest_board(board)}{fits}"
        yield f"{text}."
