"""How much working memory a call may take when it is not told."""

import sys
from pathlib import Path

# Others want the machine's memory too, but a limit on this process is its own.
SHARE_OF_MACHINE, SHARE_OF_LIMIT = 0.5, 0.75
# A job with this few values needs too little for the question to be worth its time.
FEW_VALUES = 1 << 23
PLENTY = 1 << 40
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def default_memory(n_values: int) -> int:
    if n_values <= FEW_VALUES:
        return PLENTY
    import psutil

    rooms = [SHARE_OF_MACHINE * psutil.virtual_memory().available]
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        for kind, size in ((psutil.RLIMIT_DATA, used.data), (psutil.RLIMIT_AS, used.vms)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                rooms.append(SHARE_OF_LIMIT * (limit - size))
        if CONTAINER_LIMIT.exists() and (text := CONTAINER_LIMIT.read_text().strip()).isdigit():
            rooms.append(SHARE_OF_MACHINE * (int(text) - used.rss + used.shared))
    return max(int(min(rooms)), 0)
