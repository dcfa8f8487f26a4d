"""`refine=True`: breathing, then Hartigan's moves, or the proven optimum for one column."""

import numpy as np
from numpy.random import RandomState

from kmeans_core._algorithms.lloyd import Run, lloyd
from kmeans_core._algorithms.monitor import Monitor
from kmeans_core._algorithms.optimal_1d import optimal_centers
from kmeans_core._algorithms.refine.breathing import NOISE, breathe, solution_from
from kmeans_core._algorithms.refine.hartigan import hartigan_centers
from kmeans_core._engines.cpu.engine import CpuEngine
from kmeans_core._typing import Floats

# Small problems get more breaths. The count follows the shape alone, so that results repeat.
FEWEST_BREATHS, MOST_BREATHS, BREATHS_BUDGET = 14, 120, 2e7
# The first breath's depth, as a share of k. Each failure cuts the depth by a third.
FIRST_DEPTH, DEEPEST, SHALLOW = 0.3, 128, 4
# With fewer rows than this, a single row decides between minima, so near misses get moves too,
# breaths are bolder, and the search goes on from any that comes close to the best.
FEW_ROWS, NEAR_MISS, DETOUR, BOLD_NOISE = 256, 1.05, 1.04, 2
HARTIGAN_ROUNDS, HARTIGAN_TOL = 20, 2e-5


def refine(
    engine: CpuEngine,
    run: Run,
    effort: int,
    max_iter: int,
    threshold: float,
    rng: RandomState,
    monitor: Monitor,
) -> Run:
    """A run that costs no more than the given one, whose rows are all at their nearest centre."""
    samples = engine.samples
    if len(run.centers) == 1 or run.cost == 0:
        return run
    run = run._replace(labels=run.labels.copy())
    if samples.n_features == 1 and not samples.metric.unit_rows:
        centers = optimal_centers(samples, len(run.centers)).astype(samples.dtype)
    else:
        centers = _search(engine, run, effort, rng, monitor)
        if not monitor.stopped:
            centers, labels, *_ = lloyd(engine, centers, max_iter, threshold)
            centers = hartigan_centers(
                samples, centers, labels, HARTIGAN_TOL, HARTIGAN_ROUNDS * effort
            )
    result = lloyd(engine, centers, 0 if monitor.stopped else max_iter, threshold)
    return result._replace(n_iter=run.n_iter) if result.cost < run.cost else run


def _search(engine: CpuEngine, run: Run, effort: int, rng: RandomState, monitor: Monitor) -> Floats:
    samples, k = engine.samples, len(run.centers)
    work = samples.n_samples * (samples.n_features + 8) * (1 + k / 32)
    n_breaths = effort * int(np.clip(BREATHS_BUDGET / work, FEWEST_BREATHS, MOST_BREATHS))
    depth = int(np.clip(FIRST_DEPTH * k, SHALLOW, DEEPEST))
    best = current = solution_from(engine, run.centers, max_iter=0, threshold=0)
    tiny = samples.n_samples < FEW_ROWS
    monitor.phase("refining", n_breaths)
    for number in range(run.n_iter + 1, run.n_iter + 1 + n_breaths):
        trial = breathe(engine, current, k, depth, rng, BOLD_NOISE if tiny else NOISE)
        if tiny and trial.cost != current.cost and trial.cost < NEAR_MISS * best.cost:
            centers = hartigan_centers(samples, trial.centers, trial.labels, tol=0, rounds=4)
            trial = solution_from(engine, centers, max_iter=0, threshold=0)
        if trial.cost < best.cost * (DETOUR if tiny else 1):
            current = trial
        if trial.cost < best.cost:
            best = trial
        else:
            depth = 2 * depth // 3 or SHALLOW
        if best.cost == 0 or (
            monitor and monitor.step(number, best.centers, samples.to_inertia(best.cost))
        ):
            break
    return best.centers
