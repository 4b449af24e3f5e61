"""The bisect command."""

from dataclasses import asdict

from tflite_forge.base.errors import CheckFailed
from tflite_forge.cli.console import open_forge
from tflite_forge.cli.output import say, table, write_json
from tflite_forge.pipeline.bisect import (
    GuiltyCommit,
    GuiltyFlags,
    Judge,
    bisect_commits,
    bisect_flags,
)
from tflite_forge.request.building import BisectRequest


def run(request: BisectRequest) -> None:
    good, bad, restart = request.good, request.bad, request.restart
    checks = request.checks or (() if request.run else Judge.checks)
    judge = Judge(
        checks, request.run, request.device, request.engine, request.overrides, request.sources
    )
    forge = open_forge(offline=request.offline)
    found: GuiltyCommit | GuiltyFlags
    if request.profile:
        tree = next(iter(request.sources))
        found = bisect_commits(forge, request.profile, tree, good, bad, judge, restart=restart)
        among = " is among these" if len(found.suspects) > 1 else ""
        title = f"The first bad commit of {found.commits}{among}:"
        lines = [f"{commit.id} {commit.subject}" for commit in found.suspects]
    else:
        found = bisect_flags(forge, good, bad, judge, restart=restart)
        title = f"{len(found.guilty)} of {len(found.differences)} differences turn {good} bad:"
        lines = found.guilty
    if request.as_json:
        write_json(asdict(found) | {"steps": [it.model_dump() for it in found.steps]})
    else:
        table([(step.outcome, step.candidate) for step in found.steps])
        say(f"\n{title}")
        table([(line,) for line in lines], "  ")
        say(f"Symptom: {found.symptom}")
    if isinstance(found, GuiltyCommit) and len(found.suspects) > 1:
        raise CheckFailed(
            f"{len(found.suspects) - 1} skipped commit(s) leave more than one suspect.",
            "Read these commits, or make them build with --set.",
        )
