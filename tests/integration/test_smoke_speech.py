"""Smoke on the makers' own speech libraries."""

import json
import wave

import numpy as np
import pytest
from support.cli import run_forge
from support.smoke_miniatures import speech_miniature
from support.wheels import coqui_x86_library, mozilla_armv7_library, mozilla_x86_library

from tflite_forge.base.files import file_digest
from tflite_forge.models.speech.generated import PHRASE, generate_speech_model, generated_audio

# `vmov.i32 q7, #0` at the start of ruy's 8-bit kernel, and two Thumb no-ops.
Q7_OFFSET, ZERO_Q7, NOTHING = 0x191254, bytes.fromhex("80ef50e0"), bytes.fromhex("00bf00bf")


def smoke(library, board, *flags, expect):
    result = run_forge(
        "smoke", "--library", library, "--board", board, "--json", *flags, expect=expect
    )
    return json.loads(result.stdout)


def states(record):
    return [check["state"] for check in record["checks"]]


@pytest.fixture(scope="module")
def users_files(tmp_path_factory):
    """The generated model, and its audio in stereo at three times the rate."""
    folder = tmp_path_factory.mktemp("users files é")
    samples = generated_audio()
    faster = np.fft.irfft(np.fft.rfft(samples), 3 * len(samples)) * 3
    with wave.open(str(folder / "take 1.wav"), "wb") as file:
        file.setparams((2, 2, 48_000, 0, "NONE", ""))
        file.writeframes(np.rint(faster).astype("<i2").repeat(2).tobytes())
    return ["--model", generate_speech_model(folder), "--audio", folder / "take 1.wav"]


def test_mozillas_armv7_library_passes():
    library = mozilla_armv7_library()
    record = smoke(library, "rpi3", "--system", "raspios-bullseye", expect=0)
    assert states(record) == ["passed", "passed"]
    assert record["checks"][0]["evidence"]["transcript"] == PHRASE
    assert {check["evidence"]["sha256"] for check in record["checks"]} == {file_digest(library)}
    assert any("no cortex-a53" in note for note in record["notes"])


def test_the_q7_bug_fails_and_is_blamed_on_register_state(tmp_path):
    data = bytearray(mozilla_armv7_library().read_bytes())
    assert data[Q7_OFFSET : Q7_OFFSET + 4] == ZERO_Q7
    data[Q7_OFFSET : Q7_OFFSET + 4] = NOTHING
    (tmp_path / "libdeepspeech.so").write_bytes(data)
    record = smoke(tmp_path / "libdeepspeech.so", "rpi3", expect=1)
    assert states(record) == ["passed", "failed"]
    assert "depends on register state" in record["checks"][1]["detail"]


def test_on_a_pi_2_the_illegal_instruction_is_named():
    [check] = smoke(mozilla_armv7_library(), "rpi2", expect=1)["checks"]
    assert "illegal instruction (SIGILL) at libdeepspeech.so+0x" in check["detail"]
    assert "cortex-a7 cannot execute `vmaxnm.f32" in check["detail"]


def test_wrong_weights_spoil_the_transcript():
    record = smoke(mozilla_x86_library(), "host", "--wrong-weights", expect=1)
    assert "against the host reference" in record["checks"][0]["detail"]


def test_coqui_hears_a_users_recording(users_files):
    record = smoke(coqui_x86_library(), "host", *users_files, "--expect", PHRASE.upper(), expect=0)
    assert states(record) == ["passed", "passed"]
    assert set(record["digests"]) == {"lib/libstt.so", "lib/libkenlm.so"}


def test_other_words_give_a_diff(users_files):
    wanted = PHRASE.replace("hears", "heard")
    record = smoke(mozilla_x86_library(), "host", *users_files, "--expect", wanted, expect=1)
    assert "the forge [-heard-] {+hears+} every word" in record["checks"][0]["detail"]


def test_a_good_transcript_is_no_evidence_of_a_delegate(users_files):
    flags = [*users_files, "--expect", PHRASE, "--delegate", "gpu"]
    detail = smoke(mozilla_x86_library(), "host", *flags, expect=1)["checks"][0]["detail"]
    assert "nothing shows that the delegate ran" in detail
    assert "only on Android" in detail


def test_the_users_delegate_variable_reaches_the_library(tmp_path, users_files, monkeypatch):
    log = 'if (!strcmp(getenv("DS_TFLITE_DELEGATE"), "gpu")) puts("Created 2 GPU delegate kernels")'
    library = speech_miniature(tmp_path, log)
    monkeypatch.setenv("DS_TFLITE_DELEGATE", "gpu")
    record = smoke(library, "rpi3", *users_files, "--expect", PHRASE, expect=0)
    assert record["checks"][0]["evidence"]["delegated"] == {"kernels": 2}


def test_a_stream_that_differs_from_the_batch_fails(tmp_path, users_files):
    library = speech_miniature(tmp_path, 'if (streaming) text = "the forge"')
    record = smoke(library, "rpi3", *users_files, expect=1)
    assert states(record) == ["skipped", "failed"]
    assert "how audio is fed: as a stream" in record["checks"][1]["detail"]


def test_real_arm_python_and_node_load_mozillas_library():
    record = smoke(mozilla_armv7_library(), "rpi3", "--host", "python", "--host", "node", expect=0)
    assert states(record) == ["passed"] * 4
    assert "in Python 3." in record["checks"][2]["name"]
    assert "in Node.js 2" in record["checks"][3]["name"]
