"""An array in a file, such as an h5py dataset or a Zarr array, read a page of rows at a time."""

from typing import Any

import numpy as np

from kmeans_core._data.arrays import FLOAT64, as_array, is_readable, packed, plain
from kmeans_core._data.sparse import is_sparse
from kmeans_core._memory import SMALL_COPY_BYTES
from kmeans_core._typing import Indices

PAGE_BYTES = 4 << 20


def gives_slices(X: Any) -> bool:
    return hasattr(type(X), "__getitem__") and hasattr(X, "shape")


class Source:
    """Anything that gives slices of rows. They may have another dtype than the one it declares."""

    def __init__(self, slices: Any, name: str, missing: bool = False) -> None:
        self._slices, self._name, self._missing = slices, name, missing
        self.shape = int(slices.shape[0]), int(slices.shape[1])
        self.in_file = not isinstance(slices, np.ndarray)
        self.dtype = self[0:1].dtype

    def __getitem__(self, rows: slice) -> np.ndarray:
        first, stop, _ = rows.indices(self.shape[0])
        piece = self._slices[first:stop]
        if is_sparse(piece):
            raise ValueError(
                f"{self._name} is a sparse matrix in a file. Load it, as with {self._name}[:], "
                "or pass its slices to MiniBatchKMeans.partial_fit."
            )
        values = as_array(piece, f"The slice {first}:{stop} of {self._name}", self._missing)
        if values.shape != (stop - first, self.shape[1]):
            raise ValueError(
                f"Rows {first} to {stop} of {self._name} were read with shape {values.shape}."
            )
        if values.dtype.kind in "mM":
            return values
        # In another byte order, float32 gives float64 results like any other dtype.
        is_usable = is_readable(values.dtype) and values.dtype.isnative
        return packed(values, None if is_usable else FLOAT64)

    def chunk_rows(self) -> int:
        """The height of the file's own chunks, or 1 if it has no regular ones."""
        try:
            return max(int(self._slices.chunks[0]), 1)
        except Exception:  # it is only a hint, and each library fails to give it in its own way
            return 1


class Pages:
    """Pages follow the file's own chunks. Those read twice are kept, in half of `memory`.

    Any thread may call `cached`. Everything else belongs to the caller's thread.
    """

    def __init__(self, source: Source, memory: int, n_threads: int) -> None:
        self._source, self._n_recent = source, n_threads + 1
        self._room = memory // 2 if source.in_file else 0
        self.shape, self.dtype = source.shape, source.dtype
        self._row_bytes, chunk = self.shape[1] * self.dtype.itemsize, source.chunk_rows()
        wanted = max(PAGE_BYTES // self._row_bytes, chunk)
        allowed = max(memory // (2 * self._n_recent), PAGE_BYTES // 16) // self._row_bytes
        size = max(min(wanted, allowed), 1)
        self._page_rows = size // chunk * chunk or size
        self._kept: dict[int, np.ndarray] = {}
        self._recent: dict[int, np.ndarray] = {}
        self._seen: set[int] = set()

    def cached(self, row: int) -> tuple[int, np.ndarray] | None:
        first = row - row % self._page_rows
        values = self._kept.get(first, self._recent.get(first))
        return None if values is None else (first, values)

    def holding(self, row: int) -> tuple[int, np.ndarray]:
        """The first row and the values of the page that holds this row."""
        return self.cached(row) or self._read(row - row % self._page_rows)

    def _read(self, first: int) -> tuple[int, np.ndarray]:
        if len(self._recent) == self._n_recent:
            del self._recent[next(iter(self._recent))]
        values = self._source[first : first + self._page_rows]
        if first in self._seen and values.nbytes <= self._room:
            self._kept[first], self._room = values, self._room - values.nbytes
        else:
            self._recent[first] = values
        self._seen.add(first)
        return first, values

    def can_copy(self, n_rows: int) -> bool:
        return n_rows * self._row_bytes <= max(self._room, 3 * SMALL_COPY_BYTES)

    def __getitem__(self, rows: Indices) -> np.ndarray:
        """A copy of some rows, reading each page at most once."""
        out = np.empty((len(rows), self.shape[1]), self.dtype)
        order = np.argsort(rows, kind="stable")
        for places in np.split(order, 1 + np.flatnonzero(np.diff(rows[order] // self._page_rows))):
            first, values = self.holding(int(rows[places[0]]))
            if values.dtype != out.dtype:
                out, values = plain(out).astype(FLOAT64, copy=False), plain(values)
            out[places] = values[rows[places] - first]
        return out
