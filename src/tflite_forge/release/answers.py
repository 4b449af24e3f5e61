"""Collects, for each model, the fastest setup, the memory and the accuracy that were measured."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from tflite_forge.base.units import duration_text, size_text
from tflite_forge.config.fields import Model
from tflite_forge.records.history import CheckResult, results_in
from tflite_forge.records.results import Record

Question = Literal["fastest", "memory", "accuracy"]


class ModelAnswer(Model):
    """What the checks found out about one model on one device."""

    question: Question
    model: str
    device: str
    setup: str
    text: str
    # The part of the check's evidence that has the figures.
    figures: dict[str, Any]


def answers_in(records: Sequence[Record], models: Mapping[str, str]) -> tuple[ModelAnswer, ...]:
    """`models` has each model's name by its digest."""
    results = [it for it in results_in(records) if it.check.state == "passed"]

    def answer(it: CheckResult, question: Question, text: str, figures: Any) -> ModelAnswer:
        return ModelAnswer(
            question=question,
            model=models[it.check.model_digest],
            device=it.record.device,
            setup=it.check.name.rpartition(": ")[2],
            text=text,
            figures=figures,
        )

    answers = []
    # A later run replaces one from before the data set was corrected.
    sweeps: dict[tuple[object, ...], ModelAnswer] = {}
    fastest = _fastest(results)
    for it in fastest:
        cost, counted = it.check.evidence["cost"], it.check.evidence["instructions"]
        text = f"{cost:,} instructions as {counted['cpu']}" if counted else duration_text(cost)
        text += ", on the busiest thread" if counted and counted["threads"][1:] else ""
        answers.append(answer(it, "fastest", text, {"instructions" if counted else "us": cost}))
    for it in results:
        evidence = it.check.evidence
        if (memory := evidence.get("memory")) and (it.record.kind != "bench" or it in fastest):
            budget = evidence.get("memory_budget")
            text = size_text(memory["peak"]) + (f" of {size_text(budget)}" if budget else "")
            answers.append(answer(it, "memory", text, memory | {"budget": budget}))
        if sweep := evidence.get("dataset"):
            figures = {key: value for key, value in sweep.items() if key not in ("worst", "unfit")}
            new = answer(it, "accuracy", f"{sweep['dataset']}: {it.check.detail}", figures)
            product = it.check.question.get("product")
            sweeps[new.model, new.device, new.setup, product, sweep["dataset"]] = new
    return tuple(sorted([*answers, *sweeps.values()], key=lambda it: it.model))


def _fastest(results: Sequence[CheckResult]) -> list[CheckResult]:
    """Of the setups that could win a bench, the fastest for each model, input and device."""
    best: dict[str, CheckResult] = {}
    ranked = (it for it in results if it.check.evidence.get("rank"))
    for it in sorted(ranked, key=lambda it: it.check.evidence["order"]):
        question = it.check.question
        best.setdefault(repr((question["model"], question["inputs"], it.record.device)), it)
    return list(best.values())
