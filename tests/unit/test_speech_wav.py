"""WAV files as programs save them."""

import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tflite_forge.base.errors import InputError
from tflite_forge.models.speech import wav
from tflite_forge.models.speech.wav import read_wav

RATE = 16_000
SAMPLES = np.array([0, 256, -256, 32512, -32768, 1024], np.int16)
PCM = SAMPLES.astype("<i2").tobytes()
PCM_24 = b"".join(b"\0" + struct.pack("<h", it) for it in SAMPLES)
PCM_GUID = bytes.fromhex("0100000000001000800000aa00389b71")


def chunk(name, body, size=None, pad=True, order="<"):
    header = struct.pack(f"{order}4sI", name, len(body) if size is None else size)
    return header + body + b"\0" * (pad and len(body) % 2)


def fmt(codec=1, channels=1, rate=RATE, bits=16, tail=b"", order="<"):
    block = channels * bits // 8
    fields = struct.pack(f"{order}HHIIHH", codec, channels, rate, rate * block, block, bits)
    return chunk(b"fmt ", fields + tail, order=order)


def riff(*chunks, magic=b"RIFF", size=None):
    return chunk(magic, b"WAVE" + b"".join(chunks), size, order=">" if magic == b"RIFX" else "<")


def data(body=PCM, size=None):
    return chunk(b"data", body, size)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("audio") / "é 1.wav"

    def write_and_read(content):
        path.write_bytes(content)
        return read_wav(path, RATE)

    return write_and_read


SAME_SOUND = {
    "plain": riff(fmt(), data()),
    "stereo": riff(fmt(channels=2), data(SAMPLES.repeat(2).tobytes())),
    "8 bits": riff(fmt(bits=8), data((SAMPLES // 256 + 128).astype("u1").tobytes())),
    "24 bits": riff(fmt(bits=24), data(PCM_24)),
    "32 bits": riff(fmt(bits=32), data((SAMPLES.astype("<i4") << 16).tobytes())),
    "float": riff(fmt(3, bits=32), data((SAMPLES / 32768).astype("<f4").tobytes())),
    "double": riff(fmt(3, bits=64), data((SAMPLES / 32768).tobytes())),
    "extensible": riff(
        fmt(0xFFFE, bits=24, tail=struct.pack("<HHI", 22, 24, 4) + PCM_GUID), data(PCM_24)
    ),
    "tags around": riff(chunk(b"LIST", b"odd"), fmt(), data(), chunk(b"id3 ", b"x" * 10)),
    "junk at the end": riff(fmt(), data()) + b"TAG" + b"\xff" * 125,
    "from a pipe": riff(fmt(), data(size=0xFFFFFFFF), size=0xFFFFFFFF),
    "from sox's pipe": riff(fmt(), data(size=0x7FFFF000)),
    "sizes never filled in": riff(fmt(), data(size=0), size=36),
    "RF64": riff(
        chunk(b"ds64", struct.pack("<QQQI", 0, len(PCM), 0, 0)),
        fmt(),
        data(size=0xFFFFFFFF),
        chunk(b"LIST", b"tags"),
        magic=b"RF64",
    ),
    "big-endian": riff(
        fmt(order=">"), chunk(b"data", SAMPLES.astype(">i2").tobytes(), order=">"), magic=b"RIFX"
    ),
}
REFUSED = {
    "empty": b"",
    "a Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\n",
    "not a WAV file": b"RIFF\0\0\0\0AVI ",
    "unimplemented format|Malformed": riff(fmt(0x1234), data()),
    "No 'data' chunk": riff(fmt(), chunk(b"LIST", b"odd", pad=False), data()),
    "cut short: 12 bytes": SAME_SOUND["big-endian"][:-12],
    "cut short: 2 bytes": SAME_SOUND["RF64"][:-14],
    "cut short: 4 bytes": riff(fmt(), data())[:-4],
    "no samples": riff(fmt(), data(b""), chunk(b"LIST", b"tags")),
    "5 Hz": riff(fmt(rate=5), data()),
    "Channel count is zero": riff(fmt(channels=0), data()),
    "not numbers": riff(fmt(3, bits=32), data(struct.pack("<f", np.nan))),
    "60 minutes": riff(fmt(rate=1000, bits=8), data(bytes(3_600_002))),
}


@pytest.mark.parametrize("name", SAME_SOUND)
def test_every_encoding_gives_the_same_samples(read, name):
    assert read(SAME_SOUND[name]).tolist() == SAMPLES.tolist()


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_read_is_refused_with_its_cause(read, cause):
    with pytest.raises(InputError, match=cause):
        read(REFUSED[cause])


def test_mu_law_is_decoded(read):
    samples = read(riff(fmt(7, bits=8), data(b"\xff\x80\x00\xff")))
    assert samples.tolist() == [0, 32124, -32124, 0]


def test_the_size_limit_and_a_missing_file(read, tmp_path, monkeypatch):
    monkeypatch.setattr(wav, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        read(SAME_SOUND["plain"])
    with pytest.raises(InputError, match="does not exist"):
        read_wav(tmp_path / "absent.wav", RATE)


@pytest.mark.parametrize("rate", [8000, 22_050, 44_100, 48_000])
def test_resampling_keeps_a_tone_and_drops_what_would_alias(read, rate):
    def tone(pitch, rate):
        return 8000 * np.sin(2 * np.pi * pitch * np.arange(rate // 2) / rate)

    sound = tone(440, rate) + tone(10_000, rate) * (rate > 20_000)
    samples = read(riff(fmt(rate=rate), data(np.rint(sound).astype("<i2").tobytes())))
    assert len(samples) == RATE // 2
    assert np.abs(samples - tone(440, RATE))[400:-400].max() < 20


@given(
    st.sampled_from(sorted(SAME_SOUND)), st.integers(0, 90), st.binary(max_size=4), st.booleans()
)
def test_damage_gives_samples_or_a_message(read, name, at, noise, cut):
    whole = SAME_SOUND[name]
    try:
        samples = read(whole[:at] + noise + (b"" if cut else whole[at + len(noise) :]))
    except InputError as error:
        assert error.fix
    else:
        assert samples.dtype == np.int16
        assert samples.size
