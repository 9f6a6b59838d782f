import os
import struct
import tracemalloc

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from sidtool.corpus import spool
from sidtool.corpus.audio import read_audio
from sidtool.corpus.folders import audio_under
from sidtool.corpus.utterance import Command, Utterance
from sidtool.errors import SidtoolError
from tests.corpus.sounds import encode, likeness, load, save, speech

LOSSLESS = [
    ("WAV", "PCM_16", "FILE"),
    ("WAV", "PCM_16", "BIG"),
    ("WAV", "PCM_24", "FILE"),
    ("WAV", "PCM_24", "BIG"),
    ("WAV", "PCM_32", "FILE"),
    ("WAV", "FLOAT", "FILE"),
    ("WAV", "DOUBLE", "FILE"),
    ("WAVEX", "PCM_24", "FILE"),
    ("RF64", "PCM_16", "FILE"),
    ("W64", "PCM_16", "FILE"),
    ("AIFF", "PCM_16", "FILE"),
    ("AU", "PCM_16", "FILE"),
    ("CAF", "PCM_16", "FILE"),
    ("FLAC", "PCM_16", "FILE"),
    ("NIST", "PCM_16", "LITTLE"),
    ("NIST", "PCM_16", "BIG"),
    ("NIST", "PCM_24", "BIG"),
    ("NIST", "PCM_24", "LITTLE"),
]
LOSSY = [
    ("WAV", "PCM_U8"),
    ("WAV", "ULAW"),
    ("WAV", "ALAW"),
    ("WAV", "GSM610"),
    ("WAV", "IMA_ADPCM"),
    ("MP3", "MPEG_LAYER_III"),
    ("OGG", "VORBIS"),
    ("OGG", "OPUS"),
]


def digest(path, **how):
    return read_audio(str(path), rate=8000, **how).digest


def sphere(path, data, **fields):
    lines = "".join(f"{key} -s{len(str(value))} {value}\n" for key, value in fields.items())
    path.write_bytes(f"NIST_1A\n   1024\n{lines}end_head\n".encode().ljust(1024) + data)
    return path


def patch(path, marker, skip, data):
    content = bytearray(path.read_bytes())
    start = content.index(marker) + skip
    content[start : start + len(data)] = data
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(("format", "subtype", "endian"), LOSSLESS)
def test_lossless_formats_give_the_same_samples_under_any_name(tmp_path, format, subtype, endian):
    path = save(tmp_path / "in" / "x.RAW", format=format, subtype=subtype, endian=endian)
    np.testing.assert_array_equal(load(path), speech())
    assert digest(path) == digest(save(tmp_path / "plain.wav"))
    assert audio_under(str(path.parent)) == [str(path)]


@pytest.mark.parametrize(("format", "subtype"), LOSSY)
def test_lossy_formats_are_read_by_content(tmp_path, format, subtype):
    path = save(tmp_path / "x.txt", format=format, subtype=subtype)
    assert likeness(load(path), speech()) > 0.9
    assert audio_under(str(tmp_path)) == [str(path)]


@pytest.mark.parametrize(
    ("container", "codec"), [("ipod", "aac"), ("adts", "aac"), ("webm", "libopus")]
)
def test_what_libsndfile_cannot_read(tmp_path, container, codec):
    path = encode(tmp_path / "memo", speech(rate=16000), 16000, container, codec)
    assert likeness(load(path, 16000), speech(rate=16000)) > 0.9
    assert audio_under(str(tmp_path)) == [str(path)]


@pytest.mark.parametrize("law", ["ulaw", "alaw"])
def test_every_g711_code_is_decoded_as_libsndfile_does(tmp_path, law):
    fields = {"sample_coding": law, "sample_n_bytes": 1, "sample_rate": 8000}
    ours = sphere(tmp_path / "x.sph", bytes(range(256)), **fields)
    (raw := tmp_path / "x.raw").write_bytes(bytes(range(256)))
    expected, _ = soundfile.read(raw, samplerate=8000, channels=1, subtype=law.upper())
    np.testing.assert_array_equal(load(ours), expected)


