"""No sound is lost or moved: files that are joined, have gaps, misstate their length or are cut."""

import io
import json
import struct
from functools import cache

import av
import numpy as np
import pytest
import soundfile
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sidtool.corpus.audio import read_audio, read_sides
from sidtool.corpus.folders import audio_under
from sidtool.errors import SidtoolError
from tests.corpus.sounds import likeness, load, make_folders, recording, save, speech

SECONDS = 3
TIMED = [
    ("webm", "libopus"),
    ("ogg", "libopus"),
    ("matroska", "aac"),
    ("matroska", "flac"),
    ("ipod", "aac"),
    ("mpegts", "mp2"),
    ("mpegts", "aac"),
    ("flv", "aac"),
]
UNTIMED = [
    ("mp3", "mp3"),
    ("adts", "aac"),
    ("wav", "mp3"),
    ("wav", "pcm_s16le"),
    ("wav", "adpcm_ima_wav"),
    ("flac", "flac"),
    ("ogg", "flac"),
    ("aiff", "pcm_s16be"),
    ("caf", "alac"),
    ("au", "pcm_mulaw"),
    ("avi", "mp3"),
    ("mpeg", "mp2"),
    ("asf", "wmav2"),
]
BROADCAST = [("ac3", "ac3"), ("eac3", "eac3"), ("vob", "ac3"), ("vob", "mp2"), ("mpegts", "ac3")]
# One frame of AMR at 12.2 kbit/s, for which PyAV has no encoder.
AMR = b"#!AMR\n" + bytes.fromhex("3c911716be6679e1e001e7aff000000080").ljust(32, b"\0") * 150
COMPRESSED = [kind for kind in TIMED + UNTIMED if "pcm" not in kind[1]]


@cache
def sample(container, codec, rate=16000, channels=1, gap=(0, 0), **options):
    samples = speech(seconds=SECONDS, rate=rate)
    samples = samples if channels == 1 else np.column_stack([samples, samples])
    return recording(container, codec, samples, rate=rate, gap=gap, **options)


def seconds_of(content):
    return read_audio(content, rate=8000).seconds


def complaint(content):
    """The error, or else the warning."""
    try:
        return read_audio(content, rate=8000).warning
    except SidtoolError as error:
        return str(error)


def ffmpeg_seconds(content):
    """From the start of the file, as FFmpeg times it, to the end of the last frame."""
    with av.open(io.BytesIO(content)) as container:
        frames = list(container.decode(audio=0))
        start = frames[0].time if container.start_time is None else container.start_time / 1e6
    heard = sum(frame.samples / frame.sample_rate for frame in frames)
    last = next(frame for frame in reversed(frames) if frame.time is not None)
    return max(heard, last.time + last.samples / last.sample_rate - start)


def time_of(piece, samples, near):
    """When `piece` is heard in `samples`, both at 8 kHz, within a second of the time `near`."""
    start = max(round((near - 1) * 8000), 0)
    around = samples[start : start + 16000 + len(piece)]
    assert likeness(around, piece) > 0.25
    size = len(around) + len(piece)
    by_lag = np.fft.irfft(np.fft.rfft(around, size) * np.fft.rfft(piece, size).conj(), size)
    return (start + by_lag.argmax()) / 8000


PIECES = st.tuples(st.sampled_from([16000, 24000, 48000]), st.integers(1, 2), st.booleans())


