"""parity and compare."""

from pathlib import Path

from invoke.context import Context

from tflite_forge.cli import setup_options as options
from tflite_forge.cli.console import open_forge
from tflite_forge.cli.output import record_json, write_json
from tflite_forge.cli.task import command, required, whole_number
from tflite_forge.errors import CheckFailed, InputError, did_you_mean


@command(
    **options.SETUP_HELP,
    **options.TOLERANCE_HELP,
    threads="Thread counts; repeatable or a list (default: 1,4)",
    input_="FILE or NAME=FILE: .npy, .npz, .txt or raw bytes; repeatable (default: seeded)",
    seed="The first seed (default: 0)",
    samples="How many seeded inputs to try (default: 3)",
    runs="How often to run each input (default: 3)",
    reduce="Find the first operator that diverges, and write the smallest failing model",
    out="The folder for --reduce (default: parity-reduced)",
)
def parity(
    context: Context,
    profile: list[str] | None = None,
    model: str = "",
    device: str = "",
    delegate: list[str] | None = None,
    precision: list[str] | None = None,
    threads: list[str] | None = None,
    delegate_library: str = "",
    delegate_option: list[str] | None = None,
    input_: list[str] | None = None,
    shape: list[str] | None = None,
    seed: str = "",
    samples: str = "",
    runs: str = "",
    atol: str = "",
    rtol: str = "",
    steps: str = "",
    reduce: bool = False,
    out: str = "",
    html: str = "",
    offline: bool = False,
    json: bool = False,
) -> None:
    """Compare delegates, precisions, threads and profiles with the reference kernels."""
    from tflite_forge.checks import demand_pass
    from tflite_forge.cli.parity_text import show_parity
    from tflite_forge.verify.models.reader import read_model
    from tflite_forge.verify.parity.page import write_parity_page
    from tflite_forge.verify.parity.run import Request, run_parity
    from tflite_forge.verify.parity.samples import make_samples

    if out and not reduce:
        raise InputError(
            "--out names the folder for --reduce.", "Add --reduce, or leave out --out."
        )
    page = options.page_path(html)
    file = read_model(Path(required(model, "--model")))
    first, count = whole_number(seed or "0", "--seed"), whole_number(samples or "3", "--samples", 1)
    request = Request(
        file,
        make_samples(file, input_ or (), shape or (), first, count),
        options.choices_of(
            delegate, precision, threads or ["1,4"], delegate_library, delegate_option
        ),
        device,
        options.limits_of(atol, rtol, steps),
        whole_number(runs or "3", "--runs", 1),
        Path(out or "parity-reduced") if reduce else None,
    )
    forge = open_forge(offline=offline)
    report = run_parity(forge, options.builds_of(forge, profile), request)
    records = {session.name: report.record(session) for session in report.sessions}
    if page:
        write_parity_page(page, report)
    options.save_records(forge, [(it.artifacts, records[it.name]) for it in report.sessions])
    if json:
        profiles = [{"profile": name} | record_json(record) for name, record in records.items()]
        write_json({"format": 1, "state": report.state, "model": model, "profiles": profiles})
    else:
        show_parity(report)
    demand_pass(records.values())


@command(
    **options.TOLERANCE_HELP,
    expected="The right values: .npy, .npz, .txt or raw bytes",
    actual="The values to judge",
    precision="fp16 allows for half-precision arithmetic (default: fp32)",
    dtype="The type of a raw file, such as float32 (default: the other file's)",
    shape="The shape of both, such as 1,64,64,96 (default: what the files say)",
)
def compare(
    context: Context,
    expected: str = "",
    actual: str = "",
    precision: str = "",
    dtype: str = "",
    shape: str = "",
    atol: str = "",
    rtol: str = "",
    steps: str = "",
    json: bool = False,
) -> None:
    """Give parity's verdict for tensors from anywhere."""
    from dataclasses import asdict

    from tflite_forge.cli.parity_text import show_comparisons
    from tflite_forge.verify.models.given import parse_shape
    from tflite_forge.verify.models.graph import PLAIN_TYPES
    from tflite_forge.verify.parity.causes import causes_in_values
    from tflite_forge.verify.parity.from_files import compare_files

    if dtype and dtype.lower() not in PLAIN_TYPES:
        raise InputError(f"There is no type {dtype!r}.", did_you_mean(dtype, PLAIN_TYPES))
    results = compare_files(
        Path(required(expected, "--expected")),
        Path(required(actual, "--actual")),
        options.limits_of(atol, rtol, steps),
        options.precision_of(precision or "fp32"),
        dtype.lower(),
        parse_shape(shape) if shape else None,
    )
    causes = [causes_in_values(result) for result in results]
    wrong = [result for result in results if not result.passed]
    if json:
        outputs = [
            result.evidence() | {"causes": [asdict(cause) for cause in found]}
            for result, found in zip(results, causes, strict=True)
        ]
        write_json({"format": 1, "state": "failed" if wrong else "passed", "outputs": outputs})
    else:
        show_comparisons(results, causes)
    if wrong:
        raise CheckFailed(f"{actual} does not match {expected}.")