def test_a_sphere_file_of_several_blocks_and_channels(tmp_path):
    samples = np.tile(np.column_stack([speech(0), speech(1)]), (40, 1))
    path = save(tmp_path / "x.sph", samples, format="NIST")
    np.testing.assert_array_equal(load(path, channel="1"), samples[:, 1])


@pytest.mark.parametrize("name", ["1pcle", "1pcbe", "1pcle_shn", "2ulaw"])
def test_public_sphere_files(corpora, name):
    folder = corpora.parent / "formats"
    if not folder.is_dir():
        pytest.skip("sph2pipe's test files are not beside the corpora")
    answer = "2ulaw" if name == "2ulaw" else "1pcle"
    expected, rate = soundfile.read(folder / f"123_{answer}.wav", always_2d=True)
    np.testing.assert_array_equal(load(folder / f"123_{name}.sph", rate), expected[:, 0])


def test_shortened_ulaw_names_sph2pipe(tmp_path):
    fields = {"sample_coding": "ulaw,embedded-shorten-v2.00", "sample_rate": 8000}
    with pytest.raises(SidtoolError, match=r"x\.sph: .*sph2pipe -f wav -p \S*x\.sph"):
        load(sphere(tmp_path / "x.sph", b"ajkg" + bytes(8000), sample_count=8000, **fields))


@pytest.mark.parametrize("length", [0, 0xFFFFFFFF, 0x7FFFF000, 0x7FFFFFFF, 0x80000000])
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_a_wav_from_a_pipe_gives_all_its_samples(tmp_path, length, subtype):
    path = save(tmp_path / "x.wav", subtype=subtype)
    patch(path, b"data", 4, struct.pack("<I", length))
    patch(path, b"RIFF", 4, struct.pack("<I", min(length + 36, 0xFFFFFFFF)))
    np.testing.assert_array_equal(load(path), speech())


def test_a_flac_from_a_pipe_gives_all_its_samples(tmp_path):
    path = patch(save(tmp_path / "x.flac", format="FLAC"), b"fLaC", 22, bytes(4))
    np.testing.assert_array_equal(load(path), speech())


