"""How often smoke passes a good build beside two busy loops for each core.

    python benchmarks/busy_smoke.py [--profile rpi3-ruy] [--runs 30]

It works on a copy of the build, so a failure leaves no record in your artifacts.
"""

import argparse
import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.cli import run_forge
from support.stand_ins import copy_of

from tflite_forge.base.processes import spawned
from tflite_forge.config.forge import Forge
from tflite_forge.pipeline.locate import find_artifacts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--profile", default="rpi3-ruy")
    parser.add_argument("--runs", type=int, default=30)
    settings = parser.parse_args()
    original, passed = find_artifacts(Forge.open(), settings.profile), 0
    with tempfile.TemporaryDirectory() as folder, ExitStack() as loops:
        build = copy_of(original, Path(folder))
        for _ in range(2 * len(os.sched_getaffinity(0))):
            loops.enter_context(spawned(["sh", "-c", "while :; do :; done"]))
        for number in range(1, settings.runs + 1):
            result = run_forge("smoke", "--profile", build)
            passed += not result.returncode
            print(f"{number:2}  {result.stderr.strip() if result.returncode else 'passed'}")
    print(f"{passed} of {settings.runs} runs passed")
    sys.exit(passed < settings.runs)


if __name__ == "__main__":
    main()
