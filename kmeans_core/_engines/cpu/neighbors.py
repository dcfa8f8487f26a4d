"""The engine in which a row sees only the neighbours of its centre."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from kmeans_core._backend import kernels
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.engine import CpuEngine
from kmeans_core._engines.protocol import Transfer
from kmeans_core._typing import Floats, Labels

N_NEIGHBORS = 24
# They are sought among the centres nearest the middle of their cell: this many times its own.
CANDIDATES_PER_CENTER, FEWEST_CANDIDATES = 4, 512
# Their table takes 12 bytes each, out of this and a copy of the centres.
TABLE_BYTES, FEWEST_NEIGHBORS = 24 << 20, 3
PASSES_PER_SEARCH = 10


class NeighborEngine(CpuEngine):
    """Its labels start as given, and improve. Each cell's centres lie between two `bounds`."""

    def __init__(self, samples: Samples, labels: Labels, bounds: list[int]) -> None:
        super().__init__(samples, bounds[-1], keeps_state=False)
        self._labels, self._bounds, self._passes_left = labels, bounds, 0
        k = bounds[-1]
        affordable = (TABLE_BYTES // k + 8 * samples.n_features) // 12
        shape = k, min(max(affordable, FEWEST_NEIGHBORS), N_NEIGHBORS, k)
        self._neighbors, self._gaps = np.empty(shape, np.int32), np.empty(shape)

    @property
    def _screened_labels(self) -> Labels:
        return self._labels

    def _label(self, prepared: "kernels.Centers") -> None:
        if not self._passes_left:
            self._find_neighbors()
            self._passes_left = PASSES_PER_SEARCH
        self._passes_left -= 1
        kernels.NeighborSearch().relabel(
            self.samples.rows, prepared, self._labels, self._neighbors, self._gaps
        )

    def means(self, transfers: Sequence[Transfer] = ()) -> tuple[Floats, Floats]:
        # A centre that jumps to a row is nobody's neighbour yet, so the row must be put there.
        for row, cluster in transfers:
            self._labels[row], self._passes_left = cluster, 0
        return super().means()

    def _find_neighbors(self) -> None:
        centers = self._centers
        sizes = np.diff(self._bounds)
        middles = np.add.reduceat(centers, self._bounds[:-1], dtype=float) / sizes[:, None]
        points = self.samples.metric.repair(middles, centers[self._bounds[:-1]])
        count = min(max(CANDIDATES_PER_CENTER * int(sizes.mean()), FEWEST_CANDIDATES), len(centers))
        nearby = self._nearest(points, centers, count)[0]
        for (first, stop), candidates in zip(pairwise(self._bounds), nearby, strict=True):
            places, gaps = self._nearest(
                centers[first:stop], centers[candidates], self._gaps.shape[1]
            )
            self._neighbors[first:stop], self._gaps[first:stop] = candidates[places], gaps

    def _nearest(self, points: Floats, centers: Floats, count: int) -> tuple[Labels, Floats]:
        rows = self.samples.of_points(points).rows
        return kernels.TopNearest(rows, kernels.Centers(centers, rows), count).rank()
