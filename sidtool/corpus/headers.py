"""What a file's first bytes say: its container, and what its header promises."""

import os
import re
from dataclasses import dataclass
from functools import cache

import numpy as np

from sidtool.arrays import Array

HEAD_BYTES = 1 << 17  # The first read: all of a sentence in SPHERE, and any header.
MAX_WAV_CHUNKS = 1000
_PIPE_LENGTHS = (0x7F000000, 1 << 31, 1 << 32, 1 << 63)  # Give or take rounding to whole samples.

_CONTAINERS = re.compile(
    rb"(?P<sphere>NIST_1A)"
    rb"|(?P<wav>RIF[FX]....WAVE)"
    rb"|(?P<sndfile>fLaC|OggS|RF64|riff\x2e\x91|FORM....AIF|\.snd|caff)"
    rb"|(?P<ffmpeg>ID3[\x02-\x04]|\0*\xff[\xe2\xe3\xf0-\xf5\xf8-\xfd]"  # MP3 and AAC.
    rb"|....(?:ftyp(?!hei|mif|avif|crx)|moov|mdat)"  # MP4, but not the pictures stored in it.
    rb"|\x1a\x45\xdf\xa3|#!AMR|\x30\x26\xb2\x75|wvpk|ajkg)",  # WebM, AMR, WMA, WavPack, shorten.
    re.DOTALL,
)
# A first MP3 frame that holds no sound, but the stream's numbers of frames and of bytes.
_XING = re.compile(rb"\0*\xff.{12,37}?(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f]....(....)", re.DOTALL)
_XING_REACH = 1 << 12
_SPHERE_FIELD = re.compile(rb"\n(sample_\w+|channel_count) +-\w+ +(\S+)")


class BadAudio(Exception):
    """The cause and the remedy, for an error to which the caller adds the file's name."""


def container_of(head: bytes) -> str:
    """One of "sphere" and "wav", or the library for it ("sndfile", "ffmpeg"); "" if not audio."""
    match = _CONTAINERS.match(head)
    return (match.lastgroup or "") if match else ""


def truncated(present: int, promised: int, unit: str) -> BadAudio:
    """The error for a file that ends early."""
    return BadAudio(
        f"truncated: it holds {present} of the {promised} {unit} that its header promises; "
        "copy it again, or re-encode what is left"
    )


def length_is_known(promised: int, present: int) -> bool:
    """False if a header's count of bytes is what a pipe writes. Raises if bytes are missing."""
    if promised <= present + 1:  # Writers disagree on the byte that pads a chunk.
        return promised > 0
    if any(abs(promised - length) < 1 << 17 for length in _PIPE_LENGTHS):
        return False
    raise truncated(present, promised, "bytes")


def wav_length_is_known(descriptor: int, head: bytes, size: int) -> bool:
    """False if a pipe wrote the WAV and left no length in it. Raises if it is truncated."""
    position = 12
    for _ in range(MAX_WAV_CHUNKS):
        chunk = head[position : position + 8]
        if len(chunk) < 8 and len(chunk := os.pread(descriptor, 8, position)) < 8:
            break
        length = int.from_bytes(chunk[4:], "big" if head.startswith(b"RIFX") else "little")
        position += 8
        if chunk.startswith(b"data"):
            return length_is_known(length, size - position)
        position += length + length % 2
    return True


def check_mp3_length(descriptor: int, head: bytes, size: int) -> None:
    """Raise if the file is an MP3 that states its length, and is shorter."""
    start = 0
    if head.startswith(b"ID3"):  # The tag's length has seven bits in each byte.
        start = 10 + sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1]))
    if stated := _XING.match(os.pread(descriptor, _XING_REACH, start)):
        length_is_known(int.from_bytes(stated[1]), size)


@dataclass(frozen=True, slots=True)
class Sphere:
    """The header of a NIST SPHERE file."""

    offset: int  # Of the samples, in bytes.
    rate: int
    channels: int
    frames: int | None
    coding: str  # "pcm", "ulaw" or "alaw", then the compression after a comma.
    width: int  # Bytes in a sample.
    big_endian: bool

    def samples(self, data: bytes) -> Array:
        """Uncompressed 8-bit G.711 or 16-bit PCM `data` as float32 (frames, channels)."""
        if self.coding == "pcm":
            values = np.frombuffer(data, ">i2" if self.big_endian else "<i2").astype(np.float32)
            values *= np.float32(1 / 32768)
        else:
            values = _g711(self.coding).take(np.frombuffer(data, np.uint8), mode="wrap")
        return values.reshape(-1, self.channels)


def read_sphere(head: bytes) -> Sphere:
    """Parse the header at the start of `head`."""
    try:
        offset = int(head[8:16])
        if not 16 < offset <= len(head):
            raise ValueError
        fields = dict(_SPHERE_FIELD.findall(head[:offset].partition(b"end_head")[0]))
        coding = fields.get(b"sample_coding", b"pcm").decode().lower().replace("mu-law", "ulaw")
        count = fields.get(b"sample_count")
        return Sphere(
            offset,
            round(float(fields[b"sample_rate"])),
            int(fields.get(b"channel_count", 1)),
            None if count is None else int(count),
            coding,
            int(fields.get(b"sample_n_bytes", 2 if coding.startswith("pcm") else 1)),
            fields.get(b"sample_byte_format") == b"10",
        )
    except (KeyError, ValueError, OverflowError):
        raise BadAudio("its SPHERE header is damaged or truncated; copy it again") from None


@cache
def _g711(law: str) -> Array:
    """The value (256,) of each code of ITU-T G.711, with full scale at 1."""
    codes = np.arange(256) ^ (0xFF if law == "ulaw" else 0xD5)
    exponent, mantissa = (codes >> 4) & 7, codes & 15
    if law == "ulaw":
        size = ((mantissa * 8 + 132) << exponent) - 132
    else:
        size = np.where(exponent, (mantissa * 8 + 132) << exponent, mantissa * 16 + 8)
    return np.asarray(np.where(codes & 128, -size, size) / 32768, np.float32)
