"""Runs a data set on the reference, and keeps the expected outputs on disk.

One tolerance serves all samples. It is measured, as for any case, on the first samples and on those
where LiteRT's own kernels round most differently.
"""

import pickle
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

from tflite_forge.base.errors import InputError
from tflite_forge.base.reporter import Reporter
from tflite_forge.config.model_spec import ModelSpec
from tflite_forge.models.cases.case import ArraySpec, Case, prepare_case
from tflite_forge.models.cases.scenarios import Steps
from tflite_forge.models.datasets.labels import Classifier, Labels, read_labels
from tflite_forge.models.datasets.samples import (
    Batcher,
    Sample,
    SampleReader,
    Unfit,
    readable_name,
)
from tflite_forge.models.format.graph import Array, ModelFile
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.format.signatures import at_signature
from tflite_forge.models.reference.litert import (
    ALL_KERNELS,
    REFUSALS,
    Interpreter,
    Kernels,
)
from tflite_forge.models.reference.mixed_kernels import Faults, MixedInterpreter, open_interpreter
from tflite_forge.models.reference.process import (
    ReferenceCrashed,
    ReferenceRefused,
    in_reference_process,
)
from tflite_forge.models.tensors.compare import compare
from tflite_forge.models.tensors.tolerances import Limits
from tflite_forge.resolve.datasets import dataset_digest, sample_files

_FIRST_SAMPLES, _SAMPLES_TRIED = 2, 8


@dataclass(frozen=True)
class _Answer:
    """The reference's outputs for a sample, or why there are none."""

    expected: Steps = ()
    refusal: str = ""
    # How far the optimised kernels are off: each output's largest excess, and its mismatches.
    rounding: tuple[float, ...] = ()


class Dataset:
    """Iterating gives the samples that fit, with their expected outputs."""

    case: Case

    def __init__(
        self, whole: ModelFile, spec: ModelSpec, folder: Path, labels: str, spool: IO[bytes]
    ) -> None:
        """Only checks the options. `spool` is an empty file, for the expected outputs."""
        self.folder, self._whole, self._spec, self._spool = folder, whole, spec, spool
        files = sample_files(folder, labels)
        self._model = at_signature(whole, spec.signature)
        self._reader = SampleReader(self._model, spec, folder, files)
        self.labels: Labels | None = None
        if labels:
            self.labels = read_labels(Path(labels), [readable_name(it) for it in files])
        self.digest = dataset_digest(folder, files)
        self.name = readable_name(folder.resolve().name)
        self.classifier: Classifier | None = None
        self.names: list[str] = []
        self.unfit: list[Unfit] = []
        self._kernels = ALL_KERNELS

    def prepare(self, reporter: Reporter) -> None:
        self.case = self._first_case()
        self._find_classifier()
        faults: Faults = {}
        while True:
            faults = {**faults, **self.case.reference_faults}
            self.case = self._case_of(self._run_all(faults, reporter))
            if self.case.reference_faults.keys() <= faults.keys():
                return

    @property
    def identity(self) -> dict[str, object]:
        shared = replace(self._reader.shared, seed=0, count=1, invokes=1).identity(self._model)
        return self.case.identity | {"inputs": shared, "dataset": self.digest}

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.labels:
            bare = [name for name in self.names if name not in self.labels.classes]
            known = {*self.names, *(it.sample for it in self.unfit)}
            strays = [*self.labels.strays, *(it for it in self.labels.classes if it not in known)]
            notes += [f"accuracy leaves out {some(bare)} without a label"] if bare else []
            notes += [f"the labels name {some(strays)} not in {self.name}"] if strays else []
        return notes

    def __iter__(self) -> Iterator[Sample]:
        self._spool.seek(0)
        names = set(self.names)
        fitting = (it for it in self._reader if isinstance(it, Sample) and it.name in names)
        count = 0
        for sample in fitting:
            name, expected = pickle.load(self._spool)
            if name != sample.name:
                break
            count += 1
            yield replace(sample, expected=expected)
        if count < len(self.names):
            raise InputError(f"{self.folder} changed during the run.", "Run the command again.")

    def _fitting(self) -> Iterator[Sample]:
        self.unfit = []
        for it in self._reader:
            if isinstance(it, Unfit):
                self.unfit.append(it)
            else:
                yield it

    def _case_of(self, samples: Sequence[Sample]) -> Case:
        kept = self._spec.model_dump(exclude={"shapes", "inputs", "outputs", "samples", "invokes"})
        sequences = {it.name: it.steps for it in samples}
        spec = ArraySpec(**kept, invokes=len(samples[0].steps), sequences=sequences)
        return prepare_case(self._whole, spec)

    def _first_case(self) -> Case:
        """Finds the faults of LiteRT's own kernels, on a sample that the reference accepts."""
        refusal: InputError | None = None
        for sample in islice(self._fitting(), _SAMPLES_TRIED):
            try:
                return self._case_of([sample])
            except ReferenceRefused as error:
                refusal = error
        raise refusal or InputError(
            f"No sample of {self.folder} fits {self._whole.path}.",
            f"{self.unfit[0].sample}: {self.unfit[0].reason}",
        )

    def _find_classifier(self) -> None:
        self.classifier = found = Classifier.of(self._model, self.case.scenarios[0].expected[-1])
        if not self.labels:
            return
        if not found:
            raise InputError(
                f"{self._whole.path} has no output with one score for each class.",
                "Leave out the labels.",
            )
        if 0 < found.class_count <= (highest := max(self.labels.classes.values(), default=0)):
            raise InputError(
                f"{self.labels.path} names the class {highest}, but the output {found.name!r} has "
                f"{found.class_count} classes.",
                "Number the classes from 0, in the order of the scores.",
            )

    def _run_all(self, faults: Faults, reporter: Reporter) -> list[Sample]:
        """Fills the spool. Returns the samples on which to measure the tolerance."""
        self._spool.seek(0)
        self.names, batcher = [], Batcher()
        first: list[Sample] = []
        worst: dict[int, tuple[float, Sample]] = {}
        for batch in batcher.batches(self._fitting()):
            total = max(len(self._reader.files), len(self.names) + len(batch))
            reporter.progress("samples on the reference", len(self.names), total)
            answers, seconds = self._answers(batch, faults)
            batch = [
                replace(it, expected=one.expected) for it, one in zip(batch, answers, strict=True)
            ]
            batcher.took(batch, seconds)
            for sample, answer in zip(batch, answers, strict=True):
                if answer.refusal:
                    self.unfit.append(Unfit(sample.name, answer.refusal))
                    continue
                pickle.dump((sample.name, answer.expected), self._spool)
                self.names.append(sample.name)
                first = [*first, sample][:_FIRST_SAMPLES]
                for at, amount in enumerate(answer.rounding):
                    if amount > worst.get(at, (0,))[0]:
                        worst[at] = (amount, sample)
        return list(dict.fromkeys([*first, *(sample for _, sample in worst.values())]))

    def _answers(self, batch: Sequence[Sample], faults: Faults) -> tuple[list[_Answer], float]:
        """After a crash, tries without the optimised kernels, and then each half of the batch."""
        path, steps = self._whole.path, [it.steps for it in batch]
        for kernels in dict.fromkeys((self._kernels, ALL_KERNELS[:1])):
            with suppress(ReferenceCrashed):
                call = partial(_run_batch, path, self._spec.signature, faults, kernels, steps)
                [result] = in_reference_process([(path, call)])
                self._kernels = kernels
                return result
        if len(batch) == 1:
            return [_Answer(refusal="It crashes the reference interpreter.")], 0
        half = len(batch) // 2
        (one, took), (other, more) = (
            self._answers(it, faults) for it in (batch[:half], batch[half:])
        )
        return one + other, took + more


