"""The fit of `KMeans`: sampling, restarts, refinement and numbering around the Lloyd loop."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kmeans_core._algorithms.fit import Fit, begin_fit
from kmeans_core._algorithms.lloyd import Run, lloyd
from kmeans_core._algorithms.numbering import relabel_in_order
from kmeans_core._algorithms.refine.search import refine
from kmeans_core._algorithms.restarts import best_of, count_starts
from kmeans_core._algorithms.seeding import initial_centers
from kmeans_core._data.header import Header
from kmeans_core._data.table import is_dask
from kmeans_core._engines.cpu.engine import CpuEngine
from kmeans_core._engines.cpu.merged import has_room_to_merge, merging_engine
from kmeans_core._engines.protocol import AnySamples, Engine
from kmeans_core._parameters import Settings, is_integer
from kmeans_core._random import sample_rows
from kmeans_core._typing import TableLike
from kmeans_core._warnings import warn, warn_of_unused_clusters

RANDOM_STARTS = 10
MANY_PASSES = 8


class Attempt(NamedTuple):
    run: Run
    cost: float
    n_used: int  # how many clusters have weight
    clusters: set[int]  # a hash of each one's mean, if there are starts to compare


def fit_kmeans(
    X: TableLike, sample_weight: ArrayLike | None, settings: Settings
) -> tuple[Run, Header]:
    """The best run as users see it, and the header of X."""
    k = settings.n_clusters
    if settings.refine and is_dask(X):
        raise ValueError("refine is not available for Dask input. Refine a sample in memory.")
    if settings.algorithm == "elkan" and k == 1:
        warn(
            "algorithm='elkan' doesn't make sense for a single cluster. Using 'lloyd' instead.",
            RuntimeWarning,
        )
    with begin_fit(X, sample_weight, settings, distributed=True) as fit:
        training = _training_rows(fit)
        run, n_used = _best_run(_engine_for(training, fit), fit)
    if training is not fit.samples:
        run = Run(run.centers, *fit.engine_type.label_once(fit.samples, run.centers), run.n_iter)
    if settings.order:
        engine = fit.engine_type(fit.samples, k, keeps_state=False)
        ranking = relabel_in_order(engine, run.centers, settings.order)
        run = run._replace(centers=run.centers[ranking], labels=engine.labels)
    warn_of_unused_clusters(n_used, k)
    return fit.as_users_see(run), fit.samples.header


def _training_rows(fit: Fit) -> AnySamples:
    size = fit.settings.max_samples
    if size is None:
        return fit.samples
    count = size if is_integer(size) else math.ceil(size * fit.samples.n_weighted)
    return sample_rows(fit.samples, max(count, fit.settings.n_clusters), fit.rng)


def _engine_for(samples: Any, fit: Fit) -> Engine:
    settings, k = fit.settings, fit.settings.n_clusters
    if fit.engine_type.distributed:
        return fit.engine_type(samples, k)
    # Merging changes how k-means++ rounds, so there it must not depend on memory.
    is_greedy = isinstance(settings.init, str) and settings.init == "k-means++"
    if is_greedy or (settings.max_iter >= MANY_PASSES and has_room_to_merge(samples)):
        return merging_engine(samples, k)
    return CpuEngine(samples, k)


def _best_run(engine: Engine, fit: Fit) -> tuple[Run, int]:
    """The winning start, refined if that is asked for, and how many of its clusters have weight."""
    settings, monitor, k = fit.settings, fit.monitor, fit.settings.n_clusters
    threshold = settings.tol * engine.samples.variance
    observer, on_seed = (monitor.observe, monitor.advance) if monitor else (None, None)
    n_starts = count_starts(settings.init, settings.n_init, if_random=RANDOM_STARTS)

    def attempt() -> Attempt:
        engine.reset()
        monitor.phase("seeding", k - 1)
        start = initial_centers(engine, k, settings.init, fit.rng, on_seed)
        monitor.say("Initialization complete")
        monitor.phase("iterating", settings.max_iter)
        run = lloyd(engine, start, settings.max_iter, threshold, observer)
        if run.n_iter < settings.max_iter and not monitor.stopped:
            monitor.say(f"Converged at iteration {run.n_iter - 1}.")
        del start  # before more means are made
        means, weights = engine.means()
        used = np.flatnonzero(weights)
        clusters = {hash(means[c].tobytes()) for c in used.tolist()} if n_starts > 1 else set()
        return Attempt(run, run.cost, len(used), clusters)

    best = best_of(n_starts, attempt, monitor, _is_better)
    if not settings.refine or monitor.stopped:
        return best.run, best.n_used
    assert isinstance(engine, CpuEngine)
    effort = int(settings.refine)
    run = refine(engine, best.run, effort, settings.max_iter, threshold, fit.rng, monitor)
    return run, int(np.count_nonzero(np.bincount(run.labels, engine.samples.weights)))


def _is_better(attempt: Attempt, best: Attempt) -> bool:
    # Sums are exact, so a run that found the same clusters has the same means.
    return attempt.cost < best.cost and attempt.clusters != best.clusters
