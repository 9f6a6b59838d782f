"""Joining the shards of one job into the archive that one run would have made."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import h5py
import numpy as np

from sidtool.archive.base import Archive, Config, copy_rows, create, kind_of, read, write
from sidtool.archive.kinds import open_any
from sidtool.arguments import public
from sidtool.arrays import Array, offsets_of
from sidtool.corpus.duplicates import duplicate_problems
from sidtool.corpus.utterance import Utterance
from sidtool.errors import SidtoolError, raise_all, some
from sidtool.files import StrPath, refuse_input_as_output
from sidtool.tables import Table, concatenate, positions, text


@dataclass(frozen=True)
class _Layout:
    """The members that are divided among shards. All others must be equal in every shard."""

    rows: tuple[str, ...]  # What `offsets` cuts up, copied a block at a time.
    tables: tuple[str, ...]


LAYOUTS = {
    "features": _Layout(("vectors",), ("utterances",)),
    "models": _Layout(("bank",), ("speakers", "sources")),
    "scores": _Layout(("candidates", "scores"), ("trials", "utterances")),
}


@public
def merge(shards: Sequence[StrPath], output: StrPath) -> None:
    """Join all the shards, given in any order, of one `extract`, `train` or `score`."""
    refuse_input_as_output(output, shards)
    ordered, config = _in_order(shards)
    kind = kind_of(ordered[0])
    layout = LAYOUTS[kind]
    tables: dict[str, list[Table]] = {name: [] for name in layout.tables}
    counts: list[Array] = []
    common: dict[str, Array] = {}
    with create(output, kind, config) as file:
        for number, path in enumerate(ordered):
            with open_any(path) as shard:  # One at a time: there may be thousands.
                counts.append(np.diff(read(shard.file["offsets"])))
                for name in layout.tables:
                    tables[name].append(shard.table(name))
                for name, dataset in _datasets(shard, layout.rows).items():
                    copy_rows(dataset, file, name)
                others = sorted(set(shard.file) - {"offsets", *layout.rows, *layout.tables})
                if number == 0:
                    common = {name: read(item) for name, item in _datasets(shard, others).items()}
                    for name in others:
                        shard.file.copy(name, file)
                else:
                    _require_same(common, _datasets(shard, others), path, ordered[0])
        joined = {name: concatenate(parts) for name, parts in tables.items()}
        if kind == "features":
            _check_corpus(joined["utterances"])
        elif kind == "scores":
            _check_corpus(_tested(joined["trials"], joined["utterances"], config["features"]))
        write(file, "offsets", offsets_of(np.concatenate(counts)))
        for name, table in joined.items():
            write(file, name, table)


def _in_order(paths: Sequence[StrPath]) -> tuple[list[StrPath], Config]:
    """The shards by index, and the configuration of the whole job."""
    if not paths:
        raise SidtoolError("no shards to merge; give every shard, and then the output")
    found: dict[int, StrPath] = {}
    job: Config = {}
    overlap = 0
    for path in paths:
        with open_any(path) as shard:
            config = shard.config
            if "shard" not in config:
                raise SidtoolError(f"{path}: a whole archive, not a shard; make it with --shard")
            mark = config.pop("shard")
            about = {"kind": shard.kind, "number of shards": mark["count"], **config}
            about |= {"sidtool version": shard.file.attrs["sidtool_version"], "input": mark["job"]}
        job = job or about
        if odd := [key for key in job | about if job.get(key) != about.get(key)]:
            raise SidtoolError(
                f"{path} and {paths[0]} are shards of different jobs (they differ in {odd[0]}); "
                "make all the shards with one command line and the same inputs"
            )
        if mark["index"] in found:
            raise SidtoolError(
                f"{found[mark['index']]} and {path} are both shard {mark['index']}/"
                f"{mark['count']}; give each shard once"
            )
        found[mark["index"]] = path
        overlap += mark.get("overlap", 0)
    count = mark["count"]
    if len(found) < count:
        missing = [
            f"{i}/{count}" for i in range(1, min(count, len(found) + 5) + 1) if i not in found
        ]
        raise SidtoolError(
            f"{paths[0]}: {count - len(found)} of its job's {count} shards missing, from "
            f"{some(missing)}; make those with --shard, and give the output last"
        )
    if overlap:
        config["overlap"] = max(config["overlap"], overlap)
    return [found[index] for index in sorted(found)], config


def _datasets(archive: Archive, members: Sequence[str]) -> dict[str, h5py.Dataset]:
    """The datasets that are, or are inside, the named members."""
    found: dict[str, h5py.Dataset] = {}
    for name in members:
        if isinstance(item := archive.file[name], h5py.Dataset):
            found[name] = item
        else:
            found |= _datasets(archive, [f"{name}/{inner}" for inner in item])
    return found


def _require_same(
    wanted: dict[str, Array], found: dict[str, h5py.Dataset], path: StrPath, first: StrPath
) -> None:
    for name in wanted | found:
        if not (
            name in wanted and name in found and np.array_equal(wanted[name], read(found[name]))
        ):
            raise SidtoolError(
                f"{path} and {first} differ in {name}, which all shards must share; make them "
                "from the same inputs, on machines of one type"
            )


def _tested(trials: Table, utterances: Table, source: str) -> Table:
    """A score archive's utterances as a feature archive has them, all from one `source`."""
    unusable = f"{source}: all its audio was skipped"
    return utterances | {
        "speaker": trials["speaker"][positions(trials["id"], utterances["trial"])],
        "source": text([source] * len(utterances["id"])),
        "problem": text("" if audio else unusable for audio in utterances["audio"]),
    }


def _check_corpus(table: Table) -> None:
    """Checks that need all the shards: some audio is usable, and no two speakers share any."""
    pieces = Counter(table["source"])
    good = table["problem"] == ""
    if not good.any():
        raise_all(list(dict.fromkeys(table["problem"])), "no utterance is usable")
    utterances = [
        Utterance(name, speaker, source, start, None if pieces[source] == 1 else end)
        for name, speaker, source, start, end in zip(
            *(table[key][good] for key in ("id", "speaker", "source", "start", "end")), strict=True
        )
    ]
    raise_all(
        duplicate_problems(utterances, table["audio"][good].tolist(), table["end"][good].tolist())
    )
