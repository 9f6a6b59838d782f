import stat


def test_enroll_makes_an_archive_that_only_its_owner_can_read(people):
    assert stat.S_IMODE(people.stat().st_mode) == 0o600
