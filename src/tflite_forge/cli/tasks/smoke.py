"""The `smoke` command."""

from collections.abc import Iterable
from pathlib import Path

from invoke.context import Context

from tflite_forge.cli.task import command, whole_number
from tflite_forge.errors import EnvironmentFault, InputError, did_you_mean
from tflite_forge.paths import user_path


@command(
    library="A libtensorflowlite_c, libdeepspeech or libstt from anywhere, in place of --profile",
    board="The board that --library is for",
    system="The system that --library is for; by default the newest",
    runner="A forge_runner for --library, where forge cannot compile one (Android, ARMv6)",
    model="A .tflite model, in place of the generated ones",
    audio="A WAV file, for a speech library",
    scorer="A language model, for a speech library",
    expect="The words that --audio says",
    delegate="Also try gpu, nnapi or (speech only) hexagon; repeatable",
    host="Also load the library inside python or node; repeatable",
    wrong_weights="Change one layer's weights on the device alone: the run must then fail",
    timeout="Seconds that one command on the device may take",
)
def smoke(
    context: Context,
    profile: str = "",
    set_: list[str] | None = None,
    device: str = "",
    library: str = "",
    board: str = "",
    system: str = "",
    runner: str = "",
    model: str = "",
    audio: str = "",
    scorer: str = "",
    expect: str = "",
    delegate: list[str] | None = None,
    host: list[str] | None = None,
    wrong_weights: bool = False,
    timeout: str = "",
    offline: bool = False,
    json: bool = False,
) -> None:
    """Runs inference on a device, and checks the answer."""
    if bool(profile) == bool(library):
        raise InputError("This command needs either --profile or --library.")
    if profile and (board or system or runner):
        raise InputError("--board, --system and --runner go with --library; a build has its own.")
    if library and (set_ or not board):
        raise InputError("--library needs --board, and takes no --set.")

    from tflite_forge.checks import demand_pass
    from tflite_forge.cli import output
    from tflite_forge.cli.console import open_forge
    from tflite_forge.pipeline.locate import find_artifacts
    from tflite_forge.verify.smoke import Request, smoke_artifacts, smoke_library
    from tflite_forge.verify.smoke.foreign import ForeignLibrary
    from tflite_forge.verify.smoke.hosts import HOSTS
    from tflite_forge.verify.smoke.request import DELEGATES

    request = Request(
        model=_path(model),
        audio=_path(audio),
        scorer=_path(scorer),
        expect=expect or None,
        delegates=_choices(delegate, "--delegate", DELEGATES),
        hosts=_choices(host, "--host", HOSTS),
        wrong_weights=wrong_weights,
        timeout=whole_number(timeout, "--timeout", 1) if timeout else None,
    )
    forge = open_forge(offline=offline)
    with forge.reporter.stage("smoke"):
        if library:
            foreign = ForeignLibrary.open(forge, Path(library), board, system, _path(runner))
            record = smoke_library(forge, foreign, device, request)
        else:
            artifacts = find_artifacts(forge, profile, set_ or ())
            record = smoke_artifacts(forge, artifacts, device, request)
    if json:
        output.write_json(output.record_json(record))
    else:
        output.show_record(record)
    # A release reads this record, so neither an experiment nor an empty run replaces it.
    if profile and not (request.model or wrong_weights or record.state == "skipped"):
        record.save(artifacts.folder)
    demand_pass([record])
    if record.state != "passed":
        raise EnvironmentFault(f"Nothing was checked: {record.checks[0].detail}")


def _path(text: str) -> Path | None:
    return user_path(text) if text else None


def _choices(given: list[str] | None, flag: str, known: Iterable[str]) -> tuple[str, ...]:
    names = [name.strip().lower() for text in given or () for name in text.split(",")]
    for name in names:
        if name not in known:
            raise InputError(f"{flag} cannot be {name!r}. {did_you_mean(name, known)}")
    return tuple(dict.fromkeys(names))
