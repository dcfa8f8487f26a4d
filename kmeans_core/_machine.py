"""What this process may use of the machine, whose container may set lower limits."""

import sys
from collections.abc import Iterator
from pathlib import Path

# Others want the machine's memory too, but a limit on this process is its own.
SHARE_OF_MACHINE, SHARE_OF_LIMIT = 0.5, 0.75
CGROUPS = Path("/sys/fs/cgroup")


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
        return file.read_text()
    except OSError:
        return ""
