"""How often bench's counted gate catches 5% more work, and how often it is quiet without any.

    python benchmarks/counted_gate.py [--profile rpi3-ruy] [--trials 20]

Each trial saves a new baseline and gates on it twice, all through the command line: the same build
again, and the same build with a preloaded library that does extra work in each inference.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.cli import run_forge
from support.preloading import preloading_copy
from support.stand_ins import copy_of

from tflite_forge.config.forge import Forge
from tflite_forge.models.generate.networks import smoke_model
from tflite_forge.pipeline.locate import find_artifacts

# benchmark_model reads the clock around each inference. A 32-bit system has two names for that.
BURNER = """
#define _GNU_SOURCE
#include <dlfcn.h>
#define BURNING(name) int name(int clock, void *now) { \\
  static int (*real)(int, void *); \\
  if (!real) real = dlsym(RTLD_NEXT, #name); \\
  for (volatile int turn = 0; turn < TURNS; ++turn) {} \\
  return real(clock, now); \\
}
BURNING(clock_gettime) BURNING(__clock_gettime64)
"""
PROBING_TURNS = 10_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--profile", default="rpi3-ruy")
    parser.add_argument("--trials", type=int, default=20)
    settings = parser.parse_args()
    original = find_artifacts(Forge.open(), settings.profile)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (model := folder / "model.tflite").write_bytes(smoke_model("int8"))

        def bench(build: tuple[Path, dict[str, Path]], option: str) -> dict:
            arguments = ["--profile", build[0], "--device", "qemu", "--model", model, "--json"]
            arguments += ["--delegate", "builtin", "--rounds", "1", option, folder / "saved.json"]
            return json.loads(run_forge("bench", *arguments, env=build[1]).stdout)["checks"][-1]

        def burning(turns: int) -> tuple[Path, dict[str, Path]]:
            copy, source = folder / f"burning-{turns}", f"#define TURNS {turns}\n{BURNER}"
            return copy, preloading_copy(original, copy, source, "qemu")

        same = (copy_of(original, folder), {})
        bench(same, "--save-baseline")
        probed = bench(burning(PROBING_TURNS), "--baseline")["evidence"]["ratio"]
        slowed = burning(round(PROBING_TURNS * 0.05 / (probed - 1)))
        quiet = caught = 0
        for trial in range(1, settings.trials + 1):
            bench(same, "--save-baseline")
            gates = [bench(build, "--baseline") for build in (same, slowed)]
            quiet += int(gates[0]["state"] == "passed")
            caught += int(gates[1]["state"] == "failed")
            shifts = [f"{it['evidence']['ratio'] - 1:+.2%} {it['state']}" for it in gates]
            print(f"{trial:2}  same: {shifts[0]}  more work: {shifts[1]}", flush=True)
    print(f"quiet on the same build: {quiet} of {settings.trials}")
    print(f"caught the extra work:   {caught} of {settings.trials}")


if __name__ == "__main__":
    main()
