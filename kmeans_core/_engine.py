"""The engine: all that the Lloyd loop asks of the rows."""

from collections.abc import Iterator

import numpy as np

from ._backend import kernels
from ._data import Data
from ._screens import choose_screen
from ._validation import Floats, Indices, Labels

# Under cosine, a row this near its centre differs from it by rounding alone.
COSINE_ROUNDING = 1e-13


class Engine:
    """Labels and exact sums of in-memory rows, kept current as the centres move."""

    def __init__(self, data: Data, n_clusters: int, resident: bool = True) -> None:
        self.data = data
        self._survey = data.survey()
        self.screen = choose_screen(data, n_clusters, resident)
        self.reset()

    def reset(self) -> None:
        """Begin a new run. Labels handed out before stay as they are."""
        self.screen.forget()
        self._table: kernels.Centers | None = None
        self._sums: kernels.Sums | None = None

    @property
    def labels(self) -> Labels:
        """The engine's own array, which the next `assign` of this run overwrites."""
        return self.screen.labels

    def assign(self, centers: Floats) -> float:
        """Give each row its nearest centre. Returns the centres' summed squared movement."""
        table = kernels.Centers(centers, self.data.rows)
        if self._table is None or self._table.n_clusters != len(centers):
            shift, self._sums = np.inf, None
        else:
            shift = table.squared_shift(self._table)
        if shift:
            self._label(table)
        self._table = table
        return shift

    def _label(self, table: "kernels.Centers") -> None:
        self.screen.assign(table)

    def means(self) -> tuple[Floats, Floats]:
        """The mean and the weight of each cluster. A cluster without weight has mean zero."""
        assert self._table is not None
        if self._sums is None:
            self._sums = kernels.Sums(
                self.data.rows, self._survey, self._table.n_clusters, self.data.dtype
            )
        self._sums.recount(self.labels)
        return self._sums.means(), self._sums.weights

    def means_after(self, transfers: list[tuple[int, int]]) -> tuple[Floats, Floats]:
        """Like the last `means`, with each (row, cluster) counted in that cluster instead."""
        assert self._sums is not None
        for row, cluster in transfers:
            self._sums.transfer(row, cluster)
        return self._sums.means(), self._sums.weights

    def cost(self) -> float:
        """The weighted sum of each row's deciding distance to its centre."""
        return self._residuals(False).total()

    def distances(self) -> Floats:
        return self._residuals(True).distances

    def row_costs(self) -> Floats:
        distances = self.distances()
        if self.data.weights is not None:
            distances *= self.data.weights
        return distances

    def _residuals(self, keep_distances: bool) -> "kernels.Residuals":
        assert self._table is not None
        return kernels.Residuals(self.data.rows, keep_distances).measure(self._table, self.labels)

    def farthest(self, count: int) -> Iterator[tuple[int, int, float]]:
        """(row, label, weight) of each of `farthest_rows`."""
        weights = self.data.weights
        for row in farthest_rows(self.data, self.distances(), count).tolist():
            yield row, int(self.labels[row]), 1.0 if weights is None else float(weights[row])


def farthest_rows(data: Data, distances: Floats, count: int) -> Indices:
    """The weighted rows farthest from their centres, farthest first, the lowest on a tie.

    Rows that sit on their centre are left out. `distances` is overwritten.
    """
    if data.weights is not None:
        distances[data.weights == 0] = 0
    # Block maxima give a threshold without a partition of all rows.
    block = 1 + len(distances) // (8 * count)
    peaks = np.maximum.reduceat(distances, np.arange(0, len(distances), block))
    threshold = np.sort(peaks)[-count] if count <= len(peaks) else 0
    rows = np.flatnonzero(distances >= max(threshold, COSINE_ROUNDING if data.cosine else 5e-324))
    return rows[np.argsort(-distances[rows], kind="stable")[:count]]
