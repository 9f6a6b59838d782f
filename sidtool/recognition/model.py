"""Everything that is fitted ahead of time: the ensemble and its calibrations."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import IO, Any
from zipfile import BadZipFile

import numpy as np

from sidtool.arrays import Array
from sidtool.errors import SettingError, SidtoolError
from sidtool.features.embedding import Embedding
from sidtool.features.network import Network, same_network
from sidtool.features.stack import Stack
from sidtool.models.algebra import unit
from sidtool.models.base import Parameters, joined, part_of
from sidtool.models.cosine import Cosine
from sidtool.recognition.calibration import Calibration
from sidtool.recognition.ensemble import Ensemble, Features
from sidtool.recognition.members.network import NetworkMember
from sidtool.recognition.summaries import Band

NAME = "recognizer"
NETWORK, CLASSIC = "with-network", "without-network"  # The calibrations.
LARGE = 20_000  # A parameter with more numbers is stored at half precision.
CLASSIC_LINES = 2  # With no network a second line copy costs little, and evens out the luck.
MARGIN_SECONDS = 0.14  # Kept on each side of the speech: see `with_margin`.
PROBE_FRAMES = 40  # Of made-up features: see `widths`.
USUAL_LIKENESS = {True: 3.0, False: 3.8}  # The most that it was calibrated for: see `tempered`.
FEWEST_VOICES = 8  # To calibrate a network of the user's own.
STRANGER_SCORE = 0.7  # The mean standardised score of a stranger from the same recordings.
LEAST_SPREAD = 1 / 7  # Of strangers' cosines, as a share of the way from their mean to 1.


@dataclass(frozen=True)
class Model:
    """With `own_network`, the network is not the one that the rest was fitted with."""

    ensemble: Ensemble
    calibrations: Mapping[str, Calibration]
    own_network: bool = False

    @classmethod
    def described(cls, description: Mapping[str, Any], stored: Parameters) -> "Model":
        """The inverse of `describe` and `arrays`."""
        arrays = {
            n: a.astype(np.float32) if a.dtype == np.float16 else a for n, a in stored.items()
        }
        calibrations = {n: Calibration(**part_of(arrays, n)) for n in description["calibrations"]}
        return cls(
            Ensemble.described(description, arrays), calibrations, description["own_network"]
        )

    def describe(self) -> dict[str, Any]:
        """Every setting, as JSON."""
        more = {"calibrations": list(self.calibrations), "own_network": self.own_network}
        return {"name": NAME, **self.ensemble.describe(), **more}

    def arrays(self, *, compact: bool = False) -> Parameters:
        """Every parameter; with `compact`, the large ones rounded to half precision."""
        arrays = self.ensemble.arrays()
        for name, array in arrays.items():
            if array.size > LARGE and (compact or np.array_equal(array, array.astype(np.float16))):
                arrays[name] = array.astype(np.float16)
        return arrays | joined({name: one.arrays() for name, one in self.calibrations.items()})

    def save(self, file: IO[bytes]) -> None:
        """Write it as `built_in` reads it."""
        arrays: dict[str, Any] = self.arrays(compact=True)
        np.savez(file, description=json.dumps(self.describe()), **arrays)

    @property
    def fingerprint(self) -> str:
        """That of its network; empty if it has none."""
        return self._embedding.fingerprint if self._network_member else ""

    @property
    def trusts_network(self) -> bool:
        """Whether a network has a say in the scores."""
        return bool(self._network_member and self._network_member.wide_share)

    @property
    def calibration(self) -> Calibration:
        return self.calibrations[NETWORK if self.trusts_network else CLASSIC]

    def widths(self) -> dict[str, int]:
        """Those of the members' summaries. It scores made-up features to find them, and so raises
        `ValueError` or `LookupError` if its parameters are incomplete."""
        ensemble, random, features = self.ensemble, np.random.default_rng(0), {}
        for member in ensemble.members:
            if not isinstance(member.front_end, Embedding):
                size = len(member.front_end.columns())
            elif isinstance(member.back_end, Cosine):  # Its network may not be at hand to ask.
                size = len(ensemble.parameters[member.label]["mean"])
            else:
                continue
            features[member.front_end] = random.standard_normal((PROBE_FRAMES, size), np.float32)
        rows = ensemble.summarise([Features(features, 1.0)])
        ensemble.compare(rows, ensemble.models(rows), Band.WIDE)
        widths = {label: own.shape[1] for label, own in rows.vectors.items()}
        for label in widths.keys() - ensemble.hearing(Band.NARROW).labels:
            if ensemble.zeros(label, 0).shape[1] != widths[label]:
                raise ValueError(f"its {label} has another width than it says")
        return widths

    def classic(self) -> "Model":
        """Its members but the network, not `tempered`."""
        others = [one.label for one in self.ensemble.members if one is not self._network_member]
        ensemble = replace(self.ensemble.only(others), divisor=1.0)
        return Model(ensemble, {CLASSIC: self.calibrations[CLASSIC]})

    def with_margin(self) -> "Model":
        """It then hears the weak sounds round speech too. They help a little, but cost a network
        a twelfth more time."""
        segmenter = replace(self.ensemble.segmenter, margin=MARGIN_SECONDS)
        return replace(self, ensemble=replace(self.ensemble, segmenter=segmenter))

    def for_features(self) -> "Model":
        """Only the members that can hear the features of `Stack` in place of audio."""
        labels = [one.label for one in self.ensemble.members if one.front_end == Stack()]
        return replace(self, ensemble=self.ensemble.only(labels))

    def using(self, network: Network | None) -> "Model":
        """With this network, or with none. Another than its own has no say until `standardised`."""
        member = self._network_member
        if network is None:
            classic = self.classic().with_margin()
            copies = replace(self.ensemble.copies, lines=CLASSIC_LINES)
            return replace(classic, ensemble=replace(classic.ensemble, copies=copies))
        if member is None:
            raise SettingError("the model was fitted without a network; give `network` none")
        if same_network(network.fingerprint, self.fingerprint):
            front_end = replace(self._embedding, network=network.path)
            return self._with(replace(member, front_end=front_end))
        member = NetworkMember(
            front_end=Embedding(network=network.path, fingerprint=network.fingerprint),
            back_end=Cosine(centring=0),
            narrow_share=0,
            wide_share=0,
        )
        parameters = {
            "mean": np.zeros(network.dimensions, np.float32),
            "centre_and_spread": self.ensemble.parameters[member.label]["centre_and_spread"],
        }
        return replace(self._with(member, parameters), own_network=True)

    def standardised(self, embeddings: Array) -> "Model":
        """With the scale of the user's own network set by some people's mean embeddings.

        Its scores for strangers then lie where the calibration expects them.
        """
        member, usual = self._network_member, NetworkMember()
        assert member is not None
        if len(embeddings) < 2:
            return self._with(replace(member, narrow_share=0, wide_share=0))
        cosines = (embeddings @ unit(embeddings).T)[~np.eye(len(embeddings), dtype=bool)]
        spread = max(cosines.std(), LEAST_SPREAD * (1 - cosines.mean()), 1e-6)
        scale = np.array([cosines.mean() - STRANGER_SCORE * spread, spread], np.float32)
        member = replace(member, narrow_share=usual.narrow_share, wide_share=usual.wide_share)
        parameters = self.ensemble.parameters[member.label] | {"centre_and_spread": scale}
        return self._with(member, parameters)

    def tempered(self, likeness: float = 0.0) -> "Model":
        """For people whose closer pairs score `likeness`, before any tempering.

        Voices of a kind that the members never heard may all seem alike, far beyond what the
        calibration has seen. Their scores are then scaled down into its range.
        """
        divisor = max(1.0, likeness / USUAL_LIKENESS[self.trusts_network])
        return replace(self, ensemble=replace(self.ensemble, divisor=divisor))

    @property
    def _network_member(self) -> NetworkMember | None:
        return next((m for m in self.ensemble.members if isinstance(m, NetworkMember)), None)

    @property
    def _embedding(self) -> Embedding:
        assert self._network_member is not None
        return self._network_member.front_end

    def _with(self, member: NetworkMember, parameters: Parameters | None = None) -> "Model":
        """With this as its network's member, and any other `parameters` for it."""
        old = self.ensemble
        ensemble = replace(
            old,
            members=[member if one.label == member.label else one for one in old.members],
            parameters={**old.parameters, member.label: parameters or old.parameters[member.label]},
        )
        return replace(self, ensemble=ensemble)


def built_in(network: Network | None, path: str | os.PathLike[str] | None = None) -> Model:
    """The model that comes with sidtool, or another that its recipe wrote to `path`."""
    if path is None:
        return _shipped().using(network)
    try:
        with open(path, "rb") as file:
            return _read(file).using(network)
    except OSError as error:
        raise SidtoolError(f"{path}: {error.strerror}; check the path") from None
    except (ValueError, LookupError, TypeError, EOFError, BadZipFile):
        raise SidtoolError(f"{path}: not a model from recipes/builtin/model.py") from None


@cache
def _shipped() -> Model:
    with files("sidtool").joinpath("builtin/model.npz").open("rb") as file:
        return _read(file)


def _read(file: IO[bytes]) -> Model:
    with np.load(file) as stored:
        arrays = dict(stored)
    return Model.described(json.loads(str(arrays.pop("description"))), arrays)
