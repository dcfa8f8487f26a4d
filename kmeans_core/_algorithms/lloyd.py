"""Lloyd's algorithm, written once."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from kmeans_core._engines.protocol import Engine, Transfer
from kmeans_core._typing import Floats

FAR_ROWS_PER_REFILL = 8

# Called with the engine at rest: (iteration, centres, engine). True stops the run.
Observer = Callable[[int, Floats, Engine], bool]


class Run(NamedTuple):
    centers: Floats
    labels: Any  # an int32 array, which is lazy for Dask
    cost: float
    n_iter: int


def iterations(
    engine: Engine, centers: Floats, max_iter: int, threshold: float, labels_last: bool = True
) -> Iterator[tuple[int, Floats]]:
    """Yield the start as iteration 0, then each update. The engine's labels match each yield.

    Without `labels_last`, the engine is not told of the centres of iteration `max_iter`.
    """
    engine.assign(centers)
    yield 0, centers
    for iteration in range(1, max_iter + 1):
        centers = updated_centers(engine, centers)
        shift = engine.assign(centers) if labels_last or iteration < max_iter else 0
        yield iteration, centers
        # Sums are exact, so unchanged labels show as a shift of zero.
        if shift <= threshold:
            return


def iterate(
    engine: Engine,
    start: Floats,
    max_iter: int,
    threshold: float,
    observer: Observer | None = None,
    labels_last: bool = True,
) -> tuple[Floats, int]:
    """The last centres and the number of iterations."""
    for iteration, centers in iterations(engine, start, max_iter, threshold, labels_last):
        if observer and observer(iteration, centers, engine):
            break
    return centers, iteration


def lloyd(
    engine: Engine,
    start: Floats,
    max_iter: int,
    threshold: float,
    observer: Observer | None = None,
    labels_last: bool = True,
) -> Run:
    centers, n_iter = iterate(engine, start, max_iter, threshold, observer, labels_last)
    return Run(centers, engine.labels, engine.cost(), n_iter)


def until_gains_end(least_share: float, observer: Observer | None) -> Observer:
    """An observer that also stops a run when an iteration gains under this share of the cost."""
    costs = [np.inf]

    def is_done(iteration: int, centers: Floats, engine: Engine) -> bool:
        costs.append(engine.cost())
        stopped = observer is not None and observer(iteration, centers, engine)
        return stopped or costs[-2] - costs[-1] < least_share * costs[-1]

    return is_done


def updated_centers(engine: Engine, centers: Floats) -> Floats:
    means, weights = engine.means()
    if np.count_nonzero(weights) < len(weights):
        means, weights = engine.means(_refills(engine, weights))
        if not weights.all():
            means = np.where(weights[:, None] > 0, means, means[weights.argmax()])
    return engine.samples.metric.repair(means, centers)


def _refills(engine: Engine, weights: Floats) -> list[Transfer]:
    """A far row for each empty cluster, never the last row of another."""
    empty = np.flatnonzero(weights == 0).tolist()
    # Each cluster refuses at most one row, so that k rows are enough. Far fewer usually are.
    few = min(FAR_ROWS_PER_REFILL * len(empty), len(weights))
    for count in sorted({few, len(weights)}):
        remaining, far = weights.copy(), engine.farthest(count)
        rows: list[int] = []
        for _, row, donor, weight in far:
            if len(rows) < len(empty) and remaining[donor] - weight > 1e-12 * weights[donor]:
                remaining[donor] -= weight
                rows.append(row)
        if len(rows) == len(empty) or len(far) < count:
            break
    return list(map(Transfer, rows, empty))
