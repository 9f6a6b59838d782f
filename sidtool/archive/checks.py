"""Whether archives fit one another."""

from sidtool.archive.base import Archive
from sidtool.arrays import Array
from sidtool.corpus.copies import find_copies
from sidtool.errors import SidtoolError, some
from sidtool.features import FRONT_ENDS
from sidtool.tables import Table, positions, take, text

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


def contours_in(table: Table) -> Array:
    """The loudness contour of each utterance; "" where an archive has none."""
    return table["contour"] if "contour" in table else text([""] * len(table["audio"]))


def count_overlap(enrolled: Table, tested: Table, *, origin: str, allow: bool) -> int:
    """How many `tested` utterances were enrolled; any is an error unless allowed.

    They are those that are `overlapping`, and, where both tables have contours, copies that were
    resampled, coded again, made louder or sent through a line.
    """
    shared = overlapping(enrolled, tested)
    if "contour" in enrolled and "contour" in tested:
        others = take(tested, positions(text(shared), tested["id"]) < 0)
        copies = find_copies(enrolled["contour"], enrolled["speaker"], others["contour"])
        originals = enrolled["id" if "id" in enrolled else "speaker"]
        shared += [
            f"{others['id'][row]} as a copy of {originals[at]}" for row, at in copies.items()
        ]
    if shared and not allow:
        raise SidtoolError(
            f"{origin}: its enrollment audio includes {len(shared)} of the {len(tested['id'])} "
            f"test utterances ({some(shared, 3)}); keep them apart, or give --allow-overlap"
        )
    return len(shared)
