"""Who spoke when. `turns.find_turns` runs the stages, and `naming` labels what it finds."""

import numpy as np

from sidtool.errors import SettingError

Speakers = int | tuple[int | None, int | None] | None
"""Their number; or the least and the most, where None is no bound."""


def speaker_bounds(speakers: Speakers) -> tuple[int, int | None]:
    """The least number of speakers, and any most."""
    pair = tuple(speakers) if isinstance(speakers, tuple | list) else (speakers, speakers)
    given = [one for one in pair if one is not None]
    is_whole = all(isinstance(one, int | np.integer) and one > 0 for one in given)
    if len(pair) != 2 or not is_whole or given != sorted(given):
        raise SettingError(
            f"`speakers` must be a number from 1 or a rising range, not {speakers!r}"
        )
    return pair[0] or 1, pair[1]
