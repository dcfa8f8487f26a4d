"""One block of rows, on its worker.

Every answer depends on the question and the rows alone. What a shard remembers only makes it
quicker, so a task can be repeated, and a lost or moved shard is rebuilt from its rows.
"""

import os
import platform
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from dask.sizeof import sizeof

from kmeans_core._backend import kernels
from kmeans_core._data.checks import as_weights
from kmeans_core._data.header import Header
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.draws import CandidateDraws
from kmeans_core._engines.cpu.engine import CpuEngine
from kmeans_core._engines.cpu.queries import nearest_with_cost
from kmeans_core._engines.cpu.sums import Grid
from kmeans_core._engines.dask.blocks import read_block
from kmeans_core._engines.protocol import Draw, FarRow, Transfer
from kmeans_core._metrics import METRICS
from kmeans_core._typing import Floats, Indices, Labels, ValueRange


class ShardOptions(NamedTuple):
    header: Header
    metric: str
    n_threads: int
    max_memory: float | None


class Stats(NamedTuple):
    """The statistics of some rows, as plain data."""

    n_weighted: int
    mean: Floats
    variance: float
    value_range: ValueRange
    idle_cost: float
    dtype: np.dtype


class Report(NamedTuple):
    """What a shard found in its rows, or what is wrong with them, and where it is."""

    found: Stats | ValueError
    worker: str
    thread: int


class State(NamedTuple):
    """Where a run stands."""

    run: str
    centers: Floats
    keeps_state: bool
    grid: Grid


class ShardEngine(CpuEngine):
    """Its sums lie on the grid of all shards, so that their records add exactly."""

    def __init__(self, samples: Samples, state: State) -> None:
        self._grid = state.grid
        super().__init__(samples, len(state.centers), keeps_state=state.keeps_state)

    def _new_sums(self, n_clusters: int) -> "kernels.Sums":
        return self._grid.sums(self.samples, n_clusters, self.samples.dtype)

    def records(self, transfers: Sequence[Transfer]) -> Floats:
        sums = self._counted_sums(transfers)
        assert isinstance(sums, kernels.Sums)
        return sums.records()


class Shard:
    """The rows from number `first` on. Rows are named by their numbers in the whole."""

    def __init__(self, block: Any, weights: Any, first: int, options: ShardOptions) -> None:
        self._arguments, self._first, self._options = (block, weights, first), first, options
        self._n_samples = block.shape[0]
        self._opened: Samples | None = None
        self._lock = threading.Lock()
        self._forget()

    def _forget(self) -> None:
        self._run = ""
        self._engine: ShardEngine | None = None
        self._draws: CandidateDraws | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Shard, (*self._arguments, self._options)

    def __sizeof__(self) -> int:
        # With the integer copy and the bounds, so that Dask sends tasks to the rows.
        return 2 * sizeof(self._arguments[0]) + 24 * self._n_samples

    @property
    def _samples(self) -> Samples:
        if self._opened is None:
            (block, weights, first), options = self._arguments, self._options
            self._opened = Samples(
                read_block(block, options.header, 0, first),
                None if weights is None else as_weights(weights, self._n_samples),
                METRICS[options.metric],
                options.n_threads,
                options.max_memory,
            ).without_zero_rows()
        return self._opened

    def answer(self, question: Callable[..., Any], *arguments: Any) -> Any:
        with self._lock:
            try:
                return question(self, *arguments)
            except BaseException:
                self._forget()
                raise

    def report(self) -> list[Report]:
        """Errors are answers here, so that the one of the first row can be raised."""
        found: Stats | ValueError
        try:
            samples, own = self._samples, self._samples.stats
            summary = own.n_weighted, own.mean, own.variance, own.value_range
            found = Stats(*summary, samples.idle_cost, samples.dtype)
        except ValueError as error:
            found = error
        return [Report(found, f"{platform.node()}:{os.getpid()}", threading.get_ident())]

    def sampled(self, ranks: Indices, first: int) -> "Shard":
        part = self._samples.pick_weighted(ranks)
        return Shard(part.matrix(), part.weights, first, self._options)

    def take(self, rows: Indices) -> dict[int, Floats]:
        own = [row for row in rows.tolist() if self._holds(row)]
        return dict(zip(own, self._samples.take([row - self._first for row in own]), strict=True))

    def _holds(self, row: int) -> bool:
        return 0 <= row - self._first < self._n_samples

    def _join(self, run: str) -> None:
        if self._run != run:
            self._run, self._draws = run, None
            if self._engine is not None:
                self._engine.reset()

    def _at(self, state: State) -> ShardEngine:
        self._join(state.run)
        if self._engine is None:
            self._engine = ShardEngine(self._samples, state)
        self._draws = None
        self._engine.assign(state.centers)
        return self._engine

    def records(self, state: State, transfers: Sequence[Transfer]) -> Floats:
        own = [Transfer(row - self._first, to) for row, to in transfers if self._holds(row)]
        return self._at(state).records(own)

    def labels(self, state: State) -> Labels:
        return self._at(state).labels.copy()

    def cost(self, state: State) -> list[float]:
        return [self._at(state).cost()]

    def labels_once(self, centers: Floats) -> Labels:
        return nearest_with_cost(self._samples, centers)[0]

    def cost_once(self, centers: Floats) -> list[float | ValueError]:
        """With the cost of the rows that have no direction."""
        try:
            return [nearest_with_cost(self._samples, centers)[1] + self._samples.idle_cost]
        except ValueError as error:
            return [error]

    def farthest(self, state: State, count: int) -> list[FarRow]:
        return [far._replace(row=self._first + far.row) for far in self._at(state).farthest(count)]

    def draw(self, run: str, candidates: Floats, seed: list[int], count: int) -> Draw:
        self._join(run)
        if self._draws is None:
            self._draws = CandidateDraws(self._samples, self._first)
        return self._draws.draw(candidates, seed, count)
