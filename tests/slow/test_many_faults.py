"""Every writing command meets kill -9, Ctrl-C and a full disk at many moments."""

import pytest

from tests.archive import faults

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.mark.parametrize("name", faults.WRITERS)
def test_the_old_output_is_whole_every_time(world, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    writer = faults.Writer(name, world)
    moments = 6 if name in faults.SLOW else 24
    faults.check_kills(writer, moments)
    faults.check_interrupts(writer, moments // 2)
    faults.check_full_disks(writer, moments // 2)