@settings(max_examples=60)
@given(
    kind=st.sampled_from(TIMED + UNTIMED),
    pieces=st.lists(PIECES, min_size=1, max_size=3),
    kept=st.just(1.0) | st.floats(0.5, 0.9),
)
@example(kind=("asf", "wmav2"), pieces=[(24000, 1, False)], kept=1.0)  # Its first frame is late.
def test_any_joins_and_gaps_give_the_length_and_times_of_ffmpeg(kind, pieces, kept):
    gaps = [7 * (has_gap and kind in TIMED) for *_, has_gap in pieces]
    files = [
        sample(*kind, rate, channels, (1, gap))
        for (rate, channels, _), gap in zip(pieces, gaps, strict=True)
    ]
    lengths = list(map(ffmpeg_seconds, files))
    content = b"".join(files[:-1]) + files[-1][: round(kept * len(files[-1]))]
    try:
        audio = read_audio(content, rate=8000)
    except SidtoolError as error:
        assert kept < 1 and "truncated" in str(error)
        return
    slack = 0.15 * len(files)  # What encoders add at each end is not always trimmed at a join.
    if kept < 1:
        assert sum(lengths[:-1]) - slack < audio.seconds < sum(lengths) + slack
        return
    assert audio.seconds == pytest.approx(sum(lengths), abs=slack)
    assert not audio.warning
    for number, ((rate, *_), gap) in enumerate(zip(pieces, gaps, strict=True)):
        piece = read_audio(sample("wav", "pcm_s16le", rate), rate=8000).samples[17000:]
        due = sum(lengths[:number]) + gap + 17000 / 8000
        assert time_of(piece, audio.samples[:], due) == pytest.approx(due, abs=slack)


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
def test_ogg_files_joined_end_to_end(tmp_path, subtype):
    paths = [save(tmp_path / str(n), speech(n), format="OGG", subtype=subtype) for n in (0, 1, 1)]
    joined = read_audio(b"".join(path.read_bytes() for path in paths), rate=8000)
    np.testing.assert_array_equal(joined.samples, np.concatenate([load(path) for path in paths]))


@pytest.mark.parametrize("format", ["WAV", "NIST", "FLAC", "AIFF", "AU", "W64", "RF64", "CAF"])
def test_lossless_files_joined_end_to_end(tmp_path, format):
    files = [save(tmp_path / "x", speech(n), format=format).read_bytes() for n in range(3)]
    samples = read_audio(b"".join(files), rate=8000).samples
    np.testing.assert_array_equal(samples, np.concatenate([speech(n) for n in range(3)]))


@pytest.mark.parametrize("first", [("mp3", "mp3"), ("wav", "pcm_s16le"), *TIMED[:2], TIMED[4]])
def test_a_file_of_another_format_that_is_joined_on(first):
    for second in (("mp3", "mp3"), ("wav", "pcm_s16le"), ("mpegts", "mp2")):
        assert seconds_of(sample(*first) + sample(*second)) == pytest.approx(2 * SECONDS, abs=0.3)


def test_flac_has_no_end_mark_so_what_is_joined_on_is_reported():
    flac = sample("flac", "flac")
    said = complaint(flac + sample("mp3", "mp3"))
    assert "another recording" in said or "truncated" in said  # Old FFmpegs lose the last frame.
    assert not read_audio(flac + b"TAG".ljust(128), rate=8000).warning


@pytest.mark.parametrize("container", ["webm", "ogg"])
def test_speech_after_a_muted_stretch_keeps_its_time(container):
    samples = read_audio(sample(container, "libopus", gap=(1, 21)), rate=8000).samples
    assert len(samples) == pytest.approx(24 * 8000, abs=80)
    piece = read_audio(sample("wav", "pcm_s16le"), rate=8000).samples[17000:]
    assert time_of(piece, samples, 23) == pytest.approx(21 + 17000 / 8000, abs=0.01)
    assert not samples[3 * 8000 : 21 * 8000].any()


def test_a_gap_beyond_the_limit_is_refused_at_once():
    with pytest.raises(SidtoolError, match="24 hours"):
        seconds_of(sample("webm", "libopus", gap=(1, 25 * 3600)))


def test_a_broadcast_whose_clock_jumps_by_hours_has_no_gap():
    assert seconds_of(sample("mpegts", "mp2", gap=(1, 3 * 3600))) == pytest.approx(3, abs=0.1)


NOTE = b"LIST" + struct.pack("<I", 4004) + b"INFO" + bytes(range(250)) * 16


