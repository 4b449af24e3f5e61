"""build and shell."""

from pathlib import Path

from invoke.context import Context

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import user_path
from tflite_forge.cli.options import Option
from tflite_forge.cli.task import command, required


def parse_checkouts(sources: list[str] | None) -> dict[str, Path]:
    checkouts = {}
    for text in sources or ():
        name, _, folder = text.partition("=")
        if not name or not folder:
            raise InputError(f"--source takes NAME=DIR, such as tensorflow=../tf, not {text!r}.")
        checkouts[name.lower()] = user_path(folder).resolve()
    return checkouts


@command(
    "--profile rpi3-ruy",
    "--profile rpi4-arm64 --set copts=-O3 --strict --dry-run",
    dry_run="Print every step and the exact commands, and do nothing",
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
    from tflite_forge import api
    from tflite_forge.cli import build_report
    from tflite_forge.cli.console import open_forge

    forge, checkouts = open_forge(offline=offline or bool(bundle)), parse_checkouts(source)
    required(profile, "--profile")
    if dry_run:
        from tflite_forge.pipeline.build import BuildRequest
        from tflite_forge.pipeline.dry_run import describe_build
        from tflite_forge.pipeline.locking import find_lock

        overrides = tuple(set_ or ())
        request = BuildRequest(
            *(profile, overrides, checkouts, engine, device, strict, refresh),
            checks=not skip_checks,
            lock=find_lock(forge, profile, overrides) if locked else None,
        )
        build_report.show_steps(describe_build(forge, request), as_json=json)
        return
    built = api.build(
        profile,
        overrides=set_ or (),
        sources=checkouts,
        engine=engine,
        device=device,
        strict=strict,
        refresh=refresh,
        locked=locked,
        bundle=bundle,
        skip_checks=skip_checks,
        check=False,
        forge=forge,
    )
    build_report.show_result(built.details, as_json=json)
    built.demand_pass()


@command(
    "--profile rpi3-ruy",
    run=Option("Run this shell command", "bazel version", "a prompt"),
)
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
