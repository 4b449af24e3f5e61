"""bisect."""

from invoke.context import Context

from tflite_forge.base.errors import CheckFailed, InputError
from tflite_forge.cli.console import open_forge
from tflite_forge.cli.options import REQUIRED, Option
from tflite_forge.cli.output import say, table, write_json
from tflite_forge.cli.setup_options import listed
from tflite_forge.cli.task import command, required
from tflite_forge.cli.tasks.build import parse_checkouts


@command(
    "--good rpi3 --bad rpi3-ruy",
    "--profile rpi3 --source tensorflow=../tensorflow --good v2.14.0 --bad HEAD --restart",
    good=Option("A profile that passes; with --profile, a commit", "rpi3", REQUIRED),
    bad=Option("A profile that fails; with --profile, a later commit", "rpi3-ruy", REQUIRED),
    profile=Option("Search commits, and build each with this profile", "rpi3", "search flags"),
    source=Option(
        "Build a tree from your checkout, as NAME=DIR. The first one's commits are searched",
        "tensorflow=../tensorflow",
    ),
    check=Option("audit, smoke or build", "audit", "audit and smoke, unless --run is given"),
    run=Option(
        "A shell command that judges $FORGE_ARTIFACTS: 0 is good, 1 bad, and 125 skips",
        "./judge.sh",
    ),
    restart="Forget the verdicts of an interrupted search",
)
def bisect(
    context: Context,
    good: str = "",
    bad: str = "",
    profile: str = "",
    source: list[str] | None = None,
    check: list[str] | None = None,
    run: str = "",
    device: str = "",
    engine: str = "",
    set_: list[str] | None = None,
    restart: bool = False,
    offline: bool = False,
    json: bool = False,
) -> None:
    """Find the flags or the commit that broke a check."""
    from dataclasses import asdict

    from tflite_forge.pipeline.bisect.commits import GuiltyCommit, bisect_commits
    from tflite_forge.pipeline.bisect.flags import GuiltyFlags, bisect_flags
    from tflite_forge.pipeline.bisect.judge import Judge

    good, bad, checkouts = required(good, "--good"), required(bad, "--bad"), parse_checkouts(source)
    checks = tuple(listed(check)) or (() if run else Judge.checks)
    judge = Judge(checks, run, device, engine, tuple(set_ or ()), checkouts)
    forge = open_forge(offline=offline)
    found: GuiltyCommit | GuiltyFlags
    if not profile:
        found = bisect_flags(forge, good, bad, judge, restart=restart)
        title = f"{len(found.guilty)} of {len(found.differences)} differences turn {good} bad:"
        lines = found.guilty
    elif checkouts:
        tree = next(iter(checkouts))
        found = bisect_commits(forge, profile, tree, good, bad, judge, restart=restart)
        among = " is among these" if len(found.suspects) > 1 else ""
        title = f"The first bad commit of {found.commits}{among}:"
        lines = [f"{commit.id} {commit.subject}" for commit in found.suspects]
    else:
        raise InputError("A search of commits needs --source NAME=DIR, with your checkout.")
    if json:
        write_json(
            {"format": 1} | asdict(found) | {"steps": [it.model_dump() for it in found.steps]}
        )
    else:
        table([(step.outcome, step.candidate) for step in found.steps])
        say(f"\n{title}")
        table([(line,) for line in lines], "  ")
        say(f"Symptom: {found.symptom}")
    if isinstance(found, GuiltyCommit) and len(found.suspects) > 1:
        raise CheckFailed(
            f"{len(found.suspects) - 1} skipped commit(s) keep the search from naming one commit.",
            "Read these commits, or make them build with --set.",
        )
