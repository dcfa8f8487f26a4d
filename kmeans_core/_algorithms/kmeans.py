"""The fit of `KMeans`: sampling, restarts, refinement and numbering around the Lloyd loop."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kmeans_core._algorithms.fit import Fit, begin_fit
from kmeans_core._algorithms.hierarchical import hierarchical_start
from kmeans_core._algorithms.lloyd import Observer, Run, lloyd, until_gains_end
from kmeans_core._algorithms.numbering import ranking_by, relabel_in_order
from kmeans_core._algorithms.refine.search import refine
from kmeans_core._algorithms.restarts import best_of, count_starts
from kmeans_core._algorithms.seeding import initial_centers
from kmeans_core._algorithms.unused import label_using_all
from kmeans_core._data.checks import refuse_many_rows
from kmeans_core._data.header import Header
from kmeans_core._data.table import is_dask
from kmeans_core._engines.cpu.engine import CpuEngine
from kmeans_core._engines.cpu.merged import merging_engine
from kmeans_core._engines.protocol import AnySamples, Engine
from kmeans_core._memory import merging_bytes
from kmeans_core._parameters import Settings, is_integer
from kmeans_core._random import sample_rows
from kmeans_core._typing import Floats, TableLike
from kmeans_core._warnings import warn, warn_of_unused_clusters

RANDOM_STARTS = 10
MANY_PASSES = 8
ESTIMATING_ROWS = 4096
# The last gains of very many centres come slowly, and those who train them want speed.
HIERARCHICAL_GAIN_PER_TOL = 30

# Gives an engine that is ready for a run, and its starting centres.
Begin = Callable[[], tuple[Engine, Floats]]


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
    _refuse_conflicts(X, settings)
    if settings.algorithm == "elkan" and k == 1:
        warn(
            "algorithm='elkan' doesn't make sense for a single cluster. Using 'lloyd' instead.",
            RuntimeWarning,
        )
    with begin_fit(X, sample_weight, settings, distributed=True) as fit:
        training = _training_rows(fit)
        run, n_used = _best_run(training, fit)
        if training is not fit.samples and not settings.compute_labels:
            run = run._replace(cost=_estimated_cost(run.centers, fit))
    if settings.compute_labels and settings.algorithm == "hierarchical":
        run = Run(*label_using_all(fit.samples, run.centers)[:3], run.n_iter)
        n_used = _count_used(run, fit.samples)
    elif training is not fit.samples and settings.compute_labels:
        run = Run(run.centers, *fit.engine_type.label_once(fit.samples, run.centers), run.n_iter)
    if settings.order == "center" and not settings.compute_labels:
        ranking = ranking_by("center", fit.samples.restore_columns(run.centers), np.zeros(0))
        run = run._replace(centers=run.centers[ranking])
    elif settings.order:
        engine = fit.engine_type(fit.samples, k, keeps_state=False)
        ranking = relabel_in_order(engine, run.centers, settings.order)
        run = run._replace(centers=run.centers[ranking], labels=engine.labels)
    warn_of_unused_clusters(n_used, k)
    run = run if settings.compute_labels else run._replace(labels=None)
    return fit.as_users_see(run), fit.samples.header


def _refuse_conflicts(X: TableLike, settings: Settings) -> None:
    hierarchical, missing = 'algorithm="hierarchical"', 'missing="ignore"'
    is_asked = {
        "Dask input": is_dask(X),
        "refine": settings.refine,
        "an array for init": not (isinstance(settings.init, str) or callable(settings.init)),
        hierarchical: settings.algorithm == "hierarchical",
        missing: settings.missing == "ignore",
    }
    if is_asked["refine"] and is_asked["Dask input"]:
        raise ValueError("refine is not available for Dask input. Refine a sample in memory.")
    for option, other in ((hierarchical, "an array for init"), (missing, hierarchical)):
        for conflict in ("Dask input", "refine", other) if is_asked[option] else ():
            if is_asked[conflict]:
                raise ValueError(f"{option} does not work with {conflict}.")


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
    has_room = samples.memory >= merging_bytes(samples.n_samples, 0)
    if is_greedy or (settings.max_iter >= MANY_PASSES and has_room):
        return merging_engine(samples, k)
    return CpuEngine(samples, k)


def _estimated_cost(centers: Floats, fit: Fit) -> float:
    """From a fresh sample, since centres suit the rows of their training too well."""
    sample = sample_rows(fit.samples, ESTIMATING_ROWS, fit.rng)
    cost = fit.engine_type.label_once(sample, centers)[1]
    return cost * fit.samples.n_weighted / sample.n_weighted


def _best_run(samples: Any, fit: Fit) -> tuple[Run, int]:
    """The winning start, refined if that is asked for, and how many of its clusters have weight."""
    settings, monitor = fit.settings, fit.monitor
    n_starts = count_starts(settings.init, settings.n_init, if_random=RANDOM_STARTS)
    begin: Begin
    if settings.algorithm == "hierarchical":
        refuse_many_rows(samples.n_samples, 'algorithm="hierarchical"')
        begin = partial(hierarchical_start, samples, fit)
    else:
        engine = _engine_for(samples, fit)
        begin = partial(_flat_start, engine, fit)
    threshold = settings.tol * samples.variance
    best = best_of(
        n_starts, partial(_attempt, begin, threshold, n_starts, fit), monitor, _is_better
    )
    if not settings.refine or monitor.stopped:
        return best.run, best.n_used
    assert isinstance(engine, CpuEngine)
    effort = int(settings.refine)
    run = refine(engine, best.run, effort, settings.max_iter, threshold, fit.rng, monitor)
    return run, _count_used(run, samples)


def _flat_start(engine: Engine, fit: Fit) -> tuple[Engine, Floats]:
    k, on_seed = fit.settings.n_clusters, fit.monitor.advance if fit.monitor else None
    engine.reset()
    fit.monitor.phase("seeding", k - 1)
    return engine, initial_centers(engine, k, fit.settings.init, fit.rng, on_seed)


def _attempt(begin: Begin, threshold: float, n_starts: int, fit: Fit) -> Attempt:
    settings, monitor, (engine, start) = fit.settings, fit.monitor, begin()
    observer: Observer | None = monitor.observe if monitor else None
    needs_labels = settings.compute_labels or settings.refine
    if settings.algorithm == "hierarchical":
        observer = until_gains_end(HIERARCHICAL_GAIN_PER_TOL * settings.tol, observer)
        needs_labels = False  # exact ones follow
    monitor.say("Initialization complete")
    monitor.phase("iterating", settings.max_iter)
    labels_last = bool(needs_labels or n_starts > 1 or monitor.wants_inertia)
    run = lloyd(engine, start, settings.max_iter, threshold, observer, labels_last)
    if run.n_iter < settings.max_iter and not monitor.stopped:
        monitor.say(f"Converged at iteration {run.n_iter - 1}.")
    is_rough = settings.algorithm == "hierarchical" or run.n_iter == settings.max_iter
    if is_rough and not labels_last and run.cost:
        # These are not the labels of the centres, so they cannot show one to be unused.
        # A cost of zero does show that distinct rows may have run out.
        return Attempt(run, run.cost, len(start), set())
    means, weights = engine.means()
    used = np.flatnonzero(weights)
    clusters = {hash(means[c].tobytes()) for c in used.tolist()} if n_starts > 1 else set()
    return Attempt(run, run.cost, len(used), clusters)


def _count_used(run: Run, samples: Any) -> int:
    return int(np.count_nonzero(np.bincount(run.labels, samples.weights)))


def _is_better(attempt: Attempt, best: Attempt) -> bool:
    # Sums are exact, so a run that found the same clusters has the same means.
    return attempt.cost < best.cost and attempt.clusters != best.clusters
