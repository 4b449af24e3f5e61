"""parity."""

from invoke.context import Context

from tflite_forge.base.errors import InputError
from tflite_forge.cli.console import open_forge
from tflite_forge.cli.options import BUILT_PROFILE, SAMPLES, THREADS, Option
from tflite_forge.cli.output import record_json, write_json
from tflite_forge.cli.setup_options import keywords_of
from tflite_forge.cli.task import command


@command(
    "--profile rpi3-ruy --model model.tflite",
    "--profile host-gpu --model model.tflite --delegate gpu --reduce --html parity.html",
    profile=BUILT_PROFILE,
    threads=THREADS.unless_given("1,2,3,4"),
    samples=SAMPLES.unless_given("3"),
    runs=Option("How often to run each input", "10", "3"),
    reduce="Find the first operator that diverges, and write the smallest failing model",
    out=Option("The folder for --reduce", "bug-report", "parity-reduced"),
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
    signature: str = "",
    invokes: str = "",
    set_: list[str] | None = None,
    wheel: bool = False,
    expected: list[str] | None = None,
) -> None:
    """Compare delegates, precisions, threads and profiles with the reference kernels."""
    keywords = keywords_of(locals())
    keywords["model"] = model
    if out and not reduce:
        raise InputError(
            "--out names the folder for --reduce.", "Add --reduce, or leave out --out."
        )

    from tflite_forge import api
    from tflite_forge.cli.parity_text import show_parity

    found = api.parity(
        profile or (),
        reduce_into=(out or "parity-reduced") if reduce else None,
        check=False,
        forge=open_forge(offline=offline),
        **keywords,
    )
    if json:
        profiles = [
            {"profile": session.name} | record_json(record)
            for session, record in zip(found.details.sessions, found.records, strict=True)
        ]
        write_json({"state": found.state, "model": model, "profiles": profiles})
    else:
        show_parity(found.details)
    found.demand_pass()
