"""A machine with no network builds and checks a tiny project from what `fetch` lists for it.

The whole bundle would be 2 GB, nearly all of it Bazel, the compiler and qemu. So the large entries
are linked into the new cache, and the rest go through a real bundle. The nightly tests in
test_release_locks.py write and load a whole one.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

from support.cli import PROGRAM
from support.releases import EMBEDDED, built_project

from tflite_forge.base.cache import Cache
from tflite_forge.base.files import remove
from tflite_forge.build.manifest import Artifacts
from tflite_forge.config.matrix import Cell
from tflite_forge.pipeline.fetch import fetch
from tflite_forge.request.building import FetchRequest
from tflite_forge.resolve.bundle import write_bundle

MAX_PACKED_ENTRY_BYTES = 40_000_000
# Runs a command as another user, in a network namespace that has no route.
ISOLATED = ("unshare", "--net", "--user", "--map-user=4321", "--map-group=4321")


def size_of(entry):
    return sum(it.lstat().st_size for it in (entry, *entry.rglob("*")))


def build_offline(project, cache, *options):
    command = ["build", "--profile", "sdk", "--locked", "--json", *EMBEDDED, *options]
    return subprocess.run(
        [*ISOLATED, *PROGRAM, *command],
        cwd=project,
        env=os.environ | {"FORGE_CACHE": str(cache.root), "TZ": "Asia/Tokyo"},
        capture_output=True,
        text=True,
        umask=0o077,
    )


def test_a_bundle_builds_the_same_bytes_and_checks_them_without_a_network(tmp_path):
    online = built_project(tmp_path / "online")
    online.run("lock", "--profile", "sdk", expect=0)
    entries = fetch(online.forge, Cell("sdk"), FetchRequest(locked=True, engine="embedded")).items
    large = {it for it in entries if size_of(it) > MAX_PACKED_ENTRY_BYTES}
    bundle, cache = tmp_path / "bundle.tar", Cache(tmp_path / "cache")
    index = write_bundle(online.forge, bundle, ["sdk"], set(entries) - large)
    assert {"trees", "rootfs"} <= {Path(name).parent.name for name in index.folders}
    for entry in large:
        (cache.area(entry.parent.name) / entry.name).symlink_to(entry)
    ignore = shutil.ignore_patterns("archives", "artifacts", "site.*")
    offline = shutil.copytree(online.folder, tmp_path / "offline", ignore=ignore)

    try:
        without_bundle = build_offline(offline, cache, "--offline")
        result = build_offline(offline, cache, "--bundle", bundle)
    finally:
        remove(bundle)
        remove(cache.root)
    assert without_bundle.returncode == 3, without_bundle.stderr
    assert result.returncode == 0, result.stderr
    summary = json.loads(result.stdout)
    assert [record["state"] for record in summary["checks"]] == ["passed", "passed"]
    assert "disk cache hit" not in summary["actions"]
    built = Artifacts.open(Path(summary["folder"]))
    assert built.manifest.files == online.artifacts("sdk").manifest.files
