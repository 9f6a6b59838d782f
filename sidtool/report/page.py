"""A report: one HTML file that needs no other and runs no script, and its tables as CSV."""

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
from sidtool.report.plots import Chart, svg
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


def require_page_name(path: StrPath) -> None:
    """Raise unless `path` is a page's name, so that a slip cannot replace an archive."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise SidtoolError(f"{path}: a report's name must end in .html")


def write_report(
    path: StrPath, title: str, paragraphs: Sequence[str], sections: Sequence[Section]
) -> None:
    """Write the page `NAME.html`, and each of its tables into the folder `NAME_tables`."""
    files: dict[str, bytes] = {}
    body = [f"<h1>{_text(title)}</h1>", *(f"<p>{_text(p)}</p>" for p in paragraphs if p)]
    if len(sections) >= CONTENTS_FROM:
        links = (
            f'<li><a href="#s{n}">{_text(s.title)}</a></li>' for n, s in enumerate(sections, 1)
        )
        body += ["<nav><ol>", *links, "</ol></nav>"]
    for number, section in enumerate(sections, 1):
        body += _section(number, section, files)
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
    for old in folder.glob("table-[0-9][0-9].[0-9]*.csv"):  # An earlier report's.
        if old.name not in files:
            old.unlink()


def _section(number: int, section: Section, files: dict[str, bytes]) -> Iterator[str]:
    yield f'<section id="s{number}"><h2>{number}. {_text(section.title)}</h2>'
    yield f"<p>{_text(section.caption)}</p>"
    if section.chart:
        yield f'<figure role="img" aria-label="{_text(section.title)}">'
        yield f"{svg(section.chart)}</figure>"
    yield '<div class="tables">'
    slug = "-".join(re.findall("[a-z0-9]+", section.title.lower()))[:50]
    for part, sheet in enumerate(section.tables, 1):
        published = " published" if sheet is section.published else ""
        name = f"table-{number:02}.{part}-{slug}{published.replace(' ', '-')}.csv"
        files[name] = _csv(sheet)
        link = f"data:text/csv;base64,{base64.b64encode(files[name]).decode()}"
        yield f'<div class="sheet{published}">'
        if section.chart and section.chart.kind == "scatter":  # Nobody reads a table of points.
            yield f"{_text(sheet.title)}: {len(sheet.rows)} points"
        else:
            yield from _table(sheet)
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
    write_csv(output, [[*sheet.columns, "table"], *([*row, sheet.title] for row in sheet.rows)])
    return output.getvalue().encode(ENCODING, errors="replace")


def _text(text: str) -> str:
    return escape(printable(text.replace("\n", " ")))
