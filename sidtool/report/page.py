"""A report: one HTML file that needs no other and runs no script, and its parts as files."""

import base64
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from html import escape
from pathlib import Path

from sidtool import __version__
from sidtool.errors import SidtoolError
from sidtool.files import StrPath, atomic_file, text_file
from sidtool.interchange.spreadsheet import ENCODING, write_csv
from sidtool.report.latex import as_latex
from sidtool.report.plots import Chart, drawn
from sidtool.report.sheets import Sheet, printable

POLICY = "default-src 'none'; style-src 'unsafe-inline'"
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff;
  max-width: 1170px; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere; }
h2 { font-size: 1.2em; margin: 2em 0 .3em; padding-top: .8em; border-top: 1px solid #ccc; }
p { max-width: 56em; margin: .4em 0; }
nav ol { columns: 26em; column-gap: 3em; }
a { color: #005a8f; }
figure { margin: .8em 0; }
svg { max-width: 100%; height: auto; }
.tables { display: flex; flex-wrap: wrap; gap: 1em; align-items: flex-start; }
.sheet { max-width: 100%; overflow-x: auto; font-size: 13px; padding: .4em; }
.sheet p { color: #555; width: 0; min-width: 100%; }
.published { background: #f6f1e7; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; min-width: 19em; }
caption { text-align: left; font-weight: 600; padding-bottom: .3em; }
th, td { padding: .15em .55em; text-align: right; border-bottom: 1px solid #e4e4e4;
  overflow-wrap: break-word; max-width: 24em; }
th { vertical-align: bottom; max-width: 7em; border-bottom-color: #888; }
.text { text-align: left; }
footer { margin: 3em 0; color: #555; }
"""
CONTENTS_FROM = 10  # A page of this many sections lists them.

Files = dict[str, bytes]


@dataclass(frozen=True)
class Section:
    title: str
    caption: str
    chart: Chart | None = None
    sheets: Sequence[Sheet] = ()
    published: Sheet | None = None

    @property
    def tables(self) -> list[Sheet]:
        return [*self.sheets, *filter(None, [self.published])]


def require_page_name(path: StrPath | None, *, paper: bool = False) -> None:
    """Raise unless `path` is a page's name, so that a slip cannot replace an archive.

    None asks for no report, which leaves nothing to save for a `paper`.
    """
    if path is None and paper:
        raise SidtoolError("--paper saves the parts of a report; give --report too")
    if path is not None and Path(path).suffix.lower() not in (".html", ".htm"):
        raise SidtoolError(f"{path}: a report's name must end in .html")


def write_report(
    path: StrPath,
    title: str,
    paragraphs: Sequence[str],
    sections: Sequence[Section],
    *,
    paper: bool = False,
) -> None:
    """Write the page `NAME.html`, and each of its tables as CSV into the folder `NAME_tables`.

    With `paper`, the folder `NAME_paper` gets each chart as PDF and SVG, and each table as LaTeX.
    """
    files: Files = {}
    for_paper: Files | None = {} if paper else None
    body = [f"<h1>{_text(title)}</h1>", *(f"<p>{_text(p)}</p>" for p in paragraphs if p)]
    if len(sections) >= CONTENTS_FROM:
        links = (
            f'<li><a href="#s{n}">{_text(s.title)}</a></li>' for n, s in enumerate(sections, 1)
        )
        body += ["<nav><ol>", *links, "</ol></nav>"]
    for number, section in enumerate(sections, 1):
        body += _section(number, section, files, for_paper)
    page = [
        '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{_text(title)}</title><style>{STYLE}</style></head><body>",
        *body,
        f"<footer>Made by sidtool {__version__}.</footer></body></html>\n",
    ]
    folder = Path(path).with_name(f"{Path(path).stem}_tables")
    with ExitStack() as drafts:  # Nothing is replaced until everything is written.
        file = drafts.enter_context(text_file(path))
        file.write("\n".join(page))
        file.flush()
        for name, content in files.items():
            drafts.enter_context(atomic_file(folder / name)).write_bytes(content)
    _remove_earlier(folder, files, "csv")
    if for_paper is not None:
        folder = folder.with_name(f"{Path(path).stem}_paper")
        for name, content in for_paper.items():  # One by one: there may be too many to hold open.
            with atomic_file(folder / name) as draft:
                draft.write_bytes(content)
        _remove_earlier(folder, for_paper, "pdf|svg|tex")


def _remove_earlier(folder: Path, files: Files, suffixes: str) -> None:
    """Remove the files of an earlier report that this one does not have."""
    ours = re.compile(rf"(table-[0-9]{{2,}}\.[0-9]+|figure-[0-9]{{2,}})-[-a-z0-9]*\.({suffixes})")
    for old in folder.glob("*"):
        if ours.fullmatch(old.name) and old.name not in files:
            old.unlink()


def _section(number: int, section: Section, files: Files, for_paper: Files | None) -> Iterator[str]:
    slug = "-".join(re.findall("[a-z0-9]+", section.title.lower()))[:50]
    yield f'<section id="s{number}"><h2>{number}. {_text(section.title)}</h2>'
    yield f"<p>{_text(section.caption)}</p>"
    if section.chart:
        pictures = drawn(section.chart, ["svg"] if for_paper is None else ["svg", "pdf"])
        if for_paper is not None:
            for_paper |= {f"figure-{number:02}-{slug}.{k}": one for k, one in pictures.items()}
        svg = pictures["svg"].decode()
        yield f'<figure role="img" aria-label="{_text(section.title)}">'
        yield f"{svg[svg.index('<svg') :]}</figure>"
    yield '<div class="tables">'
    for part, sheet in enumerate(section.tables, 1):
        published = " published" if sheet is section.published else ""
        stem = f"table-{number:02}.{part}-{slug}{published.replace(' ', '-')}"
        files[name := f"{stem}.csv"] = _csv(sheet)
        link = f"data:text/csv;base64,{base64.b64encode(files[name]).decode()}"
        yield f'<div class="sheet{published}">'
        if section.chart and section.chart.kind == "scatter":  # Nobody reads a table of points.
            yield f"{_text(sheet.title)}: {len(sheet.rows)} points"
        else:
            yield from _table(sheet)
            if for_paper is not None:
                for_paper[f"{stem}.tex"] = as_latex(sheet).encode()
        yield f'<p><a download="{name}" href="{link}">CSV</a></p></div>'
    yield "</div></section>"


def _table(sheet: Sheet) -> Iterator[str]:
    sides = [' class="text"' if sheet.is_text(i) else "" for i in range(len(sheet.columns))]

    def row(tag: str, cells: Sequence[str]) -> str:
        pairs = zip(sides, cells, strict=True)
        return f"<tr>{''.join(f'<{tag}{side}>{_text(cell)}</{tag}>' for side, cell in pairs)}</tr>"

    yield f"<table><caption>{_text(sheet.title)}</caption><thead>{row('th', sheet.columns)}</thead>"
    yield from (row("td", cells) for cells in sheet.shown())
    yield "</table>"
    yield from (f"<p>{_text(note)}</p>" for note in sheet.notes)


def _csv(sheet: Sheet) -> bytes:
    """The last column repeats the title, so that a file alone still says what its figures are."""
    output = io.StringIO(newline="")
    headings, *rows = sheet.values()
    write_csv(output, [[*headings, "table"], *([*row, sheet.title] for row in rows)])
    return output.getvalue().encode(ENCODING, errors="replace")


def _text(text: str) -> str:
    return escape(printable(text.replace("\n", " ")))
