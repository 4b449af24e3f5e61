"""Smoke for libdeepspeech and libstt: batch and streaming transcripts."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.build.manifest import ShippedFile
from tflite_forge.checks import Check
from tflite_forge.errors import InputError
from tflite_forge.verify.inference import MODEL
from tflite_forge.verify.models.reader import read_model
from tflite_forge.verify.runner import Condition, Result, Runner
from tflite_forge.verify.smoke.cases import as_sent
from tflite_forge.verify.smoke.conditions import Experiment, Variation
from tflite_forge.verify.smoke.delegation import logged_delegation, with_delegation
from tflite_forge.verify.smoke.request import SPEECH_DELEGATES, Request
from tflite_forge.verify.speech.contract import validate_speech_model
from tflite_forge.verify.speech.generated import generate_speech_model, generated_audio
from tflite_forge.verify.speech.reference import reference_transcript
from tflite_forge.verify.speech.wav import read_wav
from tflite_forge.verify.speech.words import word_difference

_VARIABLES = ("DS_TFLITE_DELEGATE", "STT_TFLITE_DELEGATE")
# The library always takes four threads.
_BATCH = Condition(threads=4)
# Pieces of this size end in the middle of a window.
_STREAMING = Variation(Condition(4, chunk=1234), _BATCH, "how audio is fed", "as a stream")


@dataclass(frozen=True)
class SpeechJob:
    files: dict[str, Path | bytes]
    expected: str | None
    # Who says so.
    authority: str
    delegate: str


def prepare_speech(request: Request, folder: Path) -> SpeechJob:
    if request.is_about_speech and not request.model:
        raise InputError(
            "The generated model knows only its own audio.",
            "Give --model with --audio, --scorer or --expect.",
        )
    if request.expect is not None and not request.audio:
        raise InputError("--expect needs --audio.", "Name the recording that says those words.")
    if len(request.delegates) > 1 or not set(request.delegates) <= set(SPEECH_DELEGATES):
        raise InputError(f"A speech library takes one --delegate: {', '.join(SPEECH_DELEGATES)}.")
    model = read_model(request.model or generate_speech_model(folder))
    layout = validate_speech_model(model)
    rate = layout.sample_rate
    samples = read_wav(request.audio, rate) if request.audio else generated_audio()
    files = {MODEL: as_sent(model, request.wrong_weights), "audio": samples.astype("<i2").tobytes()}
    if request.scorer:
        if not request.scorer.is_file():
            raise InputError(f"The scorer {request.scorer} is not a file.")
        files["scorer"] = request.scorer
    delegate = next(filter(None, [*request.delegates, *map(os.environ.get, _VARIABLES)]), "")
    if request.model:
        return SpeechJob(files, request.expect, "--expect", delegate)
    expected = reference_transcript(model, layout, samples)
    return SpeechJob(files, expected, "the host reference", delegate)


def check_speech(
    runner: Runner, file: ShippedFile, job: SpeechJob, hosts: dict[str, Runner]
) -> list[Check]:
    device = runner.device
    device.put(job.files)
    arguments = ["speech", "--library", f"./{file.path}"]
    arguments += ["--model", MODEL, "--audio", "audio"]
    arguments += ["--scorer", "scorer"] * ("scorer" in job.files)
    delegate = next(filter(None, [job.delegate, *map(device.settings.env.get, _VARIABLES)]), "")
    name = f"speech, {delegate or 'builtin'}"
    evidence: dict[str, object] = {"binary": file.path, "sha256": file.sha256}

    def run(host: Runner, conditions: Sequence[Condition]) -> list[Result]:
        env = dict(host.env) | dict.fromkeys(_VARIABLES if delegate else (), delegate)
        return Runner(device, host.command, env).run(arguments, conditions)

    def judge(result: Result) -> Check:
        check = _judge_text(name, _transcript(result), job, evidence)
        if not delegate:
            return check
        check = with_delegation(check, logged_delegation(result.log), demanded=True)
        if check.state == "failed" and device.platform.system.os != "android":
            detail = f"{check.detail}. The library reads {_VARIABLES[0]} only on Android"
            return check.model_copy(update={"detail": detail})
        return check

    experiment = Experiment(name, run, _transcript, _difference, evidence)
    return experiment.checks(runner, hosts, (_BATCH,), (_STREAMING,), judge)


def _transcript(result: Result) -> str:
    return result.trial.facts.get("transcript", "")


def _difference(usual: str, other: str, _: Variation) -> str:
    return "" if usual == other else word_difference(usual, other) or f"the text is {other!r}"


def _judge_text(name: str, text: str, job: SpeechJob, evidence: dict[str, object]) -> Check:
    evidence = evidence | {"transcript": text, "expected": job.expected}
    if job.expected is None:
        detail = f"it heard {text!r}; give --audio and --expect to check the words"
        return Check(name=name, state="skipped", detail=detail, evidence=evidence)
    if difference := word_difference(job.expected, text):
        detail = f"against {job.authority}, {difference}"
        return Check(name=name, state="failed", detail=detail, evidence=evidence)
    detail = f"it heard {text!r}, which matches {job.authority}"
    return Check(name=name, state="passed", detail=detail, evidence=evidence)
