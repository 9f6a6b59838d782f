"""One vector for each utterance, from a pretrained speaker network."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from sidtool import networks
from sidtool.arrays import Array, Rows
from sidtool.corpus.signals import resampled
from sidtool.errors import SettingError
from sidtool.features.base import FrontEnd, numbered
from sidtool.features.network import RATE, Network, open_network, same_network
from sidtool.features.pieces import RATES, Segmenter
from sidtool.features.vad import NoSpeechError
from sidtool.settings import inherited, part, setting


@dataclass(frozen=True, kw_only=True)
class Embedding(FrontEnd):
    """The mean of the embeddings of the speech's pieces, each at length one."""

    name = "embedding"
    forks = False

    rate: int = inherited(FrontEnd, "rate", RATE)
    network: str = setting(
        "", "The speaker network's ONNX file, if not the downloaded one.", must_match=False
    )
    fingerprint: str = setting("", "What the network makes of a fixed input.", option=False)
    segmenter: Segmenter = part(Segmenter())

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rate != RATE:
            raise SettingError(f"the network hears {RATE} Hz, so `rate` cannot be {self.rate}")

    @classmethod
    def agree(cls, name: str, first: Any, second: Any) -> bool:
        return same_network(first, second) if name == "fingerprint" else bool(first == second)

    @property
    def rates(self) -> tuple[int, ...]:
        return RATES

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"network": ""}

    def ready(self, network: networks.Choice = None) -> Self:
        choice = network or self.network
        if self.fingerprint:
            found: Network | None = networks.matching(self.fingerprint, choice)
        else:
            found = networks.for_new_work(choice)
        if found is None:
            raise SettingError("embeddings need a network, so `network` cannot be none")
        return replace(self, network=found.path, fingerprint=self.fingerprint or found.fingerprint)

    def columns(self) -> list[str]:
        return numbered("e", self._network.dimensions)

    def extract(self, samples: Rows) -> Array:
        return self.of_recording(samples, RATE)

    def of_recording(self, samples: Rows, rate: int) -> Array:
        pieces = self.segmenter.pieces(samples, rate)
        if not len(pieces):
            raise NoSpeechError("it holds only silence, tones, noise or music")
        each = [resampled(pieces[i], pieces.rate, RATE)[:] for i in range(len(pieces))]
        mean: Array = np.mean([self.of_speech(piece) for piece in each], axis=0)
        return mean

    def of_speech(self, samples: Array) -> Array:
        return self._network.embed(samples)[None]

    @cached_property
    def _network(self) -> Network:
        return open_network(self.network or self.ready().network)
