"""NumPy's .npy and .npz files, in which embeddings are usually kept. Nothing is unpickled."""

import math
import os
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from tokenize import TokenError
from typing import IO

import numpy as np
from numpy.lib import format as npy

from sidtool.arrays import Array
from sidtool.corpus.lists import as_key
from sidtool.errors import SidtoolError, some
from sidtool.interchange.matrices import (
    MAX_VALUES,
    BadMatrix,
    Entry,
    Stored,
    check_shape,
    read_values,
)

NPY_MAGIC = npy.MAGIC_PREFIX
MOST_ARRAYS = 8  # An .npz with more has one for each utterance.
ID_ARRAYS = ("ids", "keys", "utterances", "utt_ids", "utts", "names")


def read_npy(stream: IO[bytes]) -> Array:
    """The array of numbers or text that starts here."""
    try:
        is_first_version = npy.read_magic(stream) == (1, 0)
        read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, is_fortran, dtype = read(stream)
    except (ValueError, SyntaxError, TokenError):
        raise BadMatrix("not a NumPy array, or a damaged one; save it again") from None
    if dtype.kind not in "fiuUS" or not dtype.itemsize:
        raise BadMatrix(
            f"holds {dtype}, not numbers or text, and Python objects are never unpickled; save it "
            "with `numpy.savez(file, **{id: vector})`"
        )
    if min(shape, default=0) < 0 or math.prod(shape) > MAX_VALUES:
        raise BadMatrix(f"an array of shape {shape}, where the limit is {MAX_VALUES}; split it")
    values = read_values(stream, dtype, math.prod(shape))
    return values.reshape(shape, order="F" if is_fortran else "C")


def as_matrix(array: Array) -> Array:
    """One utterance's vector or frames as float32 (rows, columns), less any axes of length 1."""
    if array.dtype.kind not in "fiu" or not array.ndim or math.prod(array.shape[:-2]) != 1:
        raise BadMatrix(
            f"{array.dtype} of shape {array.shape}; give numbers, (dimensions,) or "
            "(frames, dimensions)"
        )
    matrix: Array = array.reshape(array.shape[-2:] if array.ndim > 1 else (1, len(array)))
    check_shape(len(matrix), matrix.shape[1])
    with np.errstate(over="ignore"):  # Infinite values get their own message.
        return matrix.astype(np.float32)


def numpy_entries(path: str, listed: Sequence[str]) -> Iterator[Entry]:
    """The utterances of an .npz, or of an .npy whose rows are the `listed` ids in turn."""
    try:
        with open(path, "rb") as file:
            if file.read(len(NPY_MAGIC)) == NPY_MAGIC:
                file.seek(0)
                yield from _rows(path, read_npy(file), listed, "utt2spk")
            else:
                with zipfile.ZipFile(file) as archive:
                    yield from _members(path, archive, listed)
    except BadMatrix as error:
        raise SidtoolError(f"{path}: {error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise SidtoolError(f"{path}: not a NumPy file, or a damaged one; save it again") from None


def _members(path: str, archive: zipfile.ZipFile, listed: Sequence[str]) -> Iterator[Entry]:
    """An array for each utterance under its id; or one array of rows, perhaps with their ids."""

    def read(key: str) -> Array:
        with archive.open(files[key]) as stream:
            return read_npy(stream)

    files = {as_key(name.removesuffix(".npy")): name for name in archive.namelist()}
    if files.keys() & set(listed) or len(files) > MOST_ARRAYS:
        for key in sorted(files):
            where = f"{path} ({key})"
            try:
                yield Entry(key, where, Stored(as_matrix(read(key)), where))
            except BadMatrix as error:
                yield Entry(key, where, problem=str(error))
        return
    arrays = {key: read(key) for key in files}
    tables = [one for one in arrays.values() if one.ndim > 1 and one.dtype.kind == "f"]
    texts = [key for key, one in arrays.items() if one.ndim == 1 and one.dtype.kind in "US"]
    names = [key for key in arrays if key in ID_ARRAYS and arrays[key].ndim == 1] or texts
    if len(tables) != 1 or len(names) > 1:
        raise BadMatrix(
            f"holds {some(list(files))}, and none is in utt2spk; save an array under each "
            "utterance's id, or one matrix beside an array called `ids`"
        )
    if not names:
        yield from _rows(path, tables[0], listed, "utt2spk")
        return
    ids = arrays[names[0]].tolist()
    keys = [as_key(os.fsdecode(one) if isinstance(one, bytes) else str(one)) for one in ids]
    yield from _rows(path, tables[0], keys, names[0])


def _rows(path: str, array: Array, keys: Sequence[str], origin: str) -> Iterator[Entry]:
    array = array[None] if array.ndim < 2 else array
    if len(array) != len(keys):
        raise BadMatrix(
            f"has {len(array)} rows, and {origin} names {len(keys)} utterances; give a row for "
            "each, in that order"
        )
    for number, (key, row) in enumerate(zip(keys, array, strict=True)):
        where = f"{path} (row {number}, {key})"
        yield Entry(key, where, Stored(as_matrix(row), where))
