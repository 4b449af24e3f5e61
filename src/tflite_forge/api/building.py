"""build and release."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from tflite_forge.api import arguments
from tflite_forge.api.arguments import Overrides, Paths, PathText, Words
from tflite_forge.api.results import Build, Release
from tflite_forge.base.files import user_path
from tflite_forge.config.forge import Forge

if TYPE_CHECKING:
    from tflite_forge.release.run import ReleaseRequest


def build(
    profile: PathText,
    *,
    overrides: Overrides = (),
    sources: Mapping[str, PathText] | None = None,
    engine: str = "",
    device: str = "",
    strict: bool = False,
    refresh: bool = False,
    locked: bool = False,
    bundle: PathText | None = None,
    skip_checks: bool = False,
    check: bool = True,
    forge: Forge | None = None,
) -> Build:
    """Builds a profile, then audits and smoke-tests what was built."""
    from tflite_forge.pipeline import build as pipeline

    name = arguments.required(os.fspath(profile), "--profile")
    request = pipeline.BuildRequest(
        name,
        arguments.overrides_of(overrides),
        {tree.lower(): user_path(os.fspath(it)).resolve() for tree, it in (sources or {}).items()},
        engine,
        device,
        strict,
        refresh,
        checks=not skip_checks,
    )
    with arguments.opened(forge) as forge:
        if locked:
            from tflite_forge.pipeline.locking import find_lock

            request = replace(request, lock=find_lock(forge, name, request.overrides))
        if archive := arguments.path_or_none(bundle):
            from tflite_forge.pipeline.fetch import use_bundle

            forge = replace(forge, offline=True)
            use_bundle(forge, archive, name, request.overrides)
        done = pipeline.build(forge, request)
    folder = done.artifacts.folder
    files = {path.name: path for path in (folder / it.path for it in done.artifacts.binaries)}
    result = Build(done.records, folder, files, not done.changes, done)
    return result.demand_pass() if check else result


def release(
    profiles: Paths = (),
    *,
    tag: str = "",
    overrides: Overrides = (),
    select: Words = (),
    output: PathText | None = None,
    require: Words = (),
    locked: bool = False,
    verify: bool = False,
    engine: str = "",
    skip_aar: bool = False,
    forge: Forge | None = None,
) -> Release:
    """Packs checked builds, by default the whole matrix. One objection raises, and packs none."""
    from tflite_forge.release import run as pipeline

    with arguments.opened(forge) as forge:
        request = replace(
            release_request(forge, profiles, overrides, select, require, tag),
            output=arguments.path_or_none(output),
            locked=locked,
            verify=verify,
            engine=engine,
            aar=not skip_aar,
        )
        folder, builds = pipeline.release(forge, request)
        files = {path.name: path for path in sorted(folder.iterdir())}
    return Release(request.tag, folder, files, builds)


def release_request(
    forge: Forge, profiles: Paths, overrides: Overrides, select: Words, require: Words, tag: str
) -> "ReleaseRequest":
    from tflite_forge.pipeline.matrix import choose_cells
    from tflite_forge.release.run import ReleaseRequest

    names, settings = arguments.profile_names(profiles), arguments.overrides_of(overrides)
    cells = choose_cells(forge, names, settings, arguments.texts(select))
    kinds = [word for text in arguments.texts(require) for word in text.replace(",", " ").split()]
    return ReleaseRequest(cells, tag or "untagged", required=kinds)
