"""The BalancedKMeans estimator."""

import math
from functools import partial
from typing import ClassVar, Self

from numpy.typing import ArrayLike

from kmeans_core import _defaults as default
from kmeans_core._algorithms.balanced import cheapest_labels, fit_balanced, size_limits
from kmeans_core._algorithms.fit import begin_fit
from kmeans_core._algorithms.numbering import ranking_of_run
from kmeans_core._data.checks import refuse_many_rows
from kmeans_core._data.samples import Samples
from kmeans_core._data.table import in_memory
from kmeans_core._engines.cpu.queries import cost_of, nearest
from kmeans_core._estimator import CenterEstimator
from kmeans_core._parameters import RULES, Rule, is_integer
from kmeans_core._typing import (
    Callback,
    Floats,
    Init,
    Labels,
    MetricName,
    Order,
    Seed,
    Starts,
    TableLike,
)

# The flow keeps a queue for each pair of clusters.
MAX_BALANCED_CLUSTERS = 4096
# Adding the same costs in another order changes their sum by less than this.
REORDERING_ERROR = 1e-11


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
    metric, order, max_memory
        As in `KMeans`. The queues between pairs of clusters are not counted in `max_memory`.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_, n_features_in_, feature_names_in_
        As in `KMeans`, for the limited labels.

    Examples
    --------
    >>> BalancedKMeans(2, order="center").fit([[0], [1], [2], [9]]).labels_.tolist()
    [0, 0, 1, 1]
    """

    _rules: ClassVar[dict[str, Rule]] = {
        **RULES,
        "n_clusters": (
            lambda v: is_integer(v) and 1 <= v <= MAX_BALANCED_CLUSTERS,
            f"an integer from 1 to {MAX_BALANCED_CLUSTERS}",
        ),
    }
    _labels_are_predictions = False
    n_iter_: int

    def __init__(
        self,
        n_clusters: int = default.N_CLUSTERS,
        size_min: int | None = None,
        size_max: int | None = None,
        *,
        init: Init = default.INIT,
        n_init: Starts = default.N_INIT,
        max_iter: int = default.MAX_ITER,
        tol: float = default.TOL,
        verbose: int = 0,
        random_state: Seed = None,
        n_threads: int | None = None,
        callback: Callback | None = None,
        progress: bool = False,
        metric: MetricName = default.METRIC,
        order: Order = None,
        max_memory: float | None = None,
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
        self.metric = metric
        self.order = order
        self.max_memory = max_memory

    def fit(self, X: TableLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X, which may be dense, sparse or a frame.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            An array, a sparse matrix, a frame or a tensor.
        y : None
            Ignored.
        sample_weight : array of shape (n_samples,) or None, default=None
            The weight of each row.

        Returns
        -------
        self

        Examples
        --------
        >>> X = [[0, 0], [0, 2], [10, 0], [10, 2]]
        >>> BalancedKMeans(2, n_init=3, random_state=0).fit(X).cluster_centers_.shape
        (2, 2)
        """
        settings, check_size = self._settings(), partial(refuse_many_rows, owner="BalancedKMeans")
        with begin_fit(X, sample_weight, settings, check_size=check_size) as fit:
            run = fit_balanced(fit)
        fitted = self._attributes(fit.as_users_see(run), fit.samples.header)
        if settings.order:
            fitted = self._renumbered(fitted, ranking_of_run(settings.order, run, fit.samples))
        return self._adopt(fitted | {"n_iter_": run.n_iter})

    def _members(self, samples: Samples, centers: Floats) -> Labels:
        """The limited labels for the rows and weights of the fit, in any order."""
        own = in_memory(self.labels_)
        if samples.n_samples == len(own) and own.max() < len(centers):
            samples = samples.without_zero_rows()
            if samples.to_inertia(cost_of(samples, centers, own)) == self.inertia_:
                return own
            limits = size_limits(len(own), len(centers), self.size_min, self.size_max)
            labels, cost = cheapest_labels(samples, centers, limits)
            if math.isclose(samples.to_inertia(cost), self.inertia_, rel_tol=REORDERING_ERROR):
                return labels
        return nearest(samples, centers)
