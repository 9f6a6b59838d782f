"""Choosing a decoder by a file's content: plain SPHERE directly, else soundfile, else PyAV."""

import os
import re
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from itertools import chain
from numbers import Real
from shlex import quote
from typing import Any, NamedTuple

import numpy as np

from sidtool.arrays import Array
from sidtool.corpus import headers
from sidtool.corpus.headers import BadAudio
from sidtool.corpus.sources import Source, open_source
from sidtool.corpus.utterance import Command

BLOCK_SAMPLES = 1 << 19
MAX_CHANNELS = 64
MAX_RATE = 768_000
MAX_HOURS = 24
MAX_SAMPLE = 2.0**32  # Floats may be on any integer scale; far more would overflow an energy.
_INTEGER_SCALES = {"u1": (128, 1 << 7), "i2": (0, 1 << 15), "i4": (0, 1 << 31)}  # Zero, full scale.
_UNKNOWN_FRAMES = 1 << 62  # libsndfile gives more than this when a header has no length.
# FFmpeg also reads playlists, which would make it open other files and addresses.
_FFMPEG_FORMATS = "aac,aiff,amr,asf,au,caf,flac,matroska,mov,mp3,nistsphere,ogg,shn,w64,wav,wv"
# libsndfile reads these short in silence, but notes it in its log.
_LOGS_TRUNCATION = ("AIFF", "AU", "RF64", "W64")
_SHORT_CHUNK = re.compile(r"(?:SSND|Data Size|Riff size|riff) +: (\d+) \(should be (\d+)\)")
# Either alone is usual: a recorded stream has no last page, and some taggers append bytes.
_CUT_OGG = ("lacks an end-of-stream bit", "Junk after the last page")
_DAMAGED = "truncated or damaged; copy it again, or re-encode it"
_MP3_STRAYS = 3  # Packets that may fail to decode: tags and cut frames, which players pass over.
_NOT_AUDIO = "not audio in a known format, or damaged; convert it to WAV or FLAC, or remove it"


class Stream(NamedTuple):
    """A recording that is being decoded."""

    rate: int
    channels: int
    blocks: Iterator[Array]  # Finite float32 (frames, channels), with full scale at 1.


def open_stream(source: Source, stack: ExitStack) -> Stream:
    """Start to decode a recording, which `stack` closes. Raises BadAudio."""
    descriptor = open_source(source, stack).fileno()
    status = os.fstat(descriptor)
    if not status.st_size:
        raise BadAudio("empty (0 bytes); copy it again or remove it")
    head = os.pread(descriptor, min(headers.HEAD_BYTES, status.st_size), 0)
    container = headers.container_of(head)
    if not container:  # FFmpeg would try its luck, and can make noise out of anything.
        raise BadAudio(_NOT_AUDIO)
    stream = None
    if container == "sphere":
        stream = _sphere(source, descriptor, head, status.st_size, stack)
    elif container == "ffmpeg":
        headers.check_mp3_length(descriptor, head, status.st_size)
    elif container == "sndfile" or (
        container == "wav" and headers.wav_length_is_known(descriptor, head, status.st_size)
    ):
        stream = _soundfile(descriptor, stack)
    return stream or _ffmpeg(descriptor, stack)


