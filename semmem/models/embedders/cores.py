"""How many cores this process may use. loky can tell too, but its import slows every command."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")


def usable_cores() -> int:
    """What its CPU affinity and quota allow."""
    limits = [os.cpu_count() or 1, *_quotas()]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    return min(limits)


def _quotas() -> Iterator[int]:
    """The quota of its control group and of each above it. A container's own is at the top."""
    for line in _text(_MEMBERSHIP).splitlines():
        _, controllers, name = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        top = _CGROUPS / "cpu" if controllers else _CGROUPS
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        own = Path(name.lstrip("/"))
        for group in (own, *own.parents):
            match " ".join(_text(top / group / file) for file in files).split():
                case [quota, period] if quota.isdigit():
                    yield math.ceil(int(quota) / int(period))


def _text(path: Path) -> str:
    return path.read_text("utf-8", "replace") if os.access(path, os.R_OK) else ""
