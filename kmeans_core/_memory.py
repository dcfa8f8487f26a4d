"""How much working memory a call may take when it is not told."""

import sys
from pathlib import Path

AVAILABLE_SHARE = 0.5
# A job with this few values needs too little for the question to be worth its time.
FEW_VALUES = 1 << 23
PLENTY = 1 << 40
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def default_memory(n_values: int) -> int:
    if n_values <= FEW_VALUES:
        return PLENTY
    import psutil

    rooms = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        for kind, size in ((psutil.RLIMIT_DATA, used.data), (psutil.RLIMIT_AS, used.vms)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                rooms.append(limit - size)
        if CONTAINER_LIMIT.exists() and (text := CONTAINER_LIMIT.read_text().strip()).isdigit():
            rooms.append(int(text) - used.rss + used.shared)
    return max(int(AVAILABLE_SHARE * min(rooms)), 0)