def array_stream(samples: Array, rate: int) -> Stream:
    """Samples (n,), (n, channels) or (channels, n), scaled as a WAV file of their type is."""
    if not isinstance(samples, np.ndarray):
        raise BadAudio(f"a {type(samples).__name__}; give a NumPy array")
    if isinstance(rate, bool) or not isinstance(rate, Real) or rate % 1:
        raise BadAudio(f"a rate of {rate!r}; give the whole number of samples in a second")
    kind = samples.dtype.str[1:]
    if kind not in _INTEGER_SCALES and samples.dtype.kind != "f":
        raise BadAudio(f"of type {samples.dtype}; give int16, int32, uint8 or floats")
    if samples.ndim not in (1, 2):
        raise BadAudio(f"of shape {samples.shape}; give (n,), (n, channels) or (channels, n)")
    if not samples.size:
        raise BadAudio("empty (no samples); record it again or remove it")
    table = samples.reshape(len(samples), -1)
    table = table.T if table.shape[0] < table.shape[1] else table
    frames, channels = table.shape
    _check_size(int(rate), channels, frames)
    zero, scale = _INTEGER_SCALES.get(kind, (0, 1))

    def scaled() -> Iterator[Array]:
        for start in range(0, frames, step := BLOCK_SAMPLES // channels):
            with np.errstate(over="ignore"):  # Infinite samples get their own message.
                block = np.array(table[start : start + step], np.float32)
            yield (block - np.float32(zero)) / np.float32(scale)

    return _checked(int(rate), channels, scaled(), frames)


def _check_size(rate: int, channels: int, frames: int) -> None:
    if not (0 < rate <= MAX_RATE and 0 < channels <= MAX_CHANNELS and frames >= 0):
        raise BadAudio(
            f"its header gives {rate} Hz and {channels} channels, and the limits are {MAX_RATE} Hz "
            f"and {MAX_CHANNELS}; convert it, or copy it again if it is damaged"
        )
    if frames > MAX_HOURS * 3600 * rate:
        raise BadAudio(f"longer than the limit of {MAX_HOURS} hours; cut it into shorter files")


def _sphere(
    source: Source, descriptor: int, head: bytes, size: int, stack: ExitStack
) -> Stream | None:
    header = headers.read_sphere(head)
    _check_size(header.rate, header.channels, header.frames or 0)
    if header.coding.startswith("pcm,embedded-shorten"):
        return _ffmpeg(descriptor, stack, promised=header.frames or 0)
    if header.coding not in ("pcm", "ulaw", "alaw") or not 0 < header.width <= 4:
        path = source if isinstance(source, str) and not isinstance(source, Command) else "IN.sph"
        line = f"sph2pipe -f wav -p {quote(path)}"
        raise BadAudio(
            f"SPHERE coding {header.coding!r} cannot be decoded; convert it with `{line} OUT.wav`, "
            f"or put `{line} |` in wav.scp and give --allow-commands"
        )
    step = header.width * header.channels
    present = max(size - header.offset, 0) // step
    frames = header.frames or present
    if present < frames:
        raise headers.truncated(present, frames, "samples")
    if header.width != (2 if header.coding == "pcm" else 1):
        return _soundfile(descriptor, stack)
    _check_size(header.rate, header.channels, frames)
    end, stride = header.offset + frames * step, BLOCK_SAMPLES // header.channels * step
    if frames and end <= len(head):
        whole = header.samples(head[header.offset : end])
        return Stream(header.rate, header.channels, iter([whole]))
    blocks = (
        header.samples(os.pread(descriptor, min(stride, end - start), start))
        for start in range(header.offset, end, stride)
    )
    return Stream(header.rate, header.channels, blocks)


def _soundfile(descriptor: int, stack: ExitStack) -> Stream | None:
    """None if libsndfile cannot read the file to its end."""
    import soundfile

    try:  # It closes the descriptor when it fails, so it gets its own.
        file = stack.enter_context(soundfile.SoundFile(os.dup(descriptor)))
    except soundfile.SoundFileError:
        return None
    if file.frames > _UNKNOWN_FRAMES:
        return None
    _check_size(file.samplerate, file.channels, file.frames)
    if file.format in _LOGS_TRUNCATION and (short := _SHORT_CHUNK.search(file.extra_info)):
        headers.length_is_known(int(short[1]), int(short[2]))
    if file.format == "OGG" and all(note in file.extra_info for note in _CUT_OGG):
        raise BadAudio(_DAMAGED)

    def blocks() -> Iterator[Array]:
        try:
            for start in range(0, file.frames, step := BLOCK_SAMPLES // file.channels):
                yield file.read(min(step, file.frames - start), "float32", always_2d=True)
        except soundfile.SoundFileError:
            raise BadAudio(_DAMAGED) from None

    return _checked(file.samplerate, file.channels, blocks(), file.frames)


def _ffmpeg(descriptor: int, stack: ExitStack, promised: int = 0) -> Stream:
    frames = _ffmpeg_frames(descriptor)
    stack.callback(frames.close)
    first = next(frames, None)
    if first is None:
        raise BadAudio("empty (no samples); record it again or remove it")
    rate, channels = first.sample_rate, first.layout.nb_channels
    _check_size(rate, channels, 0)
    blocks = (frame.to_ndarray().reshape(-1, channels) for frame in chain([first], frames))
    return _checked(rate, channels, blocks, promised)


def _ffmpeg_frames(descriptor: int) -> Generator[Any, None, None]:
    """PyAV's frames of interleaved floats."""
    import av

    os.lseek(descriptor, 0, os.SEEK_SET)
    options = {"format_whitelist": _FFMPEG_FORMATS, "protocol_whitelist": "none"}
    # Tags in any encoding must not stop the decoding. PyAV 19 sees to that, and has no such option.
    lenient: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__ < "19" else {}
    try:
        with (
            open(descriptor, "rb", closefd=False) as file,
            av.open(file, "r", container_options=options, **lenient) as container,
        ):
            if not container.streams.audio:
                raise BadAudio("it has no sound track; remove it")
            converter = av.AudioResampler("flt", frame_size=1 << 16)
            strays = _MP3_STRAYS if container.format.name == "mp3" else 0
            for packet in container.demux(container.streams.audio[0]):
                try:
                    decoded = packet.decode()
                except av.InvalidDataError:
                    if (strays := strays - 1) < 0:
                        raise
                    continue
                for frame in decoded:
                    yield from converter.resample(frame)
            yield from converter.resample(None)
    except (av.FFmpegError, ValueError, OSError):
        raise BadAudio(_NOT_AUDIO) from None


def _checked(rate: int, channels: int, blocks: Iterator[Array], promised: int) -> Stream:
    def checked() -> Iterator[Array]:
        frames = 0
        for block in blocks:
            frames += len(block)
            _check_size(rate, channels, frames)
            if not len(block):
                break
            if not -MAX_SAMPLE <= block.min() <= block.max() <= MAX_SAMPLE:
                raise BadAudio(
                    "some samples are NaN, infinite or far beyond full scale; export it again"
                )
            yield block
        if frames < promised:
            raise headers.truncated(frames, promised, "samples")

    return Stream(rate, channels, checked())
