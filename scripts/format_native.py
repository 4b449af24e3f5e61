"""Formats our C and C++ with clang-format, and our Starlark with buildifier.

Run it with .venv/bin/python. clang-format comes with the `test` extra, and buildifier is installed
from conda-forge into forge's cache on first use.
"""

import argparse
import asyncio
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import rattler

from tflite_forge.base.files import remove
from tflite_forge.config.forge import Forge
from tflite_forge.resolve.network.conda import conda_access
from tflite_forge.resolve.store import ensure_entry

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = ("examples", "native", "tests/support", "tests/upstream", "toolchains")
BUILDIFIER_VERSION = "8.5.1"
BUILDIFIER_SHA256 = "21c716b97094f4b5fd3183072d4055ebf774662e82565684a0997c406b1bc97e"


def files_in(folders: Sequence[Path], *patterns: str) -> list[Path]:
    return sorted(file for folder in folders for it in patterns for file in folder.rglob(it))


def buildifier() -> Path:
    forge = Forge.open(project=ROOT)

    async def install(folder: Path) -> None:
        channel, client = conda_access(forge.site.conda_mirror or "conda-forge")
        records = await rattler.solve(
            [channel],
            [f"buildifier=={BUILDIFIER_VERSION}[sha256={BUILDIFIER_SHA256}]"],
            gateway=rattler.Gateway(cache_dir=forge.cache.area("conda") / "index", client=client),
            platforms=["linux-64", "noarch"],
        )
        packages = folder / "packages"
        await rattler.install(
            records, folder / "env", cache_dir=packages, client=client, show_progress=False
        )
        remove(packages)

    name = f"buildifier-{BUILDIFIER_VERSION}"
    entry = ensure_entry(forge, "test-inputs", name, lambda folder: asyncio.run(install(folder)))
    return entry.path / "env/bin/buildifier"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing; fail if unformatted")
    parser.add_argument("folders", nargs="*", type=Path, default=[ROOT / it for it in FOLDERS])
    options = parser.parse_args()
    clang_format = [Path(sys.executable).with_name("clang-format")]
    clang_format += [f"--style=file:{ROOT / '.clang-format'}"]
    clang_format += ["--dry-run", "--Werror"] if options.check else ["-i"]
    jobs = [
        (clang_format, files_in(options.folders, "*.c", "*.cc", "*.h")),
        (
            [buildifier(), f"--mode={'check' if options.check else 'fix'}"],
            files_in(options.folders, "*.bzl", "BUILD", "BUILD.bazel", "WORKSPACE"),
        ),
    ]
    # Without files, either tool would wait for standard input.
    statuses = [subprocess.run([*command, *files]).returncode for command, files in jobs if files]
    if any(statuses) and options.check:
        print("To format these files, run scripts/format_native.py without --check.")
    return int(any(statuses))


if __name__ == "__main__":
    sys.exit(main())
