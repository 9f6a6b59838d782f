"""The figures that a report's cells ask for, from the files of an experiment."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from sidtool.archive.base import Archive
from sidtool.archive.scores import ScoreArchive
from sidtool.archive.systems import system_of
from sidtool.arrays import Array
from sidtool.errors import SidtoolError
from sidtool.evaluation.identification import rate
from sidtool.evaluation.significance import mean_and_deviation, relative_error_reduction
from sidtool.evaluation.summary import Figures, Measures, compare, describe
from sidtool.evaluation.system import System
from sidtool.report import views
from sidtool.report.description import Description, Values
from sidtool.report.grid import Reading

OWN = ("accuracy", "error", "correct", "trials", "speakers", "searched", "listed", "eer")
PAIRED = ("rer", "p_value", "difference", "n00", "n01", "n10", "n11", "runners_up", "promoted")
LEAST = {"nbest": 1, "top": 1, "speakers": 1, "draw": 0, "delta": 0}
HELD_ARCHIVES = 48
LISTED_COUNTS = 16


class Experiment:
    """The files under `folder`, as a description's settings name them."""

    def __init__(self, description: Description, folder: Path) -> None:
        self.description, self.folder = description, folder
        self._load = lru_cache(HELD_ARCHIVES)(self._read)

    def system(self, settings: Values) -> System:
        """The system that `scores` holds, or one that follows from it and the other settings."""
        for key, least in LEAST.items():
            if not settings.get(key, least) >= least:
                raise SidtoolError(f"{key} must be at least {least}, not {settings[key]}")
        system = self._archive(settings, "scores")
        restricted = settings.keys() & {"region", "speakers", "balanced"}
        chosen = self.chosen(settings) if restricted else None

        def part(whole: System) -> System:
            return whole if chosen is None else views.among(whole, chosen)

        if "groups" in settings:
            groups = self._archive(settings, "groups")
            system = views.within(system, groups, chosen)
        else:
            system = part(system)
        if "second" in settings:
            if not {"nbest", "delta"} <= settings.keys():
                raise SidtoolError("a second stage needs nbest and delta")
            second = part(self._archive(settings, "second"))
            system = views.rescored(
                system, second, nbest=settings["nbest"], delta=settings["delta"]
            )
        return replace(system, name=settings.get("system", system.name))

    def lacks(self, settings: Values) -> bool:
        """Whether the settings are of an `optional` system that was not run."""
        return "optional" in settings and not (self.folder / settings.get("scores", "")).exists()

    def chosen(self, settings: Values) -> Array:
        """Flags for the speakers that the settings choose."""
        return views.choose_speakers(
            self._archive(settings, "scores"),
            region=settings.get("region"),
            count=settings.get("speakers"),
            balanced=settings.get("balanced", False),
            seed=settings.get("draw", 0),
        )

    def read(self, layers: Sequence[Values], runs: Sequence[Values]) -> Reading:
        """A cell's figure: that of its one run, or the mean or deviation over several."""
        settings = self.description.settings(*layers, runs[0])
        statistic = settings.get("statistic", "mean")
        if statistic not in ("mean", "deviation"):
            raise SidtoolError(f"statistic must be mean or deviation, not {statistic}")
        if len(runs) > 1 and settings.get("metric") == "rer" and statistic == "mean":
            # The RER of the mean error rates, as in the thesis: an error-free run has none.
            error = {"metric": "error"}
            baseline = self.read([*layers, error, {"system": settings.get("baseline")}], runs)
            own = self.read([*layers, error], runs)
            assert isinstance(baseline.value, float) and isinstance(own.value, float)
            return replace(own, value=relative_error_reduction(baseline.value, own.value))
        readings = [self._one([*layers, run]) for run in runs]
        if len(runs) == 1 and statistic == "mean":
            return readings[0]
        values = [one.value for one in readings if isinstance(one.value, int | float)]
        mean, deviation = mean_and_deviation(values) if len(values) == len(runs) else (None, None)
        marks = tuple(dict.fromkeys(mark for one in readings for mark in one.marks))
        value = mean if statistic == "mean" else deviation
        return replace(readings[0], value=value, interval=None, marks=marks)

    def _one(self, layers: Sequence[Values]) -> Reading:
        settings = self.description.settings(*layers)
        if "file" in settings:
            return _stored(self.folder / settings["file"], settings.get("key", ""))
        system, metric = self.system(settings), settings.get("metric", "accuracy")
        top = settings.get("top", 1)
        figures: Figures
        if metric in PAIRED and "baseline" in settings:
            first = self.system(
                self.description.settings(*layers, {"system": settings["baseline"]})
            )
            views.require_same_trials(first, system)
            figures = compare(first, system, Measures(bootstrap=0))
        elif metric in OWN:
            figures = describe(system, Measures(detection=metric == "eer"))
            if metric != "eer":
                figures |= rate(system.hits(top), system.trials["speaker"])
                figures = {
                    "searched": None,
                    "listed": None,
                    "error": 100 - figures["accuracy"],
                } | figures
        else:
            raise SidtoolError(
                f"metric {metric} is not one of {', '.join(OWN)} or, with a baseline, "
                f"{', '.join(PAIRED)}"
            )
        return Reading(
            figures[metric],
            figures["interval"] if metric == "accuracy" else None,
            _marks({"oracle": system.oracle or top > 1, "overlap": system.overlap}),
            system.pooled,
            (system.population, len(system.truth)),
        )

    def _archive(self, settings: Values, key: str) -> System:
        if key not in settings:
            raise SidtoolError(f"a cell has no {key}; name a system, an archive or a file")
        system, trials = self._load(settings[key], False), settings.get("trials")
        if trials not in (None, "pooled", "single"):
            raise SidtoolError(f"trials must be pooled or single, not {trials}")
        if trials == "single" and system.pooled:
            raise SidtoolError(f"{system.name}: holds pooled trials, where single ones are needed")
        return (
            self._load(settings[key], True) if trials == "pooled" and not system.pooled else system
        )

    def _read(self, name: str, pool: bool) -> System:
        if pool:
            return views.pooled(self._load(name, False))
        with ScoreArchive(self.folder / name) as archive:
            return views.in_memory(system_of(archive, archive.path))


def _marks(figures: Figures) -> tuple[str, ...]:
    return tuple(mark for mark in ("oracle", "overlap") if figures.get(mark))


def _stored(path: Path, key: str) -> Reading:
    """The value at a dotted `key` of a JSON file, or of an archive's configuration."""
    found: Any
    if path.suffix == ".json":
        try:
            found = json.loads(path.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise SidtoolError(f"{path}: not JSON ({error}); make it again") from None
    else:
        with Archive(path) as archive:
            found = archive.config
    about: Figures = {}
    for part in key.split("."):
        about |= found if isinstance(found, dict) else {}
        try:
            found = found[int(part) if isinstance(found, list) else part]
        except (LookupError, ValueError, TypeError):
            raise SidtoolError(f"{path}: holds nothing at key {key!r}") from None
    return Reading(_cell(found), marks=_marks(about), pooled=about.get("pooled"))


def _cell(value: Any) -> Any:
    """A list or table as text. A long table of counts, such as group sizes, gives its range."""
    if isinstance(value, dict):
        if len(value) > LISTED_COUNTS and all(isinstance(n, int) for n in value.values()):
            return f"{len(value)}, from {min(value.values())} to {max(value.values())} each"
        value = [f"{name}: {item}" for name, item in value.items()]
    return ", ".join(map(str, value)) if isinstance(value, list) else value
