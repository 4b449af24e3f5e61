"""Every profile's fragment, read by the nearest Bazel that is available."""

import re
from dataclasses import replace

import pytest
from support.tiny import write_files
from support.upstream import folder_with_bazel_2

from tflite_forge.config.catalog import BUILTIN_ROOT, Catalog
from tflite_forge.config.site import Site
from tflite_forge.config.sources import Bazel, Source
from tflite_forge.config.toolchains import Recipe
from tflite_forge.config.variant import load_every_variant
from tflite_forge.engine.base import Job, Mount
from tflite_forge.engine.select import open_engine
from tflite_forge.plan.plan import config_name, make_plan
from tflite_forge.resolve.tools.bazel import (
    MOUNT,
    ensure_bazel,
    launcher,
    launcher_env,
    writes_to_itself,
)
from tflite_forge.resolve.tools.rootfs import ensure_rootfs

CATALOG = Catalog(BUILTIN_ROOT)
BAZEL_5 = Bazel(
    version="5.4.1", conda_sha256="72705075e482f4038d629cab5d202dce38c54dfbff1689ed948bc389aaf6de7f"
)
# The major Bazel versions that sources pin, and the source whose Bazel reads their fragments.
# No registry has Bazel 3.
READERS = {("2", "3"): "tflite-2.2", ("5",): BAZEL_5, ("6",): "tflite-2.14", ("7",): "tflite-2.20"}


def plans_for(generations):
    variants = load_every_variant(CATALOG)
    return [make_plan(it) for it in variants if it.source.bazel.version[0] in generations]


def read_with_bazel(forge, reader, folder, plans, extra=""):
    """`info` parses the options of `build` and loads no package, so one start reads them all."""
    bazel = reader if isinstance(reader, Bazel) else CATALOG.get(Source, reader).bazel
    if bazel.origins:
        forge = replace(forge, site=Site(archives=(str(folder_with_bazel_2()),)))
    trees_own = {name for plan in plans for name in plan.variant.source.configs}
    text = "".join(f"build:{name} --define=from_the_tree=1\n" for name in sorted(trees_own))
    text += "".join(plan.fragment(explain=True) for plan in plans)
    write_files(folder, {"WORKSPACE": "", ".bazelrc": text + extra})
    image = ensure_rootfs(forge, CATALOG.get(Recipe, "debian-gcc14"))
    command = (
        *(*launcher(bazel), "--batch", "--host_jvm_args=-XX:TieredStopAtLevel=1"),
        *("info", "--announce_rc", *(f"--config={config_name(it.variant)}" for it in plans)),
        "release",
    )
    installed = ensure_bazel(forge, bazel)
    mounts = (
        Mount(folder, "/work", writable=True),
        Mount(installed.folder, MOUNT, writable=writes_to_itself(bazel)),
    )
    job = Job(image.path, image.digest, command, mounts, launcher_env(bazel), "/work")
    return open_engine("embedded", forge.cache, forge.reporter).capture(job)


def test_every_profile_has_a_reader():
    assert sum(len(plans_for(it)) for it in READERS) == len(load_every_variant(CATALOG))


@pytest.mark.parametrize(
    "generations",
    [
        pytest.param(it, marks=[pytest.mark.slow] * (it != ("6",)), id="+".join(it))
        for it in READERS
    ],
)
def test_bazel_reads_each_fragment_as_it_was_planned(shared_forge, tmp_path, generations):
    plans = plans_for(generations)
    status, output = read_with_bazel(shared_forge, READERS[generations], tmp_path, plans)
    assert status == 0 and f"release {generations[0]}." in output, output
    read = dict(re.findall(r"config definition build:(forge-\S+) in file \S+ (.*)", output))
    assert plans
    assert read == {
        config_name(plan.variant): " ".join(flag.text for flag in plan.flags) for plan in plans
    }


@pytest.mark.slow
def test_an_option_that_bazel_lacks_is_seen(shared_forge, tmp_path):
    plans = plans_for(("6",))
    extra = f"build:{config_name(plans[-1].variant)} --no_such_option\n"
    status, output = read_with_bazel(shared_forge, "tflite-2.14", tmp_path, plans, extra)
    assert status == 2 and "--no_such_option" in output
