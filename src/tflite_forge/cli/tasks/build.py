"""build and shell."""

from pathlib import Path

from invoke.context import Context

from tflite_forge.cli.task import command, required
from tflite_forge.errors import InputError
from tflite_forge.paths import user_path

_SOURCE_HELP = "Build a tree from your checkout, as NAME=DIR; repeatable"


def parse_checkouts(sources: list[str] | None) -> dict[str, Path]:
    checkouts = {}
    for text in sources or ():
        name, _, folder = text.partition("=")
        if not name or not folder:
            raise InputError(f"--source takes NAME=DIR, such as tensorflow=../tf, not {text!r}.")
        checkouts[name.lower()] = user_path(folder).resolve()
    return checkouts


@command(
    source=_SOURCE_HELP,
    dry_run="Print every step and the exact commands, and do nothing",
    strict="Refuse any substitution",
    refresh="Ask the network again for what it once refused",
    skip_checks="Stop before audit and smoke, to run them elsewhere",
    locked="Refuse any input, flag or setting that differs from the profile's lock",
    bundle="Take what is needed from this archive of `fetch --bundle`; implies --offline",
)
def build(
    context: Context,
    profile: str = "",
    engine: str = "",
    device: str = "",
    set_: list[str] | None = None,
    source: list[str] | None = None,
    dry_run: bool = False,
    strict: bool = False,
    refresh: bool = False,
    offline: bool = False,
    skip_checks: bool = False,
    locked: bool = False,
    bundle: str = "",
    json: bool = False,
) -> None:
    """Build a profile, then audit and smoke-test what was built."""
    from tflite_forge.checks import demand_pass
    from tflite_forge.cli import build_report
    from tflite_forge.cli.console import open_forge
    from tflite_forge.pipeline import build as pipeline

    forge = open_forge(offline=offline or bool(bundle))
    required(profile, "--profile")
    lock = None
    if locked:
        from tflite_forge.pipeline.locking import find_lock

        lock = find_lock(forge, profile, set_ or ())
    request = pipeline.BuildRequest(
        profile=profile,
        overrides=tuple(set_ or ()),
        checkouts=parse_checkouts(source),
        engine=engine,
        device=device,
        strict=strict,
        refresh=refresh,
        checks=not skip_checks,
        lock=lock,
    )
    if dry_run:
        from tflite_forge.pipeline.dry_run import describe_build

        build_report.show_steps(describe_build(forge, request), as_json=json)
        return
    if bundle:
        from tflite_forge.pipeline.fetch import use_bundle

        use_bundle(forge, Path(bundle), profile, request.overrides)
    result = pipeline.build(forge, request)
    build_report.show_result(result, as_json=json)
    demand_pass(result.records)


@command(source=_SOURCE_HELP, run="Run this shell command instead of a prompt")
def shell(
    context: Context,
    profile: str = "",
    engine: str = "",
    set_: list[str] | None = None,
    source: list[str] | None = None,
    run: str = "",
    offline: bool = False,
) -> None:
    """Open a prompt in a profile's build container."""
    from tflite_forge.cli.console import open_forge
    from tflite_forge.pipeline.build import BuildRequest
    from tflite_forge.pipeline.shell import open_shell

    request = BuildRequest(
        required(profile, "--profile"), tuple(set_ or ()), parse_checkouts(source), engine
    )
    if status := open_shell(open_forge(offline=offline), request, run):
        raise SystemExit(status)
