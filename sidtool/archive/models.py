"""Model archives: a back end's shared parts, each speaker's rows, and the audio that made them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import h5py
import numpy as np

from sidtool.archive.base import Archive, append, check_rows, read, write
from sidtool.arrays import Array, offsets_of, runs
from sidtool.models import BACK_ENDS
from sidtool.models.base import BackEnd, Bank, Parameters, Scorer, ScoreType
from sidtool.tables import Table, text

WRITE_ROWS = 2048  # Gathered for one write, since many small ones are slow.
SPEAKER_LABELS = ("id", "gender", "region")
SOURCE_LABELS = ("speaker", "audio", "start", "end")
"""The audio that trained the models, by digest and seconds. Background speech has speaker "".
A column `contour`, which may be absent, is for telling copies of the audio."""


class ModelArchive(Archive):
    kind = "models"
    members = (
        "shared",
        "bank",
        "offsets",
        "columns",
        *(f"speakers/{label}" for label in SPEAKER_LABELS),
        *(f"sources/{label}" for label in SOURCE_LABELS),
    )
    config_keys = ("front_end", "back_end", "seed")

    def check_contents(self) -> None:
        self.bank = self.bank_in("", self.file["speakers"])
        self.columns: list[str] = read(self.file["columns"]).tolist()

    def bank_in(self, group: str, owners: Mapping[str, Any]) -> Bank:
        """What `store_bank` put in a group, for the rows of the table `owners`. Left on disk."""
        arrays = {name: self.rows(f"{group}/bank/{name}") for name in self.file[f"{group}/bank"]}
        bank = Bank(arrays, read(self.file[f"{group}/offsets"]))
        check_rows(bank.offsets, owners, *arrays.values())
        return bank

    @property
    def score_type(self) -> ScoreType:
        return ScoreType(self.config.get("score_type") or self.back_end.score_type)

    def scorer(self, speakers: Array | None = None) -> Scorer:
        """The function that scores features against everyone, or against some `speakers` alone."""
        bank = self.bank if speakers is None else self.bank.take(speakers)
        return self.back_end.scorer(self.shared, bank)

    @cached_property
    def back_end(self) -> BackEnd:
        return BACK_ENDS.build(self.config["back_end"])

    @cached_property
    def shared(self) -> Parameters:
        shared = self.table("shared")
        if self.format_version == 1:  # Its PLDA scaled every dimension by one `length`.
            for key in [key for key in shared if key.rpartition(".")[2] == "length"]:
                owner, length = key.removesuffix("length"), shared.pop(key)
                shared[f"{owner}middle"] = np.zeros_like(shared[f"{owner}between"])
                shared[f"{owner}basis"] = np.diag(shared[f"{owner}middle"] + length)
        return shared

    @cached_property
    def speakers(self) -> Table:
        return self.table("speakers")

    @cached_property
    def sources(self) -> Table:
        return self.table("sources")


def store_models(
    file: h5py.File,
    *,
    columns: Sequence[str],
    shared: Parameters,
    speakers: Table,
    sources: Table,
    banks: Iterable[Bank],
) -> None:
    """Fill a new models archive. `banks` hold the `speakers` in order, some at a time."""
    store_bank(file, banks)
    write(file, "columns", text(columns))
    write(file, "shared", shared)
    write(file, "speakers", speakers)
    write(file, "sources", sources)


def store_bank(group: h5py.Group, banks: Iterable[Bank]) -> None:
    """Write `banks`, one after another, as the members `bank` and `offsets` of a group."""
    rows = group.create_group("bank")
    counts: list[int] = []
    for run in runs(banks, lambda bank: int(bank.offsets[-1]), WRITE_ROWS):
        bank = Bank.join(run) if len(run) > 1 else run[0]
        counts += bank.counts.tolist()
        for name in bank.arrays:
            append(rows, name, bank.read(name))
    write(group, "offsets", offsets_of(counts))
