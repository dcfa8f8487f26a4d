"""The one way in: whatever users pass becomes a `Table`, or is refused with the cause."""

import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from kmeans_core._backend import kernels
from kmeans_core._data.arrays import (
    BFLOAT16,
    FLOAT32,
    FLOAT64,
    SideBySide,
    advice_for,
    as_array,
    is_readable,
    is_tensor,
    packed,
    plain,
    result_dtype,
)
from kmeans_core._data.header import NO_HEADER, Header
from kmeans_core._data.pages import Source, gives_slices
from kmeans_core._data.sparse import canonical, is_sparse
from kmeans_core._data.times import as_ticks, convert_ticks
from kmeans_core._memory import SMALL_COPY_BYTES
from kmeans_core._typing import Floats, TableLike

MAX_FEATURES = 2**31 - 1
SEARCHED_VALUES = 1 << 18


class Table(NamedTuple):
    """A non-empty matrix of numbers. Its values are checked when the kernels read them."""

    values: Any  # an array, a canonical CSR matrix, `SideBySide` or `Source`
    header: Header = NO_HEADER
    name: str = "X"  # for messages
    in_file: bool = False
    first_row: int = 0  # its number in a larger table of which this is a part

    def in_time_units(self, wanted: Mapping[int, str]) -> "Table":
        """The table with its dates and durations in these units, where it has both."""
        own = self.header.time_units
        changed = {j: wanted[j] for j in own if wanted.get(j, own[j]) != own[j]} if wanted else {}
        if not changed:
            return self
        matrices, j = [], 0
        for matrix in self.values.matrices:  # each column of times is a matrix of its own
            if j in changed:
                column = f"{self.header.column(j)} of {self.name}"
                matrix = convert_ticks(matrix, own[j], changed[j], column)
            matrices.append(matrix)
            j += matrix.shape[1]
        header = self.header._replace(time_units={**own, **changed})
        return self._replace(values=SideBySide(matrices), header=header)

    def dense(self) -> Floats:
        """A packed float32 or float64 matrix, which may be the caller's own."""
        values = self.values
        if type(values) is not np.ndarray:
            values = values.toarray() if is_sparse(values) else values[:]
        return packed(plain(values), result_dtype(self.values))

    def unusable_value_error(self, missing: bool = False) -> ValueError:
        """The error for the first value that is infinite, too large or, unless `missing`, NaN."""
        n, d = self.values.shape
        per_row = self.values.nnz // n if is_sparse(self.values) else d
        step = SEARCHED_VALUES // (per_row + 1) + 1
        for first in range(0, n, step):
            if found := _first_unusable(self.values[first : first + step], missing):
                row, column, value = found
                return self._error_at(self.first_row + first + row, column, value)
        return ValueError(f"Input {self.name} changed while it was being read.")

    def _error_at(self, row: int, column: int, value: float) -> ValueError:
        place = f"in {self.header.column(column)}, first in row {row}"
        if np.isnan(value):
            kind = "NaT" if column in self.header.time_units else "NaN"
            return ValueError(f"Input {self.name} contains {kind} {place}. {advice_for(self.name)}")
        if np.isinf(value):
            return ValueError(f"Input {self.name} contains infinity {place}.")
        return ValueError(
            f"Input {self.name} contains {value:g} {place}. Squared distances between values "
            f"beyond {kernels.MAX_MAGNITUDE:g} overflow float64. Rescale the data."
        )


def _first_unusable(block: Any, missing: bool) -> tuple[int, int, float] | None:
    entries = block.tocoo() if is_sparse(block) else None
    with np.errstate(over="ignore", invalid="ignore"):
        values = plain(block if entries is None else entries.data).astype(FLOAT64).ravel()
    unusable = (abs(values) >= kernels.MAX_MAGNITUDE) | (np.isnan(values) & (not missing))
    if not unusable.any():
        return None
    i = int(unusable.argmax())
    row, column = divmod(i, block.shape[1]) if entries is None else (entries.row[i], entries.col[i])
    return int(row), int(column), float(values[i])


def is_dask(X: TableLike) -> bool:
    return type(X) is not np.ndarray and type(X).__module__.startswith(("dask.", "dask_expr"))


def in_memory(X: TableLike) -> TableLike:
    return X.compute() if is_dask(X) else X


def read_table(
    X: TableLike, name: str = "X", *, takes_vector: bool = False, missing: bool = False
) -> Table:
    """X without a copy, where that can be.

    With `takes_vector`, a vector is one column. With `missing`, masked cells are NaN.
    """
    if isinstance(X, Table):
        return X
    if type(X) is np.ndarray:
        is_plain = X.ndim == 2 and 0 < X.size <= MAX_FEATURES and X.dtype in (FLOAT64, FLOAT32)
        return Table(X, NO_HEADER, name) if is_plain else _from_array(X, name, takes_vector)
    X = in_memory(X)
    if isinstance(X, np.ndarray | list | tuple):
        # Indexing a memmap gives one that has no file.
        in_file = isinstance(X, np.memmap) and X.filename is not None
        return _from_array(as_array(X, name, missing), name, takes_vector)._replace(in_file=in_file)
    if is_sparse(X):
        _check_shape(X.shape, name)
        return Table(canonical(X, name), name=name)
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(X, pandas.DataFrame) and (table := _from_plain_pandas(X, name)):
        return table
    from kmeans_core._data import frames

    if (frame := frames.as_frame(X, name)) is not None:
        return _from_frame(frame, name, takes_vector)
    if gives_slices(X) and not is_tensor(X) and not (takes_vector and len(X.shape) == 1):
        _check_shape(X.shape, name)
        source = Source(X, name, missing)
        if source.dtype.kind not in "mM":  # times are loaded, so that they can change their unit
            return Table(source, name=name, in_file=True)
    values = as_array(X[:] if gives_slices(X) else X, name)
    if values.ndim == 0 and values.dtype == object:
        raise ValueError(
            f"{name} must be a 2D array, a sparse matrix or a frame that is in memory. "
            f"Got {type(X).__name__}, so convert or load it first."
        )
    return _from_array(values, name, takes_vector)


