"""Sparse matrices: their canonical form, and leaving out the columns that no row uses."""

import sys
from typing import Any

import numpy as np

from kmeans_core._backend import kernels
from kmeans_core._data.arrays import packed, result_dtype
from kmeans_core._typing import Floats, Indices

FEW_COLUMNS = 4096


def is_sparse(X: Any) -> bool:
    module = sys.modules.get("scipy.sparse")
    return module is not None and module.issparse(X)


def canonical(X: Any, name: str) -> Any:
    """A valid CSR matrix without repeated entries, over packed buffers."""
    from scipy.sparse import csr_array

    if X.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}.")
    if X.format != "csr":
        # Repeated entries of a small dtype could overflow as they are added.
        X = (X.astype(result_dtype(X), copy=False) if X.format == "coo" else X).tocsr()
    # A new object over the same buffers, because SciPy's checks rewrite their subject.
    X = csr_array((packed(X.data), packed(X.indices), X.indptr), shape=X.shape)
    X.check_format(full_check=True)
    if not X.has_canonical_format:
        X = X.astype(result_dtype(X))
        X.sum_duplicates()
    return X


def used_columns(X: Any, start: Floats | None) -> Indices | None:
    """The columns to keep for X and a start, or None if leaving out the others gains little.

    Centres are dense, so that a million hashed columns would cost more than the rows do. Each
    column keeps its partial sum of the deciding distance and its order there, so that lengths
    round just as they do in all columns. A few unused columns fill the gaps.
    """
    d, n_sums = X.shape[1], kernels.N_PARTIAL_SUMS
    if d < FEW_COLUMNS:
        return None
    used = np.zeros(d, bool) if start is None else np.asarray(start.any(axis=0))
    used[X.indices] = True
    whole = d // n_sums * n_sums
    by_sum = used[:whole].reshape(-1, n_sums)
    depth = max(int(by_sum.sum(axis=0).max()), 1)
    if 2 * depth * n_sums > d:
        return None
    places = np.argsort(~by_sum, axis=0, kind="stable")[:depth]
    return np.r_[(places * n_sums + np.arange(n_sums)).ravel(), whole:d]


def in_columns(X: Any, columns: Indices) -> Any:
    """X[:, columns], for columns that hold all its values. Each row's values keep their order."""
    from scipy.sparse import csr_array

    places = np.zeros(X.shape[1], X.indices.dtype)
    places[columns] = np.arange(len(columns))
    return csr_array((X.data, places[X.indices], X.indptr), shape=(X.shape[0], len(columns)))
