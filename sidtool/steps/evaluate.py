"""From score archives to figures."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from sidtool.archive.scores import ScoreArchive
from sidtool.archive.systems import system_of
from sidtool.arguments import public
from sidtool.errors import SidtoolError, counted
from sidtool.evaluation.summary import Figures, Measures, summarise
from sidtool.files import StrPath, refuse_input_as_output
from sidtool.report.overview import overview
from sidtool.report.page import require_page_name, write_report

log = logging.getLogger(__name__)


@public
def evaluate(
    *scores: StrPath,
    names: Sequence[str] | None = None,
    runs: bool = False,
    report: StrPath | None = None,
    note: str | None = None,
    paper: bool = False,
    **measures: Any,
) -> Figures:
    """Measure each score archive, and compare each later one with the first.

    With `runs` they are repeats of one experiment, whose trials may differ: they are averaged,
    not compared. `measures` are the fields of `Measures`. The result is what `--json` prints.
    `report` names a page to write, which opens with `note`; `paper` also saves its charts as PDF
    and SVG, and its tables as LaTeX.
    """
    wanted = public(Measures)(**measures)
    if not scores:
        raise SidtoolError("nothing to evaluate; give at least one score archive")
    require_page_name(report, paper=paper)
    if report is not None:
        refuse_input_as_output(report, scores)
    names = _distinct_names(scores) if names is None else names
    if not len(scores) == len(names) == len(set(names)):
        raise SidtoolError(
            f"--names needs {counted(len(scores), 'different name')}, one for each archive"
        )
    with ExitStack() as stack:
        archives = [stack.enter_context(ScoreArchive(path)) for path in scores]
        systems = [system_of(a, n) for a, n in zip(archives, names, strict=True)]
        if not runs:
            for archive in archives[1:]:
                archive.require_trials(archives[0].trials, archives[0].utterances, scores[0])
        result = summarise(systems, wanted, runs=runs)
        if report is not None:
            about = [f"{os.fspath(path)} ({n})" for n, path in zip(names, scores, strict=True)]
            paragraphs = [note or "", f"The systems' score archives are {', '.join(about)}."]
            title, sections = "Speaker identification results", overview(systems, result)
            write_report(report, title, paragraphs, sections, paper=paper)
            log.info("the report is %s", report)
        return result


def _distinct_names(paths: Sequence[StrPath]) -> list[str]:
    """Each file's stem, with as many of its folders as tell it from the others."""
    parts = [(*Path(os.path.abspath(path)).parent.parts[1:], Path(path).stem) for path in paths]
    names, seen = [], Counter[str]()
    for own in parts:
        length = 1
        while length < len(own) and any(o != own and o[-length:] == own[-length:] for o in parts):
            length += 1
        name = "/".join(own[-length:])
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return names
