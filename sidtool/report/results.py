"""The figures of `summary`, laid out as tables for people."""

from collections.abc import Iterator, Sequence

from sidtool.evaluation.summary import Figures
from sidtool.report.sheets import Cell, Phrase, Sheet

FORMATS = {"p": ".3g", "EER %": ".2f", "minDCF": ".3f", "Cllr": ".3f", "threshold": ".4g"}


def sheets(result: Figures) -> list[Sheet]:
    """Every table that the result of an evaluation has figures for."""
    systems = result["systems"]
    return [
        *headline(result),
        *thresholds(systems),
        *breakdowns(systems),
        *_filled(_population(systems)),
        *confusions(systems),
    ]


def headline(result: Figures) -> list[Sheet]:
    """The identification rates, and the comparisons with the first."""
    systems = result["systems"]
    return _filled(
        _rates(systems, result.get("runs")), _comparisons(result["comparisons"], systems[0])
    )


def thresholds(systems: Sequence[Figures]) -> list[Sheet]:
    """The verification and open-set figures."""
    return _filled(_detection(systems), _open_set(systems))


def breakdowns(systems: Sequence[Figures]) -> list[Sheet]:
    """The rates by gender, region or speaker."""
    return [_breakdown(systems, by) for by in systems[0].get("by", {})]


def confusions(systems: Sequence[Figures]) -> list[Sheet]:
    """Each system's confusion table and most confused pairs."""
    return _filled(*(sheet for system in systems for sheet in _confusions(system)))


def label(system: Figures) -> str:
    """A system's name, with the caveats (such as "oracle") that its figures must carry."""
    marks = [mark for mark in ("oracle", "overlap") if system[mark]]
    return f"{system['name']} ({', '.join(marks)})" if marks else str(system["name"])


def kind(system: Figures) -> str:
    """The kind of trial, in words: single utterances or pooled."""
    return "pooled (one trial a speaker)" if system["pooled"] else "single (one trial an utterance)"


def confusion_sheet(system: Figures) -> Sheet:
    """A system's confusions by region and gender."""
    title = f"{label(system)}: who was named (columns) for whom (rows), {kind(system)}"
    table = system["confusion"]
    columns = ["speaker", *table["labels"], "nobody"]
    rows = [[name, *row] for name, row in zip(table["labels"], table["counts"], strict=True)]
    if not any(row[-1] for row in rows):
        columns, rows = columns[:-1], [row[:-1] for row in rows]
    notes = [
        f"The named speaker has the right {what} in {table[f'same_{what}']:.1f} % of the trials."
        for what in ("gender", "region")
        if table[f"same_{what}"] is not None
    ]
    return Sheet(title, columns, rows, notes=notes)


def _filled(*tables: Sheet) -> list[Sheet]:
    return [sheet for sheet in tables if sheet.rows]


def _span(interval: Sequence[float] | None) -> Phrase | None:
    if not interval:
        return None
    low, high = interval
    return Phrase(f"{low:.1f} to {high:.1f}", {"95 % low": low, "95 % high": high})


def _rate(figures: Figures) -> dict[str, Cell]:
    return {
        "trials": figures["trials"],
        "correct": figures["correct"],
        "rate %": figures["accuracy"],
        "95 % interval": _span(figures["interval"]),
    }


def _search(system: Figures) -> Cell:
    if system["pruned"]:
        return "pruned"
    if "searched" in system:
        parts = {"search": "short lists", "searched %": system["searched"]}
        return Phrase(f"short lists, {system['searched']:.0f} % of the speakers", parts)
    return "short lists" if system["coverage"] == "short-list" else None


def _rates(systems: Sequence[Figures], runs: Figures | None) -> Sheet:
    systems = [system for system in systems if system["accuracy"] is not None]
    records: list[dict[str, Cell]] = []
    for system in systems:
        size = {"speakers": system["speakers"]}
        records.append(
            {"system": label(system), **size, **_rate(system), "search": _search(system)}
        )
        for top in system["top"]:
            best = {"name": f"{system['name']}, top {top['n']}", "oracle": True}
            if top["n"] > 1:
                records.append({"system": label(system | best), **size, **_rate(top)})
    warnings: dict[str, list[str]] = {}
    for system in systems:
        for warning in _warnings(system):
            warnings.setdefault(warning, []).append(system["name"])
    notes = [
        f"{', '.join(names)}: {warning}" if len(names) < len(systems) else warning
        for warning, names in warnings.items()
    ]
    if runs:
        deviation = "" if runs["deviation"] is None else f", deviation {runs['deviation']:.2f}"
        notes.append(f"Over {runs['count']} runs: mean {runs['mean']:.2f} %{deviation}.")
    return Sheet.of(f"Identification, {kind(systems[0])}" if systems else "", records, notes=notes)


