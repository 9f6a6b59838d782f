"""Kaldi's matrices, and the ark files that hold them: a key, a space and a matrix, over and over.

A binary matrix is "\\0B", a type token and little-endian numbers; a text one is its rows in square
brackets. A vector (an i-vector, say) is read as a matrix of one row.
"""

import codecs
import re
import struct
from collections.abc import Iterator
from io import BufferedReader

import numpy as np

from sidtool.arrays import Array
from sidtool.errors import SidtoolError
from sidtool.interchange.matrices import BadMatrix, Entry, Stored, check_shape, read_values

BINARY = b"\0B"
MAX_KEY_BYTES = 4096
MAX_LINE_BYTES = 1 << 26  # A text vector may have a value for each frame of a long recording.

_PLAIN = {b"FM": "<f4", b"DM": "<f8", b"FV": "<f4", b"DV": "<f8"}
_LINEAR: dict[bytes, np.dtype[np.unsignedinteger]] = {
    b"CM2": np.dtype("<u2"),
    b"CM3": np.dtype("u1"),
}
_QUARTILE_CODES = (0, 64, 192, 255)  # The bytes that mean a column's least, quartiles and most.
_NOT_A_MATRIX = "not a Kaldi matrix of features; check the file, the offset and --format"


def encode(values: Array, *, text: bool = False) -> bytes:
    """A matrix or a vector as Kaldi writes it after a key. Nine digits restore every float32."""
    is_vector = values.ndim == 1
    if text:
        row = "%.9g " * values.shape[-1]
        layout = f" {row}" if is_vector else f"\n  {row}" * len(values)
        return f" [{layout % tuple(values.ravel().tolist())}]\n".encode()
    sizes = b"".join(struct.pack("<bi", 4, size) for size in values.shape)
    header = BINARY + (b"FV " if is_vector else b"FM ") + sizes
    return header + values.astype("<f4", copy=False).tobytes()


def read_ark(stream: BufferedReader, name: str) -> Iterator[Entry]:
    """Each entry in turn. Damage is fatal, since it hides where the next entry starts."""
    if stream.peek(3).startswith(codecs.BOM_UTF8):
        stream.read(3)
    where = name
    try:
        while key := _key(stream):
            where = f"{name} ({key})"
            yield Entry(key, where, Stored(read_matrix(stream), where))
            where = f"{name} (after {key})"
    except BadMatrix as error:
        raise SidtoolError(f"{where}: {error}") from None


def read_matrix(stream: BufferedReader) -> Array:
    """The float32 (rows, columns) matrix that starts here, which need not be finite."""
    with np.errstate(all="ignore"):
        if not stream.peek(1).startswith(b"\0"):
            return _text(stream)
        if stream.read(2) != BINARY:
            raise BadMatrix(_NOT_A_MATRIX)
        token = _word(stream, 3)
        if token in _PLAIN:
            shape = (1, _size(stream)) if token.endswith(b"V") else (_size(stream), _size(stream))
            check_shape(*(shape[::-1] if token.endswith(b"V") else shape))
            values = read_values(stream, _PLAIN[token], shape[0] * shape[1])
            return values.reshape(shape).astype(np.float32, copy=False)
        if token == b"CM" or token in _LINEAR:
            return _compressed(stream, token).astype(np.float32, order="C")
    raise BadMatrix(_NOT_A_MATRIX)


def _key(stream: BufferedReader) -> str:
    while stream.peek(1)[:1].isspace():
        stream.read(1)
    word = _word(stream, MAX_KEY_BYTES)
    try:
        if not re.search(rb"[\x00-\x1f]", word):
            return word.decode()
    except UnicodeDecodeError:
        pass
    raise BadMatrix("not a Kaldi ark file with UTF-8 keys; check the file and --format")


def _word(stream: BufferedReader, limit: int) -> bytes:
    """The bytes up to white space, which is consumed; at most `limit` of them."""
    word = bytearray()
    while (byte := stream.read(1)) and not byte.isspace():
        word += byte
        if len(word) > limit:
            raise BadMatrix(_NOT_A_MATRIX)
    return bytes(word)


def _size(stream: BufferedReader) -> int:
    width, value = read_values(stream, "u1, <i4", 1).item()
    if width != 4:
        raise BadMatrix(_NOT_A_MATRIX)
    return int(value)


def _compressed(stream: BufferedReader, token: bytes) -> Array:
    """Integers spread over the matrix's range, or (CM) bytes over each column's quartiles."""
    least, span, rows, columns = read_values(stream, "<f4, <f4, <i4, <i4", 1).item()
    check_shape(rows, columns)
    if not columns:
        if stream.peek(1).startswith(b"\0"):  # Kaldi gives an empty matrix four bytes too many.
            stream.read(4)
        return np.empty((0, 0))

    def linear(dtype: np.dtype[np.unsignedinteger], *shape: int) -> Array:
        codes = read_values(stream, dtype, shape[0] * shape[1]).reshape(shape)
        values: Array = least + codes * np.float32(span / np.iinfo(dtype).max)
        return values

    if token in _LINEAR:
        return linear(_LINEAR[token], rows, columns)
    quartiles = linear(_LINEAR[b"CM2"], columns, 4)
    codes = read_values(stream, "u1", rows * columns).reshape(columns, rows)
    weights = [np.interp(np.arange(256), _QUARTILE_CODES, knot) for knot in np.eye(4)]
    meanings = (quartiles @ np.array(weights)).astype(np.float32)  # (columns, 256)
    return np.take_along_axis(meanings, codes, axis=1).T


def _text(stream: BufferedReader) -> Array:
    line = b" "
    while line.isspace():
        line = stream.readline(MAX_LINE_BYTES)
    before, bracket, line = line.partition(b"[")
    if not bracket or before.strip():
        raise BadMatrix(_NOT_A_MATRIX)
    rows: list[Array] = []
    while True:
        numbers, closed, after = line.partition(b"]")
        if b"\r" in numbers.rstrip():  # Or all the rows would be taken for one.
            raise BadMatrix("its lines end in CR alone; save it with LF or CRLF")
        if after.strip():
            raise BadMatrix("text after a matrix's ]; start each entry on a new line")
        if fields := numbers.split():
            rows.append(_row(fields, rows))
        if closed:
            return np.array(rows, np.float32) if rows else np.empty((0, 0), np.float32)
        if not (line := stream.readline(MAX_LINE_BYTES)):
            raise BadMatrix("cut short before the matrix's ]; copy it again")


def _row(fields: list[bytes], earlier: list[Array]) -> Array:
    number = len(earlier) + 1
    if earlier:
        check_shape(number, len(fields))
        if len(fields) != len(earlier[0]):
            raise BadMatrix(
                f"row {number} has {len(fields)} values and row 1 has {len(earlier[0])}; correct it"
            )
    try:
        return np.array(list(map(float, fields)), np.float32)
    except ValueError:
        raise BadMatrix(f"row {number} is not all numbers such as -1.25; correct it") from None
