"""bench."""

from pathlib import Path
from typing import TYPE_CHECKING

from invoke.context import Context

from tflite_forge.base.errors import InputError
from tflite_forge.cli.console import open_forge
from tflite_forge.cli.options import BUILT_PROFILE, MODEL, Option, flag_of
from tflite_forge.cli.output import write_json
from tflite_forge.cli.setup_options import keywords_of
from tflite_forge.cli.task import command

if TYPE_CHECKING:
    from tflite_forge.verify.bench.report import BenchReport


@command(
    "--profile rpi3-ruy --device qemu --baseline baselines.json",
    "--log gpu.log --log cpu.log",
    profile=BUILT_PROFILE.unless_given("none; give it or --log"),
    model=MODEL.unless_given("a generated float MobileNet, or a selective build's own"),
    log=Option("Read this log of benchmark_model instead of measuring", "gpu.log"),
    rounds=Option("How often each setup is started", "15", "7, emulated 3"),
    runs=Option("The least inferences in a round", "50", "10, emulated 2"),
    seconds=Option("The least duration of a round", "2", "0.5, emulated 0"),
    baseline=Option("Fail if slower than the baselines in this file", "baselines.json"),
    save_baseline=Option("Save the measurements here, if every check passes", "baselines.json"),
    threshold=Option("The slowdown of inference that is allowed, in percent", "5", "10, counted 2"),
    init_threshold=Option("The same for initialisation", "50", "25"),
)
def bench(
    context: Context,
    profile: list[str] | None = None,
    log: list[str] | None = None,
    model: str = "",
    device: str = "",
    delegate: list[str] | None = None,
    precision: list[str] | None = None,
    threads: list[str] | None = None,
    delegate_library: str = "",
    delegate_option: list[str] | None = None,
    shape: list[str] | None = None,
    rounds: str = "",
    runs: str = "",
    seconds: str = "",
    baseline: str = "",
    save_baseline: str = "",
    threshold: str = "",
    init_threshold: str = "",
    html: str = "",
    offline: bool = False,
    json: bool = False,
    input_: list[str] | None = None,
    seed: str = "",
    signature: str = "",
    set_: list[str] | None = None,
    wheel: bool = False,
) -> None:
    """Measure on a device and gate on a baseline, or read a log of benchmark_model."""
    given = {name: value for name, value in locals().items() if value}
    if not profile and not log:
        raise InputError("This command needs --profile or --log.", "Add --help to see its options.")

    from tflite_forge import api
    from tflite_forge.cli.bench_text import show_bench

    if log:
        if stray := [name for name in given if name not in ("context", "log", "html", "json")]:
            raise InputError(f"--log measures nothing, so it takes no {flag_of(stray[0])}.")
        found = api.Bench.of(_from_logs(log, html))
    else:
        found = api.bench(
            profile or (),
            baseline=baseline,
            save_baseline=save_baseline,
            check=False,
            forge=open_forge(offline=offline),
            **keywords_of(given),
        )
    report = found.details
    if json:
        about = {"state": report.state, "emulated": report.emulated, "title": report.title}
        checks = [check.model_dump(mode="json") for check in report.checks]
        write_json(about | {"checks": checks, "notes": report.notes})
    else:
        show_bench(report)
    found.demand_pass()


def _from_logs(names: list[str], html: str) -> "BenchReport":
    from tflite_forge.api.arguments import page_path
    from tflite_forge.config.catalog import Catalog, find_project
    from tflite_forge.config.products import Delegate
    from tflite_forge.verify.bench.from_logs import read_logs

    page = page_path(html)
    report = read_logs([Path(name) for name in names], Catalog(find_project()).every(Delegate))
    if page:
        from tflite_forge.verify.bench.report import write_bench_page

        write_bench_page(page, report)
    return report
