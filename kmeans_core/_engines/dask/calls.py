"""What fits and fitted models do with Dask input."""

from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np

from kmeans_core._data.header import NO_HEADER, Header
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


def on_tables(
    function: Callable[[Samples, Floats], np.ndarray], centers: Floats, settings: Settings
) -> Callable[[Table], np.ndarray]:
    """`function` of one block's rows and the centres."""
    options = _options(NO_HEADER, settings)[1:]
    return lambda table: function(read_samples(table, None, *options), centers)


def in_chunks(labels: Labels, blocks: Blocks) -> Any:
    """Labels that are in memory, as an array with a chunk for each block."""
    return da.from_array(labels, (tuple(blocks.known_sizes()),), name=False)
