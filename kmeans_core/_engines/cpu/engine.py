"""The engine for rows that this process can read."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from kmeans_core._backend import kernels
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.draws import CandidateDraws
from kmeans_core._engines.cpu.planning import plan_run
from kmeans_core._engines.cpu.queries import farthest_rows, nearest_with_cost
from kmeans_core._engines.cpu.sums import AnySums, grid_of, new_sums
from kmeans_core._engines.protocol import Draw, FarRow, Transfer
from kmeans_core._typing import Floats, Indices, Labels

Seeder = kernels.Seeder | kernels.MergedSeeder


class CpuEngine:
    """An `Engine`, with the further questions that only rows within reach can answer."""

    distributed: ClassVar[bool] = False

    def __init__(
        self,
        samples: Samples,
        n_clusters: int,
        *,
        keeps_state: bool = True,
        screened: Samples | None = None,
    ) -> None:
        """`screened` are the rows to label and sum, if others stand in for the samples."""
        self.samples, self._keeps_state = samples, keeps_state
        self._screened = screened or samples
        self._plan_for(n_clusters)
        self.reset()

    def _plan_for(self, n_clusters: int) -> None:
        rows = self._screened
        sum_bytes = grid_of(rows).bytes_per_cluster(rows)
        self._plan = plan_run(rows, n_clusters, sum_bytes, self._keeps_state)
        self._screen = self._plan.make_screen(rows)
        self._sums_fit = self._plan.memory.n_summed >= n_clusters

    @staticmethod
    def label_once(samples: Samples, centers: Floats) -> tuple[Labels, float]:
        return nearest_with_cost(samples, centers)

    def reset(self) -> None:
        self._screen.forget()
        self._prepared: kernels.Centers | None = None
        self._centers: Floats = np.zeros((0, 0))
        self._sums: AnySums | None = None
        self._cost: float | None = None
        self._draws: CandidateDraws | None = None
        self._counted = False  # whether the last pass brought the sums up to date

    @property
    def labels(self) -> Labels:
        return self._screened_labels

    @property
    def _screened_labels(self) -> Labels:
        return self._screen.labels

    def assign(self, centers: Floats) -> float:
        if centers is self._centers:
            return 0.0
        prepared = kernels.Centers(centers, self.samples.rows, self._prepared)
        if self._prepared is None or self._prepared.n_clusters != len(centers):
            self._sums = self._draws = None
            if len(centers) > self._screen.max_clusters:
                self._plan_for(len(centers))
        self._centers, self._cost = centers, None
        if prepared.shift:
            self._label(prepared)
        self._prepared = prepared
        return prepared.shift

    def _label(self, prepared: "kernels.Centers") -> None:
        sums = self._current_sums()
        self._counted = False
        self._screen.assign(prepared, sums=sums if isinstance(sums, kernels.Sums) else None)
        self._counted = sums.joins_passes

    def _current_sums(self) -> AnySums:
        if self._sums is None:
            self._sums = self._new_sums(len(self._centers))
        return self._sums

    def _new_sums(self, n_clusters: int) -> AnySums:
        n_summed = n_clusters if self._sums_fit else self._plan.memory.n_summed
        return new_sums(self._screened, n_clusters, self.samples.dtype, n_summed)

    def _counted_sums(self, transfers: Sequence[Transfer]) -> AnySums:
        sums = self._current_sums()
        if not self._counted:
            sums.recount(self._screened_labels)
        self._counted = self._counted and not transfers
        for row, cluster in transfers:
            sums.transfer(row, cluster)
        return sums

    def means(self, transfers: Sequence[Transfer] = ()) -> tuple[Floats, Floats]:
        sums = self._counted_sums(transfers)
        means = sums.means()
        if transfers and self.samples.fill is not None:
            # A row that becomes a centre has its missing cells filled.
            means, (rows, clusters) = means.copy(), np.transpose(transfers)
            means[clusters] = self.samples.take(rows)
        return means, sums.weights

    def cost(self) -> float:
        assert self._prepared is not None
        if self._cost is None:
            residuals = kernels.Residuals(self.samples.rows)
            self._cost = residuals.measure(self._prepared, self.labels).total()
        return self._cost

    def farthest(self, count: int) -> list[FarRow]:
        return farthest_rows(self.samples, self._centers, self.labels, count)

    def draw(self, candidates: Floats, seed: list[int], count: int) -> Draw:
        if self._draws is None:
            self._draws = CandidateDraws(self.samples)
        return self._draws.draw(candidates, seed, count)

    def row_costs(self) -> Floats:
        """Each row's share of `cost`."""
        assert self._prepared is not None
        residuals = kernels.Residuals(self.samples.rows, keep_distances=True)
        costs = residuals.measure(self._prepared, self.labels).distances
        if self.samples.weights is not None:
            costs *= self.samples.weights
        return costs

    def halves(self, items: Indices) -> list[tuple[Indices, float]]:
        """For clusters 0 and 1 of two: the items that stand for their rows, and their cost."""
        return kernels.split_in_two(items, self.labels, self.row_costs())

    @property
    def seeding_rereads(self) -> bool:
        """Whether k-means++ has no copy of the rows, and so reads them all for each seed."""
        return not self._screen.keeps_rows

    def seeder(self, n_clusters: int, n_trials: int, first: int) -> Seeder:
        """Greedy k-means++ from row `first`, on the screen's copy of the rows if it has one."""
        return self._new_seeder(n_clusters, n_trials, first)

    def _new_seeder(self, n_clusters: int, n_trials: int, first: int) -> "kernels.Seeder":
        screen, rows = self._screen, self._screened.rows
        screen.forget()
        scorer: kernels.TrialScorer | None
        if isinstance(screen, kernels.BruteForceScreen) and not rows.sparse:
            scorer = None
        elif isinstance(screen, kernels.LowDimScreen) and screen.keeps_rows and not rows.missing:
            scorer = kernels.LowDimScorer(screen, n_clusters)
        elif isinstance(screen, kernels.QuantizedScreen) and screen.keeps_rows:
            scorer = kernels.QuantizedScorer(screen, n_clusters)
        elif isinstance(rows, kernels.SparseRows):
            scorer = kernels.SparseScorer(rows, n_trials)
        else:
            scorer = kernels.FloatScorer(rows)
        largest_weight = self._screened.value_range.largest_weight
        return kernels.Seeder(rows, scorer, largest_weight, n_clusters, n_trials, first)
