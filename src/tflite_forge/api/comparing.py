"""parity and bench."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack, cast

from tflite_forge.api import arguments, model_options
from tflite_forge.api.arguments import Overrides, Paths, PathText, Words, path_or_none, real, whole
from tflite_forge.api.model_options import JudgedOptions, RunOptions
from tflite_forge.api.results import Bench, Parity
from tflite_forge.base.errors import InputError
from tflite_forge.base.files import user_path
from tflite_forge.config.forge import Forge

if TYPE_CHECKING:
    from tflite_forge.verify.bench.significance import Thresholds


def parity(
    profiles: Paths,
    *,
    model: PathText,
    overrides: Overrides = (),
    device: str = "",
    precisions: Words = (),
    threads: int | Sequence[int] = (1, 2, 3, 4),
    runs: int = 3,
    reduce_into: PathText | None = None,
    wheel: bool = False,
    html: PathText | None = None,
    check: bool = True,
    forge: Forge | None = None,
    **options: Unpack[JudgedOptions],
) -> Parity:
    """Compares delegates, precisions, threads and builds with the reference kernels."""
    from tflite_forge.models.format.reader import read_model
    from tflite_forge.verify.parity.page import write_parity_page
    from tflite_forge.verify.parity.report import ParityRequest
    from tflite_forge.verify.parity.run import run_parity

    model_options.demand_known(options, JudgedOptions.__annotations__)
    with arguments.opened(forge) as forge:
        page = arguments.page_path(html)
        request = ParityRequest(
            read_model(user_path(arguments.required(os.fspath(model), "--model"))),
            choices=model_options.choices_of(options, precisions, threads, wheel),
            device=device,
            runs=whole(runs, "--runs", 1),
            reduce_into=path_or_none(reduce_into),
            settings=model_options.settings_of(options, usual_samples=3),
        )
        report = run_parity(forge, arguments.builds_of(forge, profiles, overrides), request)
        records = [(session.artifacts, report.record(session)) for session in report.sessions]
        arguments.save_records(forge, records)
        if page:
            write_parity_page(page, report)
    result = Parity(tuple(record for _, record in records), report)
    return result.demand_pass() if check else result


def bench(
    profiles: Paths,
    *,
    model: PathText | None = None,
    overrides: Overrides = (),
    device: str = "",
    precisions: Words = (),
    threads: int | Sequence[int] = 1,
    rounds: int | None = None,
    runs: int | None = None,
    seconds: float | None = None,
    baseline: PathText | None = None,
    save_baseline: PathText | None = None,
    threshold: float | None = None,
    init_threshold: float | None = None,
    wheel: bool = False,
    html: PathText | None = None,
    check: bool = True,
    forge: Forge | None = None,
    **options: Unpack[RunOptions],
) -> Bench:
    """Measures on a device, and gates on a baseline. The thresholds are percentages."""
    model_options.demand_known(options, RunOptions.__annotations__)
    if (threshold, init_threshold) != (None, None) and not path_or_none(baseline):
        raise InputError("A threshold needs --baseline.")

    from tflite_forge.models.format.reader import read_model
    from tflite_forge.verify.bench.measure import run_bench
    from tflite_forge.verify.bench.report import write_bench_page
    from tflite_forge.verify.bench.request import BenchRequest, model_for

    effort = {} if seconds is None else {"seconds": real(seconds, "--seconds")}
    counts = {"rounds": rounds, "runs": runs}
    effort |= {name: whole(it, f"--{name}", 1) for name, it in counts.items() if it is not None}
    with arguments.opened(forge) as forge:
        page, builds = arguments.page_path(html), arguments.builds_of(forge, profiles, overrides)
        request = BenchRequest(
            read_model(path_or_none(model) or model_for(forge.cache, builds)),
            model_options.choices_of(options, precisions, threads, wheel),
            device,
            effort=effort,
            baseline=path_or_none(baseline),
            save_baseline=path_or_none(save_baseline),
            settings=model_options.settings_of(cast(JudgedOptions, options)),
            thresholds=_thresholds(threshold, init_threshold),
        )
        report, records = run_bench(forge, builds, request)
        arguments.save_records(forge, records)
        if page:
            write_bench_page(page, report)
    result = Bench.of(report)
    return result.demand_pass() if check else result


def _thresholds(inference: float | None, init: float | None) -> "Thresholds":
    from tflite_forge.verify.bench.significance import Thresholds

    def fraction(percent: float | None, flag: str, usual: float) -> float:
        return usual if percent is None else real(percent, flag) / 100

    return Thresholds(
        fraction(inference, "--threshold", Thresholds.inference),
        fraction(init, "--init-threshold", Thresholds.init),
        instructions=fraction(inference, "--threshold", Thresholds.instructions),
    )
