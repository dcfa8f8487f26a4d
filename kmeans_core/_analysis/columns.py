"""The columns of a table as users gave it: numbers, dates or anything else."""

from collections.abc import Iterator
from numbers import Number
from typing import Any

import numpy as np

from kmeans_core._data import frames
from kmeans_core._data.arrays import as_array, is_tensor
from kmeans_core._data.pages import gives_slices
from kmeans_core._data.table import labels_within, read_table
from kmeans_core._typing import TableLike

MISSING = {"None", "nan", "<NA>", "NaT"}


def named_columns(X: TableLike) -> Iterator[tuple[str, np.ndarray]]:
    if (frame := frames.as_frame(X)) is not None:
        labels = frame.labels
        for label, series in zip(labels, frame.columns.iter_columns(), strict=True):
            column = frames.any_column(series)
            if column.ndim == 1:
                yield (
                    "x0" if label is None else str(label),
                    column if frames.is_category(series) else _typed(column),
                )
            else:
                names = labels_within(label, column)
                yield from zip(
                    names if len(labels) > 1 else _numbered(column), column.T, strict=True
                )
        return
    if isinstance(X, list | tuple) and not is_tensor(X[0]):
        matrix = np.array(X, dtype=object)
    else:
        matrix = as_array(X[:] if gives_slices(X) else X, "X", missing=True)
        if matrix.ndim == 1 and np.ndim(matrix[0]) == 1:
            matrix = read_table(matrix).dense()
    if matrix.ndim == 1 and _typed(matrix).dtype.kind in "fiubmM":
        matrix = matrix[:, None]
    if matrix.ndim == 2:  # a list of documents has no columns
        yield from zip(_numbered(matrix), map(_typed, matrix.T), strict=True)


def _numbered(matrix: np.ndarray) -> list[str]:
    return [f"x{j}" for j in range(matrix.shape[1])]


def _typed(column: np.ndarray) -> np.ndarray:
    """A column as numbers or as dates, if all the objects in it are such."""
    if column.dtype != object:
        return column
    present = np.fromiter((value if is_present(value) else None for value in column), object)
    if all(isinstance(value, Number | np.bool_ | None) for value in present):
        return present.astype(float)
    return frames.as_times(present, np.equal(present, np.array(None)))


def is_present(value: Any) -> bool:
    return isinstance(value, str) or str(value) not in MISSING


def numbered_labels(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's place among the sorted names, and those. A missing label, or -1, gets -1."""
    kept = np.ones(len(labels), bool)
    if labels.dtype == object:
        kept = np.fromiter(map(is_present, labels), bool, len(labels))
        present = np.array(labels[kept].tolist())
        present = present.astype(str) if present.dtype == object else present
        labels = np.zeros(len(labels), present.dtype)
        labels[kept] = present
    if labels.dtype.kind in "if":
        kept &= (labels != -1) & ~np.isnan(labels)
    codes = np.full(len(labels), -1)
    names, codes[kept] = np.unique(labels[kept], return_inverse=True)
    return codes, names
