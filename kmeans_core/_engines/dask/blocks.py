"""A Dask array or DataFrame as blocks of whole rows, and lazy results that line up with them."""

import uuid
from collections.abc import Callable, Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph

from kmeans_core._data.header import Header
from kmeans_core._data.table import Table, read_table
from kmeans_core._typing import TableLike


class Blocks:
    """One lazy block for each chunk or partition of X, empty ones too."""

    def __init__(self, X: TableLike) -> None:
        self.sizes: Sequence[float]  # NaN where not known
        self.frame = None if isinstance(X, da.Array) else X
        if self.frame is None:
            if X.ndim == 2:
                X = (with_sizes(X) if np.isnan(X.shape[1]) else X).rechunk({1: -1})
            # One row with the shape of the others, or the error for that shape.
            shape = (1, *X.shape[1:])[: X.ndim]
            self.example = read_table(np.broadcast_to(np.zeros((), X.dtype), shape))
            self.parts, self.sizes = list(X.to_delayed().ravel()), X.chunks[0]
        else:
            # Further optimising would merge the partitions of a file.
            self.parts = X.simplify().to_delayed(optimize_graph=False)
            self.sizes, self.example = [np.nan] * len(self.parts), self._example_of(X)
        self.header = self.example.header

    def _example_of(self, frame: Any) -> Table:
        """Rows with the frame's columns. Only real ones show what a column of objects holds."""
        dtypes = frame.dtypes if frame.ndim == 2 else [frame.dtype]
        if all(dtype.kind in "fiubmM" for dtype in dtypes):
            return read_table(frame._meta_nonempty[:1])
        heads = (part.head(1).compute() for part in self.parts)
        try:
            return read_table(next((head for head in heads if len(head)), frame._meta))
        except ValueError as error:
            error.add_note("If that column held vectors, turn Dask's dataframe.convert-string off.")
            raise

    def known_sizes(self) -> list[int]:
        """The number of rows in each block, which may take a pass over them."""
        if np.isnan(self.sizes).any():
            self.sizes = dask.compute(*(dask.delayed(_n_rows)(part) for part in self.parts))
        return [int(size) for size in self.sizes]

    def map(self, function: Callable[[Table], np.ndarray], header: Header) -> Any:
        """A lazy array with `function` of each block, whose times are in the units of `header`."""
        apply, key = self._for_each_block(function, header), f"kmeans-{uuid.uuid4().hex}"
        call, firsts = dask.delayed(apply), np.cumsum([0, *self.sizes]).tolist()
        results = [
            call(part, i, firsts[i], dask_key_name=(key, i)) for i, part in enumerate(self.parts)
        ]
        return joined(results, self.sizes, apply(np.zeros(0), 0, 0))

    def map_to_frame(
        self, function: Callable[[Table], np.ndarray], header: Header, names: Any = None
    ) -> Any:
        """The same as a Series, or a DataFrame with these names, that has the frame's index."""
        import dask.dataframe as dd
        import pandas as pd

        if self.frame is None:
            return dd.from_dask_array(self.map(function, header), list(names))
        apply = self._for_each_block(function, header)

        def with_index(part: Any, partition_info: Any = None) -> Any:
            values = apply(part, partition_info["number"] if partition_info else 0, np.nan)
            if names is None:
                return pd.Series(values, part.index, copy=False)
            return pd.DataFrame(values, part.index, names, copy=False)

        return self.frame.map_partitions(with_index, meta=with_index(self.frame._meta))

    def _for_each_block(
        self, function: Callable[[Table], np.ndarray], header: Header
    ) -> Callable[[Any, int, float], np.ndarray]:
        zeros = np.zeros((1, self.example.values.shape[1]), self.example.values.dtype)
        empty = function(read_table(zeros))[:0]

        def apply(block: Any, number: int, first_row: float) -> np.ndarray:
            if not block.shape[0]:
                return empty
            table = read_block(block, header, number, first_row)
            return function(table).astype(empty.dtype, copy=False)

        return apply


def read_block(block: Any, header: Header, number: int, first_row: float) -> Table:
    """A block whose errors name its rows in the whole, or else in the block."""
    if np.isnan(first_row):
        table = read_table(block, f"X (partition {number})")
    else:
        table = read_table(block)._replace(first_row=int(first_row))
    return table.in_time_units(header.time_units)


def joined(parts: list[Any], sizes: Sequence[float], empty: np.ndarray) -> Any:
    """An array with a chunk for each lazy part, so that it fits back into their frame."""
    name, others = f"joined-{uuid.uuid4().hex}", empty.shape[1:]
    layer: Any = {(name, i, *[0] * len(others)): part.key for i, part in enumerate(parts)}
    graph = HighLevelGraph.from_collections(name, layer, parts)
    return da.Array(graph, name, (tuple(sizes), *((size,) for size in others)), meta=empty)


def with_sizes(array: Any) -> Any:
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array


def _n_rows(block: Any) -> int:
    return block.shape[0]
