"""The real Lloyd loop, a step at a time."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from numpy.typing import ArrayLike

from kmeans_core import _defaults as default
from kmeans_core._algorithms.lloyd import iterations
from kmeans_core._algorithms.seeding import read_init
from kmeans_core._data.checks import as_centers, require_rows
from kmeans_core._data.samples import read_samples
from kmeans_core._engines.cpu.engine import CpuEngine
from kmeans_core._engines.cpu.queries import cost_of
from kmeans_core._parameters import check_parameters
from kmeans_core._typing import Floats, Labels, MetricName, TableLike


class Step(NamedTuple):
    """The state after one half of an iteration. `inertia` is that of these labels and centres.

    Attributes
    ----------
    kind : "assign" or "update"
    iteration : int
        The number of updates so far.
    centers : ndarray of shape (n_clusters, n_features)
    labels : int32 ndarray of shape (n_samples,)
    inertia : float

    Examples
    --------
    >>> next(lloyd_steps([[0], [4]], [[0]])).kind
    'assign'
    """

    kind: Literal["assign", "update"]
    iteration: int  # the number of updates so far
    centers: Floats
    labels: Labels
    inertia: float


def lloyd_steps(
    X: TableLike,
    centers: TableLike,
    *,
    sample_weight: ArrayLike | None = None,
    max_iter: int = default.MAX_ITER,
    tol: float = default.TOL,
    metric: MetricName = default.METRIC,
    n_threads: int | None = None,
) -> Iterator[Step]:
    """Yield each assignment and update that `KMeans(init=centers)` makes.

    A step has `kind` ("assign" or "update"), `iteration`, `centers`, `labels` and `inertia`.
    The first and the last are assignments, and the last is the fitted model.

    Parameters
    ----------
    X : table of shape (n_samples, n_features)
        An array, a sparse matrix, a frame or a tensor.
    centers : table of shape (n_clusters, n_features)
        The start.
    sample_weight : array of shape (n_samples,) or None, default=None
        The weight of each row.
    max_iter, tol, metric, n_threads
        As in `KMeans`.

    Returns
    -------
    steps : iterator of Step

    Examples
    --------
    >>> [step.inertia for step in lloyd_steps([[0], [4]], [[0]])]
    [16.0, 8.0, 8.0, 8.0, 8.0]
    """
    settings = check_parameters("lloyd_steps", locals())
    samples = read_samples(X, sample_weight, metric, settings.n_threads).for_training()
    centers = as_centers(centers, "centers", samples.metric, samples.header)
    require_rows(samples.n_samples, len(centers))
    start = read_init(samples, len(centers), centers, "centers")
    return _steps(CpuEngine(samples, len(start)), start, settings.max_iter, tol * samples.variance)


def _steps(engine: CpuEngine, start: Floats, max_iter: int, threshold: float) -> Iterator[Step]:
    samples, labels = engine.samples, None
    for iteration, centers in iterations(engine, start, max_iter, threshold):
        if labels is not None:
            cost = cost_of(samples, centers, labels)
            yield Step("update", iteration, centers.copy(), labels, samples.to_inertia(cost))
        labels = engine.labels.copy()
        yield Step(
            "assign", iteration, centers.copy(), labels.copy(), samples.to_inertia(engine.cost())
        )
