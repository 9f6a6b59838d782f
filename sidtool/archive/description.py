"""What a score archive's scores mean and where they came from: its `config`, as a typed value."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any

from sidtool.archive.base import Config
from sidtool.decision.ranking import Coverage
from sidtool.models.base import ScoreType

REQUIRED_KEYS = ("score_type", "coverage", "pooled", "oracle", "overlap")


class ScoreCommand(StrEnum):
    """The command that wrote a score archive."""

    SCORE = "score"
    CROSSVAL = "crossval"
    GROUP = "group"
    RESCORE = "rescore"
    NORMALISE = "normalise"
    FUSE = "fuse"
    IMPORT = "import"
    COMPARE = "compare"


# Version 0.1.0 did not store the command. The first of these keys that is present gives it.
_KEY_OF_COMMAND = {
    "detector": ScoreCommand.GROUP,
    "first": ScoreCommand.RESCORE,
    "weights": ScoreCommand.FUSE,
    "inputs": ScoreCommand.NORMALISE,
    "folds": ScoreCommand.CROSSVAL,
}


@dataclass(frozen=True, kw_only=True)
class ScoreDescription:
    """Everything that a later step reads is a field; `notes` holds the rest, for people."""

    score_type: ScoreType
    coverage: Coverage
    command: ScoreCommand = ScoreCommand.SCORE
    pooled: bool = False  # One trial for each test speaker.
    oracle: bool = False  # The test labels or audio helped the decision.
    overlap: int = 0  # How many test utterances were also enrolled.
    contradicted: int = 0  # How many of a trial list's labels disagree with the speakers' names.
    top: int | None = None  # Only this many candidates of each trial were kept.
    pruned: bool = False
    models: Config | None = None  # The models' configuration, with their path and columns.
    groups: "ScoreDescription | None" = None  # The archive whose short lists were searched.
    inputs: "tuple[ScoreDescription, ...]" = ()  # The archives whose scores these come from.
    t_cohort: str | None = None
    z_cohort: str | None = None
    cohort_top: int | None = None
    weights: Sequence[float] | None = None  # One for each of `inputs`, if they were fused.
    path: str | None = None  # Where it was read from.
    notes: Config = field(default_factory=dict)

    @classmethod
    def derived(
        cls, inputs: Sequence["ScoreDescription"], command: ScoreCommand, score_type: ScoreType
    ) -> "ScoreDescription":
        """Of new scores for the pairs of trial and speaker that all of `inputs` have."""
        partial = {one.coverage for one in inputs} - {Coverage.ALL}
        # With new scores, the old top few need not be the top of a full search any more.
        coverage = Coverage.SHORT_LIST if partial else Coverage.ALL
        return cls(
            command=command,
            score_type=score_type,
            coverage=Coverage.TRIAL_LIST if Coverage.TRIAL_LIST in partial else coverage,
            pooled=inputs[0].pooled,
            oracle=any(one.oracle for one in inputs),
            overlap=max(one.overlap for one in inputs),
            contradicted=max(one.contradicted for one in inputs),
            inputs=tuple(inputs),
        )

    @classmethod
    def from_config(cls, config: Config) -> "ScoreDescription":
        """From stored JSON. A damaged one raises `ValueError`, `TypeError` or `KeyError`."""
        notes = dict(config)
        implied = (command for key, command in _KEY_OF_COMMAND.items() if key in notes)
        notes.setdefault("command", next(implied, ScoreCommand.SCORE))
        if "first" in notes:
            notes["inputs"] = [notes.pop("first")]
        given = {name: notes.pop(name) for name in _STORED if name in notes}
        for name, convert in _CONVERTERS.items():
            if name in REQUIRED_KEYS or given.get(name) is not None:
                given[name] = convert(given[name])
        return cls(**given, notes=notes)

    def to_config(self) -> Config:
        """As JSON to store, without the optional keys that say nothing."""
        config = {
            name: value
            for name in _STORED
            if (value := getattr(self, name)) or name in REQUIRED_KEYS
        }
        if self.groups:
            config["groups"] = self.groups.to_config()
        if self.command is ScoreCommand.RESCORE:
            config["first"] = config.pop("inputs")[0].to_config()
        elif self.inputs:
            config["inputs"] = [one.to_config() for one in self.inputs]
        return config | self.notes

    def stages(self) -> Iterator["ScoreDescription"]:
        """This description, and those of all the archives whose scores went into it.

        `groups` is not among them: it chose who was searched, but gave no score.
        """
        yield self
        for one in self.inputs:
            yield from one.stages()

    def scale(self) -> tuple[Any, ...]:
        """A value that is equal for two archives only if their scores are on the same scale."""
        cohorts = (self.t_cohort is not None, self.z_cohort is not None, self.cohort_top)
        if self.inputs:
            return cohorts, self.weights, [one.scale() for one in self.inputs]
        models = self.models or {}
        return self.score_type, [models.get(key) for key in ("front_end", "back_end", "columns")]


_STORED = [one.name for one in fields(ScoreDescription) if one.name != "notes"]
_CONVERTERS: dict[str, Any] = {
    "score_type": ScoreType,
    "coverage": Coverage,
    "command": ScoreCommand,
    "overlap": int,
    "contradicted": int,
    "top": int,
    "models": dict,
    "groups": ScoreDescription.from_config,
    "inputs": lambda configs: tuple(map(ScoreDescription.from_config, configs)),
}