@pytest.mark.parametrize("format", ["WAV", "NIST", "FLAC", "AIFF", "AU", "W64", "RF64"])
def test_a_truncated_file_is_an_error(tmp_path, format):
    path = save(tmp_path / "x.wav", speech(seconds=2), format=format)
    os.truncate(path, path.stat().st_size * 2 // 3)
    with pytest.raises(SidtoolError, match=r"x\.wav: truncated"):
        load(path)


def test_segments_of_gsm_which_cannot_seek(tmp_path):
    path = save(tmp_path / "x.wav", subtype="GSM610")
    audio, (whole, _) = read_audio(str(path), rate=8000), soundfile.read(path, frames=8000)
    piece = audio.cut(Utterance("u", "s", str(path), 0.25, 0.5))
    np.testing.assert_array_equal(piece, whole[2000:4000])


@pytest.mark.parametrize(("start", "end"), [(0.5, 1.6), (1.0, None), (3.0, 4.0)])
def test_a_segment_past_the_end_names_its_line(tmp_path, start, end):
    audio = read_audio(str(save(tmp_path / "x.wav")), rate=8000)
    with pytest.raises(SidtoolError, match=r"segments:7: .*past the end"):
        audio.cut(Utterance("u", "s", "x.wav", start, end, origin="segments:7"))
    assert len(audio.cut(Utterance("u", "s", "x.wav", 0.5, 1.49))) == 4000


@pytest.mark.parametrize("rate", [11025, 16000, 44100])
def test_resampling_keeps_the_band_and_does_not_alias(tmp_path, rate):
    def tone(hertz, rate):
        return 0.4 * np.sin(2 * np.pi * hertz * np.arange(rate) / rate)

    samples = load(save(tmp_path / "x.wav", tone(1000, rate) + tone(5000, rate), rate))
    assert len(samples) == 8000
    np.testing.assert_allclose(samples[400:-400], tone(1000, 8000)[400:-400], atol=1e-3)


def test_a_rate_below_the_analysis_rate(tmp_path):
    with pytest.raises(SidtoolError, match="--rate 8000"):
        load(save(tmp_path / "x.wav"), 16000)


HISS = np.random.default_rng(0).normal(size=8000)


@pytest.mark.parametrize(
    "other",
    [
        speech(),
        -speech(),
        0.7 * np.roll(speech(), 9) + 0.005 * HISS,
        np.zeros(8000),
        0.2 + 1e-4 * HISS,
    ],
    ids=["copy", "reversed wire", "second microphone", "silent", "offset and hiss"],
)
@pytest.mark.parametrize("side", [1, -1])
def test_one_sound_on_two_channels_is_mono(tmp_path, other, side):
    path = save(tmp_path / "x.wav", np.column_stack([speech(), other][::side]))
    np.testing.assert_array_equal(abs(load(path)), abs(speech()))


@pytest.mark.parametrize("gain", [1, 0.03])
def test_the_two_sides_of_a_call_are_never_mixed_unasked(tmp_path, gain):
    sides = np.column_stack([speech(0), gain * (speech(1) + 0.1 * speech(0))]).astype(np.float32)
    path = save(tmp_path / "x.wav", sides, subtype="FLOAT")
    with pytest.raises(SidtoolError, match="--channel"):
        load(path)
    np.testing.assert_array_equal(load(path, channel="1"), sides[:, 1])
    np.testing.assert_array_equal(load(path, channel="mix"), sides.mean(axis=1))
    assert digest(path, channel="0") == digest(save(tmp_path / "left.wav", speech(0)))
    assert digest(path, channel="0") != digest(path, channel="1")
    with pytest.raises(SidtoolError, match="counts from 0"):
        load(path, channel="2")
    with pytest.raises(SidtoolError, match="give a number"):
        load(path, channel="left")


def test_a_short_reply_late_in_a_long_call_is_noticed(tmp_path):
    sides = np.zeros((8000 * 100, 2), np.float32)
    sides[:-8000, 0], sides[-8000:, 1] = np.tile(speech(0), 99), speech(1)
    with pytest.raises(SidtoolError, match="--channel"):
        load(save(tmp_path / "x.wav", sides))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.touch(), "empty"),
        (lambda path: save(path, np.zeros(0)), "empty"),
        (lambda path: save(path, np.zeros(0), format="NIST"), "empty"),
        (lambda path: path.write_text("<html>Not found</html>"), "not audio"),
        (lambda path: path.write_bytes(b"RIFF\0\0\0\0WAVEfmt "), "not audio"),
        (lambda path: path.write_bytes(b"NIST_1A\n   1024\n"), "header"),
        (lambda path: save(path, np.append(speech(), np.nan), subtype="FLOAT"), "NaN"),
        (lambda path: save(path, speech() * 1e30, subtype="FLOAT"), "full scale"),
        (lambda path: path.mkdir(), "not a regular file"),
        (lambda path: sphere(path, b"00", sample_rate=8000, sample_count=10**12), "24 hours"),
        (lambda path: sphere(path, b"00", sample_rate=8000, sample_count=10**8), "truncated"),
        (lambda path: sphere(path, b"00", sample_rate=0), "0 Hz"),
        (lambda path: sphere(path, b"00", sample_rate=8000, channel_count=10**9), "channels"),
        (lambda path: patch(save(path, format="FLAC"), b"fLaC", 22, b"\xff" * 4), "24 hours"),
    ],
)
def test_a_bad_file_gets_one_line_and_leaks_nothing(tmp_path, capfd, make, cause):
    make(tmp_path / "x.wav")
    before = len(os.listdir("/dev/fd"))
    with pytest.raises(SidtoolError, match=rf"^\S+x\.wav: .*{cause}.*; .*$"):
        load(tmp_path / "x.wav")
    assert len(os.listdir("/dev/fd")) <= before
    assert capfd.readouterr().err == ""


