"""doctor, clean and test."""

from invoke.context import Context

from tflite_forge.base.errors import CheckFailed, EnvironmentFault, InputError
from tflite_forge.cli.options import Option
from tflite_forge.cli.task import command, required


@command(
    "",
    "--profile android-arm64",
    profile=Option("Also check this profile's downloads, and try its toolchain", "android-arm64"),
)
def doctor(
    context: Context,
    json: bool = False,
    profile: str = "",
    set_: list[str] | None = None,
    source: list[str] | None = None,
    offline: bool = False,
) -> None:
    """Check this machine, and print the fix for each gap."""
    from dataclasses import asdict

    from tflite_forge.cli import output
    from tflite_forge.cli.console import open_forge
    from tflite_forge.cli.tasks.build import parse_checkouts
    from tflite_forge.pipeline.build import BuildRequest
    from tflite_forge.project.doctor import examine

    request = None
    if profile or set_ or source:
        name = required(profile, "--profile")
        request = BuildRequest(name, tuple(set_ or ()), parse_checkouts(source))
    found = list(examine(open_forge(offline=offline), request))
    if json:
        output.write_json([asdict(it) for it in found])
    else:
        rows = []
        for it in found:
            state = "passed" if it.met else "optional" if it.optional else "failed"
            rows += [(state, it.name, it.detail), *([] if it.met else [("", "", f"fix: {it.fix}")])]
        output.table(rows)
    if gaps := [it for it in found if not it.met and not it.optional]:
        raise EnvironmentFault(f"This machine cannot build yet: {gaps[0].name}.", gaps[0].fix)


@command(
    "--dry-run",
    "--all",
    profile=Option("Remove only this profile's artifacts and Bazel state", "rpi3-ruy"),
    all_="Also remove downloads, images and every artifact folder",
    dry_run="List what would be removed",
)
def clean(
    context: Context,
    profile: str = "",
    all_: bool = False,
    dry_run: bool = False,
    json: bool = False,
) -> None:
    """Reclaim disk space: by default, Bazel's state and action cache."""
    from tflite_forge.cli import output
    from tflite_forge.cli.console import open_forge
    from tflite_forge.config.variant import load_variant
    from tflite_forge.engine.select import remove_daemon_images
    from tflite_forge.pipeline import housekeeping

    forge = open_forge()
    name = load_variant(forge.catalog, profile).name if profile else ""
    removed = housekeeping.clean(forge, profile=name, everything=all_, dry_run=dry_run)
    if all_ and not profile and not dry_run:
        remove_daemon_images(forge.cache, forge.reporter)
    total = sum(it.size for it in removed)
    if json:
        output.write_json({"bytes": total, "paths": [str(it.path) for it in removed]})
        return
    output.table([(output.size_text(it.size), it.path) for it in removed])
    output.say(f"{'Would reclaim' if dry_run else 'Reclaimed'} {output.size_text(total)}")


@command(
    "--full --no-skips",
    full="Also run the tests that build TensorFlow Lite for real",
    no_skips="Count a skipped test as failed",
    match=Option("Run only the tests whose names match, as pytest's -k", "audit", "all"),
)
def test(context: Context, full: bool = False, no_skips: bool = False, match: str = "") -> None:
    """Run the test suite of a checkout."""
    import subprocess
    import sys
    from importlib.util import find_spec

    from tflite_forge.config.catalog import BUILTIN_ROOT

    if not (BUILTIN_ROOT / "tests").is_dir():
        raise InputError("The tests are not installed.", "Run `./forge test` in a checkout.")
    if not find_spec("xdist"):
        raise EnvironmentFault("The test tools are not installed.", "Run `./forge test`.")
    options = ["--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]
    if full:
        options.append("--full")
    if no_skips:
        options.append("--no-skips")
    if match:
        options += ["-k", match]
    if subprocess.call([sys.executable, "-m", "pytest", *options], cwd=BUILTIN_ROOT):
        raise CheckFailed("The test suite failed.")
