"""Whether archives fit one another."""

from sidtool.archive.base import Archive
from sidtool.errors import SidtoolError, some
from sidtool.features import FRONT_ENDS
from sidtool.tables import Table

TOUCHING_SECONDS = 1e-3  # Neighbouring segments may share this much through rounding.


def require_same_front_end(first: Archive, second: Archive) -> None:
    """Raise, naming the difference, unless both archives rest on the same features."""
    if found := FRONT_ENDS.differences(first.config["front_end"], second.config["front_end"]):
        raise SidtoolError(
            f"{first.path} and {second.path} differ in their features ({some(found)}); "
            "extract both with the same options"
        )


def overlapping(enrolled: Table, tested: Table) -> list[str]:
    """The ids of the `tested` utterances that share audio with `enrolled` ones.

    Both tables have `audio`, `start` and `end`, so the ids and the files' names do not matter.
    """
    wanted = set(tested["audio"]) - {""}
    spans: dict[str, list[tuple[float, float]]] = {}
    for row, audio in enumerate(enrolled["audio"]):
        if audio in wanted:
            spans.setdefault(audio, []).append((enrolled["start"][row], enrolled["end"][row]))
    return [
        name
        for name, audio, start, end in zip(
            *(tested[key] for key in ("id", "audio", "start", "end")), strict=True
        )
        if any(min(end, b) - max(start, a) > TOUCHING_SECONDS for a, b in spans.get(audio, ()))
    ]


def count_overlap(enrolled: Table, tested: Table, *, origin: str, allow: bool) -> int:
    """How many `tested` utterances are `overlapping`; any is an error unless allowed."""
    shared = overlapping(enrolled, tested)
    if shared and not allow:
        raise SidtoolError(
            f"{origin}: its enrollment audio includes {len(shared)} of the {len(tested['id'])} "
            f"test utterances ({some(shared, 3)}); keep them apart, or give --allow-overlap"
        )
    return len(shared)
