"""The disk spool gives back what went in, from memory and from its file."""

import numpy as np
import pytest

from sidtool.corpus import spool


@pytest.mark.parametrize("limit", [10, 10_000])
@pytest.mark.parametrize(("dtype", "width"), [(np.float32, None), (np.int8, 3), (np.float16, 5)])
def test_rows_read_back_between_appends(monkeypatch, random, limit, dtype, width):
    monkeypatch.setattr(spool, "MEMORY_SAMPLES", limit)
    rows = random.integers(-99, 99, (40, width) if width else 40).astype(dtype)
    kept = spool.Spool(dtype, width)
    for start, stop in ((0, 0), (0, 2), (2, 25), (25, 40)):
        kept.append(rows[start:stop])
        assert len(kept) == stop
        for some in (slice(None), slice(1, 30), slice(7, 7)):
            np.testing.assert_array_equal(kept[some], rows[:stop][some], strict=True)
    np.testing.assert_array_equal(kept.finish()[:], rows, strict=True)
