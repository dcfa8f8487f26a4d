"""The engine for clusters of limited size."""

from typing import NamedTuple

from kmeans_core._backend import kernels
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.engine import CpuEngine
from kmeans_core._typing import Floats

# Higher prices, left by an outlier that has since been placed, would round the costs away.
MOST_PRICE_PER_COST = 100


class SizeLimits(NamedTuple):
    """The fewest and the most rows in a cluster."""

    least: int
    most: int


class SizeLimitedEngine(CpuEngine):
    """Its labels are the cheapest within the limits.

    `prices` has a place for each cluster and one more. It is updated in place, and speeds up a
    later engine on similar rows.
    """

    def __init__(self, samples: Samples, limits: SizeLimits, prices: Floats) -> None:
        self._limits, self._prices = limits, prices
        super().__init__(samples, len(prices) - 1, keeps_state=False)

    def reset(self) -> None:
        super().reset()
        self._flow: kernels.Flow | None = None

    def _label(self, prepared: "kernels.Centers") -> None:
        rows, dearest = self.samples.rows, abs(self._prices).max()
        if self._flow is None:
            labels = self._screen.assign(prepared)
            self._flow = kernels.Flow(rows, labels, self._prices, *self._limits)
        self._flow.solve(prepared)
        if dearest == 0:
            # The first update moves the centres far towards balance, so lower prices will do.
            self._prices /= 2
            return
        cost = kernels.Residuals(rows).measure(prepared, self.labels).total()
        if dearest > MOST_PRICE_PER_COST * cost:
            self._prices[:] = 0
            self._flow = kernels.Flow(rows, self.labels, self._prices, *self._limits)
            self._flow.solve(prepared)
