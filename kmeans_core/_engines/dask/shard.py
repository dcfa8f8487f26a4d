"""One chunk of a Dask array, on its worker.

Every answer depends on the question and the rows alone. What a shard remembers only makes it
quicker, so a task can be repeated, and a lost or moved shard is rebuilt from its rows.
"""

import os
import platform
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from dask.sizeof import sizeof
from numpy.typing import ArrayLike

from kmeans_core._backend import kernels
from kmeans_core._data.checks import Floats, Indices, Labels, Table, as_weights, totals_by_label
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.engine import COSINE_ROUNDING, CpuEngine, FarRow
from kmeans_core._engines.cpu.queries import nearest_with_cost, nearest_with_distances


class Facts(NamedTuple):
    """What a survey found, as plain data."""

    n_weighted: int
    mean: Floats
    variance: float
    bits: tuple[float, ...]
    idle_cost: float
    worker: str = ""
    thread: int = 0


class State(NamedTuple):
    """Where a run stands."""

    run: str
    centers: Floats
    keeps_state: bool
    bits: tuple[float, ...]
    n_terms: int


class Draw(NamedTuple):
    """The rows that lead a weighted draw, and the weight nearest each earlier candidate."""

    keys: Floats
    rows: Indices
    candidate_weights: Floats


class PartData(Samples):
    """Rows whose weights and spread are judged as a whole, elsewhere."""

    grid: tuple[tuple[float, ...], int]

    def _scaled(self, sample_weight: ArrayLike) -> Floats:
        return as_weights(sample_weight, self.X.shape[0])

    def _refuse_degenerate(self, survey: Any) -> None:
        pass

    def new_sums(self, n_clusters: int, dtype: Any) -> "kernels.Sums":
        return kernels.Sums(self.rows, *self.grid, n_clusters, dtype)


class Shard:
    """The rows from number `first` on. Rows are named by their numbers in the whole array."""

    def __init__(
        self, block: Table, weights: Floats | None, first: int, options: dict[str, Any]
    ) -> None:
        self._arguments = block, weights, first, options
        self._samples, self._first = PartData(block, weights, **options), first
        self._lock = threading.Lock()
        self._forget()

    def _forget(self) -> None:
        self._task = ""
        self._engine: CpuEngine | None = None
        self._nearest: tuple[int, Labels, Floats] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Shard, self._arguments

    def __sizeof__(self) -> int:
        # With the integer copy and the bounds, so that Dask sends tasks to the rows.
        return sizeof(self._arguments[0]) + self._samples.n_samples * (
            3 * self._samples.rows.row_cost
        )

    def answer(self, question: Callable[..., Any], *arguments: Any) -> Any:
        with self._lock:
            try:
                return question(self, *arguments)
            except BaseException:
                self._forget()
                raise

    def facts(self) -> list[Facts]:
        found = self._samples.survey()
        summary = found.n_weighted, found.mean, found.variance, found.bits, self._samples.idle_cost
        return [Facts(*summary, f"{platform.node()}:{os.getpid()}", threading.get_ident())]

    def sampled(self, ranks: Indices, first: int) -> "Shard":
        part = self._samples.pick_weighted(ranks)
        return Shard(part.matrix(), part.weights, first, self._arguments[3])

    def take(self, rows: Indices) -> dict[int, Floats]:
        own = [row for row in rows.tolist() if 0 <= row - self._first < self._samples.n_samples]
        return dict(zip(own, self._samples.take([row - self._first for row in own]), strict=True))

    def _at(self, state: State) -> CpuEngine:
        if self._engine is None:
            self._engine = CpuEngine(self._samples, len(state.centers), state.keeps_state)
        if self._task != state.run:
            self._task, self._nearest = state.run, None
            self._samples.grid = state.bits, state.n_terms
            self._engine.reset()
        self._engine.assign(state.centers)
        return self._engine

    def records(self, state: State, transfers: list[tuple[int, int]]) -> Floats:
        local = [(row - self._first, cluster) for row, cluster in transfers]
        own = [move for move in local if 0 <= move[0] < self._samples.n_samples]
        return self._at(state).sums(own).records()

    def labels(self, state: State) -> Labels:
        return self._at(state).labels.copy()

    def cost(self, state: State) -> list[float]:
        return [self._at(state).cost()]

    def cost_once(self, centers: Floats) -> list[float]:
        return [nearest_with_cost(self._samples, centers)[1] + self._samples.idle_cost]

    def farthest(self, state: State, count: int) -> list[FarRow]:
        found = self._at(state).farthest(count)
        return [(far[0], self._first + far[1], *far[2:]) for far in found]

    def draw(self, seeding: str, candidates: Floats, seed: list[int], count: int) -> Draw:
        """Draw rows by weight times squared distance, or by weight before any candidates.

        Each row gets an exponential key from its own place in one random stream, and the least
        keys win (Efraimidis and Spirakis, 2006), so the draw does not depend on the chunks.
        """
        samples = self._samples
        samples.survey()
        rates = np.ones(samples.n_samples) if samples.weights is None else samples.weights
        won: Floats = np.zeros(0)
        if len(candidates):
            labels, distances = self._nearest_candidates(seeding, candidates)
            won = totals_by_label(labels, rates, len(candidates))
            rates = rates * np.where(distances > COSINE_ROUNDING * samples.cosine, distances, 0)
        uniform = np.random.Generator(np.random.PCG64(seed).advance(self._first)).random(len(rates))
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            keys = -np.log1p(-uniform) / rates
        rows = np.argpartition(keys, min(count, len(keys) - 1))[:count]
        rows = rows[keys[rows] < np.inf]
        return Draw(keys[rows], self._first + rows, won)

    def _nearest_candidates(self, seeding: str, candidates: Floats) -> tuple[Labels, Floats]:
        if self._task != seeding or self._nearest is None:
            n = self._samples.n_samples
            self._task, self._nearest = seeding, (0, np.zeros(n, np.int32), np.full(n, np.inf))
        n_seen, labels, distances = self._nearest
        if n_seen < len(candidates):
            new_labels, new_distances = nearest_with_distances(self._samples, candidates[n_seen:])
            labels = np.where(new_distances < distances, n_seen + new_labels, labels)
            distances = np.minimum(distances, new_distances)
            self._nearest = len(candidates), labels, distances
        return labels, distances
