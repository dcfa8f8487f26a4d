"""Weights, centres and labels from users, and the limits on size and spread."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kmeans_core._backend import kernels
from kmeans_core._data.arrays import FLOAT32, FLOAT64, as_array, packed, plain
from kmeans_core._data.header import NO_HEADER, Header, check_same_columns
from kmeans_core._data.table import read_table
from kmeans_core._metrics import Metric
from kmeans_core._typing import Floats, Labels, TableLike

MAX_NUMBERED_ROWS = 2**31 - 2**10
MIN_SPREAD = 1 / kernels.MAX_MAGNITUDE


def as_vector(values: Any, name: str) -> np.ndarray:
    """Weights or labels, from any array, series or tensor."""
    is_arrow = type(values).__module__.startswith("pyarrow")
    return plain(as_array(np.asarray(values) if is_arrow else values, name))


def as_weights(sample_weight: ArrayLike, n_samples: int) -> Floats:
    """Packed float64 weights, whose values `weight_unit_for` checks."""
    weights = as_vector(sample_weight, "sample_weight")
    if weights.ndim == 0:
        weights = np.full(n_samples, weights)
    check_weights_form(weights, n_samples)
    return packed(weights, FLOAT64)


def check_weights_form(weights: Any, n_samples: int) -> None:
    if weights.dtype.kind == "c":
        raise ValueError("Complex data not supported in sample_weight.")
    if weights.shape != (n_samples,):
        raise ValueError(f"sample_weight has shape {weights.shape}, expected ({n_samples},).")


def check_weights_range(least: float, most: float) -> None:
    if not -np.inf < least <= most < np.inf:
        raise ValueError("sample_weight contains NaN or infinity.")
    if least < 0:
        raise ValueError("sample_weight contains negative values.")


def weight_unit_for(least: float, most: float) -> float:
    """A power of two that brings weights in this range near 1."""
    check_weights_range(least, most)
    if most == 0:
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return 1.0 if 2**-20 < most < 2**20 else math.ldexp(1, math.frexp(most)[1] - 1)


def as_centers(centers: TableLike, name: str, metric: Metric, header: Header = NO_HEADER) -> Floats:
    """A packed float32 or float64 matrix, in the columns and units of the table with `header`.

    The kernels check the values of a plain array as they read it.
    """
    is_plain = type(centers) is np.ndarray and centers.dtype in (FLOAT64, FLOAT32)
    if not (is_plain and centers.ndim == 2 and centers.size and centers.flags.carray):
        table = read_table(centers, name)
        check_same_columns(table.header, name, header)
        centers = table.in_time_units(header.time_units).dense()
        if not np.isfinite(centers).all():
            raise table.unusable_value_error()
    if metric.undefined(centers) is not None:
        raise ValueError(f"{name} has an all-zero row, which has no direction under cosine.")
    return centers


def check_magnitudes(centers: Floats, name: str) -> None:
    if not max(-float(centers.min()), float(centers.max())) < kernels.MAX_MAGNITUDE:
        raise read_table(centers, name).unusable_value_error()


def as_labels(labels: ArrayLike, n_samples: int, n_clusters: int) -> Labels:
    labels = as_vector(labels, "labels")
    if labels.shape != (n_samples,) or labels.dtype.kind not in "iub":
        raise ValueError(
            f"labels must be {n_samples} integers, one for each row. "
            f"Got shape {labels.shape} and dtype {labels.dtype}."
        )
    if labels.min() < 0 or labels.max() >= n_clusters:
        raise ValueError(f"labels must lie from 0 to n_clusters - 1 = {n_clusters - 1}.")
    return packed(labels, np.int32)


def require_rows(n_samples: int, n_clusters: int) -> None:
    if n_samples < n_clusters:
        raise ValueError(f"n_samples={n_samples} should be >= n_clusters={n_clusters}.")


def refuse_many_rows(n_rows: int, owner: str) -> None:
    """For the kernels that number rows in 32 bits."""
    if n_rows > MAX_NUMBERED_ROWS:
        raise ValueError(
            f"{owner} takes at most {MAX_NUMBERED_ROWS} rows at once, but got {n_rows}."
        )


def is_too_small(stats: Any) -> bool:
    """Whether the rows with these statistics differ, but by too little to be squared."""
    return stats.variance < MIN_SPREAD**2 and stats.value_range.finest_value < MIN_SPREAD


def too_small(name: str) -> ValueError:
    return ValueError(
        f"The values of {name} differ by less than {MIN_SPREAD:g}, so their squared distances "
        "underflow float64. Rescale the data."
    )


def refuse_degenerate(stats: Any, metric: Metric) -> None:
    """Raise if the rows with these statistics cannot be clustered."""
    if stats.n_weighted == 0:
        raise ValueError("Every weighted row of X is all zeros, which has no direction.")
    if not metric.unit_rows and is_too_small(stats):
        raise too_small("X")
