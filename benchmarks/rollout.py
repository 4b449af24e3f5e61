"""Whether bench's memory is the real one, and how parity grows with a data set.

python benchmarks/rollout.py [MODEL...]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.builds import built
from support.cli import PROGRAM
from support.fault_models import save
from support.rollout import run_plain_caller, with_wrong_weights, write_samples
from support.stand_ins import copy_of
from support.wheels import trained_models

from tflite_forge import api
from tflite_forge.models.generate.networks import mobilenet

MODELS = (
    "pymicro_wakeword/okay_nabu",
    "openwakeword/embedding_model",
    "mediapipe/face_detection_short_range",
    "mediapipe/hand_landmark_full",
    "mediapipe/pose_landmark_full",
)


def compare_memory(folder: Path, build: Path, models: list[Path]) -> None:
    print("bench's peak, divided by the resident size of a plain C caller on this machine")
    for model in models:
        options = {"model": model, "delegates": "xnnpack", "rounds": 1, "seconds": 0}
        found = {it: api.bench(build, device=it, **options) for it in ("local", "qemu")}
        lines = found["local"].winner.code
        _, real = run_plain_caller(api.Forge.open(), built("host"), lines, model, folder / "caller")
        ratios = (f"{on} {it.measurements[0].memory.peak / real:.2f}" for on, it in found.items())
        print(f"  {model.stem:30} {real / 1e6:6.1f} MB  {'  '.join(ratios)}")


def run_parity(build: Path, model: Path, samples: Path) -> tuple[int, float, int]:
    """The exit code, the seconds, and the peak memory of the largest process."""
    command = [*PROGRAM, "parity", f"--profile={build}", f"--model={model}", f"--dataset={samples}"]
    quiet = [(os.POSIX_SPAWN_OPEN, it, os.devnull, os.O_WRONLY, 0) for it in (1, 2)]
    start = time.monotonic()
    _, status, usage = os.wait4(
        os.posix_spawn(command[0], command, os.environ, file_actions=quiet), 0
    )
    return os.waitstatus_to_exitcode(status), time.monotonic() - start, 1024 * usage.ru_maxrss


def compare_growth(folder: Path, build: Path) -> None:
    model = save(folder, mobilenet("float", 0.25, 96))
    sets = [write_samples(folder / str(it), it, (96, 96, 3)) for it in (200, 2000)]
    run_parity(build, model, sets[0])
    small, large = (run_parity(build, model, it) for it in sets)
    assert small[0] == large[0] == 0
    print(f"200 samples: {small[1]:.1f} s and {small[2] / 1e6:.0f} MB")
    print(
        f"2,000 take {large[1] / small[1]:.1f}x the time and {large[2] / small[2]:.2f}x the memory"
    )
    wrong = with_wrong_weights(built("host"), model, folder / "wrong")
    [found] = api.parity(
        wrong, model=model, dataset=sets[1], delegates="builtin", check=False
    ).datasets
    print(f"With wrong weights: {found.summary()}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        host = copy_of(built("host"), Path(name))
        compare_memory(
            Path(name), host, [*map(Path, sys.argv[1:])] or [trained_models()[it] for it in MODELS]
        )
        compare_growth(Path(name), host)
