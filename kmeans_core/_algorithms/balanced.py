"""K-means with limits on the number of rows in each cluster."""

from typing import NamedTuple

import numpy as np

from kmeans_core._algorithms.fit import Fit
from kmeans_core._algorithms.lloyd import Run, lloyd, until_gains_end
from kmeans_core._algorithms.restarts import best_of, count_starts
from kmeans_core._algorithms.seeding import initial_centers
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.engine import CpuEngine
from kmeans_core._engines.cpu.size_limits import SizeLimitedEngine, SizeLimits
from kmeans_core._random import sample_rows
from kmeans_core._typing import Floats, Labels

# Starts are compared on a sample, and each later stage has this many times the rows.
SAMPLE_ROWS, SAMPLE_ROWS_PER_CLUSTER, GROWTH = 10_000, 100, 3
# "auto" makes as many starts, up to ten, as fit this many (row, centre, column) steps a pass.
STARTS_BUDGET, MOST_STARTS = 6e7, 10


class Stage(NamedTuple):
    rows: Samples
    limits: SizeLimits  # scaled to these rows


class Attempt(NamedTuple):
    run: Run
    cost: float
    prices: Floats


def size_limits(n: int, k: int, size_min: int | None, size_max: int | None) -> SizeLimits:
    """The limits for n rows in k clusters, or an error if they cannot be met."""
    if size_min is None and size_max is None:
        return SizeLimits(n // k, -(-n // k))
    least, most = int(size_min or 0), int(size_max or n)
    if least > most and size_max:
        raise ValueError(f"size_min={least} exceeds size_max={most}.")
    if least * k > n:
        raise ValueError(f"{k} clusters of size_min={least} need {least * k} rows; X has {n}.")
    if most * k < n:
        raise ValueError(f"{k} clusters of size_max={most} hold {most * k} rows; X has {n}.")
    return SizeLimits(least, min(most, n))


def fit_balanced(fit: Fit) -> Run:
    settings, samples = fit.settings, fit.samples.loaded()
    k = settings.n_clusters
    limits = size_limits(samples.n_samples, k, settings.size_min, settings.size_max)
    first, *later = _stages(samples, limits, fit)
    work = first.rows.n_samples * first.rows.row_cost * k
    affordable = int(np.clip(STARTS_BUDGET / work, 1, MOST_STARTS))

    def attempt() -> Attempt:
        start = initial_centers(CpuEngine(first.rows, k), k, settings.init, fit.rng)
        prices = np.zeros(k + 1)
        run = _run(first, start, prices, fit)
        return Attempt(run, run.cost, prices)

    n_starts = count_starts(
        settings.init, settings.n_init, if_random=affordable, if_greedy=affordable
    )
    run, _, prices = best_of(n_starts, attempt, fit.monitor)
    for stage in later:
        run = _run(stage, run.centers, prices, fit)
    return run


def cheapest_labels(samples: Samples, centers: Floats, limits: SizeLimits) -> tuple[Labels, float]:
    """The labels of least cost within the limits, and that cost."""
    engine = SizeLimitedEngine(samples.loaded(), limits, np.zeros(len(centers) + 1))
    engine.assign(centers)
    return engine.labels, engine.cost()


def _stages(samples: Samples, limits: SizeLimits, fit: Fit) -> list[Stage]:
    """Growing samples, which bring centres and prices close before all rows are used."""
    n, size = samples.n_samples, max(SAMPLE_ROWS, SAMPLE_ROWS_PER_CLUSTER * fit.settings.n_clusters)
    stages = []
    # A sample could miss the few rows that have weight.
    while 2 * size < n and samples.weighted_rows() is None:
        scaled = SizeLimits(limits.least * size // n, -(-limits.most * size // n))
        stages.append(Stage(sample_rows(samples, size, fit.rng), scaled))
        size *= GROWTH
    return [*stages, Stage(samples, limits)]


def _run(stage: Stage, start: Floats, prices: Floats, fit: Fit) -> Run:
    monitor, tol = fit.monitor, fit.settings.tol
    monitor.phase("iterating", fit.settings.max_iter)
    # Limits tie the clusters together, so they creep on long after the gains have ended.
    is_done = until_gains_end(tol, monitor.observe if monitor else None)
    max_iter = 0 if monitor.stopped else fit.settings.max_iter
    engine = SizeLimitedEngine(*stage, prices)
    return lloyd(engine, start, max_iter, tol * stage.rows.variance, is_done)