@pytest.mark.parametrize("after", [b"", NOTE])
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "ULAW", "GSM610", "IMA_ADPCM"])
@pytest.mark.parametrize("share", [0, 0.2, 1])
def test_a_wav_is_read_past_a_stale_length_but_not_into_its_last_chunks(
    tmp_path, subtype, after, share
):
    path = save(tmp_path / "x.wav", speech(seconds=2.0), subtype=subtype)
    content = bytearray(path.read_bytes())
    field = content.index(b"data") + 4
    stated = round(struct.unpack_from("<I", content, field)[0] * share)
    struct.pack_into("<I", content, field, stated)
    struct.pack_into("<I", content, 4, field - 4 + stated)
    expected, _ = soundfile.read(path, dtype="float32")
    rounding = 0.002 * (subtype == "IMA_ADPCM")  # Some versions of FFmpeg round it otherwise.
    samples = read_audio(content + after, rate=8000).samples
    np.testing.assert_allclose(samples, expected, rtol=0, atol=rounding)


@pytest.mark.parametrize("format", ["AIFF", "W64", "RF64", "CAF", "AU", "NIST"])
def test_other_headers_with_a_stale_length(tmp_path, format):
    short = save(tmp_path / "x", speech()[:2000], format=format).read_bytes()
    whole = save(tmp_path / "x", format=format).read_bytes()
    content = short + whole[len(short) :]
    np.testing.assert_array_equal(read_audio(content, rate=8000).samples, speech())


@pytest.mark.parametrize(
    "after",
    [b"TAG".ljust(128), bytes(2000), b"a note\n" * 900, np.random.default_rng(0).bytes(9000)],
    ids=["tag", "padding", "text", "random"],
)
@pytest.mark.parametrize("format", ["WAV", "NIST"])
def test_what_follows_a_file_is_not_made_into_noise(tmp_path, format, after):
    content = save(tmp_path / "x", format=format).read_bytes() + after
    np.testing.assert_array_equal(read_audio(content, rate=8000).samples, speech())


@pytest.mark.parametrize("kind", COMPRESSED)
def test_a_zeroed_middle_is_an_error(kind):
    content = sample(*kind)
    third = len(content) // 3
    with pytest.raises(SidtoolError, match=r"damaged|truncated"):
        seconds_of(content[:third] + bytes(third) + content[2 * third :])


