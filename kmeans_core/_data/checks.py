"""Users' arrays turned into ones that the kernels can read, or refused with the cause."""

import math
import re
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmeans_core._backend import kernels

# A dense array, a SciPy sparse matrix, a frame, or anything else that holds a table of numbers.
Table = Any
Floats = NDArray[np.floating]
Labels = NDArray[np.int32]
Indices = NDArray[np.intp]

READABLE_DTYPES = tuple(np.dtype(code) for code in ("f8", "f4", "f2", "u1"))
MAX_FEATURES, MAX_NUMBERED_ROWS = 2**31 - 1, 2**31 - 2**10
# The names that NumPy, pandas and polars give their dtypes.
NUMBERS = re.compile("u?int|float|double|bool|decimal|sparse", re.IGNORECASE)
PLAIN_NUMBERS = re.compile(r"(u?int|float)\d+", re.IGNORECASE)
TIMES = re.compile("date|time|duration", re.IGNORECASE)
NOT_A_TIME = -(2.0**63)
MIN_SPREAD = 1 / kernels.MAX_MAGNITUDE


def as_matrix(X: Table, name: str = "X") -> Table:
    """A 2-D array or a canonical CSR matrix of a readable dtype, copied only if need be."""
    if type(X) is not np.ndarray:
        _refuse_masked(X, name)
    if not (_is_numeric_matrix(X) or _is_numeric_csr(X)):
        X = _converted(X, name)
    if X.shape[1] > MAX_FEATURES:
        raise ValueError(f"{name} has {X.shape[1]} columns; the limit is {MAX_FEATURES}.")
    return _readable(np.asarray(X)) if isinstance(X, np.ndarray) else _canonical(X)


def _is_numeric_matrix(X: Table) -> bool:
    return isinstance(X, np.ndarray) and X.ndim == 2 and X.size > 0 and X.dtype.kind in "fiub"


def _is_numeric_csr(X: Table) -> bool:
    is_csr = type(X).__name__ in ("csr_array", "csr_matrix")
    return is_csr and len(X.shape) == 2 and min(X.shape) > 0 and X.dtype.kind in "fiub"


def _converted(X: Table, name: str) -> Table:
    from sklearn.utils import check_array

    X = in_memory(X)
    dtypes = getattr(X, "dtypes", ()) if hasattr(X, "columns") else [getattr(X, "dtype", "")]
    dtype_names = [str(dtype) for dtype in set(dtypes)]
    if hasattr(X, "columns") and all(map(PLAIN_NUMBERS.fullmatch, dtype_names)):
        values = np.asarray(X)  # a tenth of the time that the checks below take
        if _is_numeric_matrix(values):
            return values
    options = {"accept_sparse": "csr", "ensure_all_finite": False, "input_name": name}
    try:
        values = check_array(X, dtype=[*READABLE_DTYPES, np.dtype(bool)], **options)
    except (TypeError, ValueError) as error:
        for column, dtype in zip(getattr(X, "columns", ()), dtypes, strict=False):
            if not NUMBERS.match(str(dtype)):
                raise ValueError(
                    f"Column {column!r} of {name} has dtype {dtype}. Turn it into numbers or "
                    f"drop it. ({error})"
                ) from error
        raise
    if any(map(TIMES.match, dtype_names)) and (values == NOT_A_TIME).any():
        raise ValueError(f"Input {name} contains NaT. Fill in or drop the missing values.")
    return values


def in_memory(X: Table) -> Table:
    return X.compute() if is_dask(X) else X


def is_dask(X: Table) -> bool:
    return type(X) is not np.ndarray and type(X).__module__.startswith(("dask.", "dask_expr"))


def _refuse_masked(values: Any, name: str) -> None:
    if hasattr(values, "_mask") and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked cells. Fill them in or drop their rows.")


def packed(values: np.ndarray, dtype: type | None = None) -> np.ndarray:
    return np.require(values, dtype, ["C", "A"])


def _readable(values: np.ndarray) -> np.ndarray:
    if values.dtype not in READABLE_DTYPES:
        return values.view(np.uint8) if values.dtype == bool else values.astype(np.float64)
    return values if values.flags.aligned else values.copy()


