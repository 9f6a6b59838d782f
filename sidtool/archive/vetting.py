"""What an HDF5 file must pass before any of its data is read, whoever wrote it."""

from collections.abc import Iterable
from typing import Any

import h5py

TEXT = {
    "id",
    "speaker",
    "gender",
    "region",
    "source",
    "audio",
    "problem",
    "trial",
    "columns",
    "contour",
}
WHOLE_NUMBERS = {"offsets", "candidates", "frames"}
OPTIONAL = ("utterances/contour", "sources/contour")
GROUPS = {"shared", "bank"}


class Unsafe(Exception):
    """A member that would have HDF5 read another file, load a plug-in or fill the memory."""


def members_of(file: h5py.File, size: int) -> dict[str, Any]:
    """Every group and dataset of a file of `size` bytes, by path. No link is followed."""
    members: dict[str, Any] = {}
    groups = [("", file)]
    seen = {file["/"].id}
    while groups:
        prefix, group = groups.pop()
        for key in group:
            name = prefix + key
            if not isinstance(group.get(key, getlink=True), h5py.HardLink):
                raise Unsafe(f"{name!r} is a link")
            item = members[name] = group[key]
            if isinstance(item, h5py.Group):
                if item.id in seen:
                    raise Unsafe(f"{name!r} is a link")
                seen.add(item.id)
                groups.append((f"{name}/", item))
            elif fault := _fault(item, size):
                raise Unsafe(f"{name!r} {fault}")
    return members


def check_members(members: dict[str, Any], required: Iterable[str]) -> None:
    """Raise `ValueError` unless each is there, has its type, and is as long as its table."""
    lengths: dict[str, int] = {}
    for name in (*required, *(name for name in OPTIONAL if name in members)):
        if name not in members:
            raise ValueError(f"it has no {name}")
        item, (table, _, label) = members[name], name.rpartition("/")
        if label in GROUPS or isinstance(item, h5py.Group):
            fits = label in GROUPS and isinstance(item, h5py.Group)
        elif label in TEXT:
            fits = bool(h5py.check_string_dtype(item.dtype)) and item.ndim == 1
        else:
            fits = item.dtype.kind in ("i" if label in WHOLE_NUMBERS else "f")
            fits &= item.ndim == (2 if label == "vectors" else 1)
        if not fits:
            raise ValueError(f"{name} has the wrong type or shape")
        if table and lengths.setdefault(table, len(item)) != len(item):
            raise ValueError(f"the columns of {table} differ in length")


def _fault(item: Any, size: int) -> str:
    if not isinstance(item, h5py.Dataset):
        return "is neither a group nor a dataset"
    if item.is_virtual or item.external:
        return "is stored in another file"
    if item.id.get_create_plist().get_nfilters():
        return "is compressed"
    if item.dtype.kind not in "biuf" and not h5py.check_string_dtype(item.dtype):
        return "is neither numbers nor text"
    return "claims to be larger than the file" if item.nbytes > size else ""
