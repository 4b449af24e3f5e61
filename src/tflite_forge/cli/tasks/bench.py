"""bench."""

from pathlib import Path
from typing import TYPE_CHECKING

from invoke.context import Context

from tflite_forge.cli import setup_options as options
from tflite_forge.cli.console import open_forge
from tflite_forge.cli.output import write_json
from tflite_forge.cli.task import command, real_number, whole_number
from tflite_forge.errors import InputError

if TYPE_CHECKING:
    from tflite_forge.verify.bench.report import BenchReport


@command(
    **options.SETUP_HELP | {"model": "A .tflite file (default: a generated float MobileNet)"},
    log="Read this log of benchmark_model instead of measuring; repeatable",
    threads="Thread counts; repeatable or a list (default: 1)",
    rounds="How often each setup is started (default: 7, emulated 3)",
    runs="The least inferences in a round (default: 10, emulated 2)",
    seconds="The least duration of a round (default: 0.5, emulated 0)",
    baseline="Fail if slower than the baselines in this file",
    save_baseline="Save the measurements in this file, if every check passes",
    threshold="The slowdown of inference that is allowed, in percent (default: 10)",
    init_threshold="The same for initialisation (default: 25)",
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
) -> None:
    """Measure on a device and gate on a baseline, or read a log of benchmark_model."""
    given = [name for name, value in locals().items() if value]
    page = options.page_path(html)
    if log:
        from tflite_forge.verify.bench.from_logs import read_logs

        if stray := [name for name in given if name not in ("context", "log", "html", "json")]:
            raise InputError(
                f"--log measures nothing, so it takes no --{stray[0].replace('_', '-')}."
            )
        _finish(read_logs([Path(name) for name in log]), page, json)
        return
    if not profile:
        raise InputError("This command needs --profile or --log.", "Add --help to see its options.")
    if (threshold or init_threshold) and not baseline:
        raise InputError("A threshold needs --baseline.")

    from tflite_forge.verify.bench.default_model import default_model
    from tflite_forge.verify.bench.gate import Thresholds
    from tflite_forge.verify.bench.measure import Request, run_bench
    from tflite_forge.verify.models.given import chosen_shapes
    from tflite_forge.verify.models.reader import read_model

    effort: dict[str, float] = {"seconds": real_number(seconds, "--seconds")} if seconds else {}
    counts = {"rounds": rounds, "runs": runs}
    effort |= {name: whole_number(text, f"--{name}", 1) for name, text in counts.items() if text}
    forge = open_forge(offline=offline)
    builds = options.builds_of(forge, profile)
    file = read_model(Path(model) if model else default_model(forge.cache))
    request = Request(
        file,
        options.choices_of(
            delegate, precision, threads or ["1"], delegate_library, delegate_option
        ),
        device,
        chosen_shapes(file, shape or ()),
        effort,
        Path(baseline) if baseline else None,
        Path(save_baseline) if save_baseline else None,
        Thresholds(
            _fraction(threshold, "--threshold", Thresholds.inference),
            _fraction(init_threshold, "--init-threshold", Thresholds.init),
        ),
    )
    report, records = run_bench(forge, builds, request)
    options.save_records(forge, records)
    _finish(report, page, json)


def _fraction(percent: str, flag: str, usual: float) -> float:
    return real_number(percent.removesuffix("%"), flag) / 100 if percent else usual


def _finish(report: "BenchReport", page: Path | None, json: bool) -> None:
    from tflite_forge.checks import Record, demand_pass
    from tflite_forge.cli.bench_text import show_bench

    if page:
        from tflite_forge.verify.bench.page import write_bench_page

        write_bench_page(page, report)
    if json:
        about = {"format": 1, "state": report.state, "emulated": report.emulated}
        checks = [check.model_dump(mode="json") for check in report.checks]
        write_json(about | {"title": report.title, "checks": checks, "notes": report.notes})
    else:
        show_bench(report)
    demand_pass([Record(kind="bench", digests={}, checks=tuple(report.checks))])
