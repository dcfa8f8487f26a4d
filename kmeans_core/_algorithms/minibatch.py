"""Mini-batch k-means, with scikit-learn's draws."""

from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from kmeans_core._algorithms.fit import Fit
from kmeans_core._algorithms.lloyd import Run
from kmeans_core._algorithms.restarts import best_of, count_starts
from kmeans_core._algorithms.seeding import initial_centers
from kmeans_core._algorithms.stream import Stream
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.engine import CpuEngine
from kmeans_core._engines.cpu.queries import nearest_with_cost
from kmeans_core._parameters import Settings
from kmeans_core._random import RowPicker
from kmeans_core._typing import Floats
from kmeans_core._warnings import warn

RANDOM_STARTS = 3
SEEDING_BATCHES = 3


class Start(NamedTuple):
    centers: Floats
    cost: float  # on the validation rows


class EarlyStopping:
    """Stops a fit when its smoothed batch inertia has reached no new low for a while."""

    def __init__(self, batch_size: int, n_samples: int, limit: int | None) -> None:
        self._smoothing = min(1, 2 * batch_size / (n_samples + 1))
        self._limit = np.inf if limit is None else limit
        self._lowest, self._n_steps, self._idle_steps = np.inf, 0, 0
        self.smoothed = 0.0

    def update(self, mean_cost: float) -> bool:
        """Take in a step's cost per row. True means stop."""
        self._n_steps += 1
        # The first step measures the seeding, not the progress, so the second starts afresh.
        share = 1 if self._n_steps <= 2 else self._smoothing
        self.smoothed = self.smoothed * (1 - share) + mean_cost * share
        if self._n_steps == 1:
            return False
        self._idle_steps = 0 if self.smoothed < self._lowest else self._idle_steps + 1
        self._lowest = min(self._lowest, self.smoothed)
        return self._idle_steps >= self._limit


def fit_minibatch(fit: Fit) -> tuple[Run, Stream, int]:
    """The result, whose labels are None unless they are asked for, the stream, and its steps."""
    samples, settings = fit.samples, fit.settings
    rows = samples.weighted_part()
    n, batch_size = rows.n_samples, min(settings.batch_size, rows.n_samples)
    if not settings.compute_labels:
        samples.check_values()  # no other pass is sure to see them all
    stream = Stream.starting_at(_best_start(rows, settings, fit.rng), batch_size)
    n_steps, mean_cost = _run_steps(stream, rows, fit)
    labels, cost = None, mean_cost * rows.total_weight
    if settings.compute_labels:
        labels, cost = stream.fill_unused(samples)
    elif n_steps * batch_size >= n or not stream.has_won.all():
        stream.fill_unused(samples)
    centers = stream.centers(samples.dtype, samples.metric)
    return Run(centers, labels, cost, -(-n_steps * batch_size // n)), stream, n_steps


def seeding_size(n_samples: int, settings: Settings) -> int:
    size = settings.init_size or SEEDING_BATCHES * min(settings.batch_size, n_samples)
    if size < settings.n_clusters:
        if settings.init_size is not None:
            warn(
                f"init_size={size} should be larger than n_clusters={settings.n_clusters}. "
                "Setting it to min(3*n_clusters, n_samples)",
                RuntimeWarning,
            )
        size = SEEDING_BATCHES * settings.n_clusters
    return min(size, n_samples)


def seed_on_sample(rows: Samples, size: int, settings: Settings, rng: RandomState) -> Floats:
    if size < rows.n_samples:
        rows = rows.subset(_random_rows(rows, size, rng))
    k = settings.n_clusters
    return initial_centers(CpuEngine(rows, k), k, settings.init, rng, centered=False)


def _random_rows(rows: Samples, size: int, rng: RandomState) -> np.ndarray:
    return rng.randint(0, rows.n_samples, size, np.int64)


def _best_start(rows: Samples, settings: Settings, rng: RandomState) -> Floats:
    size = seeding_size(rows.n_samples, settings)
    validation = _random_rows(rows, size, rng)
    n_starts = count_starts(settings.init, settings.n_init, if_random=RANDOM_STARTS)

    def attempt() -> Start:
        centers = seed_on_sample(rows, size, settings, rng)
        cost = nearest_with_cost(rows.subset(validation), centers)[1] if n_starts > 1 else 0
        return Start(centers, cost)

    return best_of(n_starts, attempt).centers


def _run_steps(stream: Stream, rows: Samples, fit: Fit) -> tuple[int, float]:
    """The number of steps made, and the smoothed cost per row."""
    settings, monitor, rng = fit.settings, fit.monitor, fit.rng
    n, size = rows.n_samples, stream.batch_size
    picker = RowPicker(n, rows.weights)
    stopping = EarlyStopping(size, n, settings.max_no_improvement)
    threshold = settings.tol * rows.variance if settings.tol else 0
    centers, max_steps = stream.centers(rows.dtype, rows.metric), settings.max_iter * n // size
    monitor.phase("steps", max_steps)
    for step in range(1, max_steps + 1):
        batch = rows.subset(picker.pick(rng.random_sample(size)), weighted=False)
        is_due = stream.reassignment_is_due()
        labels, cost = nearest_with_cost(batch, centers)
        previous = centers.copy() if threshold else centers
        stream.step(batch, centers, labels)
        if is_due and len(starved := stream.starved(settings.reassignment_ratio, size)):
            stream.reassign(starved, batch, rng)
        centers = stream.centers(rows.dtype, rows.metric)
        is_done = stopping.update(cost / size)
        if threshold and step > 1:
            is_done |= np.square(np.subtract(centers, previous, dtype=float)).sum() <= threshold
        if monitor:
            inertia = batch.to_inertia(cost)
            monitor.say(f"Minibatch step {step}/{max_steps}: mean batch inertia: {inertia / size}")
            is_done |= monitor.step(step, centers, inertia)
        if is_done:
            break
    return step, stopping.smoothed
