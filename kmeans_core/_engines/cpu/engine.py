"""The engine: all that the Lloyd loop asks of the rows."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import RandomState

from kmeans_core._algorithms.seeding import Init, initial_centers
from kmeans_core._backend import kernels
from kmeans_core._data.checks import Floats, Labels
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.queries import choose_screen, nearest_with_cost

# Under cosine, a row this near its centre differs from it by rounding alone.
COSINE_ROUNDING = 1e-13
# A file of more values than this is seeded on a sample, so that it is not read for each seed.
LARGE_FILE_VALUES = 1 << 27
SAMPLE_VALUES, SAMPLE_ROWS_PER_CLUSTER = 1 << 23, 32

# (distance, row, label, weight)
FarRow = tuple[float, int, int, float]


class CpuEngine:
    """Labels and exact sums of the rows, kept current as the centres move."""

    def __init__(self, samples: Samples, n_clusters: int, keeps_state: bool = True) -> None:
        self.samples = samples
        samples.survey()
        self.screen = choose_screen(samples, n_clusters, keeps_state)
        self.reset()

    @staticmethod
    def label_once(samples: Samples, centers: Floats) -> tuple[Labels, float]:
        """Labels and their cost, where no run follows."""
        return nearest_with_cost(samples, centers)

    def start(
        self, n_clusters: int, init: Init, rng: RandomState, on_seed: Callable[[], object] | None
    ) -> Floats:
        samples, d = self.samples, self.samples.n_features
        reads_rows = callable(init) or (isinstance(init, str) and init == "k-means++")
        if reads_rows and samples.in_file and samples.n_samples * d > LARGE_FILE_VALUES:
            samples = samples.sample(
                max(SAMPLE_VALUES // d, SAMPLE_ROWS_PER_CLUSTER * n_clusters), rng
            )
        screen = self.screen if samples is self.samples else None
        return initial_centers(samples, n_clusters, init, rng, screen, on_seed)

    def reset(self) -> None:
        """Begin a new run. Labels handed out before stay as they are."""
        self.screen.forget()
        self._table: kernels.Centers | None = None
        self._sums: kernels.Sums | None = None
        self._counted = False  # whether the last pass brought the sums up to date

    @property
    def labels(self) -> Labels:
        """The engine's own array, which the next `assign` of this run overwrites."""
        return self.screen.labels

    def assign(self, centers: Floats) -> float:
        """Give each row its nearest centre. Returns the centres' summed squared movement."""
        table = kernels.Centers(centers, self.samples.rows)
        if self._table is None or self._table.n_clusters != len(centers):
            shift, self._sums = np.inf, None
        else:
            shift = table.squared_shift(self._table)
        if shift:
            self._label(table)
        self._table = table
        return shift

    def _label(self, table: "kernels.Centers") -> None:
        sums = self._sums_for(table)
        self.screen.assign(table, None, sums)
        self._counted = sums.joins_passes

    def _sums_for(self, table: "kernels.Centers") -> "kernels.Sums":
        if self._sums is None:
            self._sums = self.samples.new_sums(table.n_clusters, self.samples.dtype)
        return self._sums

    def sums(self, transfers: Sequence[tuple[int, int]] = ()) -> "kernels.Sums":
        """The clusters' sums, with each (row, cluster) of `transfers` counted there instead."""
        assert self._table is not None
        sums = self._sums_for(self._table)
        if not self._counted:
            sums.recount(self.labels)
        self._counted = self._counted and not transfers
        for row, cluster in transfers:
            sums.transfer(row, cluster)
        return sums

    def means(self, transfers: Sequence[tuple[int, int]] = ()) -> tuple[Floats, Floats]:
        """The mean and the weight of each cluster. A cluster without weight has mean zero."""
        sums = self.sums(transfers)
        return sums.means(), sums.weights

    def cost(self) -> float:
        """The weighted sum of each row's deciding distance to its centre."""
        return self._residuals(False).total()

    def distances(self) -> Floats:
        return self._residuals(True).distances

    def row_costs(self) -> Floats:
        distances = self.distances()
        if self.samples.weights is not None:
            distances *= self.samples.weights
        return distances

    def _residuals(self, keep_distances: bool) -> "kernels.Residuals":
        assert self._table is not None
        return kernels.Residuals(self.samples.rows, keep_distances).measure(
            self._table, self.labels
        )

    def farthest(self, count: int) -> list[FarRow]:
        assert self._table is not None
        return farthest_rows(self.samples, self._table, self.labels, count)


def farthest_rows(
    samples: Samples, table: "kernels.Centers", labels: Labels, count: int
) -> list[FarRow]:
    """The weighted rows farthest from their centres, farthest first, the lowest on a tie.

    Rows that sit on their centre are left out.
    """
    # Block maxima narrow the search, so that no distance is kept for each row.
    peaks = kernels.Residuals(samples.rows, False, True).measure(table, labels).block_peaks
    blocks = np.sort(np.argsort(-peaks, kind="stable")[:count])
    rows = (blocks[:, None] * kernels.BLOCK_ROWS + np.arange(kernels.BLOCK_ROWS)).ravel()
    rows = rows[rows < samples.n_samples]
    part = samples.subset(rows)
    distances = kernels.Residuals(part.rows, True).measure(table, labels[rows]).distances
    weights = np.ones(len(rows)) if part.weights is None else part.weights
    far = np.flatnonzero((distances > (COSINE_ROUNDING if samples.cosine else 0)) & (weights > 0))
    if len(blocks) == count:
        far = far[distances[far] >= peaks[blocks].min()]
    far = far[np.argsort(-distances[far], kind="stable")[:count]]
    columns = distances[far], rows[far], labels[rows[far]], weights[far]
    return list(zip(*(column.tolist() for column in columns), strict=True))
