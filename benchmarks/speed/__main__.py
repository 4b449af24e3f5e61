"""Measures the figures of docs/performance.md, and prints them as a table.

Each part finishes on its own, and compares only figures from its own run. Use an idle machine.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

import builds
import inference
import overhead

from tflite_forge.base.files import remove

PARTS = {
    "plain": builds.against_plain_bazel,
    "switch": builds.switch,
    "shared-cache": builds.shared_cache,
    "selective": builds.selective,
    "sizes": builds.sizes,
    "inference-untuned": inference.against_untuned,
    "startup": overhead.startup,
    "memory": overhead.memory,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python benchmarks/speed",
        description=__doc__,
        epilog="\n".join(f"{name:18} {part.__doc__}" for name, part in PARTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="+", choices=PARTS, metavar="PART")
    parser.add_argument(
        "--scratch",
        type=Path,
        default=Path(tempfile.gettempdir()),
        help="where builds run, such as /dev/shm. A part needs up to 3 GB, and removes them",
    )
    arguments = parser.parse_args()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}\n")
    print("| Case | forge | Compared with | Ratio |\n|---|---|---|---|", flush=True)
    for name in arguments.parts:
        scratch = Path(tempfile.mkdtemp(prefix="forge-speed-", dir=arguments.scratch)).resolve()
        try:
            for row in PARTS[name](scratch):
                print(f"| {' | '.join(row)} |", flush=True)
        finally:
            remove(scratch)


main()
