"""The MiniBatchKMeans estimator."""

from functools import partial
from typing import Any, Self

from numpy.random import RandomState
from numpy.typing import ArrayLike

from kmeans_core import _defaults as default
from kmeans_core._algorithms.fit import begin_fit, training_samples
from kmeans_core._algorithms.minibatch import fit_minibatch, seed_on_sample, seeding_size
from kmeans_core._algorithms.numbering import ranking_by, relabel_in_order
from kmeans_core._algorithms.stream import Stream
from kmeans_core._data.checks import refuse_many_rows
from kmeans_core._engines.cpu.engine import CpuEngine
from kmeans_core._engines.cpu.queries import nearest, nearest_with_cost
from kmeans_core._estimator import CenterEstimator
from kmeans_core._features import column_attributes
from kmeans_core._metrics import METRICS
from kmeans_core._parameters import is_integer
from kmeans_core._random import lasting_state
from kmeans_core._typing import (
    Callback,
    Floats,
    Indices,
    Init,
    MetricName,
    Order,
    Seed,
    Starts,
    TableLike,
)


class MiniBatchKMeans(CenterEstimator):
    """K-means from small random batches, or from a stream, with scikit-learn's draws.

    Parameters
    ----------
    n_clusters, init, verbose, random_state, metric, n_threads, progress
        As in `KMeans`. A callable `init` is given an uncentred sample.
    max_iter : int, default=100
        The most passes over the rows.
    batch_size : int, default=1024
    compute_labels : bool, default=True
        Label all rows at the end. Otherwise `inertia_` is an estimate from the batches.
    tol : float, default=0.0
        If positive, stop when a step moves the centres as little as in `KMeans`.
    max_no_improvement : int or None, default=10
        Stop after this many steps without a new low of the smoothed batch inertia.
    init_size : int or None, default=None
        The rows sampled for seeding; by default three batches.
    n_init : int or "auto", default="auto"
        The seedings to compare; only the best is fitted. "auto" is 3 for "random" or a
        callable, else 1.
    reassignment_ratio : float, default=0.01
        Centres with less than this share of the largest count are moved to random rows.
        `partial_fit` moves only centres that have never won a row.
    callback : callable or None, default=None
        Called as `callback(step, centers, inertia)` after each step, with the batch's inertia
        before that step. A true result ends `fit`.
    order, max_memory
        As in `KMeans`. `partial_fit` orders after every step, by all the weight so far.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_features_in_, feature_names_in_
        As in `KMeans`. After `partial_fit`, labels and inertia are those of the last batch.
    n_steps_ : int
        The batches seen.
    n_iter_ : int
        The passes over the rows that `fit` began.

    Examples
    --------
    >>> X = [[0, 0], [0, 2], [10, 0], [10, 2]]
    >>> MiniBatchKMeans(2, order="center", random_state=0).fit(X).labels_.tolist()
    [0, 0, 1, 1]
    """

    n_steps_: int
    n_iter_: int
    _stream_: dict[str, Any]
    _draws_: list[Any] | None

    def __init__(
        self,
        n_clusters: int = default.N_CLUSTERS,
        *,
        init: Init = default.INIT,
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: Seed = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: Starts = default.N_INIT,
        reassignment_ratio: float = 0.01,
        metric: MetricName = default.METRIC,
        n_threads: int | None = None,
        callback: Callback | None = None,
        progress: bool = False,
        order: Order = None,
        max_memory: float | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio
        self.metric = metric
        self.n_threads = n_threads
        self.callback = callback
        self.progress = progress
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
        >>> MiniBatchKMeans(2, n_init=3, random_state=0).fit(X).cluster_centers_.shape
        (2, 2)
        """
        settings = self._settings()

        def check_size(n_samples: int) -> None:
            refuse_many_rows(min(settings.batch_size, n_samples), "A mini-batch")

        with begin_fit(X, sample_weight, settings, check_size=check_size) as fit:
            run, stream, n_steps = fit_minibatch(fit)
        if settings.order:
            engine = CpuEngine(fit.samples, settings.n_clusters, keeps_state=False)
            ranking = relabel_in_order(engine, run.centers, settings.order)
            labels = engine.labels if settings.compute_labels else None
            run = run._replace(centers=run.centers[ranking], labels=labels)
            stream = stream.renumbered(ranking)
        stream.means = fit.samples.restore_columns(stream.means)
        fitted = self._attributes(fit.as_users_see(run), fit.samples.header)
        fitted.update(n_steps_=n_steps, n_iter_=run.n_iter, _stream_=vars(stream), _draws_=None)
        return self._adopt(fitted)

    def partial_fit(
        self, X: TableLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Make one step on all of X. The first batch needs at least `n_clusters` rows.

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
        >>> model = MiniBatchKMeans(1).partial_fit([[0], [2]]).partial_fit([[7]])
        >>> model.cluster_centers_.tolist()
        [[3.0]]
        """
        settings, check_size = self._settings(), partial(refuse_many_rows, owner="partial_fit")
        fitted: dict[str, Any] = {"_draws_": getattr(self, "_draws_", None)}
        if hasattr(self, "cluster_centers_"):
            samples, centers = self._new_samples(X, sample_weight)
            check_size(samples.n_samples)
            samples = samples.without_zero_rows()
            stream = self._resumed_stream(centers, samples.n_samples)
        else:
            samples = training_samples(
                X, sample_weight, settings, all_columns=True, check_size=check_size
            )
            rows, rng = samples.weighted_part(), self._resumed_draws(None)
            centers = seed_on_sample(rows, seeding_size(rows.n_samples, settings), settings, rng)
            stream = Stream.starting_at(centers, min(settings.batch_size, rows.n_samples))
            fitted.update(column_attributes(samples.header, samples.n_features))
            fitted["_draws_"] = self._paused_draws(rng)
        cost = 0.0
        if samples.n_weighted:  # under cosine, a batch may have no row with a direction
            rows, is_due = samples.weighted_part(), stream.reassignment_is_due()
            if self.callback is not None:
                cost = nearest_with_cost(rows, centers)[1]
            stream.step(rows, centers, nearest(rows, centers), rows.weight_unit)
            ratio = settings.reassignment_ratio
            if is_due and len(starved := stream.starved(ratio, rows.n_samples, keep_learnt=True)):
                rng = self._resumed_draws(fitted["_draws_"])
                stream.reassign(starved, rows, rng)
                fitted["_draws_"] = self._paused_draws(rng)
        if settings.order:
            ranking = ranking_by(
                settings.order, stream.centers(centers.dtype, samples.metric), stream.counts
            )
            stream = stream.renumbered(ranking)
        centers = stream.finite_centers(centers.dtype, samples.metric)
        n_steps = getattr(self, "n_steps_", 0) + 1
        if settings.compute_labels:
            labels, new_cost = nearest_with_cost(samples, centers)
            fitted.update(labels_=labels, inertia_=samples.to_inertia(new_cost))
        if self.callback is not None:
            self.callback(n_steps, centers.copy(), samples.to_inertia(cost))
        self.__dict__.update(
            fitted, cluster_centers_=centers, n_steps_=n_steps, _stream_=vars(stream)
        )
        if not settings.compute_labels:
            for stale in ("labels_", "inertia_"):
                self.__dict__.pop(stale, None)
        return self

    def _renumbered(self, fitted: dict[str, Any], ranking: Indices) -> dict[str, Any]:
        fitted = super()._renumbered(fitted, ranking)
        if "_stream_" in fitted and len(fitted["_stream_"]["means"]) == len(ranking):
            fitted["_stream_"] = vars(Stream(**fitted["_stream_"]).renumbered(ranking))
        return fitted

    def _resumed_stream(self, centers: Floats, n_rows: int) -> Stream:
        if not hasattr(self, "_stream_") or self._stream_["means"].shape != centers.shape:
            return Stream.starting_at(centers, min(int(self.batch_size), n_rows))
        return Stream.resumed(self._stream_, centers, METRICS[self.metric])

    def _resumed_draws(self, paused: list[Any] | None) -> RandomState:
        rng = lasting_state(self.random_state)
        if paused is not None and is_integer(self.random_state):
            rng.set_state(tuple(paused))
        return rng

    def _paused_draws(self, rng: RandomState) -> list[Any] | None:
        """Plain data from which a seed's stream goes on. Other streams are their owners'."""
        return list(rng.get_state()) if is_integer(self.random_state) else None

    def _check_state(self) -> None:
        super()._check_state()
        if hasattr(self, "_stream_"):
            stream = Stream(**self._stream_)
            if not len(stream.means) == len(stream.counts) == len(stream.has_won):
                raise ValueError("the counts do not match the centres")
