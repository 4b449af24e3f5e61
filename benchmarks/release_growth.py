"""Processor time of `release` with 300 and with 3,000 check records.

python benchmarks/release_growth.py [ARTIFACT_FOLDER]

The folder, artifacts/rpi3-ruy by default, is copied. Each record is its smoke run's first check, as
if of another model.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tflite_forge.base.files import value_digest
from tflite_forge.build.manifest import Artifacts
from tflite_forge.records import store
from tflite_forge.records.history import SMOKE, records_of


def seconds_with(count: int, original: Path, scratch: Path) -> float:
    built = Artifacts.open(Path(shutil.copytree(original, scratch / str(count))))
    smoke = next(it for it in records_of(built) if it.kind == SMOKE)
    for number in range(count):
        question = smoke.checks[0].question | {"model": {"sha256": value_digest(number)}}
        record = smoke.with_checks([smoke.checks[0].model_copy(update={"question": question})])
        title, text = record.as_file()
        store.put(built.folder / store.FOLDER, title, number + 1, text)
    command = [sys.executable, "-m", "tflite_forge", "release", f"--profile={built.folder}"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [*command, f"--tag=v{count}"], cwd=scratch, check=True, stdout=subprocess.DEVNULL
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    original = Path(sys.argv[1] if sys.argv[1:] else "artifacts/rpi3-ruy")
    with tempfile.TemporaryDirectory() as scratch:
        few, many = (seconds_with(it, original, Path(scratch)) for it in (300, 3000))
    print(f"300 records: {few:.1f} s; 3,000 records: {many:.1f} s; {many / few:.1f} times as long")


main()
