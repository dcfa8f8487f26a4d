"""A Dask array or DataFrame as the rows of a fit. Only questions and short answers travel."""

import math
import operator
import uuid
from collections import defaultdict
from collections.abc import Callable
from copy import copy
from functools import reduce
from itertools import accumulate
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from kmeans_core._backend import kernels
from kmeans_core._data.checks import (
    Floats,
    Indices,
    Table,
    as_weights,
    check_weights_form,
    is_dask,
    weight_unit_for,
)
from kmeans_core._data.samples import Samples
from kmeans_core._engines.dask.blocks import as_row_blocks, with_sizes
from kmeans_core._engines.dask.shard import Facts, Shard

# Answers are merged on the workers, this many at a time, until this few are left.
FAN_IN = 32


class DaskSamples(Samples):
    """Offers what `fit` asks of `Samples`. Its own `rows` are one row of zeros, for their shape."""

    def __init__(
        self,
        X: Table,
        sample_weight: ArrayLike | None,
        metric: str,
        n_threads: int | None,
        max_memory: float | None,
    ) -> None:
        self.array = X = with_sizes(as_row_blocks(X))
        # By default Dask's own threads fill the cores.
        super().__init__(np.zeros((1, X.shape[1]), X.dtype), None, metric, n_threads or 1)
        self.n_samples = int(X.shape[0])
        if not self.n_samples:
            raise ValueError(f"Found array with 0 sample(s) (shape={X.shape}).")
        sizes = X.chunks[0]
        weights = [None] * len(sizes) if sample_weight is None else self._blocks_of(sample_weight)
        blocks = zip(
            X.to_delayed().ravel(), weights, accumulate(sizes, initial=0), sizes, strict=False
        )
        options = {"metric": metric, "n_threads": n_threads or 1, "max_memory": max_memory}
        self.sizes = [size for size in sizes if size]
        self.shards = [dask.delayed(Shard)(*block, options) for *block, size in blocks if size]
        self._facts: list[Facts] = []
        self._teams: list[list[Any]] = []

    def _blocks_of(self, sample_weight: Any) -> list[Any]:
        chunks = (self.array.chunks[0],)
        if hasattr(sample_weight, "to_dask_array"):
            sample_weight = sample_weight.to_dask_array()
        if not is_dask(sample_weight):
            sample_weight = da.from_array(
                as_weights(sample_weight, self.n_samples), chunks, name=False
            )
        weights = with_sizes(sample_weight)
        check_weights_form(weights, self.n_samples)
        weights = weights.astype(float).rechunk(chunks)
        extremes = weights.map_blocks(_extremes, chunks=(2,), dtype=float).compute()
        self.weight_unit = weight_unit_for(extremes[::2].min(), extremes[1::2].max())
        return list((weights / self.weight_unit).to_delayed())

    def ask(
        self, method: Callable[..., Any], *arguments: Any, merge: Callable[..., Any] = operator.add
    ) -> Any:
        """The shards' answers, merged."""
        teams = self._teams or [[shard] for shard in self.shards]
        answers = ShardCall(method, arguments, merge).submit(teams)
        while len(answers) > FAN_IN:
            firsts = range(0, len(answers), FAN_IN)
            answers = [dask.delayed(reduce)(merge, answers[i : i + FAN_IN]) for i in firsts]
        return reduce(merge, dask.compute(*answers, optimize_graph=False))

    def survey(self) -> Any:
        """Load the shards where they will stay, and pool their surveys."""
        if not self._facts:
            self.shards = list(dask.persist(*self.shards))
            facts = self.ask(Shard.facts)
            self._pooled = _pooled(facts)
            self._refuse_degenerate(self._pooled)
            self._facts, self.idle_cost = facts, self._pooled.idle_cost
            self._teams = _teams(self.shards, facts)
        return self._pooled

    def n_weighted(self) -> int:
        return self.survey().n_weighted

    def new_sums(self, n_clusters: int, dtype: DTypeLike) -> "kernels.Sums":
        return kernels.Sums(self.rows, self.survey().bits, self.n_samples, n_clusters, dtype)

    def pick_weighted(self, ranks: Indices) -> "DaskSamples":
        firsts = np.cumsum([0] + [facts.n_weighted for facts in self._facts])
        cuts = ranks.searchsorted(firsts).tolist()
        part = copy(self)
        part.n_samples, part.sizes, part.shards = len(ranks), [], []
        part._facts, part._teams = [], []
        for shard, first, start, stop in zip(self.shards, firsts, cuts, cuts[1:], strict=False):
            if start < stop:
                question = ShardCall(Shard.sampled, (ranks[start:stop] - first, start))
                part.shards += question.submit([[shard]])
                part.sizes.append(stop - start)
        return part

    def take(self, rows: ArrayLike) -> Floats:
        found = self.ask(Shard.take, np.asarray(rows), merge=operator.or_)
        return np.array([found[row] for row in np.asarray(rows).tolist()], self.dtype)

    def subset(self, rows: Indices, weighted: bool = True) -> Samples:
        raise NotImplementedError("The rows stay on the workers.")

    def cost(self, centers: Floats) -> float:
        return math.fsum(self.ask(Shard.cost_once, centers)) - self.idle_cost


class ShardCall:
    """A call for shards, which Dask passes on without looking into its arguments."""

    def __init__(
        self,
        method: Callable[..., Any],
        arguments: tuple[Any, ...],
        merge: Callable[..., Any] = operator.add,
    ) -> None:
        self._method, self._arguments, self._merge = method, arguments, merge

    def __call__(self, *shards: Shard) -> Any:
        return reduce(self._merge, (s.answer(self._method, *self._arguments) for s in shards))

    def submit(self, teams: list[list[Any]]) -> list[Any]:
        """A delayed answer from each team of shards."""
        # Dask times tasks by the first word of their names.
        name, ask = f"{self._method.__name__}-{uuid.uuid4().hex}", dask.delayed(self)
        return [ask(*team, dask_key_name=(name, i)) for i, team in enumerate(teams)]


def _teams(shards: list[Any], facts: list[Facts]) -> list[list[Any]]:
    """The shards of each worker, dealt to its threads. Every task costs the scheduler time."""
    by_worker = defaultdict(list)
    for shard, found in zip(shards, facts, strict=True):
        by_worker[found.worker].append((shard, found.thread))
    teams = []
    for members in by_worker.values():
        own, threads = zip(*members, strict=True)
        teams += [list(own[i :: len(set(threads))]) for i in range(len(set(threads)))]
    return teams


def _extremes(weights: Floats) -> Floats:
    return np.array([weights.min(initial=np.inf), weights.max(initial=-np.inf)])


def _pooled(facts: list[Facts]) -> Facts:
    counted = [part for part in facts if part.n_weighted] or facts[:1]
    counts, means, variances, bits, *_ = map(np.array, zip(*counted, strict=True))
    shares, offsets = counts / max(counts.sum(), 1), means - means[0]
    mean = shares @ offsets
    return Facts(
        int(counts.sum()),
        means[0] + mean,
        float(shares @ (variances + np.square(offsets - mean).mean(axis=1))),
        (*bits[:, :2].max(axis=0).tolist(), *bits[:, 2:].min(axis=0).tolist()),
        sum(part.idle_cost for part in facts),
    )
