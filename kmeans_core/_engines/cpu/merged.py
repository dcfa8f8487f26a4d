"""The engine for rows that repeat. It labels and sums each distinct row once."""

import math
from collections.abc import Sequence

from kmeans_core._backend import kernels
from kmeans_core._data.checks import MAX_NUMBERED_ROWS
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.engine import CpuEngine
from kmeans_core._engines.cpu.sums import new_sums
from kmeans_core._engines.protocol import Transfer
from kmeans_core._memory import merging_bytes
from kmeans_core._typing import Floats, Labels

# Merging repays its passes, and fits the memory promise, from this many rows for each distinct one.
FEWEST_REPEATS = 4
FEWEST_ROWS = 4096
# Dense distinct rows are copied if there is room, and always out of a file.
MOST_DISTINCT_VALUES = 6 << 20
# The sample is this many runs of rows, so that it touches few of a file's pages.
N_RUNS = 16


class MergedEngine(CpuEngine):
    """Sums are exact, so a distinct row with its count for a weight gives the same centres."""

    def __init__(
        self, samples: Samples, n_clusters: int, equal: "kernels.EqualRows", distinct: Samples
    ) -> None:
        self._equal = equal
        super().__init__(samples, n_clusters, screened=distinct)

    def reset(self) -> None:
        super().reset()
        self._all_labels: Labels | None = None

    @property
    def labels(self) -> Labels:
        if self._all_labels is None:
            self._all_labels = self._equal.spread(self._screen.labels)
        return self._all_labels

    def _label(self, prepared: "kernels.Centers") -> None:
        self._all_labels = None
        super()._label(prepared)

    def means(self, transfers: Sequence[Transfer] = ()) -> tuple[Floats, Floats]:
        if not transfers:
            return super().means()
        # A transfer parts one row from its equals.
        sums = new_sums(self.samples, len(self._centers), self.samples.dtype)
        sums.recount(self.labels)
        for row, cluster in transfers:
            sums.transfer(row, cluster)
        return sums.means(), sums.weights

    def seeder(self, n_clusters: int, n_trials: int, first: int) -> "kernels.MergedSeeder":
        seeder = self._new_seeder(n_clusters, n_trials, self._equal.distinct_row(first))
        return kernels.MergedSeeder(seeder, self._equal)


def merging_engine(samples: Samples, n_clusters: int) -> CpuEngine:
    """It merges equal rows if there are many. The values alone decide that, not their container."""
    n = samples.n_samples
    is_plain = samples.weights is None and samples.fill is None
    if not is_plain or not FEWEST_ROWS <= n <= MAX_NUMBERED_ROWS or n_clusters == 1:
        return CpuEngine(samples, n_clusters)
    most = n // FEWEST_REPEATS
    if not samples.sparse:
        most = min(most, MOST_DISTINCT_VALUES // samples.n_features)
    if kernels.estimate_distinct(samples.rows, N_RUNS, math.isqrt(n) // 2) <= most:
        equal = kernels.EqualRows(samples.rows)
        if equal.find(most):
            needed = merging_bytes(n, len(equal.firsts) * samples.n_features)
            copies = not samples.sparse and (samples.in_file or needed <= samples.memory)
            left = samples.memory - (needed if copies else merging_bytes(n, 0))
            distinct = samples.counted(equal.firsts, equal.counts, copies, max(left, 1))
            if equal.confirm(distinct.rows, copies):
                return MergedEngine(samples, n_clusters, equal, distinct)
        del equal  # before the engine takes its memory
    return CpuEngine(samples, n_clusters)
