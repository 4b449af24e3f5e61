"""Reads a WAV file as mono 16-bit samples at a given rate."""

import io
from pathlib import Path

import numpy as np

from tflite_forge.base.errors import InputError
from tflite_forge.models.format.graph import Array

MAX_BYTES = 512 << 20
MAX_SECONDS = 3600

# A program that writes to a pipe cannot go back to fill in the size. It leaves 0, or this or more.
_UNKNOWN_SIZE = 0x7FFF0000


class _Unreadable(ValueError):
    pass


def read_wav(path: Path, rate: int) -> Array:
    # soundfile and soxr are not installed on 32-bit ARM, where other commands must still work.
    import soundfile
    import soxr

    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"The audio {path} {problem}.", "Name a WAV file.")
    try:
        stream = io.BytesIO(_wav_bytes(path))
        with soundfile.SoundFile(stream):
            # soundfile has read the header, so the stream is at the first sample.
            _check_data_size(stream)
        stream.seek(0)
        with soundfile.SoundFile(stream) as file:
            file_rate = file.samplerate
            _check_length(file.frames, file_rate)
            sound = file.read(file.frames, "float32", always_2d=True)
        if not np.isfinite(sound).all():
            raise _Unreadable("it holds samples that are not numbers")
    except (_Unreadable, soundfile.LibsndfileError) as error:
        cause = getattr(error, "error_string", str(error)).rstrip(".")
        raise InputError(
            f"{path} cannot be read: {cause}.",
            "Save it again as a PCM WAV file, such as with `ffmpeg -i INPUT out.wav`.",
        ) from error
    mono = sound.mean(axis=1, dtype=np.float64).clip(-1, 1)
    if file_rate != rate:
        mono = soxr.resample(mono, file_rate, rate)
    # Resampling rounds a very short sound down to no samples.
    scaled = np.rint(mono * 32768) if mono.size else np.zeros(1)
    return np.asarray(scaled.clip(-32768, 32767), np.int16)


def _wav_bytes(path: Path) -> bytes:
    if path.stat().st_size > MAX_BYTES:
        raise _Unreadable(f"it is larger than the limit of {MAX_BYTES >> 20} MB")
    data = path.read_bytes()
    if data.startswith(b"version https://git-lfs"):
        raise _Unreadable("it is a Git LFS pointer")
    if data[:4] not in (b"RIFF", b"RIFX", b"RF64") or data[8:12] != b"WAVE":
        raise _Unreadable("it is not a WAV file" if data else "it is empty")
    return data


def _check_data_size(stream: io.BytesIO) -> None:
    """Works around two flaws in soundfile. The stream must be at the first sample.

    soundfile reads a truncated file without an error, so that is refused here. It treats a file
    whose sizes were never filled in as empty, so the size is set to "until the end of the file".
    """
    data, start = stream.getbuffer(), stream.tell()
    magic = bytes(data[:4])

    def number(at: int, size: int = 4) -> int:
        return int.from_bytes(data[at : at + size], "big" if magic == b"RIFX" else "little")

    declared = number(28, 8) if magic == b"RF64" else number(start - 4)
    if declared == 0 and number(4) + 8 <= start:
        data[start - 4 : start] = b"\xff" * 4
    elif declared < _UNKNOWN_SIZE and (missing := start + declared - len(data)) > 0:
        raise _Unreadable(f"it is cut short: {missing:,} bytes are missing")


def _check_length(frames: int, rate: int) -> None:
    if not 1000 <= rate <= 768_000:
        raise _Unreadable(f"its sample rate of {rate} Hz is impossible")
    if not frames:
        raise _Unreadable("it holds no samples")
    if frames > MAX_SECONDS * rate:
        raise _Unreadable(f"it is longer than the limit of {MAX_SECONDS // 60} minutes")
