"""audit and smoke."""

import os
from pathlib import Path
from typing import Unpack

from tflite_forge.api import arguments, model_options
from tflite_forge.api.arguments import Overrides, Paths, PathText, Words, path_or_none, required
from tflite_forge.api.model_options import JudgedOptions
from tflite_forge.api.results import SmokeVerdict, Verdict
from tflite_forge.base.errors import InputError, did_you_mean
from tflite_forge.base.files import user_path
from tflite_forge.config.forge import Forge


def audit(
    profile: PathText = "",
    *,
    overrides: Overrides = (),
    files: Paths = (),
    board: str = "",
    system: str = "",
    exports: Words = (),
    size_budget: int | str | None = None,
    check: bool = True,
    forge: Forge | None = None,
) -> Verdict:
    """Checks that a build, or files from anywhere, will load and run on a board and a system."""
    from tflite_forge.audit.packages.app_archive import is_app_archive
    from tflite_forge.audit.packages.apps import audit_apps
    from tflite_forge.audit.run import audit_artifacts, audit_files, platform_for
    from tflite_forge.pipeline.locate import find_artifacts

    name, paths = os.fspath(profile), [user_path(it) for it in arguments.texts(files)]
    with arguments.opened(forge) as forge:
        if paths and (name or overrides):
            raise InputError("--file does not go with --profile or --set.", "Give one of them.")
        if any(map(is_app_archive, paths)):
            if exports or size_budget is not None or not all(map(is_app_archive, paths)):
                raise InputError(
                    "An AAR or APK does not go with other files, --export or --size-budget.",
                    "Unpack it, and name its libraries with --file.",
                )
            record = audit_apps(forge, paths, board, system)
        elif paths:
            target = required(board, "--board"), required(system, "--system")
            record = audit_files(
                forge,
                paths,
                platform_for(forge, paths[0], *target),
                exports=arguments.texts(exports),
                size_budget=None if size_budget is None else _size(size_budget),
            )
        else:
            required(name, "--profile, or --file with --board and --system")
            if board or system or exports or size_budget is not None:
                raise InputError(
                    "A profile brings its own board, system, exports and size budgets.",
                    "To try its files elsewhere, name them with --file.",
                )
            artifacts = find_artifacts(forge, name, arguments.overrides_of(overrides))
            record = audit_artifacts(forge, artifacts)
            arguments.save_records(forge, [(artifacts, record)])
    result = Verdict((record,))
    return result.demand_pass() if check else result


def _size(size: int | str) -> int:
    from pydantic import TypeAdapter, ValidationError

    from tflite_forge.config.fields import Size

    try:
        return int(TypeAdapter(Size).validate_python(size))
    except (ValidationError, OverflowError) as error:
        raise InputError(f"--size-budget takes a size such as 2.5MB, not {size!r}.") from error


def smoke(
    profile: PathText = "",
    *,
    overrides: Overrides = (),
    device: str = "",
    model: PathText | None = None,
    library: PathText | None = None,
    board: str = "",
    system: str = "",
    runner: PathText | None = None,
    audio: PathText | None = None,
    scorer: PathText | None = None,
    expect: str | None = None,
    hosts: Words = (),
    wrong_weights: bool = False,
    timeout: float | None = None,
    check: bool = True,
    forge: Forge | None = None,
    **options: Unpack[JudgedOptions],
) -> Verdict:
    """Runs inference with a build, or with a library from anywhere, and checks the answer."""
    model_options.demand_known(options, JudgedOptions.__annotations__)
    name, foreign = os.fspath(profile), path_or_none(library)
    _demand_one_subject(name, foreign, bool(overrides), board, bool(system or runner))

    from tflite_forge.pipeline.locate import find_artifacts
    from tflite_forge.run.foreign import ForeignLibrary
    from tflite_forge.run.hosts import HOSTS
    from tflite_forge.run.setups import BUILTIN
    from tflite_forge.verify.smoke import SmokeRequest, smoke_artifacts, smoke_library

    if stray := [it for it in arguments.words(hosts) if it not in HOSTS]:
        raise InputError(f"--host cannot be {stray[0]!r}. {did_you_mean(stray[0], HOSTS)}")
    choices = model_options.choices_of(options)
    request = SmokeRequest(
        model=path_or_none(model),
        audio=path_or_none(audio),
        scorer=path_or_none(scorer),
        expect=expect,
        delegates=tuple(it for it in choices.delegates if it != BUILTIN),
        hosts=arguments.words(hosts),
        wrong_weights=wrong_weights,
        timeout=None if timeout is None else arguments.real(timeout, "--timeout"),
        settings=model_options.settings_of(options),
        plugin=choices.plugin,
        plugin_options=choices.plugin_options,
    )
    with arguments.opened(forge) as forge, forge.reporter.stage("smoke"):
        if foreign:
            subject = ForeignLibrary.open(forge, foreign, board, system, path_or_none(runner))
            record = smoke_library(forge, subject, device, request)
        else:
            artifacts = find_artifacts(forge, name, arguments.overrides_of(overrides))
            record = smoke_artifacts(forge, artifacts, device, request)
            if not wrong_weights and record.state != "skipped":
                arguments.save_records(forge, [(artifacts, record)])
    result = SmokeVerdict((record,))
    return result.demand_pass() if check else result


def _demand_one_subject(
    profile: str, library: Path | None, has_overrides: bool, board: str, is_described: bool
) -> None:
    if bool(profile) == bool(library):
        raise InputError("This command needs either --profile or --library.")
    if profile and (board or is_described):
        raise InputError("--board, --system and --runner go with --library; a build has its own.")
    if library and (has_overrides or not board):
        raise InputError("--library needs --board, and takes no --set.")