@pytest.mark.parametrize("kind", TIMED + UNTIMED)
def test_a_cut_file_is_reported(kind):
    content = sample(*kind)
    assert "truncated" in complaint(content[: len(content) * 2 // 3 + 5])


@pytest.mark.parametrize(
    "content",
    [
        lambda: sample("adts", "aac"),
        lambda: sample("mp3", "mp3", write_xing="0"),
        lambda: sample("webm", "libopus", live="1"),
    ],
)
def test_a_stream_that_stops_within_a_frame_is_read_and_reported(cli, tmp_path, content):
    corpus = make_folders(tmp_path / "voices")
    (corpus / "ann" / "stream").write_bytes(content()[:-10])
    found = json.loads(cli.run("validate", "--json", corpus).out)
    assert found["utterances"] == 5
    assert ["stream: it ends within a frame" in line for line in found["problems"]] == [True]
    done = cli.run("extract", "--jobs", 1, corpus, tmp_path / "feats.h5")
    assert done.status == 0 and "may be truncated" in done.err


@pytest.mark.parametrize("kind", BROADCAST)
def test_a_last_frame_that_a_decoder_would_patch_up_is_reported(kind):
    content = sample(*kind, 48000, max_delay="700000")  # Several frames to a packet.
    whole = read_audio(content, rate=8000)
    assert whole.seconds == pytest.approx(SECONDS, abs=0.05) and not whole.warning
    step = {"vob": 2048, "mpegts": 188}.get(kind[0], 100)  # The container itself stays whole.
    cut = read_audio(content[: len(content) * 2 // 3 // step * step], rate=8000)
    assert 1 < cut.seconds < 2.2 and "ends within a frame" in cut.warning


def test_amr_that_is_cut_or_zeroed():
    whole = read_audio(AMR, rate=8000)
    assert (whole.seconds, whole.warning) == (3, "")
    assert "ends within a frame" in read_audio(AMR[:-10], rate=8000).warning
    with pytest.raises(SidtoolError, match=r"damaged at 1\.0 s"):
        seconds_of(AMR[:1606] + bytes(1600) + AMR[3206:])


def test_gsm_that_is_cut_or_zeroed(tmp_path):
    path = save(tmp_path / "x.gsm", format="RAW", subtype="GSM610", endian="FILE")
    path.write_bytes(path.read_bytes()[:-10])
    assert "ends within a frame" in read_audio(path, rate=8000).warning
    content = save(tmp_path / "x.wav", speech(seconds=SECONDS), subtype="GSM610").read_bytes()
    with pytest.raises(SidtoolError, match="damaged"):
        seconds_of(content[:1600] + bytes(1600) + content[3200:])


def test_a_wma_that_a_pipe_wrote():
    content = bytearray(sample("asf", "wmav2"))
    content[70:78], content[94:102], content[118] = bytes(8), bytes(8), 3  # Size, length, flags.
    whole = read_audio(content, rate=8000)
    assert whole.seconds == pytest.approx(SECONDS, abs=0.1) and not whole.warning
    assert "ends within a frame" in read_audio(content[:-4000], rate=8000).warning


def test_other_bytes_in_the_middle_of_a_wma():
    content = sample("asf", "wmav2")
    with pytest.raises(SidtoolError, match="damaged"):
        seconds_of(content[:5000] + b"\x55" * 4000 + content[9000:])


def test_a_video_cd_is_padded_with_sectors_of_zeros():
    content = sample("vcd", "mp2", 44100, packetsize="2324", muxrate="1411200")
    assert bytes(2324) in content
    audio = read_audio(content, rate=8000)
    assert audio.seconds == pytest.approx(SECONDS, abs=0.05) and not audio.warning


def test_a_cut_realmedia_file():
    content = sample("rm", "ac3", 48000)
    assert seconds_of(content) == pytest.approx(SECONDS, abs=0.05)
    with pytest.raises(SidtoolError, match="truncated"):
        seconds_of(content[: len(content) // 2])


def test_an_mp3_recorded_from_the_middle_of_a_stream():
    assert seconds_of(sample("mp3", "mp3")[1000:]) == pytest.approx(2.9, abs=0.15)


def test_mp3s_with_pictures_joined():
    picture = b"\xff\xfb\x90\x00".ljust(417, b"U") * 40  # Which looks like frames.
    size = bytes(len(picture) >> shift & 127 for shift in (21, 14, 7, 0))
    one = b"ID3\x03\0\0" + size + picture + sample("mp3", "mp3") + b"TAG".ljust(128)
    audio = read_audio(one * 5, rate=8000)
    assert audio.seconds == pytest.approx(5 * SECONDS, abs=0.5) and not audio.warning


def test_two_sides_that_follow_a_mono_start_are_not_mixed():
    sides = np.column_stack([speech(0, rate=16000), speech(1, rate=16000)])
    content = sample("adts", "aac") + recording("adts", "aac", sides)
    with pytest.raises(SidtoolError, match="channels differ"):
        seconds_of(content)
    right = read_audio(content, rate=16000, channel="1").samples
    assert likeness(right[SECONDS * 16000 :], sides[:, 1]) > 0.8


def test_a_sphere_header_that_counts_both_channels(tmp_path):
    sides = np.column_stack([speech(0), speech(1)])
    content = save(tmp_path / "x", sides, format="NIST").read_bytes()
    doubled = content[:1024].replace(b"sample_count -i 8000", b"sample_count -i 16000")[:1024]
    assert doubled != content[:1024]
    samples = read_audio(doubled + content[1024:], rate=8000, channel="1").samples
    np.testing.assert_array_equal(samples, speech(1))


@pytest.mark.parametrize(
    ("name", "rate", "subtype"),
    [
        ("x.gsm", 8000, "GSM610"),
        ("x.ulaw", 8000, "ULAW"),
        ("x.ALAW", 8000, "ALAW"),
        ("x.sln", 8000, "PCM_16"),
        ("x.sln16", 16000, "PCM_16"),
        ("x.g722", 16000, None),
    ],
)
def test_asterisks_headerless_files(tmp_path, name, rate, subtype):
    path, samples = tmp_path / name, speech(rate=rate)
    if subtype:
        save(path, samples, rate, format="RAW", subtype=subtype, endian="FILE")
    else:
        path.write_bytes(recording("g722", "g722", samples))
    assert audio_under(str(tmp_path)) == [str(path)]
    audio = read_audio(path, rate=None)
    assert (audio.rate, audio.seconds) == (rate, 1) and likeness(audio.samples, samples) > 0.9
    np.testing.assert_array_equal(load(save(path)), speech())  # A header overrules the name.


@pytest.mark.parametrize("name", ["x.sln", "x.gsm", "x.ulaw", "x.bin", "x.ts", "x.raw"])
@pytest.mark.parametrize(
    "content",
    [b"Microsoft Visual Studio Solution File\r\n" * 99, np.random.default_rng(1).bytes(50_000)],
    ids=["text", "random"],
)
def test_noise_is_not_made_out_of_other_files(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert audio_under(str(tmp_path)) == []
    with pytest.raises(SidtoolError, match="not audio"):
        load(tmp_path / name)


@pytest.mark.parametrize("name", ["x.ac3", "x.mp2", "x.mka", "x.wv"])
def test_a_file_that_is_named_as_sound_is_not_passed_over_when_ruined(tmp_path, name):
    (tmp_path / name).write_bytes(bytes(5000))
    assert audio_under(str(tmp_path)) == [str(tmp_path / name)]


def test_videos_are_read_and_the_rest_is_counted(cli, tmp_path):
    corpus = make_folders(tmp_path / "voices")
    for name, kind in {"avi": "avi", "ts": "mpegts", "mpg": "mpeg", "flv": "flv"}.items():
        content = sample(kind, "aac" if kind == "flv" else "mp2")
        (corpus / "ann" / f"clip.{name}").write_bytes(content)
    with av.open(str(corpus / "ann" / "mute.avi"), "w") as video:
        stream = video.add_stream("mpeg4", rate=5, width=16, height=16)
        video.mux(stream.encode(av.VideoFrame(16, 16, "yuv420p")) + stream.encode(None))
    for name in ("a.txt", "b.TXT", "README"):
        (corpus / "bob" / name).write_text("some words\n")
    found = json.loads(cli("validate", "--json", corpus))
    assert found["utterances"] == 8
    assert found["passed_over"] == {".avi": 1, ".txt": 2, "no extension": 1}
    assert "passed over .avi (1), .txt (2)" in cli("validate", corpus)


@pytest.mark.parametrize("channels", [1, 2])
def test_a_sound_track_for_each_person(channels):
    voices = [speech(0), speech(1)[:6000]]
    tracks = [voice if channels == 1 else np.column_stack([voice, voice]) for voice in voices]
    content = recording("matroska", "pcm_f32le", *tracks, rate=8000)
    with pytest.raises(SidtoolError, match=r"2 sound tracks differ.*--channel 0"):
        seconds_of(content)
    second = read_audio(content, rate=8000, channel="1")
    np.testing.assert_array_equal(second.samples, np.pad(voices[1], (0, 2000)))
    (zero, first), (one, other) = read_sides(content, rate=8000)
    assert (zero, one, other.digest) == (0, 1, second.digest)
    np.testing.assert_array_equal(first.samples, voices[0])


def test_a_silent_track_or_a_copy_is_no_second_person():
    content = recording("matroska", "pcm_f32le", speech() * 0, speech(), speech() / 2, rate=8000)
    np.testing.assert_array_equal(read_audio(content, rate=8000).samples, speech())
    assert [number for number, _ in read_sides(content, rate=8000)] == [None]


def test_the_sides_of_a_call(tmp_path):
    path = save(tmp_path / "x.wav", np.column_stack([speech(0), speech(0) * 0, speech(1)]))
    assert [(number, audio.digest) for number, audio in read_sides(path, rate=8000)] == [
        (number, read_audio(path, rate=8000, channel=str(number)).digest) for number in (0, 2)
    ]


@settings(max_examples=150)
@given(
    kind=st.sampled_from(TIMED + UNTIMED),
    changes=st.lists(st.tuples(st.integers(0, 900), st.integers(0, 255)), min_size=1, max_size=6),
)
def test_any_damaged_header_gives_samples_or_one_line(kind, changes):
    content = bytearray(sample(*kind))
    for position, value in changes:
        content[position] = value
    try:
        assert np.isfinite(read_audio(content, rate=8000).samples[:8000]).all()
    except SidtoolError as error:
        assert "\n" not in str(error)