def some(names: Sequence[str], most: int = 3) -> str:
    """Such as `5 samples (a, b, c, ...)`."""
    shown = [*names[:most], *["..."] * (len(names) > most)]
    return f"{len(names):,} sample{'s' * (len(names) != 1)} ({', '.join(shown)})"


def _run_batch(
    path: Path, signature: str, faults: Faults, kernels: Sequence[Kernels], samples: Sequence[Steps]
) -> tuple[list[_Answer], float]:
    """Runs in the reference process. Also returns the seconds that the samples took."""
    model = at_signature(read_model(path), signature)
    defaults = [Limits().for_output(model.main, tensor) for tensor in model.outputs]
    reusable: dict[Kernels, Interpreter | MixedInterpreter] = {}

    def run(steps: Steps, chosen: Kernels) -> Steps:
        interpreter = reusable.pop(chosen, None) or open_interpreter(model, faults, chosen)
        outputs = [interpreter.invoke(inputs) for inputs in steps]
        if not model.stateful:
            reusable[chosen] = interpreter
        return outputs

    def answer(steps: Steps) -> _Answer:
        try:
            expected = run(steps, kernels[0])
        except REFUSALS as error:
            return _Answer(
                refusal=f"The reference refuses it: {' '.join(str(error).split())[:200]}"
            )
        pairs: list[tuple[Sequence[Array], Sequence[Array]]] = []
        for other in kernels[1:]:
            with suppress(*REFUSALS):
                pairs += zip(expected, run(steps, other), strict=True)
        rounding: list[float] = []
        for at, default in enumerate(defaults):
            results = [compare("", wanted[at], got[at], default) for wanted, got in pairs]
            rounding.append(max((it.largest_excess for it in results), default=0))
            rounding.append(max((it.mismatches for it in results), default=0))
        return _Answer(expected, rounding=tuple(rounding))

    start = time.monotonic()
    return [answer(steps) for steps in samples], time.monotonic() - start
