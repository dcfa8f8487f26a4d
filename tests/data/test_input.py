"""Containers, dtypes and layouts."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from support import (
    at_most,
    blobs,
    both_estimators,
    cost,
    isolated,
    means,
    misplaced,
    pixel_blobs,
    rel,
    rng,
)

import kmeans_core


def _pandas(X, dtype):
    return pd.DataFrame(X.astype(int), columns=["a", "b"]).astype(dtype)


CONTAINERS = {
    "list": lambda X: X.tolist(),
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "negative_stride": lambda X: X[::-1].copy()[::-1],
    "big_endian": lambda X: X.astype(">f8"),
    "float16": lambda X: X.astype("f2"),
    "longdouble": lambda X: X.astype(np.longdouble),
    "int64": lambda X: X.astype("i8"),
    "int16": lambda X: X.astype("i2"),
    "uint8": lambda X: X.astype("u1"),
    "object": lambda X: X.astype(object),
    "pandas": lambda X: _pandas(X, "float64"),
    "pandas_nullable": lambda X: _pandas(X, "Int64"),
    "pandas_categorical": lambda X: _pandas(X, "category"),
    "polars": lambda X: pl.DataFrame(X, schema=["a", "b"], orient="row"),
    "csr_array": sp.csr_array,
    "csc": sp.csc_matrix,
    "coo": sp.coo_matrix,
}

containers = pytest.mark.parametrize("kind", list(CONTAINERS))


@both_estimators
@pytest.mark.parametrize("fitted,given", [("f4", "f8"), ("f8", "f4"), ("f4", "i8")])
def test_predict_with_another_dtype(name, fitted, given):
    """predict and score accept a numeric dtype other than the one fitted."""
    X = np.round(blobs()[0])
    model = getattr(kmeans_core, name)(3, random_state=0).fit(X.astype(fitted))
    assert np.array_equal(model.predict(X.astype(given)), model.labels_)
    at_most(
        "score error", rel(-model.score(X.astype(given)), cost(X, model.cluster_centers_)), 1e-4
    )


@containers
def test_fit_input_kinds(kind):
    """Every container and dtype gives the means of the groups."""
    X, y = pixel_blobs()
    data = CONTAINERS[kind](X)
    model = kmeans_core.KMeans(5, init=X[:5]).fit(data)
    assert np.array_equal(model.predict(data), y)
    at_most("centre error", abs(model.cluster_centers_ - means(X, y)).max(), 1e-3)


@containers
def test_seeding_input_kinds(kind):
    """kmeans_plusplus accepts whatever fit accepts and seeds each obvious group."""
    X, y = pixel_blobs()
    picks = [
        kmeans_core.kmeans_plusplus(CONTAINERS[kind](X), 5, random_state=s)[1] for s in range(20)
    ]
    at_most("seedings of 20 missing a group", sum(len(set(y[p])) < 5 for p in picks), 2)


def test_boolean_input():
    """fit treats booleans as 0 and 1."""
    y = np.arange(90) % 3
    X = np.repeat(np.eye(3, dtype=bool), 4, axis=1)[y]
    at_most(
        "share misplaced", misplaced(y, kmeans_core.KMeans(3, random_state=0).fit(X).labels_), 0
    )


def test_seeding_boolean_input():
    """kmeans_plusplus on three distinct boolean rows picks each of them."""
    y = np.arange(90) % 3
    X = np.repeat(np.eye(3, dtype=bool), 4, axis=1)[y]
    picks = [kmeans_core.kmeans_plusplus(X, 3, random_state=s)[1] for s in range(20)]
    at_most("seedings of 20 with a repeat", sum(len(set(y[p])) < 3 for p in picks), 0)


def test_masked_cells_are_refused():
    X, _ = blobs()
    X[7:30, 0] = -9999
    with pytest.raises(ValueError, match="masked cells, the first in row 7"):
        kmeans_core.KMeans(3).fit(np.ma.masked_equal(X, -9999))


@both_estimators
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_non_finite_values_are_refused(name, bad):
    """NaN or infinity raises ValueError by default, in fit and in predict."""
    X, _ = blobs()
    model = getattr(kmeans_core, name)(3, random_state=0).fit(X)
    X[-1, -1] = bad
    for call in (model.predict, model.fit):
        with pytest.raises(ValueError):
            call(X)


@pytest.mark.parametrize("copy_x", [True, False])
def test_read_only_memmap(copy_x, tmp_path):
    """A read-only memory-mapped file can be fitted whatever copy_x says."""
    X, y = blobs()
    path = str(tmp_path / "x.npy")
    np.save(path, X)
    labels = isolated(f"""
        X = np.load({path!r}, mmap_mode="r")
        out(kmeans_core.KMeans(3, random_state=0, copy_x={copy_x}).fit(X).predict(X).tolist())
    """)
    at_most("share misplaced", misplaced(y, np.array(labels)), 0)


def test_copy_x_false_leaves_input_exact():
    """copy_x=False hands the input back bit for bit."""
    X = rng(9).lognormal(0, 4, (1000, 3)).astype("f4")
    original = X.copy()
    kmeans_core.KMeans(3, copy_x=False, random_state=0).fit(X)
    at_most("share of values changed", np.mean(original != X), 0)


def test_sizes_past_a_limit_are_refused_at_once():
    wide, tall = (np.broadcast_to(np.uint8(1), shape) for shape in [(2, 2**31), (2**31, 1)])
    for call, X in [
        (kmeans_core.KMeans(2).fit, wide),
        (kmeans_core.BalancedKMeans(2).fit, tall),
        (kmeans_core.MiniBatchKMeans(2, batch_size=2**31).fit, tall),
        (kmeans_core.MiniBatchKMeans(2).partial_fit, tall),
    ]:
        with pytest.raises(ValueError, match="21474"):
            call(X)


@pytest.mark.filterwarnings("error")
def test_small_numpy_integers_count_as_integers():
    X = blobs(3000)[0]

    def results(integer):
        k, options = integer(127), {"max_iter": integer(127), "random_state": integer(1)}
        batches = {"batch_size": integer(100), "init_size": integer(127)}
        return [
            kmeans_core.KMeans(k, refine=integer(2), max_samples=k, **options).fit(X).inertia_,
            kmeans_core.MiniBatchKMeans(k, **batches, **options).fit(X).partial_fit(X).inertia_,
            kmeans_core.BisectingKMeans(k, **options).fit(X).inertia_,
            kmeans_core.BalancedKMeans(k, integer(9), n_init=integer(1), **options).fit(X).inertia_,
            kmeans_core.kmeans_plusplus(X, k, n_local_trials=k, random_state=0)[1].tolist(),
            kmeans_core.kmeans_1d(X[:, 0], k).inertia,
        ]

    assert results(np.int8) == results(int)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_unusable_columns_are_named(frame):
    dates = np.array(["2020-01-01", "NaT", "2021-01-01"], "datetime64[ms]")
    with pytest.raises(ValueError, match="NaT"):
        kmeans_core.KMeans(2).fit(frame({"when": dates}))
    with pytest.raises(ValueError, match="Column 'who'"):
        kmeans_core.KMeans(2).fit(frame({"x": [1, 2, 3], "who": ["a", "b", "c"]}))
    with pytest.raises(ValueError, match="another order"):
        kmeans_core.KMeans(1, init=frame({"y": [1], "x": [2]})).fit(frame({"x": [2], "y": [1]}))
