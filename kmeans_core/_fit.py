"""A whole k-means fit: sampling, restarts, refinement and numbering around the Lloyd loop."""

import math
import warnings
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from ._data import Data
from ._engine import Engine
from ._lloyd import Run, lloyd
from ._monitor import Callback, Monitor
from ._parameters import is_integer
from ._random import BorrowedState, Seed, lasting_state, sorted_sample
from ._refine import refined
from ._screens import nearest_with_cost
from ._seeding import Init, count_starts, initial_centers
from ._validation import Labels, warn_of_unused_clusters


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


def fit(data: Data, settings: Settings) -> Run:
    """The best run, with its cost as the inertia that users see."""
    data.require_rows(settings.n_clusters)
    if settings.algorithm == "elkan" and settings.n_clusters == 1:
        warnings.warn(
            "algorithm='elkan' doesn't make sense for a single cluster. Using 'lloyd' instead.",
            RuntimeWarning,
            stacklevel=3,
        )
    # A callable may keep the stream that it is given.
    seed = lasting_state(settings.random_state) if callable(settings.init) else settings.random_state
    with (
        BorrowedState(seed) as rng,
        Monitor(settings.callback, settings.verbose, settings.progress) as monitor,
    ):
        sample = _training_rows(data, settings, rng)
        run, n_used = _best_run(Engine(sample, settings.n_clusters), settings, rng, monitor)
    if sample is not data:
        run = Run(run.centers, *nearest_with_cost(data, run.centers), run.n_iter)
    if settings.order:
        run = _renumbered(data, run, settings.order)
    if n_used < settings.n_clusters:
        warn_of_unused_clusters(n_used, settings.n_clusters)
    return Run(run.centers, run.labels, data.reported(run.cost), run.n_iter)


def _training_rows(data: Data, settings: Settings, rng: RandomState) -> Data:
    size = settings.max_samples
    if size is None:
        return data
    weighted = data.weighted_rows()
    available = data.n_samples if weighted is None else len(weighted)
    size = max(int(size) if is_integer(size) else math.ceil(size * available), settings.n_clusters)
    if size >= available:
        return data
    return data.subset(sorted_sample(available if weighted is None else weighted, size, rng))


def _best_run(
    engine: Engine, settings: Settings, rng: RandomState, monitor: Monitor
) -> tuple[Run, int]:
    """The winning restart, and how many of its clusters have weight."""
    data, k = engine.data, settings.n_clusters
    threshold = settings.tol * data.survey().variance
    observer, on_seed = (monitor.observe, monitor.advance) if monitor else (None, None)
    best = None
    for _ in range(count_starts(settings.init, settings.n_init, 10)):
        engine.reset()
        monitor.phase("seeding", k - 1)
        start = initial_centers(data, k, settings.init, rng, engine.screen, on_seed)
        monitor.say("Initialization complete")
        monitor.phase("iterating", settings.max_iter)
        run = lloyd(engine, start, settings.max_iter, threshold, observer)
        if run.n_iter < settings.max_iter and not monitor.stopped:
            monitor.say(f"Converged at iteration {run.n_iter - 1}.")
        if best is None or (run.cost < best.cost and not _same_partition(data, run, best)):
            best, n_used = run, int(np.count_nonzero(engine.means()[1]))
        if monitor.stopped:
            break
    assert best is not None
    if settings.refine and not monitor.stopped:
        effort = int(settings.refine)
        best = refined(engine, best, effort, settings.max_iter, threshold, rng, monitor)
        n_used = int(np.count_nonzero(np.bincount(best.labels, data.weights)))
    return best, n_used


def _same_partition(data: Data, first: Run, second: Run) -> bool:
    def maps_onto(a: Labels, b: Labels) -> bool:
        image = np.empty(len(first.centers), np.int32)
        image[a] = b
        return bool((image[a] == b).all())

    weighted = data.weighted_rows()
    a, b = (run.labels if weighted is None else run.labels[weighted] for run in (first, second))
    return maps_onto(a[:4096], b[:4096]) and maps_onto(a, b) and maps_onto(b, a)


def _renumbered(data: Data, run: Run, order: str) -> Run:
    # New numbers can move tied rows, and so change the sizes. Each round moves rows only to
    # larger clusters, so the rounds end.
    while True:
        if order == "center":
            ranking = np.lexsort(run.centers.T[::-1])
        else:
            sizes = np.bincount(run.labels, data.weights, len(run.centers))
            ranking = np.argsort(-sizes, kind="stable")
        if (ranking == np.arange(len(ranking))).all():
            return run
        centers = run.centers[ranking]
        run = Run(centers, *nearest_with_cost(data, centers), run.n_iter)
