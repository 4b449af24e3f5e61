"""Lists the steps and commands of a build for --dry-run."""

import shlex
from dataclasses import dataclass

from tflite_forge.base.credentials import without_secrets
from tflite_forge.config.forge import Forge
from tflite_forge.config.sources import Origin
from tflite_forge.config.variant import Variant
from tflite_forge.engine.select import engine_name
from tflite_forge.pipeline.build import check_request
from tflite_forge.pipeline.locate import artifact_folder
from tflite_forge.pipeline.prepare import require_checkable, require_lint
from tflite_forge.plan.plan import CONFIGURE, RUN, WHEELS, BuildPlan, make_plan
from tflite_forge.request.building import BuildRequest
from tflite_forge.resolve import declared
from tflite_forge.resolve.inputs import checkouts_by_tree


@dataclass(frozen=True)
class Step:
    name: str
    lines: tuple[str, ...]


def describe_build(forge: Forge, request: BuildRequest) -> list[Step]:
    variant, _ = check_request(forge, request)
    require_lint(forge, variant)
    if not request.skip_checks:
        require_checkable(forge, variant, device="")
    plan = make_plan(variant)
    image = [f"{declared.image_name(variant)}, run by the {engine_name(request.engine)} engine"]
    if sysroot := declared.sysroot_recipe(variant):
        image.append(f"{sysroot.name}: {' '.join((*sysroot.packages, *sysroot.alone))}")
    steps = [
        Step("lint", ("nothing stops this build",)),
        Step("fetch", tuple(_fetch_lines(plan, request))),
        Step("image", tuple(image)),
        Step(f"render {RUN}/profile.bazelrc", tuple(plan.fragment().splitlines())),
    ]
    where = f"in {plan.workdir}"
    if plan.configure_env:
        answers = [f"{key}={shlex.quote(value)}" for key, value in plan.configure_env.items()]
        fetch = shlex.join(plan.build_command("--nobuild"))
        steps.append(Step(f"configure, {where}", (" ".join([*answers, shlex.join(CONFIGURE)]),)))
        if not request.skip_checks:
            steps.append(Step("trial", ("build and audit the two files of //forge/trial",)))
        steps.append(Step(f"download dependencies, {where}", (fetch,)))
    folder = artifact_folder(forge, variant, request.sources)
    steps += [
        Step(f"bazel, {where}, without network", (shlex.join(plan.build_command()),)),
        Step("collect", tuple(f"{it.label} -> {folder / it.shipped}" for it in plan.outputs)),
    ]
    if variant.python_module:
        steps.append(Step("pack", (f"the files in {folder / WHEELS} become wheels",)))
    if not request.skip_checks:
        platform = variant.platform
        steps.append(Step("audit", (f"against {platform.board.name} and {platform.system.name}",)))
        steps.append(Step("smoke", (f"on {request.device or _default_device(variant)}",)))
    return steps


def _default_device(variant: Variant) -> str:
    if variant.platform.system.os != "linux":
        return "no device, so it is skipped; --device names one"
    return "local" if variant.profile.arch == "x86_64" else "qemu"


def _origins_text(origins: tuple[Origin, ...]) -> str:
    return ", or else ".join(f"{without_secrets(it.address)} ({it.pin[:12]})" for it in origins)


def _fetch_lines(plan: BuildPlan, request: BuildRequest) -> list[str]:
    variant, bazel = plan.variant, plan.variant.source.bazel
    checkouts = checkouts_by_tree(variant, request.sources)
    lines = [f"toolchain: {_origins_text(origins)}" for origins in variant.compiler.downloads]
    if variant.toolchain.zig:
        lines.append(f"zig: {_origins_text(variant.toolchain.zig.origins)}")
    if variant.toolchain.ndk:
        lines.append(f"ndk: ANDROID_NDK_HOME, or else {_origins_text(variant.toolchain.ndk)}")
    for name, tree in declared.wanted_trees(variant).items():
        lines.append(f"{name}: {checkouts.get(name) or _origins_text(tree.origins)}")
        lines += [f"  patch {patch}" for patch in tree.patches]
    lines += [f"overlay {path}: {folder}" for path, folder in variant.profile.overlays.items()]
    return [*lines, f"bazel {bazel.version}: {_origins_text(bazel.origins) or 'conda-forge'}"]
