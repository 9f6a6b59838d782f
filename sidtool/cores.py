"""How many cores this process can really use."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

MEMBERSHIPS = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """The cores that this process may run on, or fewer if its container has a quota of CPU time."""
    if sys.platform == "linux":
        return min([len(os.sched_getaffinity(0)), *_quotas()])
    return os.cpu_count() or 1


def _quotas() -> Iterator[int]:
    """The quota, in cores, of each control group that holds this process and has one."""
    groups = {Path("/")}
    with suppress(OSError, ValueError):
        for line in MEMBERSHIPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                groups |= {Path(path), *Path(path).parents}
    for group in groups:
        # Version 2 of Linux's control groups has both numbers in one file, and version 1 in two.
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            folder = CGROUPS.joinpath("cpu" * (len(names) > 1), *group.parts[1:])
            with suppress(OSError, ValueError):  # No quota is written as "max" or -1.
                words = " ".join((folder / name).read_text() for name in names).split()
                quota, period = map(int, words)
                if quota > 0:
                    yield math.ceil(quota / period)
