"""Lloyd's algorithm, written once."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from kmeans_core._data.checks import Floats, Labels
from kmeans_core._engines.cpu.engine import CpuEngine

# Called with the engine at rest: (iteration, centres, engine). True stops the run.
Observer = Callable[[int, Floats, CpuEngine], bool]


class Run(NamedTuple):
    centers: Floats
    labels: Labels
    cost: float
    n_iter: int


def iterations(
    engine: CpuEngine, centers: Floats, max_iter: int, threshold: float
) -> Iterator[tuple[int, Floats]]:
    """Yield the start as iteration 0, then each update. The engine's labels match each yield."""
    engine.assign(centers)
    yield 0, centers
    for iteration in range(1, max_iter + 1):
        centers = updated_centers(engine, centers)
        shift = engine.assign(centers)
        yield iteration, centers
        # Sums are exact, so unchanged labels show as a shift of zero.
        if shift <= threshold:
            return


def iterate(
    engine: CpuEngine,
    start: Floats,
    max_iter: int,
    threshold: float,
    observer: Observer | None = None,
) -> tuple[Floats, int]:
    """The last centres and the number of iterations."""
    for iteration, centers in iterations(engine, start, max_iter, threshold):
        if observer and observer(iteration, centers, engine):
            break
    return centers, iteration


def lloyd(
    engine: CpuEngine,
    start: Floats,
    max_iter: int,
    threshold: float,
    observer: Observer | None = None,
) -> Run:
    centers, n_iter = iterate(engine, start, max_iter, threshold, observer)
    return Run(centers, engine.labels, engine.cost(), n_iter)


def updated_centers(engine: CpuEngine, centers: Floats) -> Floats:
    means, weights = engine.means()
    if np.count_nonzero(weights) < len(weights):
        means, weights = engine.means(_refills(engine, weights))
        means[weights == 0] = means[weights.argmax()]
    if engine.samples.cosine:
        # Rows that cancel out leave no direction to move to.
        cancelled = ~means.any(axis=1)
        means[cancelled] = centers[cancelled]
    return means


def _refills(engine: CpuEngine, weights: Floats) -> list[tuple[int, int]]:
    """A far row for each empty cluster, never the last row of another."""
    empty = np.flatnonzero(weights == 0).tolist()
    remaining = weights.copy()
    rows = []
    # Each cluster refuses at most one row, so that k rows are enough.
    for _, row, donor, weight in engine.farthest(len(weights)):
        if remaining[donor] - weight > 1e-12 * weights[donor]:
            remaining[donor] -= weight
            rows.append(row)
            if len(rows) == len(empty):
                break
    return list(zip(rows, empty, strict=False))
