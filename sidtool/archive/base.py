"""Opening an archive and checking it; writing one atomically."""

import json
import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, ClassVar, Self

import h5py
import numpy as np

from sidtool import __version__
from sidtool.arrays import Array, blocks
from sidtool.errors import SidtoolError
from sidtool.files import StrPath, atomic_file
from sidtool.tables import Table

FORMAT_VERSION = 1
CHUNK_BYTES = 1 << 18
COPY_BYTES = 1 << 24

Config = dict[str, Any]


class Archive:
    """An archive, open for reading and checked; use it in a `with` block."""

    kind: ClassVar[str | None] = None  # None accepts any.
    members: ClassVar[tuple[str, ...]] = ()  # What the file must hold,
    config_keys: ClassVar[tuple[str, ...]] = ()  # and its configuration.

    def __init__(self, path: StrPath, *, allow_shard: bool = False) -> None:
        self.path = os.fspath(path)
        if os.path.isdir(path):
            raise SidtoolError(
                f"{path}: a folder, where a {self.kind or 'sidtool'} archive is needed"
            )
        if not os.path.exists(path):
            raise SidtoolError(f"{path}: no such file")
        open(path, "rb").close()  # Lets a denied permission name itself.
        try:
            # Archives are replaced, never changed, so reading needs no lock (NFS may have none).
            self.file = h5py.File(path, "r", locking=False, rdcc_nbytes=0)
        except OSError:
            raise SidtoolError(f"{path}: not a sidtool archive, or one that is cut short") from None
        try:
            self._check(allow_shard)
        except (OSError, KeyError, ValueError, TypeError, IndexError, RuntimeError) as error:
            self.file.close()
            raise SidtoolError(f"{path}: the archive is damaged ({error}); make it again") from None
        except SidtoolError:
            self.file.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()

    def table(self, name: str) -> Table:
        """Every column of one of the archive's tables."""
        return {column: read(dataset) for column, dataset in self.file[name].items()}

    def check_contents(self) -> None:
        """Raise `ValueError` if the members of this kind of archive disagree with each other."""

    def _check(self, allow_shard: bool) -> None:
        attributes = self.file.attrs
        if not {"kind", "format_version", "sidtool_version", "config"} <= set(attributes):
            raise SidtoolError(f"{self.path}: an HDF5 file, but not a sidtool archive")
        if attributes["format_version"] > FORMAT_VERSION:
            raise SidtoolError(
                f"{self.path}: format version {attributes['format_version']} is newer than this "
                f"sidtool's ({FORMAT_VERSION}); upgrade sidtool"
            )
        if self.kind not in (None, attributes["kind"]):
            raise SidtoolError(
                f"{self.path}: a {attributes['kind']} archive, where a {self.kind} archive is "
                "needed; check the order of the arguments"
            )
        self._refuse_other_files()
        self.config: Config = json.loads(attributes["config"])
        if "shard" in self.config and not allow_shard:
            raise SidtoolError(f"{self.path}: one shard of several; join them with `sidtool merge`")
        missing = [name for name in self.members if name not in self.file]
        if missing := missing + [key for key in self.config_keys if key not in self.config]:
            raise ValueError(f"it has no {missing[0]}")
        self.check_contents()

    def _refuse_other_files(self) -> None:
        """Refuse what would have HDF5 read another file, load a plug-in or fill the memory."""
        size = os.path.getsize(self.path)

        def fault(name: str, link: object) -> str | None:
            if not isinstance(link, h5py.HardLink):
                return f"{name} is a link"
            if isinstance(item := self.file[name], h5py.Dataset):
                if item.is_virtual or item.external:
                    return f"{name} is stored in another file"
                if item.id.get_create_plist().get_nfilters():
                    return f"{name} is compressed"
                if item.nbytes > size:
                    return f"{name} claims to be larger than the file"
            return None

        if found := self.file.visititems_links(fault):
            raise SidtoolError(
                f"{self.path}: refused, because {found}; sidtool writes no such thing"
            )


