"""A whole k-means fit: sampling, restarts, refinement and numbering around the Lloyd loop."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike

from kmeans_core._algorithms.lloyd import Run, lloyd
from kmeans_core._algorithms.monitor import Callback, Monitor
from kmeans_core._algorithms.refine.search import refine
from kmeans_core._algorithms.seeding import Init, count_starts
from kmeans_core._data.checks import Table, is_dask, warn_of_unused_clusters
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.engine import CpuEngine
from kmeans_core._parameters import is_integer
from kmeans_core._random import BorrowedState, Seed, lasting_state


class Settings(NamedTuple):
    """The checked parameters of `KMeans` that shape a fit."""

    n_clusters: int
    init: Init = "k-means++"
    n_init: int | str = "auto"
    max_iter: int = 300
    tol: float = 1e-4
    verbose: int = 0
    random_state: Seed = None
    algorithm: str = "lloyd"
    max_samples: float | None = None
    refine: int = 0
    order: str | None = None
    callback: Callback | None = None
    progress: bool = False
    metric: str = "euclidean"
    n_threads: int | None = None
    max_memory: float | None = None


def fit(X: Table, sample_weight: ArrayLike | None, settings: Settings) -> Run:
    """The best run, with its cost as the inertia that users see."""
    # Arithmetic on NumPy's small integers would overflow.
    settings = Settings._make([int(v) if isinstance(v, np.integer) else v for v in settings])
    options = sample_weight, settings.metric, settings.n_threads, settings.max_memory
    if not is_dask(X):
        return _fit(Samples(X, *options).drop_unused_columns(settings.init), settings, CpuEngine)
    from kmeans_core._engines.dask.engine import DaskEngine
    from kmeans_core._engines.dask.samples import DaskSamples

    if settings.refine:
        raise ValueError("refine is not available for Dask input. Refine a sample in memory.")
    run: Any = _fit(DaskSamples(X, *options), settings, DaskEngine)
    return run._replace(labels=run.labels.persist())


def _fit(samples: Samples, settings: Settings, engine_type: type[CpuEngine]) -> Run:
    samples.require_rows(settings.n_clusters)
    if settings.algorithm == "elkan" and settings.n_clusters == 1:
        warnings.warn(
            "algorithm='elkan' doesn't make sense for a single cluster. Using 'lloyd' instead.",
            RuntimeWarning,
            stacklevel=4,
        )
    # A callable may keep the stream that it is given.
    seed = (
        lasting_state(settings.random_state) if callable(settings.init) else settings.random_state
    )
    with (
        BorrowedState(seed) as rng,
        Monitor(samples, settings.callback, settings.verbose, settings.progress) as monitor,
    ):
        sample = _training_rows(samples, settings, rng)
        run, n_used = _best_run(engine_type(sample, settings.n_clusters), settings, rng, monitor)
    if sample is not samples:
        run = Run(run.centers, *engine_type.label_once(samples, run.centers), run.n_iter)
    if settings.order:
        run = _renumbered(engine_type(samples, settings.n_clusters, False), run, settings.order)
    if n_used < settings.n_clusters:
        warn_of_unused_clusters(n_used, settings.n_clusters, stacklevel=5)
    return Run(
        samples.restore_columns(run.centers), run.labels, samples.to_inertia(run.cost), run.n_iter
    )


def _training_rows(samples: Samples, settings: Settings, rng: RandomState) -> Samples:
    size = settings.max_samples
    if size is None:
        return samples
    count = int(size) if is_integer(size) else math.ceil(size * samples.n_weighted())
    return samples.sample(max(count, settings.n_clusters), rng)


def _best_run(
    engine: CpuEngine, settings: Settings, rng: RandomState, monitor: Monitor
) -> tuple[Run, int]:
    """The winning restart, and how many of its clusters have weight."""
    samples, k = engine.samples, settings.n_clusters
    threshold = settings.tol * samples.variance()
    observer, on_seed = (monitor.observe, monitor.advance) if monitor else (None, None)
    best: Run | None = None
    best_clusters: set[bytes] = set()
    for _ in range(count_starts(settings.init, settings.n_init, 10)):
        engine.reset()
        monitor.phase("seeding", k - 1)
        start = engine.start(k, settings.init, rng, on_seed)
        monitor.say("Initialization complete")
        monitor.phase("iterating", settings.max_iter)
        run = lloyd(engine, start, settings.max_iter, threshold, observer)
        if run.n_iter < settings.max_iter and not monitor.stopped:
            monitor.say(f"Converged at iteration {run.n_iter - 1}.")
        if best is None or run.cost < best.cost:
            means, weights = engine.means()
            # Sums are exact, so a run that found the same clusters has the same means.
            clusters = {mean.tobytes() for mean in means[weights > 0]}
            if best is None or clusters != best_clusters:
                best, best_clusters, n_used = run, clusters, int(np.count_nonzero(weights))
        if monitor.stopped:
            break
    assert best is not None
    if settings.refine and not monitor.stopped:
        effort = int(settings.refine)
        best = refine(engine, best, effort, settings.max_iter, threshold, rng, monitor)
        n_used = int(np.count_nonzero(np.bincount(best.labels, samples.weights)))
    return best, n_used


def _renumbered(engine: CpuEngine, run: Run, order: str) -> Run:
    # New numbers can move tied rows, and so change the sizes. Each round moves rows only to
    # larger clusters, so the rounds end.
    centers = run.centers
    if order == "center":
        centers = centers[np.lexsort(centers.T[::-1])]
    engine.assign(centers)
    while order == "size" and (np.diff(sizes := engine.means()[1]) > 0).any():
        centers = centers[np.argsort(-sizes, kind="stable")]
        engine.assign(centers)
    return run._replace(centers=centers, labels=engine.labels)
