"""Weighted draws of many rows at once, for k-means||.

Each row gets an exponential key from its own place in one random stream, and the least keys win
(Efraimidis and Spirakis, 2006). So a draw does not depend on how the rows are cut up.
"""

import numpy as np

from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.queries import nearest_with_distances, totals_by_label
from kmeans_core._engines.protocol import Draw
from kmeans_core._typing import Floats

ROWS_AT_ONCE = 1 << 19


class CandidateDraws:
    """Each row's nearest candidate so far. `first_row` is the number of row 0 in the stream."""

    def __init__(self, samples: Samples, first_row: int = 0) -> None:
        self._samples, self._first_row, self._n_seen = samples, first_row, 0
        self._nearest = np.zeros(samples.n_samples, np.int32)
        self._distances = np.full(samples.n_samples, np.inf)

    def draw(self, candidates: Floats, seed: list[int], count: int) -> Draw:
        """As `Engine.draw`."""
        samples, k = self._samples, len(candidates)
        stream = np.random.Generator(np.random.PCG64(seed).advance(self._first_row))
        found = Draw(np.zeros(0), np.zeros(0, np.intp), np.zeros(k))
        for first in range(0, samples.n_samples, ROWS_AT_ONCE):
            part = slice(first, min(first + ROWS_AT_ONCE, samples.n_samples))
            rates = np.ones(part.stop - first) if samples.weights is None else samples.weights[part]
            won: Floats = np.zeros(0)
            if k:
                self._meet(candidates, part)
                distances = self._distances[part]
                won = totals_by_label(self._nearest[part], rates, k)
                rates = rates * np.where(distances > samples.metric.rounding, distances, 0)
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                keys = -np.log1p(-stream.random(len(rates))) / rates
            rows = np.argpartition(keys, min(count, len(keys) - 1))[:count]
            rows = rows[keys[rows] < np.inf]
            found = found.merged(Draw(keys[rows], self._first_row + first + rows, won), count)
        self._n_seen = k
        return found

    def _meet(self, candidates: Floats, part: slice) -> None:
        if self._n_seen < len(candidates):
            rows = self._samples
            if rows.n_samples > ROWS_AT_ONCE:
                rows = rows.subset(np.r_[part], weighted=False)
            labels, distances = nearest_with_distances(rows, candidates[self._n_seen :])
            nearer = distances < self._distances[part]
            np.copyto(self._nearest[part], self._n_seen + labels, where=nearer)
            np.copyto(self._distances[part], distances, where=nearer)
