"""An array in a file, such as an h5py dataset or a Zarr array, read a page of rows at a time."""

import threading
from typing import Any

import numpy as np

from kmeans_core._data.checks import READABLE_DTYPES, Indices, as_matrix, is_dask

PAGE_BYTES = 4 << 20
SMALL_COPY_BYTES = 64 << 20


def is_paged(X: Any) -> bool:
    """Whether X is a matrix that gives slices of rows, and that kernels cannot read in place."""
    if isinstance(X, np.ndarray):
        in_pieces = isinstance(X, np.memmap) and X.dtype not in READABLE_DTYPES
    else:
        in_pieces = hasattr(X, "__getitem__") and not hasattr(X, "nnz") and not is_dask(X)
    if not in_pieces or not isinstance(getattr(X, "dtype", None), np.dtype):
        return False
    shape = getattr(X, "shape", None) or ()
    return len(shape) == 2 and all(size > 0 for size in shape) and X.dtype.kind in "fiub"


class Pages:
    """Pages follow the file's own chunks. Those read twice are kept, in half of `memory`."""

    def __init__(self, source: Any, memory: int, n_threads: int) -> None:
        self._source, self._room, self._n_recent = source, memory // 2, n_threads + 1
        self.shape = int(source.shape[0]), int(source.shape[1])
        self.dtype = as_matrix(np.zeros((1, 1), source.dtype)).dtype
        self.row_bytes = self.shape[1] * self.dtype.itemsize
        chunk = (getattr(source, "chunks", None) or (1,))[0]
        chunk = chunk if isinstance(chunk, int) else 1  # xarray lists every size
        wanted = max(PAGE_BYTES // self.row_bytes, chunk)
        allowed = max(memory // (2 * self._n_recent), PAGE_BYTES // 16) // self.row_bytes
        size = max(min(wanted, allowed), 1)
        self._page_rows = size // chunk * chunk or size
        self._kept: dict[int, np.ndarray] = {}
        self._recent: dict[int, np.ndarray] = {}
        self._seen: set[int] = set()
        self._lock = threading.Lock()

    def holding(self, row: int) -> tuple[int, np.ndarray]:
        """The first row and the values of the page that holds this row."""
        first = row - row % self._page_rows
        with self._lock:
            values = self._kept.get(first, self._recent.get(first))
            return first, self._read(first) if values is None else values

    def _read(self, first: int) -> np.ndarray:
        if len(self._recent) == self._n_recent:
            del self._recent[next(iter(self._recent))]
        stop = min(first + self._page_rows, self.shape[0])
        values = np.ascontiguousarray(as_matrix(self._source[first:stop]), self.dtype)
        if values.shape != (stop - first, self.shape[1]):
            raise ValueError(f"Rows {first} to {stop} of X were read with shape {values.shape}.")
        if first in self._seen and values.nbytes <= self._room:
            self._kept[first], self._room = values, self._room - values.nbytes
        else:
            self._recent[first] = values
        self._seen.add(first)
        return values

    def can_copy(self, n_rows: int) -> bool:
        return n_rows * self.row_bytes <= max(self._room, SMALL_COPY_BYTES)

    def __getitem__(self, rows: Indices) -> np.ndarray:
        """A copy of some rows, reading each page at most once."""
        out = np.empty((len(rows), self.shape[1]), self.dtype)
        order = np.argsort(rows, kind="stable")
        for places in np.split(order, 1 + np.flatnonzero(np.diff(rows[order] // self._page_rows))):
            first, values = self.holding(int(rows[places[0]]))
            out[places] = values[rows[places] - first]
        return out
