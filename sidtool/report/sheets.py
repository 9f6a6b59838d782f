"""Tables of results, which the terminal, the page, CSV and LaTeX all show."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

Value = str | int | float | None


@dataclass(frozen=True)
class Phrase:
    """A cell that people read as `text`, and that has a column for each of its `parts` in CSV."""

    text: str
    parts: Mapping[str, Value]

    def __str__(self) -> str:
        return self.text


Cell = Value | Phrase


@dataclass(frozen=True)
class Sheet:
    """Rows under named columns. `formats` overrides a column's one decimal, as in ".3g"."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    formats: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        title: str,
        records: Sequence[Mapping[str, Cell]],
        formats: Mapping[str, str] | None = None,
        notes: Sequence[str] = (),
    ) -> "Sheet":
        """From a mapping for each row; a column that is None throughout is left out."""
        names = dict.fromkeys(name for record in records for name in record)
        columns = [name for name in names if any(r.get(name) is not None for r in records)]
        rows = [[record.get(name) for name in columns] for record in records]
        return cls(title, columns, rows, formats or {}, notes)

    def shown(self) -> list[list[str]]:
        """The rows as text."""
        formats = [self.formats.get(name, ".1f") for name in self.columns]
        return [[_show(*pair) for pair in zip(row, formats, strict=True)] for row in self.rows]

    def values(self) -> list[list[Value]]:
        """The headings and then the rows, with each number in a cell of its own."""
        table: list[list[Value]] = [[] for _ in range(1 + len(self.rows))]
        for i, name in enumerate(self.columns):
            cells = (row[i] for row in self.rows)
            parts = [c.parts if isinstance(c, Phrase) else {name: c} for c in cells]
            filled = (key for own in parts for key, value in own.items() if value is not None)
            for key in dict.fromkeys(filled) or [name]:
                for row, value in zip(table, [key, *(own.get(key) for own in parts)], strict=True):
                    row.append(value)
        return table

    def is_text(self, column: int) -> bool:
        """Whether a column holds words, and so is set flush left."""
        return any(isinstance(row[column], str | Phrase) for row in self.rows)

    def as_text(self) -> str:
        """For a terminal."""
        grid = [[printable(name) for name in self.columns], *self.shown()]
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        sides = ["<" if self.is_text(i) else ">" for i in range(len(widths))]
        lines = [
            "  ".join(f"{c:{s}{w}}" for c, s, w in zip(row, sides, widths, strict=True)).rstrip()
            for row in grid
        ]
        return "\n".join([printable(self.title), *lines, *map(printable, self.notes)])


def printable(text: str) -> str:
    """`text` without the control characters that a terminal would obey."""
    return "".join("\ufffd" if unicodedata.category(c) in ("Cc", "Cs") else c for c in text)


def _show(cell: Cell, form: str) -> str:
    if cell is None:
        return "-"
    return format(cell, form) if isinstance(cell, float) else printable(str(cell))
