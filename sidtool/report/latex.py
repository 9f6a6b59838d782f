"""A table as LaTeX that needs no package, in which every name stays text."""

import re
import unicodedata
from collections.abc import Iterable

from sidtool.report.sheets import Sheet, printable


def _greek(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    return f"\\{name.capitalize() if letter.isupper() else name}"


# pdfLaTeX reads accented Latin letters by itself, but none of these.
_MATHS = {"−": "-", "≤": r"\leq", "≥": r"\geq", "≈": r"\approx", "∞": r"\infty"}
_MATHS |= {letter: _greek(letter) for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"}
_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # After \\, they would be taken for its options.
    | {sign: f"\\ensuremath{{{command}}}" for sign, command in _MATHS.items()}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "\ufffd": "?",
    }
)
_LIGATURE = re.compile(r"([-',])(?=\1)")  # Two hyphens would be set as a dash.
_MINUS = re.compile(r"(?<!\S)-(?=\.?[0-9]|inf\b)")


def as_latex(sheet: Sheet) -> str:
    """A `table` environment, with the sheet's title as its caption and its notes below."""
    sides = "".join("l" if sheet.is_text(i) else "r" for i in range(len(sheet.columns)))
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{escaped(sheet.title)}}}",
        rf"\begin{{tabular}}{{{sides}}}",
        r"\hline",
        _row(sheet.columns),
        r"\hline",
        *map(_row, sheet.shown()),
        r"\hline",
        r"\end{tabular}",
        *(rf"\par{{\footnotesize {escaped(note)}\par}}" for note in sheet.notes),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def escaped(text: str) -> str:
    """LaTeX that prints `text`, and does nothing else."""
    # macOS spells the é of a file's name as two characters, which pdfLaTeX does not join.
    plain = unicodedata.normalize("NFC", printable(" ".join(text.split())))
    return _LIGATURE.sub(r"\1{}", _MINUS.sub("−", plain).translate(_ESCAPES))


def _row(cells: Iterable[str]) -> str:
    return " & ".join(map(escaped, cells)) + r" \\"