def _check_shape(shape: tuple[int, ...], name: str) -> None:
    if len(shape) < 2:
        raise ValueError(
            f"Expected 2D array for {name}, got {len(shape)}D array instead. Reshape your data: "
            "reshape(-1, 1) makes one column of it, and reshape(1, -1) one row."
        )
    if len(shape) > 2:
        raise ValueError(
            f"Expected 2D array for {name}, but found array with dim {len(shape)} and shape "
            f"{shape}. To cluster the pixels of an image, pass {name}.reshape(-1, {shape[-1]}). "
            f"To cluster a stack of images, pass {name}.reshape({shape[0]}, -1)."
        )
    if 0 in shape:
        raise ValueError(
            f"Found array with 0 {'feature' if shape[0] else 'sample'}(s) (shape={shape}) "
            f"while a minimum of 1 is required in {name}."
        )
    if shape[1] > MAX_FEATURES:
        raise ValueError(f"{name} has {shape[1]} columns; the limit is {MAX_FEATURES}.")


def _from_array(values: np.ndarray, name: str, takes_vector: bool) -> Table:
    if values.ndim == 1 and values.dtype == object and len(values) and np.ndim(values[0]) == 1:
        values = as_array(values.tolist(), name)  # a column of vectors, taken out of its frame
    if values.ndim == 1 and values.dtype.names and values.dtype != BFLOAT16:
        raise ValueError(f"{name} is an array of records. Pass pandas.DataFrame({name}).")
    if takes_vector and values.ndim == 1:
        values = values[:, None]
    _check_shape(values.shape, name)
    if not is_readable(values.dtype):
        values = as_array(values, name)
    if is_readable(values.dtype):
        return Table(values, NO_HEADER, name)
    if values.dtype.kind in "mM":
        return _from_columns(list(values.T), None, name)
    if values.dtype.isbuiltin == 2:  # another library's numbers, such as 8-bit floats
        return Table(Source(values, name), name=name)
    return Table(_parsed(values, name), name=name)


def _parsed(values: np.ndarray, name: str) -> Floats:
    """scikit-learn takes numbers that are held as objects or as text."""
    parsed, pandas = np.empty(values.shape), sys.modules.get("pandas")
    if pandas and values.dtype == object:
        values = np.where(pandas.isna(values), np.nan, values)
    for j, column in enumerate(values.T):
        try:
            parsed[:, j] = column
        except (TypeError, ValueError) as error:
            raise type(error)(f"Column {j} of {name} does not hold numbers: {error}") from error
    return parsed


def _from_plain_pandas(frame: Any, name: str) -> Table | None:
    """A frame of NumPy numbers, in a tenth of the time that narwhals takes, or a sparse one."""
    dtypes, header = set(frame.dtypes.tolist()), Header(frame.columns.tolist())
    _check_shape(frame.shape, name)
    if all(getattr(dtype, "fill_value", None) == 0 for dtype in dtypes):
        return Table(
            canonical(_of_one_sparse_dtype(frame, dtypes).sparse.to_coo(), name), header, name
        )
    if not all(isinstance(dtype, np.dtype) and is_readable(dtype) for dtype in dtypes):
        return None
    if _is_small(frame.shape) or np.may_share_memory(frame[:1].to_numpy(), frame.iloc[:, 0]):
        return Table(frame.to_numpy(np.result_type(*dtypes)), header, name)
    return _from_columns([column.to_numpy() for _, column in frame.items()], header.labels, name)


def _of_one_sparse_dtype(frame: Any, dtypes: set[Any]) -> Any:
    common = np.result_type(*(dtype.subtype for dtype in dtypes))
    return frame if len(dtypes) == 1 else frame.astype(sys.modules["pandas"].SparseDtype(common, 0))


def _is_small(shape: tuple[int, ...]) -> bool:
    return FLOAT64.itemsize * shape[0] * shape[1] <= SMALL_COPY_BYTES


def _from_frame(frame: Any, name: str, takes_vector: bool) -> Table:
    from kmeans_core._data import frames

    labels, shape = frame.labels, frame.columns.shape
    _check_shape(shape, name)
    if _is_small(shape) and (matrix := frames.plain_matrix(frame)) is not None:
        return Table(matrix, Header(labels), name)
    columns = list(frames.numeric_columns(frame, name))
    if len(columns) == 1 and (columns[0].ndim == 2 or frame.is_series):
        return _from_array(columns[0], name, takes_vector)
    labels = [part for pair in zip(labels, columns, strict=True) for part in labels_within(*pair)]
    return _from_columns(columns, labels, name)


def labels_within(label: Any, column: np.ndarray) -> list[Any]:
    """A column's label, or one for each place in a column of vectors."""
    return [label] if column.ndim == 1 else [f"{label}[{j}]" for j in range(column.shape[1])]


def _from_columns(columns: list[np.ndarray], labels: list[Any] | None, name: str) -> Table:
    matrices: list[np.ndarray] = []
    time_units = {}
    n_features = 0
    for column in columns:
        matrix = column.reshape(len(column), -1)
        if column.dtype.kind in "mM":
            time_units.update({n_features + j: column.dtype.name for j in range(matrix.shape[1])})
            matrices += np.hsplit(as_ticks(matrix), matrix.shape[1])
        else:
            matrices.append(matrix)
        n_features += matrix.shape[1]
    return Table(SideBySide(matrices), Header(labels, time_units), name)
