"""The ark and HTK readers give back what was written, and an error for anything else."""

import io
import struct
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from sidtool.errors import SidtoolError
from sidtool.interchange import ark, htk
from sidtool.interchange.matrices import BadMatrix

pytestmark = pytest.mark.filterwarnings("error")

any_matrix = arrays(np.float32, array_shapes(min_dims=2, max_dims=2, max_side=6))
keys = st.text(st.characters(exclude_categories=["C", "Z"]), min_size=1, max_size=8)


def read_ark(data):
    return [(e.key, e.matrix) for e in ark.read_ark(io.BufferedReader(io.BytesIO(data)), "x.ark")]


def read_htk(data):
    return htk.read_htk(io.BufferedReader(io.BytesIO(data)), len(data))


def compressed(token, rows, columns, body):
    return b"k \0B" + token + b" " + struct.pack("<ffii", -1, 2, rows, columns) + body


@given(st.lists(st.tuples(keys, any_matrix, st.booleans()), max_size=4))
def test_ark_round_trip(entries):
    data = b"".join(f"{key} ".encode() + ark.encode(m, text=text) for key, m, text in entries)
    for (key, matrix, _), (found, back) in zip(entries, read_ark(data), strict=True):
        assert found == key
        np.testing.assert_array_equal(back, matrix, strict=True)


@given(any_matrix)
def test_htk_round_trip(matrix):
    np.testing.assert_array_equal(read_htk(htk.encode(matrix, shift_ms=10))[0], matrix, strict=True)


@given(any_matrix, st.booleans(), st.data())
def test_a_file_cut_short_is_never_read_as_shorter(matrix, text, data):
    whole = b"k " + ark.encode(matrix, text=text)
    with pytest.raises(SidtoolError, match=r"x\.ark"):
        read_ark(whole[: data.draw(st.integers(1, len(whole) - 1 - text))])
    whole = htk.encode(matrix, shift_ms=10)
    with pytest.raises(BadMatrix):
        read_htk(whole[: data.draw(st.integers(0, len(whole) - 1))])


ONES = np.ones((2, 2), np.float32)


@pytest.mark.parametrize(
    "sample",
    [
        b"k " + ark.encode(ONES),
        b"k " + ark.encode(ONES, text=True),
        compressed(b"CM", 2, 1, bytes(10)),
        compressed(b"CM2", 2, 1, bytes(4)),
        htk.encode(ONES, shift_ms=10),
        struct.pack(">iihHffh", 5, 1, 2, 0o2006, 2, 1, 7),
    ],
    ids=["binary", "text", "CM", "CM2", "HTK", "compressed HTK"],
)
@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 255)), min_size=1, max_size=3))
def test_damage_gives_a_matrix_or_our_error(sample, changes):
    damaged = bytearray(sample)
    for at, value in changes:
        damaged[at % len(damaged)] = value
    found = []
    with suppress(SidtoolError):
        found += [matrix for _, matrix in read_ark(bytes(damaged))]
    with suppress(BadMatrix):
        found.append(read_htk(bytes(damaged))[0])
    assert all(m.ndim == 2 and m.dtype == np.float32 and m.size <= len(damaged) for m in found)


@pytest.mark.parametrize(("rows", "columns"), [(2**31 - 1, 2**31 - 1), (2**24, 16), (-1, 3)])
def test_a_huge_header_is_an_error_not_an_allocation(rows, columns):
    tracemalloc.start()
    for data in (
        b"k \0BDM " + struct.pack("<bibi", 4, rows, 4, columns),
        b"k \0BFV " + struct.pack("<bi", 4, rows),
        *(compressed(token, rows, columns, bytes(200)) for token in (b"CM", b"CM2", b"CM3")),
    ):
        with pytest.raises(SidtoolError, match=r"limits|cut short"):
            read_ark(data)
    with pytest.raises(BadMatrix, match="does not fit its size"):
        read_htk(struct.pack(">iihH", rows, 1, 64, 9) + bytes(64))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 << 20


def test_doubles_vectors_and_text_from_windows():
    data = b"\xef\xbb\xbfa\t[\r\n 1 2\r\n 3 4e0 ]\r\n\r\nv  [ 5 6 ]\r\n"
    data += b"d \0BDM " + struct.pack("<bibi2d", 4, 2, 4, 1, 7, 8)
    data += b"i \0BFV " + struct.pack("<bi2f", 4, 2, 9, 10)
    found = {key: matrix.tolist() for key, matrix in read_ark(data)}
    assert found == {"a": [[1, 2], [3, 4]], "v": [[5, 6]], "d": [[7], [8]], "i": [[9, 10]]}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"k [ 1 2\n 3 ]\n", "row 2 has 1 values"),
        (b"k [ 1,5 2,5 ]\n", "not all numbers"),
        (b"k [ 1 ] j [ 2 ]\n", "new line"),
        (b"k [\r 1 2\r 3 4 ]\r", "CR alone"),
        (b"k feats.ark:2\n", "not a Kaldi matrix"),
    ],
)
def test_bad_text_names_its_cause(data, cause):
    with pytest.raises(SidtoolError, match=cause):
        read_ark(data)


@pytest.mark.parametrize("order", "><")
def test_compressed_htk_with_a_checksum_in_either_byte_order(order):
    mfcc_e_c_k = 6 | 0o100 | 0o2000 | 0o10000
    header = struct.pack(order + "iihH", 2 + 4, 100_000, 4, mfcc_e_c_k)
    scales = struct.pack(order + "4f", 100, 10, 50, -20)  # A, then B, for two dimensions.
    matrix, kind = read_htk(header + scales + struct.pack(order + "5h", 50, 40, -250, 20, 0))
    assert (matrix.tolist(), kind) == ([[1, 2], [-2, 0]], "MFCC_E")


def test_an_htk_waveform_is_not_features():
    with pytest.raises(BadMatrix, match="no real feature vectors"):
        read_htk(struct.pack(">iihH", 4, 1250, 2, 0) + bytes(8))
