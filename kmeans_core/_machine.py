"""What this process may use of the machine, whose container may set lower limits."""

import math
import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

# Others want the machine's memory too, but a limit on this process is its own.
SHARE_OF_MACHINE, SHARE_OF_LIMIT = 0.5, 0.75
CGROUPS = Path("/sys/fs/cgroup")
# In the flags of /proc/self/stat.
FORKED_WITHOUT_EXEC = 0x40


def spare_memory() -> int:
    """The bytes that a call may take when it is not told."""
    import psutil

    rooms = [SHARE_OF_MACHINE * psutil.virtual_memory().available]
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        for kind, size in ((psutil.RLIMIT_DATA, used.data), (psutil.RLIMIT_AS, used.vms)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                rooms.append(SHARE_OF_LIMIT * (limit - size))
        for folder in _cgroup_folders("memory"):
            for limit in _numbers(folder / "memory.max", folder / "memory.limit_in_bytes"):
                rooms.append(SHARE_OF_MACHINE * (limit - used.rss + used.shared))
    return max(int(min(rooms)), 0)


def cpus_by_affinity() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def within_quota(n_cpus: int) -> int:
    """As many of these CPUs as the container's quota allows."""
    counts = [n_cpus]
    for folder in _cgroup_folders("cpu"):
        version_1 = folder / "cpu.cfs_quota_us", folder / "cpu.cfs_period_us"
        for found in (_numbers(folder / "cpu.max"), _numbers(*version_1)):
            if len(found) == 2:
                quota, period = found
                counts.append(math.ceil(quota / period))
    return max(min(counts), 1)


@cache
def physical_cores() -> int:
    import psutil

    return psutil.cpu_count(logical=False) or os.cpu_count() or 1


def is_forked_beside_openmp() -> bool:
    """Whether this process may have inherited the state of GNU OpenMP without its threads."""
    fields = _text(Path("/proc/self/stat")).rpartition(")")[2].split()
    is_forked = bool(fields and int(fields[6]) & FORKED_WITHOUT_EXEC)
    return is_forked and "libgomp" in _text(Path("/proc/self/maps"))


def _cgroup_folders(controller: str) -> Iterator[Path]:
    """This process's control group, in version 1 or 2, and all above it. Each may set a limit."""
    for line in _text(Path("/proc/self/cgroup")).splitlines() or ["0::/", f"1:{controller}:/"]:
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            root, own = CGROUPS / controller if controllers else CGROUPS, Path(group.lstrip("/"))
            yield from (root / folder for folder in (own, *own.parents))


def _numbers(*files: Path) -> list[int]:
    """The whole numbers in those of the files that exist. "max" and -1 mean no limit."""
    return [int(word) for file in files for word in _text(file).split() if word.isdigit()]


def _text(file: Path) -> str:
    try:
        return file.read_text(errors="replace")
    except OSError:
        return ""
