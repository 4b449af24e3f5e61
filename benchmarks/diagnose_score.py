"""Scores `diagnose` on the public failures in benchmarks/failures."""

import tempfile
from collections import Counter
from pathlib import Path

import yaml

from tflite_forge.config.catalog import Catalog
from tflite_forge.diagnose.diagnosis import diagnose
from tflite_forge.diagnose.signatures import load_knowledge

SETS = sorted((Path(__file__).parent / "failures").glob("*.yaml"))


def verdicts(path):
    """Each report's verdict and answer. To say only that something failed is to name no cause."""
    with tempfile.TemporaryDirectory() as folder:
        catalog, log = Catalog(Path(folder)), Path(folder) / "log"
        signatures = load_knowledge(catalog).signatures
        vague = {None, *(name for name, it in signatures.items() if it.symptom and it.general)}
        for report, case in yaml.safe_load(path.read_text()).items():
            log.write_text(case["log"])
            found = diagnose(catalog, log).id
            label = case["signature"]
            is_right = found in (label if isinstance(label, list) else [label])
            yield report, "right" if is_right else "no cause" if found in vague else "wrong", found


if __name__ == "__main__":
    for path in SETS:
        results = list(verdicts(path))
        print(f"{path.stem}: {dict(Counter(verdict for _, verdict, _ in results))}")
        for report, verdict, found in results:
            if verdict != "right":
                print(f"  {report}: {verdict} ({found})")
