"""The kernels for one dimension."""

import numpy as np

from kmeans_core._backend import kernels
from kmeans_core._data.samples import Samples
from kmeans_core._typing import Floats, Indices, Labels

MAX_SHORT_LINE = kernels.MAX_SHORT_LINE


class Line:
    """Ascending values with positive weights, and the `fixed` cuts that every solution has.

    Each stretch between fixed cuts is measured from its own middle, so that a far one takes no
    digits from the others.
    """

    def __init__(self, values: Floats, weights: Floats, fixed: Indices) -> None:
        offsets = values[(fixed[:-1] + fixed[1:]) // 2].repeat(np.diff(fixed))
        np.subtract(values, offsets, out=offsets)
        begins_stretch = np.zeros(len(values), np.uint8)
        begins_stretch[fixed[:-1]] = True
        self._solver = kernels.Optimal1D(offsets, weights, begins_stretch)

    def cost(self, cuts: Indices) -> float:
        """The sum of squares of the clusters between these cuts, which include the fixed ones."""
        return self._solver.cost(cuts)

    def best_cuts(self, penalty: float) -> Indices:
        return self._solver.best_cuts(penalty)


def solve_short_lines(
    lines: Samples, weights: Samples | None, n_clusters: int
) -> tuple[Floats, Labels, Floats]:
    """The optimal centres, the labels and the inertia of each row of `lines`."""
    solved = kernels.ShortLines(lines.rows, None if weights is None else weights.rows, n_clusters)
    return solved.centers, solved.labels, solved.inertias
