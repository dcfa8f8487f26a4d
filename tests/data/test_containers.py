"""Every public call that takes X, on every kind of input, against a clean array."""

import functools
import itertools

import dask.array as da
import dask.dataframe as dd
import h5py
import matplotlib.pyplot as plt
import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from support import ESTIMATORS, blobs, rng

import kmeans_core as kc
from kmeans_core import plot

plt.switch_backend("agg")
pytestmark = pytest.mark.filterwarnings("error")

GROUPS = blobs(240, k=4, d=3)[1]
# Whole numbers from 1 to 127, which every dtype below holds.
CLEAN = np.round(blobs(240, k=4, d=3)[0] + 20)
WEIGHTS = rng(0).integers(1, 4, 240)
NAMES, START = ["a", "b", "c"], CLEAN[:4] + np.array([0.31, 0.17, 0.05])
file_numbers = itertools.count()


def pandas(*dtypes):
    frame = pd.DataFrame(CLEAN.astype(int), columns=NAMES, index=np.arange(240)[::-1] * 2)
    return frame.astype(dict(zip(NAMES, itertools.cycle(dtypes))))


def polars(*dtypes):
    frame = pl.DataFrame(CLEAN, schema=NAMES, orient="row")
    return frame.cast(dict(zip(NAMES, itertools.cycle(dtypes))))


def memmap(folder, dtype, offset):
    path = folder / f"{next(file_numbers)}.bin"
    path.write_bytes(bytes(offset) + CLEAN.astype(dtype).tobytes())
    return np.memmap(path, dtype, "r", offset, CLEAN.shape)


def parquet_vectors(folder):
    pl.DataFrame({"e": CLEAN.tolist()}).write_parquet(folder / "vectors.parquet")
    return dd.read_parquet(folder / "vectors.parquet").repartition(npartitions=3)["e"]


def field_of_records():
    records = np.zeros(240, [("flag", "u1"), ("values", "f8", 3)])
    records["values"] = CLEAN
    return records["values"]


def tensor(dtype):
    torch = pytest.importorskip("torch")
    values = torch.tensor(CLEAN).to(getattr(torch, dtype))
    return values.requires_grad_(values.is_floating_point())


DTYPES = [
    *[
        "i1",
        "u1",
        "i2",
        "u2",
        "i4",
        "u4",
        "i8",
        "u8",
        "f2",
        "f4",
        "g",
        ">f8",
        ">f4",
        ">i2",
        "O",
    ],
    ml_dtypes.bfloat16,
]
KINDS = {
    **{str(np.dtype(dtype)): lambda _, dtype=dtype: CLEAN.astype(dtype) for dtype in DTYPES},
    "list of tensors": lambda _: list(tensor("bfloat16")),
    "pandas tensors": lambda _: pd.Series(list(tensor("float64").detach())),
    "list": lambda _: CLEAN.tolist(),
    "fortran": lambda _: np.asfortranarray(CLEAN),
    "reversed": lambda _: CLEAN[::-1, ::-1].copy()[::-1, ::-1],
    "field of records": lambda _: field_of_records(),
    "unmasked": lambda _: np.ma.masked_less(CLEAN, 0),
    "memmap": lambda folder: memmap(folder, "f8", 0),
    "unaligned memmap float32": lambda folder: memmap(folder, "f4", 1),
    "h5py": lambda folder: h5py.File(folder / "X.h5", "w").create_dataset("X", data=CLEAN),
    "zarr": lambda folder: zarr.create_array(folder / "X", data=CLEAN.astype("i2"), chunks=(50, 2)),
    "sparse int64": lambda _: sp.csr_array(CLEAN.astype("i8")),
    "sparse coo": lambda _: sp.coo_matrix(CLEAN),
    "sparse pandas": lambda _: pandas(pd.SparseDtype(float, 0)),
    "pandas": lambda _: pandas("f8"),
    "pandas float32": lambda _: pandas("f4"),
    "pandas mixed": lambda _: pandas("i1", "f8", "u4"),
    "pandas extensions": lambda _: pandas("Int64", "float64[pyarrow]", pd.SparseDtype(float)),
    "pandas vectors": lambda _: pd.Series(list(CLEAN)),
    "pandas arrow vectors": lambda _: pd.Series(
        list(CLEAN), dtype=pd.ArrowDtype(pa.list_(pa.float64()))
    ),
    "polars": lambda _: polars(pl.Float64),
    "polars mixed": lambda _: polars(pl.Int8, pl.Decimal(9, 2), pl.Float32),
    "polars array float32": lambda _: pl.DataFrame({"e": CLEAN.astype("f4")}),
    "polars lists": lambda _: pl.Series(CLEAN.tolist()),
    "polars vectors and numbers": lambda _: pl.DataFrame({"e": CLEAN[:, :2], "c": CLEAN[:, 2]}),
    "arrow": lambda _: pa.table(
        [pa.chunked_array([x[:99], x[99:]]) for x in CLEAN.T.astype("i2")], NAMES
    ),
    "arrow batch": lambda _: pa.record_batch(list(CLEAN.T.copy()), NAMES),
    "arrow vectors": lambda _: pa.array([[0.0] * 3, *CLEAN.tolist()], pa.list_(pa.float64(), 3))[
        1:
    ],
    "torch float32": lambda _: tensor("float32"),
    "torch bfloat16": lambda _: tensor("bfloat16"),
    "torch int8": lambda _: tensor("int8"),
    "dask array": lambda _: da.from_array(CLEAN, (100, 2)),
    "dask frame": lambda _: dd.from_pandas(pandas("f8", "i4"), 3, sort=False),
    "dask vectors": parquet_vectors,
}


