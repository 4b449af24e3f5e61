"""The invoke tasks. Each module here imports the library late, to keep start-up quick."""

from invoke.collection import Collection

from tflite_forge.cli.task import collect_tasks

namespace: Collection = collect_tasks()
