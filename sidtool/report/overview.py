"""The sections of the report that `evaluate` makes of any systems."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sidtool.decision.ranking import Coverage
from sidtool.evaluation import detection, identification
from sidtool.evaluation.summary import Figures
from sidtool.evaluation.system import System
from sidtool.models.base import ScoreType
from sidtool.report import results, views
from sidtool.report.page import Section
from sidtool.report.plots import Chart, Panel, Series
from sidtool.report.sheets import Sheet

RATE_LABEL = "Identification rate (%)"
CMC_PLACES = 100
DET_POINTS = 400
COHORT = 10  # The fewest speakers whose scores give a trial a usable mean and deviation.


def overview(systems: Sequence[System], result: Figures) -> list[Section]:
    """All that the systems' scores can show. `result` is their evaluation."""
    figures = result["systems"]
    labelled = [replace(s, name=results.label(f)) for s, f in zip(systems, figures, strict=True)]
    searched = [system for system in labelled if system.searched]
    trials = results.kind(figures[0]).capitalize()
    sections = [_det(labelled, figures, trials)]
    if searched:
        sections = [
            Section(
                "Identification rate",
                "How often the best candidate is the speaker, with 95 % intervals. Intervals that "
                "overlap do not rule out a difference: on the same trials, read p, and take a "
                "value above 0.05 as no evidence of one.",
                Chart("dots", "", RATE_LABEL, [rates_panel(result)]),
                results.headline(result),
            ),
            _cmc(searched, trials),
            *sections,
            *_population(searched, trials),
            *_errors([one for one in figures if one["accuracy"] is not None], searched),
        ]
    return sections


def rates_panel(result: Figures) -> Panel:
    """Each system's rate and interval."""
    shown = [one for one in result["systems"] if one["accuracy"] is not None]
    series = Series(
        RATE_LABEL,
        [results.label(one) for one in shown],
        [one["accuracy"] for one in shown],
        [one["interval"] for one in shown],
    )
    return Panel(results.kind(shown[0]).capitalize(), [series])


def _curves(title: str, x: str, series: Sequence[Series]) -> Sheet:
    """A row for each of the 1, 2, 5, 10... values of `x`, and for each curve's last."""
    points = [dict(zip(one.x, one.y, strict=True)) for one in series]
    shown = sorted(
        {n for one in series for n in (one.x[0], *identification.population_sizes(one.x[-1]))}
    )
    rows = [[n, *(curve.get(n) for curve in points)] for n in shown]
    return Sheet(title, [x, *(one.name for one in series)], rows)


def _cmc(systems: Sequence[System], trials: str) -> Section:
    curves = [identification.cumulative_match(system, CMC_PLACES).tolist() for system in systems]
    series = [Series(s.name, range(1, len(c) + 1), c) for s, c in zip(systems, curves, strict=True)]
    return Section(
        "Cumulative match (CMC)",
        "How often the speaker is among the best N. Beyond N = 1 this is an oracle: the most that "
        "a second stage could reach by reordering N candidates.",
        Chart("line", "Candidates (N)", "Speaker among them (%)", [Panel(trials, series)], "log"),
        [_curves(f"Oracle N-best rate (%). {trials}", "N", series)],
    )


def _det(systems: Sequence[System], figures: Sequence[Figures], trials: str) -> Section:
    caption = [
        "Each (trial, speaker) pair is accepted or rejected at one threshold. A curve nearer the "
        "lower left makes fewer errors of both kinds."
    ]
    series = []
    for system in systems:
        summed = system.score_type is ScoreType.SUMMED and system.coverage is Coverage.ALL
        if summed and system.population >= COHORT:
            system = replace(views.standardised(system), name=f"{system.name}, standardised")
            caption.append(
                "Summed likelihoods mostly measure duration, so they are drawn standardised: each "
                "trial's scores at zero mean and unit variance over the enrolled speakers."
            )
        if reason := detection.why_no_detection(system):
            caption.append(f"{system.name} has no curve: {reason}.")
            continue
        curve = detection.det_curve(system)
        # A DET plot magnifies both ends of the curve, so keep more of the points there.
        steps = np.geomspace(1, len(curve.misses), DET_POINTS).round().astype(int)
        corners = np.union1d(steps - 1, len(curve.misses) - steps)
        x, y = 100 * curve.false_accepts[corners], 100 * curve.misses[corners]
        series.append(Series(system.name, x.tolist(), y.tolist()))
    chart = Chart("line", "False accepts (%)", "Misses (%)", [Panel(trials, series)], "det")
    return Section(
        "Detection error trade-off (DET)",
        " ".join(dict.fromkeys(caption)),
        chart if series else None,
        results.thresholds(figures),
    )


def _population(systems: Sequence[System], trials: str) -> Iterator[Section]:
    series = []
    for system in filter(identification.has_population_curve, systems):
        sizes = identification.population_sizes(system.population)
        series.append(Series(system.name, sizes, identification.population_curve(system, sizes)))
    if series:
        yield Section(
            "Rate against population size",
            "More speakers mean more rivals. Each point is the mean over every population of that "
            "size, with the models as they are. Ranks and short lists give no such curve.",
            Chart("line", "Enrolled speakers", RATE_LABEL, [Panel(trials, series)], "log"),
            [_curves(f"Mean rate (%). {trials}", "speakers", series)],
        )


def _errors(figures: Sequence[Figures], systems: Sequence[System]) -> Iterator[Section]:
    labels = [by for by in ("gender", "region") if len(set(systems[0].trials[by])) > 1]
    figures = [
        one
        | {
            "by": {by: identification.breakdown(system, by) for by in labels} | one.get("by", {}),
            "confusion": identification.confusion(system),
            "confused_pairs": identification.confused_pairs(system),
        }
        for one, system in zip(figures, systems, strict=True)
    ]
    if tables := results.breakdowns(figures):
        yield Section(
            "Rate by group", "Whether the errors fall on some speakers more.", None, tables
        )
    if tables := results.confusions(figures):
        yield Section(
            "Confusions",
            "Who was taken for whom. A pair that every system confuses may be a labelling error.",
            None,
            tables,
        )
