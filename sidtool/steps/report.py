"""From a description and an experiment's files to one page."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sidtool.arguments import public
from sidtool.errors import SidtoolError
from sidtool.files import StrPath, refuse_input_as_output
from sidtool.parallel import ordered_map
from sidtool.report.description import Description
from sidtool.report.experiments import Experiment
from sidtool.report.page import Section, require_page_name, write_report
from sidtool.report.sections import section_of
from sidtool.tomlfile import read_toml

log = logging.getLogger(__name__)


@public
def report(
    description: StrPath,
    folder: StrPath,
    output: StrPath,
    *,
    corpus: str | None = None,
    note: str | None = None,
    values: Mapping[str, Any] | None = None,
    paper: bool = False,
    jobs: int | None = None,
) -> None:
    """Write the page that the TOML file `description` lays out, from the files under `folder`.

    `corpus` names what was measured; published figures from any other are marked as such.
    `values` override the description's `[set]`. `paper` also saves PDF, SVG and LaTeX files.
    """
    require_page_name(output)
    refuse_input_as_output(output, [description])
    document = read_toml(description)
    with _blaming(str(description)):
        Description(document)
        plan = Description(document | {"set": document.get("set", {}) | dict(values or {})})
    experiment = Experiment(plan, Path(folder))
    source = None
    if "published" in document:
        theirs = document["published"]["corpus"]
        other = "" if theirs.casefold() == (corpus or "").casefold() else ", another corpus"
        source = f"Published by {document['published']['source']}, on {theirs}{other}"

    def build(number: int) -> Section:
        with _blaming(f"{description}: section {number + 1}"):
            return section_of(experiment, document["section"][number], source or "")

    sections = list(ordered_map(build, range(len(document["section"])), jobs=jobs, label="report"))
    paragraphs = [
        f"Measured on {corpus}." if corpus else "",
        note or "",
        *document.get("text", "").split("\n\n"),
        f"Shaded tables and panels were not measured here. {source}." if source else "",
    ]
    write_report(output, document["title"], paragraphs, sections, paper=paper)
    log.info("the report is %s", output)


@contextmanager
def _blaming(origin: str) -> Iterator[None]:
    try:
        yield
    except SidtoolError as error:
        raise SidtoolError(f"{origin}: {error}") from None