def _warnings(system: Figures) -> Iterator[str]:
    if system["overlap"]:
        yield f"{system['overlap']} test utterances were also enrolled, which inflates the rate."
    if system["skipped"]:
        yield f"{system['skipped']} skipped trials count as failures."
    if system["not_enrolled"]:
        rest = system["enrolled_accuracy"]
        yield (
            f"{system['not_enrolled']} trials are by speakers who are not enrolled and count as "
            f"failures{'' if rest is None else f'; of the others, {rest:.1f} % are right'}."
        )


def _comparisons(comparisons: Sequence[Figures], first: Figures) -> Sheet:
    records = [
        {
            "system": label(
                {"name": one["system"], "oracle": one["oracle"], "overlap": one["overlap"]}
            ),
            "RER %": one["rer"],
            **{count: one[count] for count in ("n00", "n01", "n10", "n11")},
            "p": one["p_value"],
            "gain": one["difference"],
            "95 % interval": _span(one["difference_interval"]),
            "promoted": _promoted(one["promoted"], one["runners_up"]),
        }
        for one in comparisons
    ]
    notes = [
        f"McNemar's exact test: n01, only {first['name']} is right; n10, only the other.",
        f"gain: in points, bootstrapped over speakers. promoted: {first['name']}'s second places "
        "put first.",
    ]
    return Sheet.of(f"Against {label(first)}, {kind(first)}", records, FORMATS, notes)


def _promoted(count: int | None, among: int | None) -> Phrase | None:
    parts = {"promoted": count, "runners-up": among}
    return None if count is None else Phrase(f"{count} of {among}", parts)


def _detection(systems: Sequence[Figures]) -> Sheet:
    measured = [system for system in systems if system["eer"] is not None]
    records = [
        {
            "system": label(system),
            "targets": system["targets"],
            "non-targets": system["non_targets"],
            "EER %": system["eer"],
            "minDCF": system["min_dcf"],
            "Cllr": system["cllr"],
        }
        for system in measured
    ]
    notes = [f"minDCF is for a target prior of {system['p_target']:g}." for system in measured[:1]]
    for system in systems:
        if system["eer"] is None:
            notes.append(f"{system['name']} is left out: {system['no_detection']}.")
        elif system["skipped"] and system["accuracy"] is None:
            notes.append(f"{system['name']} lacks the pairs of {system['skipped']} skipped trials.")
    return Sheet.of(f"Verification, {kind(systems[0])}", records, FORMATS, notes)


def _open_set(systems: Sequence[Figures]) -> Sheet:
    records = [
        {
            "system": label(system),
            "set by": _set_by(point["target"]),
            "threshold": point["threshold"],
            "strangers named %": point["false_accept"],
            "identified %": point["identified"],
            "misidentified %": point["misidentified"],
            "rejected %": point["rejected"],
        }
        for system in systems
        for point in system.get("open_set", ())
    ]
    notes = ["An oracle threshold is the one that suits these very strangers."]
    return Sheet.of(f"Open set, {kind(systems[0])}", records, FORMATS, notes)


def _set_by(target: float | None) -> Cell:
    if target is None:
        return "--threshold"
    return Phrase(f"oracle, {target:g} %", {"set by": "oracle", "target %": target})


def _breakdown(systems: Sequence[Figures], by: str) -> Sheet:
    records = [
        {by: value, "system": label(system), **_rate(system["by"][by][value])}
        for value in dict.fromkeys(value for system in systems for value in system["by"][by])
        for system in systems
        if value in system["by"][by]
    ]
    return Sheet.of(f"By {by}, {kind(systems[0])}", records)


def _population(systems: Sequence[Figures]) -> Sheet:
    rows: dict[int, dict[str, Cell]] = {}
    for system in systems:
        for point in system.get("population", ()):
            row = rows.setdefault(point["speakers"], {"speakers": point["speakers"]})
            row[f"{label(system)} %"] = point["accuracy"]
    title = f"Mean rate in smaller populations, {kind(systems[0])}"
    return Sheet.of(title, [rows[size] for size in sorted(rows)])


def _confusions(system: Figures) -> Iterator[Sheet]:
    if "confusion" in system:
        if len(system["confusion"]["labels"]) > 1:
            yield confusion_sheet(system)
        yield Sheet.of(f"{label(system)}: the most confused pairs", system["confused_pairs"])