def _canonical(X: Table) -> Table:
    from scipy.sparse import csr_array

    # A new object over the same buffers, because SciPy's checks rewrite their subject.
    X = csr_array((_readable(X.data), X.indices, X.indptr), shape=X.shape)
    X.check_format(full_check=True)
    if not X.has_canonical_format:
        X = X.astype(np.float32 if X.dtype == np.float32 else np.float64)
        X.sum_duplicates()
    return X


def as_weights(sample_weight: ArrayLike, n_samples: int) -> Floats:
    """Packed float64 weights, whose values `weight_unit_for` checks."""
    _refuse_masked(sample_weight, "sample_weight")
    weights = np.asarray(sample_weight)
    if weights.ndim == 0:
        weights = np.full(n_samples, weights)
    check_weights_form(weights, n_samples)
    return packed(weights, np.float64)


def check_weights_form(weights: Any, n_samples: int) -> None:
    if weights.dtype.kind == "c":
        raise ValueError("Complex data not supported in sample_weight.")
    if weights.shape != (n_samples,):
        raise ValueError(f"sample_weight has shape {weights.shape}, expected ({n_samples},).")


def weight_unit_for(least: float, most: float) -> float:
    """A power of two that brings weights in this range near 1."""
    if not -np.inf < least <= most < np.inf:
        raise ValueError("sample_weight contains NaN or infinity.")
    if least < 0:
        raise ValueError("sample_weight contains negative values.")
    if most == 0:
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return 1.0 if 2**-20 < most < 2**20 else math.ldexp(1, math.frexp(most)[1] - 1)


def as_centers(centers: Table, name: str, cosine: bool) -> Floats:
    """A packed float32 or float64 matrix. The kernels check its values as they read it."""
    centers = as_matrix(np.asarray(centers) if isinstance(centers, list) else centers, name)
    if not isinstance(centers, np.ndarray):
        centers = centers.toarray()
    centers = np.ascontiguousarray(centers, result_dtype(centers))
    if cosine and not centers.any(axis=1).all():
        raise ValueError(f"{name} has an all-zero row, which has no direction under cosine.")
    return centers


def as_labels(labels: ArrayLike, n_samples: int, n_clusters: int) -> Labels:
    labels = np.asarray(labels)
    if labels.shape != (n_samples,) or labels.dtype.kind not in "iub":
        raise ValueError(
            f"labels must be {n_samples} integers, one for each row. "
            f"Got shape {labels.shape} and dtype {labels.dtype}."
        )
    if labels.min() < 0 or labels.max() >= n_clusters:
        raise ValueError(f"labels must lie from 0 to n_clusters - 1 = {n_clusters - 1}.")
    return packed(labels, np.int32)


def totals_by_label(labels: Labels, values: Floats | None, n_clusters: int) -> Floats:
    """Each cluster's sum of the values, or its number of rows."""
    return np.bincount(labels, values, n_clusters).astype(float, copy=False)


def result_dtype(values: Table) -> np.dtype:
    return READABLE_DTYPES[1] if values.dtype == READABLE_DTYPES[1] else READABLE_DTYPES[0]


def refuse_many_rows(n_rows: int, owner: str) -> None:
    """For the kernels that number rows in 32 bits."""
    if n_rows > MAX_NUMBERED_ROWS:
        raise ValueError(
            f"{owner} takes at most {MAX_NUMBERED_ROWS} rows at once, but got {n_rows}."
        )


def too_small(name: str) -> ValueError:
    return ValueError(
        f"The values of {name} differ by less than {MIN_SPREAD:g}, so their squared distances "
        "underflow float64. Rescale the data."
    )


def warn_of_unused_clusters(n_used: int, n_clusters: int, stacklevel: int = 3) -> None:
    from sklearn.exceptions import ConvergenceWarning

    warnings.warn(
        f"Number of distinct clusters ({n_used}) found smaller than n_clusters ({n_clusters}). "
        "Possibly due to duplicate points in X.",
        ConvergenceWarning,
        stacklevel=stacklevel,
    )
