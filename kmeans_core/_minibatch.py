"""The MiniBatchKMeans estimator."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike

from kmeans_core._algorithms.minibatch import EarlyStopping, Stream
from kmeans_core._algorithms.monitor import Callback, Monitor
from kmeans_core._algorithms.seeding import Init, count_starts, initial_centers
from kmeans_core._data.checks import Floats, Table, refuse_many_rows
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.queries import nearest, nearest_with_cost
from kmeans_core._estimator import CenterEstimator
from kmeans_core._parameters import check_parameters, is_integer
from kmeans_core._random import RowPicker, Seed, lasting_state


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

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_features_in_, feature_names_in_
        As in `KMeans`. After `partial_fit`, labels and inertia are those of the last batch.
    n_steps_ : int
        The batches seen.
    n_iter_ : int
        The passes over the rows that `fit` began.
    """

    n_steps_: int
    n_iter_: int
    _stream_: dict[str, Any]
    _draws_: list[Any] | None

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Init = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: Seed = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | str = "auto",
        reassignment_ratio: float = 0.01,
        metric: str = "euclidean",
        n_threads: int | None = None,
        callback: Callback | None = None,
        progress: bool = False,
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

    def fit(self, X: Table, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X, which may be dense, sparse or a frame. `y` is ignored."""
        samples, fitted = self._training_data(X, sample_weight)
        samples.require_rows(self.n_clusters)
        samples = samples.drop_unused_columns(self.init)
        if not self.compute_labels:
            samples.survey()  # no other pass is sure to check every value
        rows, rng = samples.weighted_part(), lasting_state(self.random_state)
        n, batch_size = rows.n_samples, min(int(self.batch_size), rows.n_samples)
        refuse_many_rows(batch_size, "A mini-batch")
        stream = Stream.starting_at(self._best_start(rows, rng), batch_size)
        with Monitor(samples, self.callback, self.verbose, self.progress) as monitor:
            n_steps, mean_cost = self._run_steps(stream, rows, rng, monitor)
        cost = mean_cost * rows.total_weight()
        if self.compute_labels or n_steps * batch_size >= n or not stream.has_won.all():
            labels, exact_cost = stream.fill_unused(samples)
            if self.compute_labels:
                fitted["labels_"], cost = labels, exact_cost
        stream.means = samples.restore_columns(stream.means)
        return self._adopt(
            cluster_centers_=stream.centers(samples.dtype, samples.cosine),
            inertia_=samples.to_inertia(cost),
            n_steps_=n_steps,
            n_iter_=-(-n_steps * batch_size // n),
            _stream_=vars(stream),
            _draws_=None,
            **fitted,
        )

    def _sample_size(self, n_samples: int) -> int:
        size = int(self.init_size or 3 * min(int(self.batch_size), n_samples))
        if size < self.n_clusters:
            if self.init_size is not None:
                warnings.warn(
                    f"init_size={size} should be larger than n_clusters={self.n_clusters}. "
                    "Setting it to min(3*n_clusters, n_samples)",
                    RuntimeWarning,
                    stacklevel=4,
                )
            size = 3 * int(self.n_clusters)
        return min(size, n_samples)

    def _seed(self, rows: Samples, size: int, rng: RandomState) -> Floats:
        if size < rows.n_samples:
            rows = rows.subset(rng.randint(0, rows.n_samples, size))
        return initial_centers(rows, int(self.n_clusters), self.init, rng, centered=False)

    def _best_start(self, rows: Samples, rng: RandomState) -> Floats:
        size = self._sample_size(rows.n_samples)
        validation = rows.subset(rng.randint(0, rows.n_samples, size))
        n_starts = count_starts(self.init, self.n_init, 3)
        starts = (self._seed(rows, size, rng) for _ in range(n_starts))
        if n_starts == 1:
            return next(starts)
        return min(starts, key=lambda start: nearest_with_cost(validation, start)[1])

    def _run_steps(
        self, stream: Stream, rows: Samples, rng: RandomState, monitor: Monitor
    ) -> tuple[int, float]:
        """The number of steps made, and the smoothed cost per row."""
        n, size = rows.n_samples, stream.batch_size
        picker, stopping = (
            RowPicker(n, rows.weights),
            EarlyStopping(size, n, self.max_no_improvement),
        )
        threshold = self.tol and self.tol * rows.variance()
        centers, max_steps = stream.centers(rows.dtype, rows.cosine), int(self.max_iter) * n // size
        monitor.phase("steps", max_steps)
        for step in range(1, max_steps + 1):
            batch = rows.subset(picker.pick(rng.random_sample(size)), weighted=False)
            due = stream.reassignment_is_due()
            labels, cost = nearest_with_cost(batch, centers)
            stream.step(batch, centers, labels)
            if due and len(starved := stream.starved(self.reassignment_ratio, size, False)):
                stream.reassign(starved, batch, rng)
            previous, centers = centers, stream.centers(rows.dtype, rows.cosine)
            done = stopping.update(cost / size)
            if threshold and step > 1:
                done |= np.square(np.subtract(centers, previous, dtype=float)).sum() <= threshold
            if monitor:
                inertia = batch.to_inertia(cost)
                monitor.say(
                    f"Minibatch step {step}/{max_steps}: mean batch inertia: {inertia / size}"
                )
                done |= monitor.step(step, centers, inertia)
            if done:
                break
        return step, stopping.smoothed

    def partial_fit(self, X: Table, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Make one step on all of X. The first batch needs at least `n_clusters` rows."""
        fitted: dict[str, Any] = {"_draws_": getattr(self, "_draws_", None)}
        if hasattr(self, "cluster_centers_"):
            check_parameters(type(self).__name__, vars(self))
            samples, centers = self._new_data(X, sample_weight)
            rows, stream = samples.weighted_part(), self._resumed_stream(centers, samples.n_samples)
        else:
            samples, columns = self._training_data(X, sample_weight)
            samples.require_rows(self.n_clusters)
            rows, rng = samples.weighted_part(), self._resumed_draws(None)
            centers = self._seed(rows, self._sample_size(rows.n_samples), rng)
            stream = Stream.starting_at(centers, min(int(self.batch_size), rows.n_samples))
            fitted.update(columns, _draws_=self._paused_draws(rng))
        refuse_many_rows(rows.n_samples, "partial_fit")
        due = stream.reassignment_is_due()
        cost = 0.0 if self.callback is None else nearest_with_cost(rows, centers)[1]
        stream.step(rows, centers, nearest(rows, centers), rows.weight_unit)
        if due and len(starved := stream.starved(self.reassignment_ratio, rows.n_samples, True)):
            rng = self._resumed_draws(fitted["_draws_"])
            stream.reassign(starved, rows, rng)
            fitted["_draws_"] = self._paused_draws(rng)
        centers = stream.finite_centers(centers.dtype, samples.cosine)
        n_steps = getattr(self, "n_steps_", 0) + 1
        if self.compute_labels:
            labels, new_cost = nearest_with_cost(samples, centers)
            fitted.update(labels_=labels, inertia_=samples.to_inertia(new_cost))
        if self.callback is not None:
            self.callback(n_steps, centers.copy(), samples.to_inertia(cost))
        self.__dict__.update(
            fitted, cluster_centers_=centers, n_steps_=n_steps, _stream_=vars(stream)
        )
        if not self.compute_labels:
            for stale in ("labels_", "inertia_"):
                self.__dict__.pop(stale, None)
        return self

    def _resumed_stream(self, centers: Floats, n_rows: int) -> Stream:
        if not hasattr(self, "_stream_") or self._stream_["means"].shape != centers.shape:
            return Stream.starting_at(centers, min(int(self.batch_size), n_rows))
        return Stream.resumed(self._stream_, centers, self.metric == "cosine")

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