def use_estimator(name, X):
    # On Dask, KMeans seeds by k-means||.
    model = getattr(kc, name)(4, init="k-means||", random_state=0)
    labels = model.fit_predict(X, sample_weight=WEIGHTS)
    fitted = model.cluster_centers_, model.inertia_, model.predict(X), model.score(X)
    return labels, *fitted, model.transform(X), model.fit_transform(X)


def explain(X):
    model = kc.KMeans(4, init=START).fit(X)
    return *kc.describe(model, X).values(), kc.representatives(model, X)


def draw(X):
    model = kc.KMeans(4, init=START).fit(X)
    found = (
        plot.clusters(model, X).collections[0].get_offsets(),
        plot.steps(X, START)[3].collections[1].get_offsets(),
        plot.silhouette(X, GROUPS).lines[0].get_xdata(),
        plot.convergence(model, X).lines[0].get_ydata(),
    )
    plt.close("all")
    return found


def stream(X):
    model = kc.MiniBatchKMeans(4, random_state=0).partial_fit(X).partial_fit(X)
    return model.cluster_centers_, model.labels_


CALLS = {
    **{name: functools.partial(use_estimator, name) for name in ESTIMATORS},
    "partial_fit": stream,
    "from_centers": lambda X: [kc.KMeans.from_centers(X).cluster_centers_],
    "k_means": lambda X: kc.k_means(X, 4, init=START, metric="cosine"),
    "kmeans_plusplus": lambda X: kc.kmeans_plusplus(X, 4, random_state=0),
    "assign": lambda X: [*kc.assign(X, START, top=2), *kc.assign(START, X)],
    "update": lambda X: kc.update(X, GROUPS, 4, WEIGHTS),
    "lloyd_steps": lambda X: list(kc.lloyd_steps(X, START))[-1][2:],
    "silhouettes": lambda X: [
        kc.silhouette_samples(X, GROUPS),
        kc.silhouette_score(X, GROUPS, sample_size=50, random_state=0),
        kc.silhouette_score(X, GROUPS, metric="manhattan", sample_size=50, random_state=0),
    ],
    "choose_k": lambda X: [kc.choose_k(X, range(3, 6), random_state=0).model.cluster_centers_],
    "describe": explain,
    "plots": draw,
}
# These cost more than all the other calls, and read X as `describe` does.
PLOTTED = ["bfloat16", "h5py", "sparse coo", "polars lists", "arrow", "dask vectors"]


@functools.cache
def expected(call, dtype):
    return CALLS[call](CLEAN.astype(dtype))


@pytest.mark.parametrize("kind", KINDS)
def test_every_call_gives_the_result_of_a_clean_array(kind, tmp_path):
    X, dtype = KINDS[kind](tmp_path), "f4" if kind.endswith("float32") else "f8"
    for call in CALLS if kind in PLOTTED else CALLS.keys() - {"plots"}:
        results = CALLS[call](X)
        for found, wanted in zip(results, expected(call, dtype), strict=True):
            found, wanted = np.asarray(found), np.asarray(wanted)
            # Sparse rows have their own deciding distance, and Dask adds the inertia by chunks.
            if kind.startswith("sparse") or (kind.startswith("dask") and call in ESTIMATORS):
                assert_allclose(found, wanted, 1e-9, 1e-9, err_msg=call)
            elif kind.startswith("dask") and call in ("k_means", "plots"):
                assert_allclose(found, wanted, 1e-12, err_msg=call)
            else:
                assert_array_equal(found, wanted, call, strict=True)


@pytest.mark.parametrize(
    "column",
    [
        list,
        pd.Series,
        pl.Series,
        pa.array,
        lambda x: pa.table({"x": x}),
        lambda x: x.astype(ml_dtypes.bfloat16),
        lambda x: zarr.array(x),
        lambda x: da.from_array(x, 100),
        lambda x: dd.from_pandas(pd.Series(x), 2),
    ],
)
def test_kmeans_1d_takes_any_vector(column):
    x = CLEAN[:, 0].copy()
    for found, wanted in zip(kc.kmeans_1d(column(x), 4), kc.kmeans_1d(x, 4), strict=True):
        assert_array_equal(found, wanted)


@pytest.mark.parametrize(
    "vector", [pd.Series, pl.Series, pa.array, lambda x: pa.chunked_array([x])]
)
def test_weights_and_labels_in_any_vector(vector):
    found = kc.update(CLEAN, vector(GROUPS), 4, vector(WEIGHTS))
    assert_array_equal(found[0], kc.update(CLEAN, GROUPS, 4, WEIGHTS)[0])


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, ml_dtypes.float8_e5m2, ml_dtypes.int4])
def test_every_value_of_a_small_dtype_is_read_exactly(dtype):
    size = np.dtype(dtype).itemsize
    values = np.arange(16 if dtype is ml_dtypes.int4 else 256**size, dtype=f"u{size}").view(dtype)
    with np.errstate(invalid="ignore"):
        X = values[np.isfinite(values.astype("f4"))][None]
    assert_array_equal(kc.update(X, [0], 1)[0], X.astype(float))


def test_any_byte_but_zero_is_true():
    assert kc.update(np.array([[0, 1, 255]], "u1").view(bool), [0], 1)[0].tolist() == [[0, 1, 1]]
