"""A Dask array or DataFrame as the rows of a fit."""

import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kmeans_core._data.checks import refuse_degenerate
from kmeans_core._data.header import Header
from kmeans_core._data.samples import inertia_from
from kmeans_core._data.table import Table
from kmeans_core._engines.dask.blocks import Blocks
from kmeans_core._engines.dask.shard import Shard, Stats
from kmeans_core._engines.dask.shards import ShardCall, Shards
from kmeans_core._metrics import Metric
from kmeans_core._typing import Floats, Indices, ValueRange


class DaskSamples:
    """`AnySamples` whose rows are loaded on the workers, and stay there."""

    n_threads: int | None = 1  # of the work that stays in this process

    def __init__(self, blocks: Blocks, shards: Shards, metric: Metric, weight_unit: float) -> None:
        self._blocks, self.shards, self._weight_unit = blocks, shards, weight_unit
        self.header: Header = blocks.header
        self.metric, self.n_samples = metric, sum(shards.sizes)
        self._shard_stats = shards.load()
        self.stats = _pooled(self._shard_stats)
        refuse_degenerate(self.stats, metric)
        self.dtype, self.n_given_features = self.stats.dtype, len(self.stats.mean)
        self.n_weighted, self.variance = self.stats.n_weighted, self.stats.variance

    def matrix(self) -> Any:
        """All rows of the collection, as a Dask array."""
        return self._blocks.map(Table.dense, self.header)

    def take(self, rows: ArrayLike) -> Floats:
        if not np.size(rows):
            return np.zeros((0, self.n_given_features), self.dtype)
        found = self.shards.ask(Shard.take, np.asarray(rows), merge=operator.or_)
        return np.array([found[row] for row in np.asarray(rows).tolist()], self.dtype)

    def pick_weighted(self, ranks: Indices) -> "DaskSamples":
        firsts = np.cumsum([0] + [stats.n_weighted for stats in self._shard_stats])
        cuts, members, sizes = ranks.searchsorted(firsts).tolist(), [], []
        parts = zip(self.shards.members, firsts, cuts, cuts[1:], strict=False)
        for shard, first, start, stop in parts:
            if start < stop:
                call = ShardCall(Shard.sampled, (ranks[start:stop] - first, start))
                members += call.submit([[shard]])
                sizes.append(stop - start)
        return DaskSamples(self._blocks, Shards(members, sizes), self.metric, self._weight_unit)

    def keep_columns(self, centers: Floats) -> Floats:
        return centers

    def restore_columns(self, centers: Floats) -> Floats:
        return centers

    def to_inertia(self, cost: float) -> float:
        return inertia_from(cost + self.stats.idle_cost, self._weight_unit, self.metric)


def _pooled(parts: list[Stats]) -> Stats:
    if len(widths := {len(part.mean) for part in parts}) > 1:
        raise ValueError(f"The blocks of X differ in their number of columns: {sorted(widths)}.")
    counted = [part for part in parts if part.n_weighted] or parts[:1]
    counts, means, variances, ranges, *_ = map(np.array, zip(*counted, strict=True))
    shares, offsets = counts / max(counts.sum(), 1), means - means[0]
    mean = shares @ offsets
    most, least = ValueRange(*ranges.max(axis=0).tolist()), ValueRange(*ranges.min(axis=0).tolist())
    return Stats(
        n_weighted=int(counts.sum()),
        mean=means[0] + mean,
        variance=float(shares @ (variances + np.square(offsets - mean).mean(axis=1))),
        value_range=most._replace(
            finest_value=least.finest_value, finest_weight=least.finest_weight
        ),
        idle_cost=sum(part.idle_cost for part in parts),
        dtype=np.result_type(*{part.dtype for part in parts}),
    )
