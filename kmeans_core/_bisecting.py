"""The BisectingKMeans estimator."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmeans_core import _defaults as default
from kmeans_core._algorithms.bisecting import Tree, bisect
from kmeans_core._algorithms.fit import begin_fit
from kmeans_core._algorithms.numbering import ranking_of_run
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.queries import nearest
from kmeans_core._estimator import CenterEstimator
from kmeans_core._parameters import FLAT_ALGORITHM, RULES, SEEDING_METHOD, Rule
from kmeans_core._typing import (
    Callback,
    FlatAlgorithm,
    Floats,
    Indices,
    Init,
    Labels,
    MetricName,
    Order,
    Seed,
    TableLike,
)


class BisectingKMeans(CenterEstimator):
    """Divisive k-means: split one cluster in two until there are enough.

    Labels follow the tree of splits, so a row's centre is not always its nearest. `transform`
    and `score` use the final centres alone, and so does `predict` once those have been replaced.

    Parameters
    ----------
    n_clusters, random_state, max_iter, verbose, copy_x, n_threads, progress
        As in `KMeans`.
    algorithm : "lloyd" or "elkan", default="lloyd"
        Has no effect.
    init : "random", "k-means++", "k-means||" or callable, default="random"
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
    metric, order, max_memory
        As in `KMeans`.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_features_in_, feature_names_in_
        As in `KMeans`, for the labels of the tree, whose leaves are numbered left to right
        unless `order` is given.

    Examples
    --------
    >>> X = [[0, 0], [0, 2], [10, 0], [10, 2]]
    >>> BisectingKMeans(2, order="center", random_state=0, n_init=5).fit(X).labels_.tolist()
    [0, 0, 1, 1]
    """

    _rules: ClassVar[dict[str, Rule]] = {
        **RULES,
        "algorithm": FLAT_ALGORITHM,
        "init": SEEDING_METHOD,
        "n_init": RULES["n"],
    }
    # The two parts of a `Tree`.
    _split_centers_: Floats
    _split_children_: NDArray[np.int64]

    def __init__(
        self,
        n_clusters: int = default.N_CLUSTERS,
        *,
        init: Init = "random",
        n_init: int = 1,
        random_state: Seed = None,
        max_iter: int = default.MAX_ITER,
        verbose: int = 0,
        tol: float = default.TOL,
        copy_x: bool = True,
        algorithm: FlatAlgorithm = default.ALGORITHM,
        bisecting_strategy: Literal["biggest_inertia", "largest_cluster"] = "biggest_inertia",
        n_threads: int | None = None,
        callback: Callback | None = None,
        progress: bool = False,
        metric: MetricName = default.METRIC,
        order: Order = None,
        max_memory: float | None = None,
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
        >>> BisectingKMeans(2, n_init=3, random_state=0).fit(X).cluster_centers_.shape
        (2, 2)
        """
        settings = self._settings()
        with begin_fit(X, sample_weight, settings) as fit:
            run, tree = bisect(fit)
        fitted = self._attributes(fit.as_users_see(run), fit.samples.header)
        fitted["_split_centers_"] = fit.samples.restore_columns(tree.centers)
        fitted["_split_children_"] = tree.children
        if settings.order:
            fitted = self._renumbered(fitted, ranking_of_run(settings.order, run, fit.samples))
        return self._adopt(fitted)

    def predict(self, X: TableLike) -> Labels:
        """The leaf that each row reaches by taking the nearer centre of every split.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            An array, a sparse matrix, a frame or a tensor.

        Returns
        -------
        labels : int32 ndarray of shape (n_samples,)

        Examples
        --------
        >>> BisectingKMeans(2, order="center").fit([[0], [9]]).predict([[8]]).tolist()
        [1]
        """
        return super().predict(X)

    def _labeller(self) -> Callable[[Samples, Floats], Labels]:
        if "_split_children_" in vars(self):
            tree = Tree(self._split_centers_, self._split_children_)
            if tree.ends_in(np.asarray(self.cluster_centers_)):
                return lambda samples, _: tree.descend(samples)
        return nearest

    def _renumbered(self, fitted: dict[str, Any], ranking: Indices) -> dict[str, Any]:
        children = fitted.get("_split_children_")
        fitted = super()._renumbered(fitted, ranking)
        if children is not None and len(children) + 1 == len(ranking):
            labels = np.argsort(ranking)[np.maximum(~children, 0)]
            fitted["_split_children_"] = np.where(children < 0, ~labels, children)
        return fitted

    def _check_state(self) -> None:
        super()._check_state()
        if "_split_children_" in vars(self):
            k, d = len(self._split_children_) + 1, self.cluster_centers_.shape[1]
            links = [*range(-k, 0), *range(1, k - 1)] if k > 1 else []
            is_tree = sorted(self._split_children_.ravel()) == links
            if not is_tree or self._split_centers_.shape != (k - 1, 2, d):
                raise ValueError("the tree of splits does not match the centres")
