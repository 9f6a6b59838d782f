"""From enrollment features to a ranking of their columns, and a subset for `train`."""

import json
import logging
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sidtool.archive.features import FeatureArchive
from sidtool.archive.training import enrollment
from sidtool.archive.utterance_selection import Selection
from sidtool.arguments import public
from sidtool.arrays import Array, offsets_of
from sidtool.corpus.seeds import generator
from sidtool.errors import SidtoolError, some
from sidtool.evaluation.fisher import separation, total_fisher
from sidtool.features.pca import principal_components
from sidtool.files import StrPath, refuse_input_as_output, write_text
from sidtool.models.base import Parameters, Speech
from sidtool.models.template import Moments, standardise
from sidtool.report.feature_selection import sections
from sidtool.report.page import require_page_name, write_report

log = logging.getLogger(__name__)

POINTS = 8  # For each speaker, at most; the paper's plots have as many.
COMPARED_SPEAKERS = 250  # Every point is measured against every other, for each size of subset.
PLOTTED_SPEAKERS = 8
COMPONENTS = 4


@public
def select(
    features: StrPath,
    output: StrPath | None = None,
    *,
    subset: StrPath | None = None,
    columns: Sequence[str] | None = None,
    keep: int | None = None,
    report: StrPath | None = None,
    paper: bool = False,
    seed: int = 0,
) -> dict[str, Any]:
    """Rank `columns` by total Fisher coefficient, and choose the best; as `select --json` prints.

    The number chosen is `keep`, or that which sets speakers farthest apart. `output` is a
    configuration file for `train`, and `report` a page of charts. `seed` draws the speakers that
    are compared and plotted.
    """
    if output is not None and Path(output).suffix.lower() != ".toml":
        raise SidtoolError(f"{output}: the choice is written as TOML; end its name in .toml")
    require_page_name(report, paper=paper)
    for path in filter(None, (output, report)):
        refuse_input_as_output(path, [features])
    with FeatureArchive(features) as archive:
        names = list(dict.fromkeys(columns or archive.columns))
        if keep is not None and not 1 <= keep <= len(names):
            raise SidtoolError(f"--keep {keep}: give 1 to {len(names)}, all the columns there are")
        speakers = _with_deviations(enrollment(archive, subset, names))
        moments, genders = Moments.of(speakers), speakers.labels("gender")["gender"]
        order = sorted(
            range(len(speakers)), key=lambda i: generator(seed, speakers.ids[i]).random()
        )
        drawn = speakers.take(order[:COMPARED_SPEAKERS])
        points = _standard_points(drawn, moments.standardisation())
        front_end = archive.config["front_end"]

    classes = {"all": np.ones(len(genders), bool), "women": genders == "f", "men": genders == "m"}
    sizes = {name: int(members.sum()) for name, members in classes.items()}
    fisher = {
        name: total_fisher(moments.means[members], np.sqrt(moments.variances[members]))
        for name, members in classes.items()
        if sizes[name] > 1
    }
    ranking = np.argsort(-fisher["all"], kind="stable")
    everyone, counts = np.concatenate(points), np.array([len(own) for own in points])
    margins, rates = zip(
        *(separation(everyone[:, ranking[: n + 1]], counts) for n in range(len(names))), strict=True
    )
    chosen = ranking[: keep or len(names) - int(np.argmax(margins[::-1]))]  # A tie keeps more.
    plotted = dict(sorted(zip(drawn.ids[:PLOTTED_SPEAKERS], points, strict=False)))
    result = {
        "features": os.fspath(features),
        "front_end": front_end,
        "speakers": sizes,
        "total": {name: float(fisher[name].sum()) if name in fisher else None for name in classes},
        "per_pair": {
            name: float(fisher[name].sum()) / math.comb(size, 2) if size > 1 else None
            for name, size in sizes.items()
        },
        "columns": {
            names[column]: {
                **{n: float(fisher[n][column]) if n in fisher else None for n in classes},
                "margin": margin,
                "held_out": rate,
            }
            for column, margin, rate in zip(ranking, margins, rates, strict=True)
        },
        "chosen": [names[column] for column in chosen],
        "pca": {"all": _projection(plotted, ranking), "chosen": _projection(plotted, chosen)},
    }
    if output is not None:
        listed = json.dumps(result["chosen"], ensure_ascii=False)
        write_text(output, f"# For `sidtool train --config`; best first.\ncolumns = {listed}\n")
    if report is not None:
        parts = list(sections(result))
        write_report(report, "Feature selection", [f"Of {features}."], parts, paper=paper)
    return result


def _with_deviations(speakers: Selection) -> Selection:
    """The speakers who have the two vectors that a standard deviation takes."""
    usable = speakers.take(np.flatnonzero(speakers.frames > 1).tolist())
    if len(usable) < 2:
        raise SidtoolError(
            f"{speakers.features.path}: Fisher coefficients need two speakers with two vectors "
            f"each, and it has {len(usable)}; add speech, or extract with shorter --piece-seconds"
        )
    if single := sorted(set(speakers.ids) - set(usable.ids)):
        log.warning("left out, since one vector has no deviation: %s", some(single))
    return usable


def _standard_points(speakers: Sequence[Speech], shared: Parameters) -> list[Array]:
    """Each speaker's vectors or, if there are over `POINTS`, the means of that many equal runs."""
    points = []
    for speech in speakers:
        runs = np.array_split(np.concatenate(speech), POINTS)
        means = [run.mean(axis=0, dtype=np.float64) for run in runs if len(run)]
        points.append(standardise(np.array(means), shared))
    return points


def _projection(points: dict[str, Array], columns: Array) -> dict[str, Any]:
    """Each speaker's points on the principal components of `columns`, and their variances."""
    projected, explained = principal_components(
        np.concatenate(list(points.values()))[:, columns], COMPONENTS
    )
    parts = np.split(projected, offsets_of([len(own) for own in points.values()])[1:-1])
    return {
        "explained": explained.tolist(),
        "points": {name: part.tolist() for name, part in zip(points, parts, strict=True)},
    }
