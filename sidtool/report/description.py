"""A report's description: TOML that names each section's cells (see docs/evaluation.md)."""

import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sidtool.errors import SidtoolError
from sidtool.report.plots import KINDS

Values = dict[str, Any]
PLACEHOLDER = re.compile(r"\{(\w+)\}")
TEXT, TABLE, LIST, WHOLE, NUMBER, FLAG = (str,), (dict,), (list,), (int,), (int, float), (bool,)
AXIS = (dict, list)
TYPE_NAMES = {
    TEXT: "text",
    TABLE: "a table",
    LIST: "a list",
    WHOLE: "a whole number",
    NUMBER: "a number",
    FLAG: "true or false",
    AXIS: "a table of lists or a list of tables",
}
Schema = Mapping[str, tuple[type, ...]]

DOCUMENT: Schema = {
    "title": TEXT,
    "text": TEXT,
    "published": TABLE,
    "set": TABLE,
    "systems": TABLE,
    "section": LIST,
}
SECTION: Schema = {
    **dict.fromkeys(("title", "caption", "chart", "x", "y", "csv", "confusion"), TEXT),
    **dict.fromkeys(("rows", "columns", "panels", "over"), AXIS),
    "set": TABLE,
    "published": TABLE,
    "compare": LIST,
    "summary": FLAG,
    "limit": WHOLE,
}
CELL: Schema = {
    **dict.fromkeys(("system", "scores", "trials", "groups", "second", "region"), TEXT),
    **dict.fromkeys(("baseline", "metric", "statistic", "file", "key"), TEXT),
    **dict.fromkeys(("nbest", "speakers", "draw", "top"), WHOLE),
    "delta": NUMBER,
    **dict.fromkeys(("balanced", "optional"), FLAG),
}
CONTENTS = ("rows", "compare", "confusion", "csv")


@dataclass(frozen=True)
class Description:
    """A checked document. Its errors name no file: the caller adds that."""

    document: Values

    def __post_init__(self) -> None:
        _check(self.document, DOCUMENT, required=("title", "section"))
        if "published" in self.document:
            _check(
                self.document["published"], {"source": TEXT, "corpus": TEXT}, ("source", "corpus")
            )
        for name, system in self.document.get("systems", {}).items():
            if not isinstance(system, dict):
                raise SidtoolError(f"systems.{name} must be a table")

    def check(self, section: Any) -> None:
        """Raise unless `section` has the right form."""
        _check(section, SECTION, required=("title", "caption"))
        if sum(key in section for key in CONTENTS) != 1 or ("rows" in section) != (
            "columns" in section
        ):
            raise SidtoolError("give one of: rows and columns, compare, confusion, csv")
        if "chart" in section and (section["chart"] not in KINDS or not {"x", "y"} <= set(section)):
            raise SidtoolError(f"a chart is one of {', '.join(KINDS)}, with axis labels x and y")
        if not all(
            isinstance(name, str) for name in section.get("compare") or [section.get("compare", "")]
        ):
            raise SidtoolError("compare must list the names of systems")
        if "published" in section:
            figures = section["published"]
            _check(figures, {"rows": LIST, "columns": TABLE, "note": TEXT}, ("rows", "columns"))
            if "published" not in self.document:
                raise SidtoolError("published figures need `published = {source, corpus}` on top")
            if any(isinstance(label, AXIS) for label in figures["rows"]):
                raise SidtoolError("published rows must be names or numbers")
            for name, values in figures["columns"].items():
                if not isinstance(values, list) or not 0 < len(values) == len(figures["rows"]):
                    raise SidtoolError(f"published column {name} must have a value for each row")

    def settings(self, *layers: Values) -> Values:
        """A cell's settings: the defaults, its system's, then `layers`; placeholders filled."""
        defaults, systems = self.document.get("set", {}), self.document.get("systems", {})
        own = {key: value for layer in layers for key, value in layer.items()}
        name = (defaults | own).get("system")
        if name is not None and not (isinstance(name, str) and name in systems):
            raise SidtoolError(f"no [systems.{name}] is defined")
        merged: Values = defaults | systems.get(name, {}) | own
        merged = {
            key: value for key, value in merged.items() if value is not False
        }  # False unsets.
        if unused := merged.keys() - {*CELL, *PLACEHOLDER.findall(str(self.document))}:
            raise SidtoolError(f"{min(unused)} is no setting, and no {{{min(unused)}}} uses it")
        filled = {key: fill(value, merged) for key, value in merged.items()}
        _check({key: value for key, value in filled.items() if key in CELL}, CELL)
        return filled


def fill(value: Any, settings: Values) -> Any:
    """`value` with each `{name}` replaced; a lone placeholder keeps its setting's type."""
    if not isinstance(value, str):
        return value
    for name in PLACEHOLDER.findall(value):
        if name not in settings:
            raise SidtoolError(f"{{{name}}} has no value; set it, or give --set {name}=VALUE")
        if value == f"{{{name}}}":
            return settings[name]
    return PLACEHOLDER.sub(lambda found: str(settings[found[1]]), value)


def steps_of(axis: Any) -> list[tuple[Any, Values]]:
    """The label and settings of each row, column, panel or run.

    `axis` is a table of lists, for every combination of their values, or a list of named tables.
    """
    if isinstance(axis, dict) and all(isinstance(v, list) and v for v in axis.values()):
        return [
            (
                values[0] if len(values) == 1 else ", ".join(map(str, values)),
                dict(zip(axis, values, strict=True)),
            )
            for values in itertools.product(*axis.values())
        ]
    if isinstance(axis, list) and axis and all(isinstance(s, dict) and "name" in s for s in axis):
        return [(s["name"], {key: s[key] for key in s if key != "name"}) for s in axis]
    raise SidtoolError('write rows, columns, panels and over as {a = [1, 2]} or [{name = "A"}]')


def _check(table: Any, schema: Schema, required: tuple[str, ...] = ()) -> None:
    if not isinstance(table, dict):
        raise SidtoolError(f"{table!r} must be a table")
    for key, value in table.items():
        if key not in schema:
            raise SidtoolError(f"{key} is not known; the keys here are {', '.join(schema)}")
        if type(value) not in schema[key]:
            raise SidtoolError(f"{key} must be {TYPE_NAMES[schema[key]]}, not {value!r}")
    if missing := [key for key in required if key not in table]:
        raise SidtoolError(f"{missing[0]} is missing")