def test_a_playlist_does_not_open_other_files(tmp_path):
    save(tmp_path / "other.wav")
    (tmp_path / "x.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.MonkeyPatch.context() as here, pytest.raises(SidtoolError, match="not audio"):
        here.chdir(tmp_path)
        load("x.wav")


@given(
    format=st.sampled_from(["WAV", "NIST", "FLAC"]),
    changes=st.lists(st.tuples(st.integers(4, 160), st.integers(0, 255)), max_size=4),
)
def test_a_damaged_header_gives_samples_or_an_error(tmp_path_factory, format, changes):
    path = save(tmp_path_factory.getbasetemp() / "damaged.wav", speech()[:2000], format=format)
    content = bytearray(path.read_bytes())
    for position, value in changes:
        content[position] = value
    path.write_bytes(content)
    try:
        samples = load(path)
    except SidtoolError as error:
        assert str(error).startswith(str(path)) and "\n" not in str(error)
    else:
        assert samples.dtype == np.float32 and np.isfinite(samples).all()


def test_only_a_command_is_run(tmp_path):
    path = save(tmp_path / "x.wav")
    line = f"touch {tmp_path}/ran; cat {path} |"
    with pytest.raises(SidtoolError, match="No such file"):
        load(line)
    assert not (tmp_path / "ran").exists()
    np.testing.assert_array_equal(read_audio(Command(line), rate=8000).samples, speech())
    with pytest.raises(SidtoolError, match=r"status 3 \(oops\)"):
        read_audio(Command(f"cat {path}; echo oops >&2; exit 3 |"), rate=8000)


@pytest.mark.parametrize("channels", [1, 2])
def test_a_long_recording_is_spooled_and_memory_stays_flat(tmp_path, monkeypatch, channels):
    def peak_bytes(seconds):
        samples = np.tile(speech(rate=16000)[:, None], (seconds, channels))
        path = str(save(tmp_path / "x.wav", samples, 16000))
        tracemalloc.start()
        audio = read_audio(path, rate=8000)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return audio, peak

    expected = peak_bytes(80)[0].samples
    monkeypatch.setattr(spool, "MEMORY_SAMPLES", 8000)
    (audio, short), (_, long) = peak_bytes(80), peak_bytes(400)
    assert long < 1.3 * short
    np.testing.assert_array_equal(audio.samples[:], expected)
    piece = audio.cut(Utterance("u", "s", "x.wav", 10, 30))
    assert len(piece) == 160_000 and not isinstance(piece, np.ndarray)
    np.testing.assert_array_equal(piece[159_000:170_000], expected[239_000:240_000])
    assert len(piece[5:5]) == 0


@pytest.mark.parametrize("kind", ["MP3", "tagged MP3", "VORBIS", "OPUS"])
def test_a_cut_lossy_file_is_not_read_short(tmp_path, kind):
    path, samples = tmp_path / "a", speech(seconds=8.0)
    if kind == "tagged MP3":
        encode(path, samples, 8000, "mp3", "mp3")
    elif kind == "MP3":
        save(path, samples, format=kind)
    else:
        save(path, samples, format="OGG", subtype=kind)
    whole = path.read_bytes()
    path.write_bytes(whole + b"TAG".ljust(128))
    padding = 529 if kind == "tagged MP3" else 0  # Newer FFmpeg encoders leave the decoder's delay.
    assert len(load(path)) - len(samples) in (0, padding)
    path.write_bytes(whole[: len(whole) * 3 // 4])
    with pytest.raises(SidtoolError, match="truncated"):
        load(path)


def test_an_ogg_stream_that_stops_after_a_page_is_read(tmp_path):
    path = save(tmp_path / "a", speech(seconds=8.0), format="OGG", subtype="OPUS")
    path.write_bytes(path.read_bytes().rpartition(b"OggS")[0])
    assert 6 * 8000 < len(load(path)) < 8 * 8000
