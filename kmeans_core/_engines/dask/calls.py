"""What fits and fitted models do with Dask input."""

from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np

from kmeans_core._data.header import Header
from kmeans_core._data.samples import Samples, inertia_from, read_samples
from kmeans_core._data.table import Table
from kmeans_core._engines.dask.blocks import Blocks
from kmeans_core._engines.dask.samples import DaskSamples
from kmeans_core._engines.dask.shard import ShardOptions
from kmeans_core._engines.dask.shards import make_shards
from kmeans_core._metrics import METRICS
from kmeans_core._parameters import Settings
from kmeans_core._typing import Floats, Labels


def _options(header: Header, settings: Settings) -> ShardOptions:
    # By default Dask's own threads fill the cores.
    return ShardOptions(header, settings.metric, settings.n_threads or 1, settings.max_memory)


def load_samples(blocks: Blocks, sample_weight: Any, settings: Settings) -> DaskSamples:
    shards, unit = make_shards(blocks, sample_weight, _options(blocks.header, settings))
    return DaskSamples(blocks, shards, METRICS[settings.metric], unit)


def inertia(
    blocks: Blocks, sample_weight: Any, centers: Floats, header: Header, settings: Settings
) -> float:
    """About the nearest centres, from one pass that keeps no rows."""
    shards, unit = make_shards(blocks, sample_weight, _options(header, settings))
    return inertia_from(shards.cost_once(centers), unit, METRICS[settings.metric])


def map_samples(
    function: Callable[[Samples, Floats], np.ndarray],
    blocks: Blocks,
    centers: Floats,
    header: Header,
    settings: Settings,
) -> Any:
    """A lazy array with `function` of each block's rows and the centres."""
    options = _options(header, settings)

    def apply(table: Table) -> np.ndarray:
        limits = options.n_threads, options.max_memory
        return function(read_samples(table, None, options.metric, *limits), centers)

    return blocks.map(apply, "kmeans", header)


def in_chunks(labels: Labels, blocks: Blocks) -> Any:
    """Labels that are in memory, as an array with a chunk for each block."""
    return da.from_array(labels, (tuple(blocks.known_sizes()),), name=False)


def as_frame(array: Any, names: Any, X: Any) -> Any:
    """A lazy result as a DataFrame, with the index of the frame that it came from."""
    import dask.dataframe as dd

    index = None if isinstance(X, da.Array) else X.index
    return dd.from_dask_array(array, list(names), index=index)
