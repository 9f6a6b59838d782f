import numpy as np
import pytest

from sidtool.archive.features import write_features
from sidtool.tables import text


@pytest.fixture
def features(tmp_path):
    """Writes an archive with an utterance for each vector of {speaker: vectors}.

    A name's first letter is the gender, if it is f or m.
    """

    def write(name, speakers, columns=None):
        owners = [speaker for speaker, vectors in speakers.items() for _ in vectors]
        matrices = [np.atleast_2d(v) for vectors in speakers.values() for v in vectors]
        ids = text(f"{name}-{row:04}" for row in range(len(owners)))
        blank = text("" for _ in owners)
        table = {
            **dict.fromkeys(("id", "source", "audio"), ids),
            **dict.fromkeys(("region", "problem"), blank),
            "speaker": text(owners),
            "gender": text(one[0] if one[0] in "fm" else "" for one in owners),
            "start": np.zeros(len(ids)),
            "end": np.ones(len(ids)),
        }
        columns = columns or [f"x{n}" for n in range(matrices[0].shape[1])]
        path = tmp_path / f"{name}.h5"
        write_features(path, {"front_end": {"name": "imported"}}, columns, [(table, matrices)])
        return path

    return write
