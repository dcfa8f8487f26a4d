"""The BalancedKMeans estimator."""

from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike

from kmeans_core._algorithms.lloyd import Run, lloyd
from kmeans_core._algorithms.monitor import Callback, Monitor
from kmeans_core._algorithms.seeding import Init, count_starts, initial_centers
from kmeans_core._backend import kernels
from kmeans_core._data.checks import Floats, Table, refuse_many_rows
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.engine import CpuEngine
from kmeans_core._estimator import CenterEstimator
from kmeans_core._parameters import RULES, Rule, is_integer
from kmeans_core._random import Seed, lasting_state

# The flow keeps a queue for each pair of clusters.
MAX_BALANCED_CLUSTERS = 4096
# Starts are compared on a sample, and each later stage has this many times the rows.
SAMPLE_ROWS, SAMPLE_ROWS_PER_CLUSTER, GROWTH = 10_000, 100, 3
# "auto" makes as many starts, up to ten, as fit this many (row, centre, column) steps a pass.
STARTS_BUDGET = 6e7


class Stage(NamedTuple):
    rows: Samples
    limits: tuple[int, int]  # scaled to these rows


class LimitedEngine(CpuEngine):
    """An engine whose labels are the cheapest within size limits."""

    def __init__(self, samples: Samples, limits: tuple[int, int], prices: Floats) -> None:
        self._limits, self.prices = limits, prices
        super().__init__(samples, len(prices) - 1, keeps_state=False)

    def reset(self) -> None:
        super().reset()
        self._flow: kernels.Flow | None = None

    def _label(self, table: "kernels.Centers") -> None:
        if self._flow is None:
            labels = self.screen.assign(table)
            self._flow = kernels.Flow(self.samples.rows, labels, self.prices, *self._limits)
        self._flow.solve(table)


class BalancedKMeans(CenterEstimator):
    """K-means with limits on the number of rows in each cluster.

    The limits hold exactly in `labels_`, which are the cheapest labels for the final centres.
    `predict`, `transform` and `score` know only the centres, so they work on any batch.

    Parameters
    ----------
    n_clusters : int, default=8
        At most 4096. Memory grows with its square.
    size_min, size_max : int or None, default=None
        The fewest and the most rows in a cluster, whatever their weights. With neither, sizes
        differ by at most one.
    n_init : int or "auto", default="auto"
        The number of starts, which are compared on a sample if X is large. "auto" is ten for
        small samples, falling to one for large.
    tol : float, default=1e-4
        As in `KMeans`. A run also ends when an iteration gains less than this share of inertia.
    init, max_iter, verbose, random_state, n_threads, callback, progress
        As in `KMeans`. Iterations are counted afresh for each start and for all rows.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_, n_features_in_, feature_names_in_
        As in `KMeans`, for the limited labels.
    """

    _rules: ClassVar[dict[str, Rule]] = {
        **RULES,
        "n_clusters": (
            lambda v: is_integer(v) and 1 <= v <= MAX_BALANCED_CLUSTERS,
            f"an integer from 1 to {MAX_BALANCED_CLUSTERS}",
        ),
    }
    n_iter_: int

    def __init__(
        self,
        n_clusters: int = 8,
        size_min: int | None = None,
        size_max: int | None = None,
        *,
        init: Init = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Seed = None,
        n_threads: int | None = None,
        callback: Callback | None = None,
        progress: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.size_min = size_min
        self.size_max = size_max
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads
        self.callback = callback
        self.progress = progress

    def fit(self, X: Table, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X, which may be dense, sparse or a frame. `y` is ignored."""
        samples, columns = self._training_data(X, sample_weight)
        samples.require_rows(self.n_clusters)
        refuse_many_rows(samples.n_samples, "BalancedKMeans")
        limits, rng = self._limits(samples.n_samples), lasting_state(self.random_state)
        if samples.in_file:  # the flow reads rows in no order
            samples = Samples(samples.matrix(), sample_weight, n_threads=self.n_threads)
        first, *later = self._stages(samples, limits, rng)
        with Monitor(samples, self.callback, self.verbose, self.progress) as monitor:
            run, prices = self._best_start(first, rng, monitor)
            for stage in later:
                run = self._run(stage, run.centers, prices, monitor)
        return self._adopt(
            cluster_centers_=run.centers,
            labels_=run.labels,
            inertia_=samples.to_inertia(run.cost),
            n_iter_=run.n_iter,
            **columns,
        )

    def _limits(self, n: int) -> tuple[int, int]:
        k = int(self.n_clusters)
        if self.size_min is None and self.size_max is None:
            return n // k, -(-n // k)
        least, most = int(self.size_min or 0), int(self.size_max or n)
        if least > most and self.size_max:
            raise ValueError(f"size_min={least} exceeds size_max={most}.")
        if least * k > n:
            raise ValueError(f"{k} clusters of size_min={least} need {least * k} rows; X has {n}.")
        if most * k < n:
            raise ValueError(f"{k} clusters of size_max={most} hold {most * k} rows; X has {n}.")
        return least, min(most, n)

    def _stages(self, samples: Samples, limits: tuple[int, int], rng: RandomState) -> list[Stage]:
        """Growing samples, which bring centres and prices close before all rows are used."""
        n, size = (
            samples.n_samples,
            max(SAMPLE_ROWS, SAMPLE_ROWS_PER_CLUSTER * int(self.n_clusters)),
        )
        stages = []
        # A sample could miss the few rows that have weight.
        while 2 * size < n and samples.weighted_rows() is None:
            scaled = limits[0] * size // n, -(-limits[1] * size // n)
            stages.append(Stage(samples.sample(size, rng), scaled))
            size *= GROWTH
        return [*stages, Stage(samples, limits)]

    def _best_start(self, stage: Stage, rng: RandomState, monitor: Monitor) -> tuple[Run, Floats]:
        rows, k = stage.rows, int(self.n_clusters)
        affordable = int(np.clip(STARTS_BUDGET / (rows.n_samples * rows.rows.row_cost * k), 1, 10))
        best = None
        for _ in range(count_starts(self.init, self.n_init, affordable, affordable)):
            start, prices = initial_centers(rows, k, self.init, rng), np.zeros(k + 1)
            run = self._run(stage, start, prices, monitor)
            if best is None or run.cost < best[0].cost:
                best = run, prices
            if monitor.stopped:
                break
        assert best is not None
        return best

    def _run(self, stage: Stage, start: Floats, prices: Floats, monitor: Monitor) -> Run:
        monitor.phase("iterating", self.max_iter)
        costs = [np.inf]

        def is_done(iteration: int, centers: Floats, engine: CpuEngine) -> bool:
            # Limits tie the clusters together, so they creep on long after the gains have ended.
            costs.append(engine.cost())
            stopped = bool(monitor) and monitor.observe(iteration, centers, engine)
            return stopped or costs[-2] - costs[-1] < self.tol * costs[-1]

        max_iter = 0 if monitor.stopped else int(self.max_iter)
        threshold = self.tol * stage.rows.variance()
        return lloyd(LimitedEngine(*stage, prices), start, max_iter, threshold, is_done)
