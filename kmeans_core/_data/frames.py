"""Frames and series of pandas, polars and Arrow, read through narwhals."""

from collections.abc import Iterator, Sized
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from kmeans_core._data.arrays import FLOAT64, as_array, is_readable, is_tensor

# A column of a narwhals frame.
Series = Any


class Frame(NamedTuple):
    """A frame of any library. A series is a frame of one column."""

    labels: list[Any]
    columns: "nw.DataFrame[Any]"
    is_series: bool


def as_frame(X: Any, name: str = "X") -> Frame | None:
    """None if X is no frame or series."""
    wrapped = _wrapped(X)
    if isinstance(wrapped, nw.DataFrame):
        is_pandas = nw.dependencies.is_pandas_dataframe(X)
        return Frame(list(X.columns) if is_pandas else wrapped.columns, wrapped, is_series=False)
    if isinstance(wrapped, nw.Series):
        return Frame([wrapped.name], wrapped.alias("values").to_frame(), is_series=True)
    if isinstance(wrapped, nw.LazyFrame):
        raise ValueError(
            f"{name} is a lazy frame. Collect it first, as with {name}.collect(), "
            "or use Dask for data that does not fit in memory."
        )
    return None


def _wrapped(X: Any) -> Any:
    if nw.dependencies.is_pandas_dataframe(X):
        # narwhals refuses repeated labels.
        X = X.copy(deep=False)
        X.columns = range(X.shape[1])
    elif (arrow := nw.dependencies.get_pyarrow()) is not None:
        if isinstance(X, arrow.RecordBatch):
            X = arrow.table(X)
        elif isinstance(X, arrow.Array):
            X = arrow.chunked_array([X])
    return nw.from_native(X, allow_series=True, pass_through=True)


def select(X: Any, labels: list[Any]) -> Any:
    """Some columns, as a frame of the same library."""
    if nw.dependencies.is_pandas_dataframe(X):
        return X[labels]
    return _wrapped(X).select(labels).to_native()


def plain_matrix(frame: Frame) -> np.ndarray | None:
    """A polars frame of one plain dtype, from one call. Column by column takes far longer."""
    if frame.is_series or not frame.columns.implementation.is_polars():
        return None
    native = frame.columns.to_native()
    dtype, *others = set(native.dtypes)
    is_plain = dtype.is_float() or (dtype.is_integer() and "128" not in str(dtype))
    return native.to_numpy() if is_plain and not others else None


def is_category(series: Series) -> bool:
    return series.dtype in (nw.Categorical, nw.Enum)


def numeric_columns(frame: Frame, name: str) -> Iterator[np.ndarray]:
    """Each column as numbers or times: a vector, or a matrix for a column of vectors."""
    for label, series in zip(frame.labels, frame.columns.iter_columns(), strict=True):
        try:
            values = column_values(series)
            yield values if _is_numeric(values) else _parsed(values, series)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Column {label!r} of {name} has dtype {series.dtype}. Turn it into numbers or "
                f"drop it. ({error})"
            ) from error


def _is_numeric(values: np.ndarray) -> bool:
    return is_readable(values.dtype) or values.dtype.kind in "mM"


def _parsed(values: np.ndarray, series: Series) -> np.ndarray:
    """scikit-learn takes numbers that are held as objects or as text."""
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if values.ndim == 1:
        values = np.where(series.is_null().to_numpy(), np.nan, values.astype(object))
    return values.astype(FLOAT64)


def any_column(series: Series) -> np.ndarray:
    """A column for a description: categories, and lists that are no vectors, stay objects."""
    with suppress(TypeError, ValueError):
        if not is_category(series):
            values = column_values(series)
            if values.ndim == 1 or (values.size and values.dtype.kind not in "OUS"):
                return values
    return np.fromiter(series.to_list(), object, len(series))


def column_values(series: Series) -> np.ndarray:
    """A column in the dtype that holds it, in place where the library allows that."""
    dtype = series.dtype
    if isinstance(dtype, nw.List | nw.Array):
        return _vectors(series)
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    elif dtype in (nw.Int128, nw.UInt128):
        series = series.cast(nw.Float64)
    elif dtype == nw.Time and series.implementation.is_polars():
        return series.cast(nw.Int64).cast(nw.Duration("ns")).to_numpy()
    values = series.to_numpy()
    return _unboxed(values, series) if values.dtype == object else values


def _unboxed(values: np.ndarray, series: Series) -> np.ndarray:
    """Objects that are all vectors or all dates as an array of those, and others as they are."""
    missing = series.is_null().to_numpy()
    present = values[~missing]
    if len(present) and (
        isinstance(present[0], list | tuple | np.ndarray) or is_tensor(present[0])
    ):
        _check_lengths(
            np.array([len(vector) if isinstance(vector, Sized) else 1 for vector in values]),
            missing,
        )
        return _as_matrix(as_array(values.tolist(), "the column"))
    return as_times(values, missing)


def as_times(objects: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Objects that are all dates as an array of those, and others as they are."""
    present = objects[~missing]
    if not len(present) or not all(isinstance(value, date) for value in present):
        return objects
    unit = "us" if isinstance(present[0], datetime) else "D"
    times = np.full(len(objects), "NaT", f"datetime64[{unit}]")
    times[~missing] = [_in_utc(time) for time in present]
    return times


def _in_utc(time: Any) -> Any:
    return time.astimezone(UTC).replace(tzinfo=None) if getattr(time, "tzinfo", None) else time


def _vectors(series: Series) -> np.ndarray:
    dtype: Any = series.dtype
    if isinstance(dtype.inner, nw.List | nw.Array) or len(getattr(dtype, "shape", ())) > 1:
        raise ValueError("its cells are not flat vectors")
    is_ragged = isinstance(dtype, nw.List)
    lengths = series.list.len().fill_null(0).to_numpy() if is_ragged else np.array([dtype.size])
    _check_lengths(lengths, series.is_null().to_numpy())
    if series.implementation.is_polars():
        return series.cast(nw.Array(dtype.inner, int(lengths[0]))).to_numpy()
    native = series.to_native()
    whole = native.chunk(0) if getattr(native, "num_chunks", 0) == 1 else series.to_arrow()
    return whole.flatten().to_numpy(zero_copy_only=False).reshape(len(series), -1)


def _check_lengths(lengths: np.ndarray, missing: np.ndarray) -> None:
    if missing.any():
        raise ValueError(f"row {missing.argmax()} has no vector")
    if row := int((lengths != lengths[0]).argmax()):
        raise ValueError(f"row 0 has {lengths[0]} values, but row {row} has {lengths[row]}")


def _as_matrix(vectors: np.ndarray) -> np.ndarray:
    if vectors.ndim != 2:
        raise ValueError("its cells are not flat vectors")
    return vectors
