"""The BisectingKMeans estimator."""

from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike, NDArray

from kmeans_core._algorithms.lloyd import lloyd, iterate
from kmeans_core._algorithms.monitor import Callback, Monitor
from kmeans_core._algorithms.seeding import Init, initial_centers
from kmeans_core._backend import kernels
from kmeans_core._data.checks import Floats, Indices, Labels, Table, warn_of_unused_clusters
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.engine import CpuEngine
from kmeans_core._engines.cpu.queries import nearest
from kmeans_core._estimator import CenterEstimator
from kmeans_core._parameters import RULES, SEEDING_METHOD, Rule
from kmeans_core._random import Seed, lasting_state

# A later start of a split must beat the best by this much, so that rounding does not decide.
CLEARLY_LOWER = 1 - 1e-6


class Leaf(NamedTuple):
    rows: Indices
    center: Floats
    cost: float
    link: tuple[int, int] | None  # the split that made it, and its side


class BisectingKMeans(CenterEstimator):
    """Divisive k-means: split one cluster in two until there are enough.

    Labels follow the tree of splits, so a row's centre is not always its nearest. `transform`
    and `score` use the final centres alone.

    Parameters
    ----------
    n_clusters, random_state, max_iter, verbose, copy_x, algorithm, n_threads, progress
        As in `KMeans`.
    init : "random", "k-means++" or callable, default="random"
        The start of each split.
    n_init : int, default=1
        The starts of each split; the best is kept.
    tol : float, default=1e-4
        As in `KMeans`, against the variance of the cluster being split.
    bisecting_strategy : "biggest_inertia" or "largest_cluster", default="biggest_inertia"
        Which cluster to split next. A cluster of identical rows comes last.
    callback : callable or None, default=None
        Called as `callback(n_splits, centers, inertia)` after each split. A true result ends
        the fit with the clusters so far.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_features_in_, feature_names_in_
        As in `KMeans`, for the labels of the tree, whose leaves are numbered left to right.
    """

    _rules: ClassVar[dict[str, Rule]] = {**RULES, "init": SEEDING_METHOD, "n_init": RULES["n"]}
    # For each split its two centres, and where each side leads: to a later split, or to ~label.
    _split_centers_: Floats
    _split_children_: NDArray[np.int64]

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Init = "random",
        n_init: int = 1,
        random_state: Seed = None,
        max_iter: int = 300,
        verbose: int = 0,
        tol: float = 1e-4,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        bisecting_strategy: str = "biggest_inertia",
        n_threads: int | None = None,
        callback: Callback | None = None,
        progress: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.random_state = random_state
        self.max_iter = max_iter
        self.verbose = verbose
        self.tol = tol
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.bisecting_strategy = bisecting_strategy
        self.n_threads = n_threads
        self.callback = callback
        self.progress = progress

    def fit(self, X: Table, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X, which may be dense, sparse or a frame. `y` is ignored."""
        samples, columns = self._training_data(X, sample_weight)
        samples.require_rows(self.n_clusters)
        samples = samples.drop_unused_columns(self.init)
        rows = samples.weighted_part()
        with Monitor(samples, self.callback, self.verbose, self.progress) as monitor:
            leaves, split_centers, children = self._grow(rows, monitor)
        labels = np.empty(rows.n_samples, np.int32)
        for label, leaf in enumerate(leaves):
            labels[leaf.rows] = label
            if leaf.link:
                children[leaf.link] = ~label
        n_used = sum(len(leaf.rows) > 0 for leaf in leaves)
        if n_used < len(leaves):
            warn_of_unused_clusters(n_used, len(leaves))
        return self._adopt(
            cluster_centers_=samples.restore_columns(np.array([leaf.center for leaf in leaves])),
            labels_=labels if rows is samples else _descend(samples, split_centers, children),
            inertia_=samples.to_inertia(sum(leaf.cost for leaf in leaves)),
            _split_centers_=samples.restore_columns(split_centers),
            _split_children_=children,
            **columns,
        )

    def _grow(
        self, samples: Samples, monitor: Monitor
    ) -> tuple[list[Leaf], Floats, NDArray[np.int64]]:
        n_splits, rng = int(self.n_clusters) - 1, lasting_state(self.random_state)
        split_centers = np.empty((n_splits, 2, samples.n_features), samples.dtype)
        children = np.empty((n_splits, 2), np.int64)
        leaves = [Leaf(np.arange(samples.n_samples), samples.take([0])[0], np.inf, None)]
        if n_splits == 0:
            run = lloyd(CpuEngine(samples, 1), samples.take([0]), 1, 0)
            return (
                [leaves[0]._replace(center=run.centers[0], cost=run.cost)],
                split_centers,
                children,
            )
        by_size, scores = self.bisecting_strategy == "largest_cluster", [0.0]
        monitor.phase("splitting", n_splits)
        for split in range(n_splits):
            place = scores.index(max(scores))
            parent = leaves[place]
            if parent.link:
                children[parent.link] = split
            halves = leaves[place : place + 1] = self._halves(samples, parent, split, rng)
            scores[place : place + 1] = [
                len(half.rows) if by_size and half.cost else half.cost for half in halves
            ]
            split_centers[split] = [half.center for half in halves]
            if monitor:
                inertia = samples.to_inertia(sum(leaf.cost for leaf in leaves))
                monitor.say(f"Split {split + 1}, inertia {inertia}.")
                if monitor.step(split + 1, np.array([leaf.center for leaf in leaves]), inertia):
                    break
        return leaves, split_centers[: split + 1], children[: split + 1]

    def _halves(self, samples: Samples, leaf: Leaf, split: int, rng: RandomState) -> list[Leaf]:
        if leaf.cost == 0 or len(leaf.rows) < 2:
            # Nothing can be told apart: every row ties, and so goes left.
            center = samples.take(leaf.rows)[0] if len(leaf.rows) == 1 else leaf.center
            return [
                Leaf(rows, center, 0.0, (split, side))
                for side, rows in enumerate((leaf.rows, leaf.rows[:0]))
            ]
        if leaf.link:
            part = samples.surveyed_subset(leaf.rows)
            variance = leaf.cost / (part.total_weight() * samples.n_given_features)
        else:
            part, variance = samples, samples.variance()
        engine, threshold = CpuEngine(part, 2), self.tol * variance
        best_cost = np.inf
        for _ in range(self.n_init):
            engine.reset()
            start = initial_centers(part, 2, self.init, rng, engine.screen)
            centers, _ = iterate(engine, start, int(self.max_iter), threshold)
            sides = kernels.split_in_two(leaf.rows, engine.labels, engine.row_costs())
            if (total := sides[0][1] + sides[1][1]) < best_cost * CLEARLY_LOWER:
                best_cost = total
                halves = [
                    Leaf(rows, centers[side], cost, (split, side))
                    for side, (rows, cost) in enumerate(sides)
                ]
        return halves

    def predict(self, X: Table) -> Labels:
        """The leaf that each row reaches by taking the nearer centre of every split."""
        return _descend(self._new_data(X)[0], self._split_centers_, self._split_children_)

    def _check_state(self) -> None:
        super()._check_state()
        k, d = self.cluster_centers_.shape
        children = self._split_children_
        if self._split_centers_.shape != (k - 1, 2, d) or sorted(children.ravel()) != [
            *range(-k if k > 1 else 0, 0),
            *range(1, k - 1),
        ]:
            raise ValueError("the tree of splits does not match the centres")


def _descend(samples: Samples, split_centers: Floats, children: NDArray[np.int64]) -> Labels:
    labels = np.zeros(samples.n_samples, np.int32)
    if not len(children):
        samples.survey()
        return labels
    waiting = [(0, np.arange(samples.n_samples))]
    while waiting:
        split, rows = waiting.pop()
        sides = nearest(
            samples.subset(rows, weighted=False) if split else samples, split_centers[split]
        )
        for side, child in enumerate(children[split].tolist()):
            chosen = rows[sides == side]
            if child < 0:
                labels[chosen] = ~child
            elif len(chosen):
                waiting.append((child, chosen))
    return labels
