"""An archive with twelve of the synthetic voices enrolled."""

import pytest

from sidtool.steps.enroll import enroll

ENROLLED = 12


@pytest.fixture(scope="session")
def people(voices, tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    enroll(voices.folder(folder / "known", range(ENROLLED)), folder / "people.h5", jobs=1)
    return folder / "people.h5"
