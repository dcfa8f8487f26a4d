"""How many threads a call may use."""

import os
import time

from kmeans_core._backend import FORKED_BESIDE_OPENMP, kernels
from kmeans_core._machine import cpus_by_affinity, physical_cores, within_quota

# More threads than this gain nothing, and OpenMP ends the process when it cannot start them.
MAX_THREADS = max(os.cpu_count() or 1, 64)
# Affinity and quotas can change, but reading them takes longer than a small call.
SECONDS_BETWEEN_LOOKS = 1.0

# GNU OpenMP hangs in a forked child once its parent has used threads.
_threaded_process = os.getpid() if kernels.has_openmp() and not FORKED_BESIDE_OPENMP else None


class _Limits:
    """What the machine allowed at the last look."""

    def __init__(self) -> None:
        self.stale_at = time.monotonic() + SECONDS_BETWEEN_LOOKS
        # If OpenMP pins its threads, this one's affinity is no longer that of the process.
        self.n_cpus = within_quota(kernels.N_CPUS if kernels.PINS_THREADS else cpus_by_affinity())
        self.n_cores = min(self.n_cpus, physical_cores())
        # OpenMP starts with all CPUs, and libraries such as PyTorch set all physical cores.
        # Any other count is someone's choice, as is the one that the environment names.
        named = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
        unasked = kernels.N_CPUS, os.cpu_count(), physical_cores()
        self.unchosen = [count for count in unasked if str(count) != named]


_limits: _Limits | None = None


def thread_count(requested: int | None) -> int:
    """The size of the team for a value of `n_threads`."""
    global _limits
    if os.getpid() != _threaded_process:
        return 1
    if requested is not None and requested > 0:
        return min(requested, MAX_THREADS)
    if _limits is None or time.monotonic() > _limits.stale_at:
        _limits = _Limits()
    if requested is not None:
        return _limits.n_cpus
    count = kernels.default_threads()
    return min(count, _limits.n_cores if count in _limits.unchosen else MAX_THREADS)
