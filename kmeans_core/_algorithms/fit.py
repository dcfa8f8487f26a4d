"""What every fit does before and after its algorithm."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike

from kmeans_core import _defaults as default
from kmeans_core._algorithms.lloyd import Run
from kmeans_core._algorithms.monitor import Monitor
from kmeans_core._algorithms.seeding import read_init
from kmeans_core._data.checks import require_rows
from kmeans_core._data.samples import Samples, read_samples
from kmeans_core._data.table import is_dask
from kmeans_core._engines.cpu.engine import CpuEngine
from kmeans_core._engines.protocol import Engine
from kmeans_core._parameters import Settings
from kmeans_core._random import BorrowedState, lasting_state
from kmeans_core._typing import TableLike

# Refuses a number of rows, before any of them are read.
SizeCheck = Callable[[int], object] | None


class Fit(NamedTuple):
    """A fit under way. An array in `settings.init` has been checked against the samples."""

    samples: Any  # `Samples`, or any that `engine_type` takes
    engine_type: type[Engine]
    settings: Settings
    rng: RandomState
    monitor: Monitor
    blocks: Any  # of X, if it is a Dask collection
    given: Samples | None  # all rows, if `samples` leaves out some in which nothing is observed

    def as_users_see(self, run: Run) -> Run:
        """With all columns, the inertia for its cost, and labels that line up with X."""
        labels: Any = run.labels
        if self.engine_type.distributed and labels is not None:
            labels = labels.persist()
        elif self.blocks is not None and labels is not None:
            from kmeans_core._engines.dask.calls import in_chunks

            labels = in_chunks(labels, self.blocks)
        elif self.given is not None and labels is not None:
            labels = np.full(self.given.n_samples, -1, np.int32)
            labels[self.given.observed_rows()] = run.labels
        centers = self.samples.restore_columns(run.centers)
        return Run(centers, labels, self.samples.to_inertia(run.cost), run.n_iter)


@contextmanager
def begin_fit(
    X: TableLike,
    sample_weight: ArrayLike | None,
    settings: Settings,
    *,
    distributed: bool = False,
    check_size: SizeCheck = None,
) -> Iterator[Fit]:
    """Check the input, and set up the fit. Dask input is loaded unless `distributed`."""
    samples: Any
    engine_type: type[Engine] = CpuEngine
    blocks = given = None
    if is_dask(X):
        from kmeans_core._engines.dask import calls
        from kmeans_core._engines.dask.blocks import Blocks
        from kmeans_core._engines.dask.engine import DaskEngine

        blocks = Blocks(X)
    if blocks is not None and distributed:
        samples, engine_type = calls.load_samples(blocks, sample_weight, settings), DaskEngine
        require_rows(samples.n_samples, settings.n_clusters)
        settings.init = read_init(samples, settings.n_clusters, settings.init)
    else:
        samples = training_samples(X, sample_weight, settings, check_size=check_size)
        if (observed := samples.observed_part()) is not samples:
            given, samples = samples, observed
            require_rows(samples.n_samples, settings.n_clusters)
    # A callable may keep the stream that it is given.
    seed = settings.random_state
    with (
        BorrowedState(lasting_state(seed) if callable(settings.init) else seed) as rng,
        Monitor(samples, settings.callback, settings.verbose, settings.progress) as monitor,
    ):
        yield Fit(samples, engine_type, settings, rng, monitor, blocks, given)


def training_samples(
    X: TableLike,
    sample_weight: ArrayLike | None,
    settings: Settings,
    *,
    all_columns: bool = False,
    check_size: SizeCheck = None,
) -> Samples:
    """Rows that can be clustered. An array in `settings.init` is replaced by its checked form."""
    options = settings.metric, settings.n_threads, settings.max_memory
    samples = read_samples(
        X, sample_weight, *options, getattr(settings, "missing", default.MISSING)
    )
    require_rows(samples.n_samples, settings.n_clusters)
    if check_size:
        check_size(samples.n_samples)
    init = settings.init = read_init(samples, settings.n_clusters, settings.init)
    if not (all_columns or callable(init)):
        samples = samples.drop_unused_columns(None if isinstance(init, str) else init)
    return samples.for_training()
