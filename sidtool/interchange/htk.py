"""HTK parameter files (The HTK Book, "HTK Format Parameter Files"): a header, then frames."""

import struct
from io import BufferedReader

import numpy as np

from sidtool.arrays import Array
from sidtool.interchange.matrices import BadMatrix, check_shape, read_values

HEADER = "iihH"  # Frames, frame period in 100 ns, bytes in a frame, parameter kind.
USER = 9
KINDS = {  # Those that hold real vectors: not WAVEFORM (0), IREFC (5) or DISCRETE (10).
    1: "LPC",
    2: "LPREFC",
    3: "LPCEPSTRA",
    4: "LPDELCEP",
    6: "MFCC",
    7: "FBANK",
    8: "MELSPEC",
    USER: "USER",
    11: "PLP",
}
QUALIFIERS = {"E": 0o100, "N": 0o200, "D": 0o400, "A": 0o1000, "T": 0o100000, "Z": 0o4000}
QUALIFIERS |= {"0": 0o20000}
BASE_KIND, COMPRESSED, CHECKSUM, QUANTISED = 0o77, 0o2000, 0o10000, 0o40000
SCALE_FRAMES = 4  # A compressed file counts its two float vectors of scales as frames.


def encode(matrix: Array, *, shift_ms: float) -> bytes:
    """A big-endian file of kind USER."""
    rows, columns = matrix.shape
    header = struct.pack(">" + HEADER, rows, round(shift_ms * 10_000), 4 * columns, USER)
    return header + matrix.astype(">f4").tobytes()


def read_htk(stream: BufferedReader, size: int) -> tuple[Array, str]:
    """The float32 (frames, dimensions) of a file of `size` bytes, and its kind (not if USER)."""
    head = read_values(stream, "u1", struct.calcsize(HEADER)).tobytes()
    for order in "><":  # NATURALWRITEORDER writes little-endian. Only one order fits the size.
        frames, _, width, kind = struct.unpack(order + HEADER, head)
        if width > 0 and len(head) + frames * width + 2 * bool(kind & CHECKSUM) == size:
            break
    else:
        raise BadMatrix(
            "its header does not fit its size, so it is cut short or no HTK feature file; "
            "copy it again, or check --format"
        )
    columns, rest = divmod(width, 2 if kind & COMPRESSED else 4)
    if kind & BASE_KIND not in KINDS or kind & QUANTISED or rest:
        raise BadMatrix(f"HTK kind {kind} holds no real feature vectors; convert it with HCopy")
    rows = frames - SCALE_FRAMES if kind & COMPRESSED else frames
    check_shape(rows, columns)
    with np.errstate(all="ignore"):
        if kind & COMPRESSED:  # Each short is A x - B.
            scale, bias = read_values(stream, order + "f4", 2 * columns).reshape(2, columns)
            shorts = read_values(stream, order + "i2", rows * columns).reshape(rows, columns)
            matrix = (shorts + bias) / scale
        else:
            matrix = read_values(stream, order + "f4", rows * columns).reshape(rows, columns)
    name = "_".join([KINDS[kind & BASE_KIND], *(q for q, bit in QUALIFIERS.items() if kind & bit)])
    return matrix.astype(np.float32), "" if name == "USER" else name
