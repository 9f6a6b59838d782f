"""One job cut into shards for many machines."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass

from sidtool.archive.base import Config
from sidtool.errors import SidtoolError


@dataclass(frozen=True)
class Shard:
    """Part `index` of `count`, from 1 as Kaldi's JOB is: a run of neighbouring items."""

    index: int
    count: int

    def __post_init__(self) -> None:
        if not 1 <= self.index <= self.count:
            raise SidtoolError(f"--shard {self.index}/{self.count}: I/N needs I from 1 to N")

    def cut(self, total: int, noun: str) -> slice:
        """This shard's share of `total` items."""
        if total < self.count:
            raise SidtoolError(f"--shard: {self.count} shards are too many for {total} {noun}")
        return slice(total * (self.index - 1) // self.count, total * self.index // self.count)

    def mark(self, config: Config, *inputs: Iterable[object]) -> Config:
        """`config`, with the shard and a digest of the whole job's inputs for `merge` to check."""
        job = hashlib.sha256(json.dumps([list(map(str, part)) for part in inputs]).encode())
        return config | {
            "shard": {"index": self.index, "count": self.count, "job": job.hexdigest()}
        }
