"""Reads WAV files as programs write them, into the mono 16-bit samples of a given rate."""

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tflite_forge.base.errors import InputError
from tflite_forge.models.format.graph import Array

MAX_BYTES = 512 << 20
MAX_SECONDS = 3600
MAX_CHUNKS = 10_000

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_CODECS = {2: "ADPCM", 6: "A-law", 7: "mu-law", 0x11: "IMA ADPCM", 0x31: "GSM", 0x55: "MP3"}
_OTHER_FILES = {
    b"ID3": "an MP3 file",
    b"\xff\xfb": "an MP3 file",
    b"fLaC": "a FLAC file",
    b"OggS": "an Ogg file",
    b"FORM": "an AIFF file",
    b"NIST_1A": "a NIST SPHERE file",
    b"version https://git-lfs": "a Git LFS pointer",
}
# Writers that cannot seek back leave a size at or above this, or 0.
_UNKNOWN_SIZE = 0x7FFF0000


class _Unreadable(ValueError):
    pass


def read_wav(path: Path, rate: int) -> Array:
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"The audio {path} {problem}.", "Name a WAV file.")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise _Unreadable(f"it is larger than the limit of {MAX_BYTES >> 20} MB")
        sound, own_rate = _decode(memoryview(path.read_bytes()))
    except _Unreadable as error:
        raise InputError(
            f"{path} cannot be read: {error}.",
            "Save it again as a PCM WAV file, such as with `ffmpeg -i INPUT out.wav`.",
        ) from error
    scaled = np.rint(_resample(sound, own_rate, rate) * 32768)
    return np.asarray(scaled.clip(-32768, 32767), np.int16)


def _decode(data: memoryview) -> tuple[Array, int]:
    start = bytes(data[:32])
    if start[:4] not in (b"RIFF", b"RIFX", b"RF64") or start[8:12] != b"WAVE":
        known = (what for magic, what in _OTHER_FILES.items() if start.startswith(magic))
        raise _Unreadable(f"it is {next(known, 'not a WAV file' if start else 'empty')}")
    order = ">" if start[:4] == b"RIFX" else "<"
    chunks: dict[bytes, memoryview] = {}
    for name, body in _chunks(data, order):
        chunks.setdefault(name, body)
        if {b"fmt ", b"data"} <= chunks.keys():
            break
    if len(header := chunks.get(b"fmt ", b"")) < 16 or b"data" not in chunks:
        raise _Unreadable("it is cut short, or lacks its format or its samples")
    codec, channels, rate, _, block, bits = struct.unpack_from(f"{order}HHIIHH", header)
    if codec == _EXTENSIBLE and len(header) >= 28:
        codec = struct.unpack_from(f"{order}I", header, 24)[0]
    if codec not in (_PCM, _FLOAT):
        raise _Unreadable(f"it is compressed with {_CODECS.get(codec, f'codec {codec:#x}')}")
    width = block // max(channels, 1)
    widths = (4, 8) if codec == _FLOAT else (1, 2, 3, 4)
    if width not in widths or block != width * channels or not 0 < bits <= 8 * width:
        raise _Unreadable(
            f"{channels} channel(s) of {bits} bits do not fit frames of {block} bytes"
        )
    if not 1000 <= rate <= 768_000:
        raise _Unreadable(f"its sample rate of {rate} Hz is impossible")
    frames = len(chunks[b"data"]) // block
    if not frames:
        raise _Unreadable("it holds no samples")
    if frames > MAX_SECONDS * rate:
        raise _Unreadable(f"it is longer than the limit of {MAX_SECONDS // 60} minutes")
    values = _samples(chunks[b"data"][: frames * block], codec, width, order)
    if not np.isfinite(values).all():
        raise _Unreadable("it holds samples that are not numbers")
    return values.reshape(frames, channels).mean(axis=1, dtype=np.float64), rate


def _chunks(data: memoryview, order: str) -> Iterator[tuple[bytes, memoryview]]:
    at, large_size = 12, None
    (total,) = struct.unpack_from(f"{order}I", data, 4)
    for _ in range(MAX_CHUNKS):
        if at + 8 > len(data):
            return
        name, size = struct.unpack_from(f"{order}4sI", data, at)
        at += 8
        if name == b"ds64" and at + 16 <= len(data):
            (large_size,) = struct.unpack_from("<Q", data, at + 8)
        elif name == b"data" and large_size is not None:
            size = large_size
        elif name == b"data" and (size >= _UNKNOWN_SIZE or (size == 0 and total + 8 <= at)):
            size = len(data) - at
        if at + size > len(data):
            raise _Unreadable(f"it is cut short: {at + size - len(data):,} bytes are missing")
        yield name, data[at : at + size]
        at += size
        # A chunk of odd size is followed by a zero, which some writers forget.
        at += size % 2 and bytes(data[at : at + 1]) == b"\0"
    raise _Unreadable(f"it has more than the limit of {MAX_CHUNKS:,} chunks")


def _samples(data: memoryview, codec: int, width: int, order: str) -> Array:
    """From -1 to 1."""
    if codec == _FLOAT:
        return np.frombuffer(data, f"{order}f{width}")
    if width == 1:
        return np.frombuffer(data, np.uint8) / np.float32(128) - 1
    parts = np.frombuffer(data, np.uint8).reshape(-1, width)
    widened = np.zeros((len(parts), 4), np.uint8)
    widened[:, 4 - width :] = parts if order == "<" else parts[:, ::-1]
    return np.asarray(widened.view("<i4").ravel().astype(np.float32) / 2**31)


def _resample(sound: Array, old: int, new: int) -> Array:
    """Cuts or extends the spectrum, so nothing folds back. Whole seconds keep the ratio exact."""
    if old == new:
        return sound
    seconds = len(sound) // old + 2
    spectrum = np.fft.rfft(sound, seconds * old)
    resampled = np.fft.irfft(spectrum, seconds * new) * (new / old)
    return np.asarray(resampled[: max(1, round(len(sound) * new / old))])
