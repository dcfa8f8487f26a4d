"""The real Lloyd loop, a step at a time."""

from collections.abc import Iterator
from typing import NamedTuple

from numpy.typing import ArrayLike

from kmeans_core._algorithms.lloyd import iterations
from kmeans_core._algorithms.seeding import checked_start
from kmeans_core._backend import kernels
from kmeans_core._data.checks import Floats, Labels, Table, as_centers
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.engine import CpuEngine
from kmeans_core._parameters import check_parameters


class Step(NamedTuple):
    """The state after one half of an iteration. `inertia` is that of these labels and centres."""

    kind: str  # "assign" or "update"
    iteration: int  # the number of updates so far
    centers: Floats
    labels: Labels
    inertia: float


def lloyd_steps(
    X: Table,
    centers: Table,
    *,
    sample_weight: ArrayLike | None = None,
    max_iter: int = 300,
    tol: float = 1e-4,
    metric: str = "euclidean",
    n_threads: int | None = None,
) -> Iterator[Step]:
    """Yield each assignment and update that `KMeans(init=centers)` makes.

    A step has `kind` ("assign" or "update"), `iteration`, `centers`, `labels` and `inertia`.
    The first and the last are assignments, and the last is the fitted model.
    """
    check_parameters("lloyd_steps", locals())
    samples = Samples(X, sample_weight, metric, n_threads)
    centers = as_centers(centers, "centers", samples.cosine)
    samples.require_rows(len(centers))
    start = checked_start(samples, len(centers), centers)
    return _steps(CpuEngine(samples, len(start)), start, int(max_iter), tol * samples.variance())


def _steps(engine: CpuEngine, start: Floats, max_iter: int, threshold: float) -> Iterator[Step]:
    samples, labels = engine.samples, None
    for iteration, centers in iterations(engine, start, max_iter, threshold):
        if labels is not None:
            table = kernels.Centers(centers, samples.rows)
            cost = kernels.Residuals(samples.rows, False).measure(table, labels).total()
            yield Step("update", iteration, centers.copy(), labels, samples.to_inertia(cost))
        labels = engine.labels.copy()
        yield Step(
            "assign", iteration, centers.copy(), labels.copy(), samples.to_inertia(engine.cost())
        )
