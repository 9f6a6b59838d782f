"""An Ogg file of one sound track without gaps, decoded by libsndfile.

FFmpeg gives Opus only at 48 kHz, where libsndfile gives it at the rate that it was recorded at, and
so in less time. Archives also know a recording by its samples, which differ between the two.
"""

from sidtool.arrays import blocks
from sidtool.corpus.faults import check_size
from sidtool.corpus.formats.content import Content
from sidtool.corpus.formats.part import BLOCK_SAMPLES, Track
from sidtool.corpus.spool import Spool

_UNKNOWN_FRAMES = 1 << 62  # libsndfile gives more than this when it finds no length.


def unbroken_track(content: Content) -> Track | None:
    """None unless the file has one stream, whose samples fill the time that it states."""
    import soundfile

    header = content.at(0, 27 + 255)
    second_page = 27 + header[26] + sum(header[27 : 27 + header[26]])
    if content.at(second_page + 14, 4) != header[14:18]:  # The streams' serial numbers.
        return None
    spool = Spool()
    try:
        with soundfile.SoundFile(content.cut(0, content.size)) as file:
            rate, channels, frames = file.samplerate, file.channels, file.frames
            if frames > _UNKNOWN_FRAMES:
                return None
            check_size(rate, channels, frames)
            for rows in blocks(frames, BLOCK_SAMPLES // channels):
                block = file.read(rows.stop - rows.start, "float32")
                if len(block) < rows.stop - rows.start:
                    return None
                spool.append(block.ravel())
    except soundfile.SoundFileError:
        return None
    samples, step = spool.finish(), BLOCK_SAMPLES // channels * channels
    return ((rate, samples[rows].reshape(-1, channels)) for rows in blocks(len(samples), step))
