"""How well a group detector did: its groups' sizes, its accuracy and its consistency."""

from typing import Any

import numpy as np

from sidtool.arrays import Array
from sidtool.decision.groups import Groups
from sidtool.tables import Table, rows_by, take


def summarise(groups: Groups, trials: Table, singles: Table, label: str | None) -> dict[str, Any]:
    """The figures of everyone and of each region, with rates in percent, or None if undefined.

    `singles` has each enrollment and test utterance as a trial of its own. Beside a trial's labels,
    both tables give its likeliest `group`, whether its speaker is `enrolled`, whether that speaker
    is `found` in its short list, and how many speakers are `searched`. `label` is the column that
    `group` should equal, if there is one.
    """

    def of_region(region: str) -> dict[str, Any]:
        tested, heard = (take(table, table["region"] == region) for table in (trials, singles))
        return _figures(tested, heard, label)

    return {
        "groups": dict(zip(groups.names, groups.sizes.tolist(), strict=True)),
        "searched": _percent(trials["searched"] / len(groups.members)),
        **_figures(trials, singles, label),
        "by_region": {name: of_region(name) for name in sorted(set(singles["region"]) - {""})},
    }


def _figures(trials: Table, singles: Table, label: str | None) -> dict[str, Any]:
    decided = _for_speakers(singles, "group")
    labelled = take(singles, singles[label] != "" if label else slice(0))
    labelled["right"] = labelled["group"] == labelled[label or "group"]
    all_correct = np.array([right.all() for right in _for_speakers(labelled, "right")])
    found = _for_speakers(take(singles, singles["enrolled"]), "found")
    return {
        "speakers": len(decided),
        "trials": int(trials["enrolled"].sum()),
        "accuracy": _percent(trials["found"][trials["enrolled"]]),
        "utterances": len(singles["id"]),
        "label_accuracy": _percent(labelled["right"]),
        "all_correct": _percent(all_correct),
        "all_correct_speakers": int(all_correct.sum()) if len(all_correct) else None,
        "consistency": _percent(np.array([len(set(g)) == 1 and g[0] != "" for g in decided])),
        "always_found": _percent(np.array([each.all() for each in found])),
    }


def _for_speakers(table: Table, column: str) -> list[Array]:
    return [table[column][rows] for rows in rows_by(table, "speaker").values()]


def _percent(values: Array) -> float | None:
    return 100 * float(values.mean()) if len(values) else None
