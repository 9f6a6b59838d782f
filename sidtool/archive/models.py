"""Model archives: a back end's shared parts, each speaker's rows, and the audio that made them."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import h5py

from sidtool.archive.base import Archive, append, check_rows, read, write
from sidtool.arrays import offsets_of, runs
from sidtool.models import BACK_ENDS
from sidtool.models.base import BackEnd, Bank, Parameters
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
        arrays = {name: self.rows(f"bank/{name}") for name in self.file["bank"]}
        self.bank = Bank(arrays, read(self.file["offsets"]))
        self.columns: list[str] = read(self.file["columns"]).tolist()
        check_rows(self.bank.offsets, self.file["speakers"], *self.bank.arrays.values())

    @cached_property
    def back_end(self) -> BackEnd:
        return BACK_ENDS.build(self.config["back_end"])

    @cached_property
    def shared(self) -> Parameters:
        return self.table("shared")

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
    rows = file.create_group("bank")
    counts: list[int] = []
    for run in runs(banks, lambda bank: int(bank.offsets[-1]), WRITE_ROWS):
        bank = Bank.join(run) if len(run) > 1 else run[0]
        counts += bank.counts.tolist()
        for name in bank.arrays:
            append(rows, name, bank.read(name))
    write(file, "offsets", offsets_of(counts))
    write(file, "columns", text(columns))
    write(file, "shared", shared)
    write(file, "speakers", speakers)
    write(file, "sources", sources)
