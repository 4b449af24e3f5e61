"""LiteRT's optimised kernels in this process, as a device that is known to be sound."""

from tflite_forge.models.reference.litert import run_steps


def judgements(case, kernels="BUILTIN"):
    return [
        scenario.check(run_steps(scenario.model, scenario.steps, kernels))
        for scenario in case.scenarios
    ]


def verdict(case, kernels="BUILTIN"):
    if case.why_unable():
        return "unable"
    return "passed" if all(it.passed for it in judgements(case, kernels)) else "failed"
