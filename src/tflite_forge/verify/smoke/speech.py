"""Smoke for libdeepspeech and libstt: batch and streaming transcripts."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import file_digest
from tflite_forge.models.format.editing import weighted_layers, weights_of, with_changed_weights
from tflite_forge.models.format.graph import ModelFile
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.speech.contract import validate_speech_model
from tflite_forge.models.speech.generated import generate_speech_model, generated_audio
from tflite_forge.models.speech.reference import reference_transcript, word_difference
from tflite_forge.models.speech.wav import read_wav
from tflite_forge.records.results import Check, State
from tflite_forge.request.checking import SmokeRequest
from tflite_forge.run.binaries import Binaries, Installation
from tflite_forge.run.drivers.runner import DELEGATE_VARIABLES, SpeechLibrary
from tflite_forge.run.result import Run
from tflite_forge.run.setups import BUILTIN, Setup, Workload
from tflite_forge.verify.smoke.conditions import Experiment, Hosts, Variation
from tflite_forge.verify.trial import failure_verdict, with_delegation

# The speech libraries always use four threads.
_THREADS = 4
# Audio chunks of this size end in the middle of a window, which tests the buffering.
_CHUNK = 1234


class SpeechCheck:
    def __init__(
        self, request: SmokeRequest, delegates: Sequence[str], binaries: Binaries, folder: Path
    ) -> None:
        _check_options(request, delegates, binaries)
        model = read_model(request.model or generate_speech_model(folder))
        layout = validate_speech_model(model)
        self._model_name = model.path.name
        audio = read_wav(request.audio, layout.sample_rate) if request.audio else generated_audio()
        sent = _with_wrong_weights(model) if request.wrong_weights else model.path
        self._workload = Workload(sent, [[audio.astype("<i2")]], scorer=request.scorer)
        self._delegate = next(filter(None, [*delegates, *map(os.getenv, DELEGATE_VARIABLES)]), "")
        if request.model:
            self._expected, self._expected_from = request.expect, "--expect"
            self._question: dict[str, object] = {
                "model": {"sha256": file_digest(model.path)},
                "audio": hashlib.sha256(audio.tobytes()).hexdigest(),
                "scorer": request.scorer and file_digest(request.scorer),
                "expected": request.expect and request.expect.lower().split(),
            }
        else:
            self._expected = reference_transcript(model, layout, audio)
            self._expected_from, self._question = "the host reference", {"model": "generated"}

    def run(self, installation: Installation, hosts: Hosts) -> list[Check]:
        library = SpeechLibrary(installation, installation.binaries.by_role["speech"])
        device = library.device
        chosen = [self._delegate, *map(device.settings.env.get, DELEGATE_VARIABLES)]
        batch = Setup(delegate=next(filter(None, chosen), BUILTIN), threads=_THREADS)
        stream = Variation(replace(batch, chunk=_CHUNK), batch, "how audio is fed", "as a stream")
        experiment = Experiment(library, self._workload, [batch], [stream])
        run, evidence = experiment.first, library.evidence() | {"model": self._model_name}
        if run.failure:
            state, detail = failure_verdict(run.failure)
            evidence["log"] = run.log[-2000:]
        else:
            state, detail = self._judge(run.transcript)
            state, detail = with_delegation(state, detail, run.delegation, required=True)
            evidence |= {"transcript": run.transcript, "expected": self._expected}
            if run.delegation:
                evidence["delegated"] = run.delegation.counts()
            if run.delegate_unused and device.platform.system.os != "android":
                detail += f". The library reads {DELEGATE_VARIABLES[0]} only on Android"
        name, question = f"speech, {batch.delegate}", self._question
        check = Check(name=name, state=state, detail=detail, evidence=evidence, question=question)
        return [check] if run.failure else [check, *experiment.checks(check, hosts, _difference)]

    def _judge(self, text: str) -> tuple[State, str]:
        if self._expected is None:
            return "skipped", f"it heard {text!r}; give --audio and --expect to check the words"
        if difference := word_difference(self._expected, text):
            return "failed", f"against {self._expected_from}, {difference}"
        return "passed", f"it heard {text!r}, which matches {self._expected_from}"


def _check_options(request: SmokeRequest, delegates: Sequence[str], binaries: Binaries) -> None:
    if request.is_about_speech and not request.model:
        raise InputError(
            "The generated model only works with its own audio.",
            "Give --model with --audio, --scorer or --expect.",
        )
    if request.expect is not None and not request.audio:
        raise InputError("--expect needs --audio.", "Name the recording that says those words.")
    known = [name for name, it in binaries.delegates.items() if SpeechLibrary.can_apply(it)]
    if len(delegates) > 1 or not set(delegates) <= set(known):
        raise InputError(f"A speech library takes one --delegate: {', '.join(known)}.")
    if request.scorer and not request.scorer.is_file():
        raise InputError(f"The scorer {request.scorer} is not a file.")


def _with_wrong_weights(model: ModelFile) -> bytes:
    if not (layers := [it for it in weighted_layers(model) if weights_of(model.main, it)]):
        raise InputError(f"{model.path} has no layer with weights for --wrong-weights.")
    return with_changed_weights(model, layers[len(layers) // 2])


def _difference(usual: Run, other: Run, _: Variation) -> str:
    wanted, text = usual.transcript, other.transcript
    return "" if text == wanted else word_difference(wanted, text) or f"the text is {text!r}"
