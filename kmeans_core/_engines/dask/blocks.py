"""Dask arrays and frames as blocks of whole rows, and lazy results for them."""

import uuid
from collections.abc import Callable
from typing import Any

import numpy as np

from kmeans_core._data.checks import Floats, Table
from kmeans_core._data.samples import Samples


def as_row_blocks(X: Table) -> Any:
    """A 2-D Dask array whose chunks have all the columns."""
    X = X.to_dask_array() if hasattr(X, "to_dask_array") else X
    if X.ndim != 2:
        raise ValueError(f"Expected 2D array, got {X.ndim}D array instead.")
    return (with_sizes(X) if np.isnan(X.shape[1]) else X).rechunk({1: -1})


def without_rows(X: Table) -> Table:
    """An in-memory table with the columns of X, and one row of zeros."""
    if X.ndim == 2 and hasattr(X, "columns"):
        return type(X._meta)(np.zeros((1, len(X.columns))), columns=X.columns)
    return np.zeros((1, as_row_blocks(X).shape[1]))


def map_rows(
    function: Callable[[Samples, Floats], np.ndarray],
    X: Table,
    centers: Floats,
    metric: str,
    n_threads: int | None,
) -> Any:
    """A lazy array with `function` of each chunk of rows and the centres."""
    X, centers = as_row_blocks(X), centers.copy()
    empty = function(Samples(np.zeros((1, X.shape[1]), X.dtype), None, metric), centers)[:0]

    def apply(block: Table) -> np.ndarray:
        if not block.shape[0]:
            return empty
        result = function(Samples(block, None, metric, n_threads or 1), centers)
        return result.astype(empty.dtype, copy=False)

    return X.map_blocks(
        apply,
        chunks=(X.chunks[0], *empty.shape[1:]),
        drop_axis=1 if empty.ndim == 1 else None,
        meta=empty,
        name=f"{function.__name__}-{uuid.uuid4().hex}",
    )


def with_sizes(array: Any) -> Any:
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array