def kind_of(path: StrPath) -> str:
    """Whether an archive holds features, models or scores."""
    with Archive(path, allow_shard=True) as archive:
        return str(archive.file.attrs["kind"])


def read(dataset: h5py.Dataset) -> Array:
    """A whole dataset, with text as `str`."""
    values: Array = dataset.asstr()[()] if h5py.check_string_dtype(dataset.dtype) else dataset[()]
    return values


def check_rows(offsets: Array, owners: Mapping[str, Any], *matrices: Any) -> None:
    """Raise `ValueError` unless `offsets` share out the rows of `matrices` to a table's rows."""
    if any(len(column) != len(offsets) - 1 for column in owners.values()):
        raise ValueError("its labels and offsets differ in number")
    if offsets[0] or (np.diff(offsets) < 0).any() or any(len(m) != offsets[-1] for m in matrices):
        raise ValueError("its offsets do not fit its rows")


@contextmanager
def create(
    path: StrPath, kind: str, config: Config, *, replace_people: bool = False
) -> Iterator[h5py.File]:
    """Give a new archive to fill, which replaces `path` only if the block succeeds."""
    _refuse_to_destroy(path, kind, replace_people)
    with atomic_file(path) as draft:
        file = h5py.File(draft, "w", locking=False, rdcc_nbytes=0)
        try:
            file.attrs.update(kind=kind, format_version=FORMAT_VERSION, sidtool_version=__version__)
            yield file
            file.attrs["config"] = json.dumps(config)  # Last, so that the block may add to it.
        except BaseException:
            with suppress(Exception):  # On a full disk this fails too, and would hide the cause.
                file.close()
            raise
        file.close()


def write(group: h5py.Group, name: str, value: Array | Mapping[str, Any]) -> None:
    """Store an array as a dataset, or a mapping (a table, say) as a group of them."""
    if isinstance(value, Mapping):
        inner = group.require_group(name)
        for key, item in value.items():
            write(inner, key, item)
    elif np.asarray(value).dtype.kind in "OU":
        group.create_dataset(name, data=np.asarray(value, object), dtype=h5py.string_dtype())
    else:
        group.create_dataset(name, data=value)


def append(group: h5py.Group, name: str, rows: Array) -> None:
    """Add numeric rows to a dataset, which the first call creates."""
    if rows.dtype.kind == "f" and not np.isfinite(rows).all():
        raise SidtoolError(f"the {name} are not all finite; the input's values are out of range")
    if name not in group:
        shape = rows.shape[1:]
        chunk = max(1, min(CHUNK_BYTES // (rows.itemsize * math.prod(shape)), max(16, len(rows))))
        group.create_dataset(
            name, (0, *shape), rows.dtype, chunks=(chunk, *shape), maxshape=(None, *shape)
        )
    dataset = group[name]
    start = len(dataset)
    dataset.resize(start + len(rows), axis=0)
    dataset[start:] = rows


def copy_rows(source: h5py.Dataset, group: h5py.Group, name: str) -> None:
    """Append all the rows of a numeric dataset, in bounded memory."""
    step = max(1, COPY_BYTES * len(source) // max(1, source.nbytes))
    for rows in blocks(max(1, len(source)), step):  # Even no rows create the dataset.
        append(group, name, source[rows])


def _refuse_to_destroy(path: StrPath, kind: str, replace_people: bool) -> None:
    """A slip in the arguments must not cost a recording, another step's work or enrolled people."""
    if not os.path.isfile(path) or not os.path.getsize(path):
        return
    found = "a file that is not a sidtool archive"
    with suppress(SidtoolError), Archive(path, allow_shard=True) as old:
        if "people" in old.file and not replace_people:
            found = "an archive of enrolled people"
        elif old.file.attrs["kind"] == kind:
            return
        else:
            found = f"a {old.file.attrs['kind']} archive"
    raise SidtoolError(
        f"{path}: will not replace {found} with {kind}; remove it or use another name"
    )
