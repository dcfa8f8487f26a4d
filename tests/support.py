"""Small data sets, plain calculations and assertions that several test files share."""

import functools
import json
import os
import subprocess
import sys
import textwrap
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets

from kmeans_core import KMeans

SIX = np.array([[1, 1], [3, 1], [2, 4], [6, 5], [8, 5], [7, 8]])  # integers on purpose

SIX_GROUPS = np.array([0, 0, 0, 1, 1, 1])

IRIS, SPECIES = datasets.load_iris(return_X_y=True)


def assert_rounds_to(actual, expected, decimals):
    assert_allclose(actual, expected, rtol=0, atol=0.5 * 10.0**-decimals + 1e-12)


def squared_distances(X, centres):
    return np.stack([np.square(X - c).sum(axis=1) for c in centres], axis=1)


def group_means(X, labels):
    return np.array([X[labels == g].mean(axis=0) for g in range(labels.max() + 1)])


def within_sum_of_squares(X, labels):
    return np.square(X - group_means(X, labels)[labels]).sum()


def fit_from(X, start, **options):
    return KMeans(n_clusters=len(start), init=start, n_init=1, **options).fit(X)


def best_of_ten(k):
    return KMeans(n_clusters=k, n_init=10, random_state=0)


@functools.cache
def nine_blobs():
    centres = [(6.0 * row, 6.0 * col) for row in range(3) for col in range(3)]
    return datasets.make_blobs(900, centers=centres, cluster_std=1.0, random_state=0)


rng = np.random.default_rng

both_estimators = pytest.mark.parametrize("name", ["KMeans", "MiniBatchKMeans"])

ESTIMATORS = ["KMeans", "MiniBatchKMeans", "BisectingKMeans", "BalancedKMeans"]
all_estimators = pytest.mark.parametrize("name", ESTIMATORS)

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def blobs(n=600, k=3, d=2, seed=0):
    """Unit-variance groups at least 28 apart; rows 0..k-1 hold one of each."""
    y = np.arange(n) % k
    centres = np.zeros((k, d))
    centres[:, 0] = 20.0 * np.arange(k)
    centres[:, 1] = 20.0 * (np.arange(k) % 2)
    return centres[y] + rng(seed).normal(size=(n, d)), y


# dtype, offset, distance between groups. The dtype resolves every group easily.
OFFSETS = {
    "latlon_f32": ("f4", [48.85, 2.35], 0.004),  # city districts, 400 m apart
    "utm_f32": ("f4", [5e5, 4.5e6], 200.0),  # metres
    "epoch_s_f64": ("f8", [1.7e9, 0.0], 10.0),  # bursts 10 s apart
    "epoch_ms_f64": ("f8", [1.7e12, 0.0], 1000.0),  # bursts 1 s apart
}

offsets = pytest.mark.parametrize("case", list(OFFSETS))


def offset_blobs(case):
    dtype, offset, gap = OFFSETS[case]
    X, y = blobs()
    return (X * gap / 20 + offset).astype(dtype), y


def sqdist(X, C):
    X, C = np.asarray(X, np.longdouble), np.asarray(C, np.longdouble)
    return ((X[:, None] - C[None]) ** 2).sum(axis=2)


def cost(X, C, w=1.0):
    return float((sqdist(X, C).min(axis=1) * w).sum())


def means(X, y):
    X = np.asarray(X, np.longdouble)
    return np.array([X[y == j].mean(axis=0) for j in np.unique(y)], dtype=float)


def textbook_lloyd(X, C):
    """Textbook iteration to a fixed point; no cluster may go empty."""
    labels = None
    while True:
        new = sqdist(X, C).argmin(axis=1)
        if labels is not None and np.array_equal(new, labels):
            return C, labels
        labels, C = new, means(X, new)


def misplaced(y, labels):
    """Share of rows in the wrong group under the best renaming of labels."""
    from scipy.optimize import linear_sum_assignment

    table = np.zeros((y.max() + 1, labels.max() + 1))
    np.add.at(table, (y, labels), 1)
    return 1 - table[linear_sum_assignment(-table)].sum() / len(y)


def rel(value, reference):
    return abs(float(value) / float(reference) - 1)


def at_most(what, value, limit):
    assert value <= limit, f"{what}: {float(value):.3g} (limit {float(limit):.3g})"


PRELUDE = """
import json, os, pickle, signal, sys, time, warnings
import numpy as np
warnings.simplefilter("ignore")
import kmeans_core
rng = np.random.default_rng
def out(value):
    print(json.dumps(value), flush=True)
def extra_bytes(call):
    import resource, tracemalloc
    rss = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    before = rss()
    tracemalloc.start()
    call()
    return max(tracemalloc.get_traced_memory()[1], rss() - before)
"""


def isolated(code, threads=1, blas_threads=1, timeout=60, **variables):
    """Run code in a fresh interpreter and return the last value given to out()."""
    env = dict(
        os.environ,
        OMP_NUM_THREADS=str(threads),
        OPENBLAS_NUM_THREADS=str(blas_threads),
        **variables,
    )
    done = subprocess.run(
        [sys.executable, "-c", PRELUDE + textwrap.dedent(code)],
        env=env,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert done.returncode == 0, f"exit {done.returncode}: {done.stderr.splitlines()[-1:]}"
    return json.loads(done.stdout.splitlines()[-1])


def assert_same_fit(model, expected):
    assert_array_equal(model.cluster_centers_, expected.cluster_centers_, strict=True)
    assert_array_equal(model.labels_, expected.labels_, strict=True)
    assert model.inertia_ == expected.inertia_


def pixel_blobs():
    """Whole numbers within 0..255, exact in every container above."""
    X, y = blobs(k=5)
    return np.round(2 * X + 60), y


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def with_cgroups(files):
    """Code for `isolated` that shows these files, and hides all other control groups."""
    return textwrap.dedent(f"""
        import pathlib
        read_text = pathlib.Path.read_text
        def read_shown(path, *arguments, **options):
            if "cgroup" not in str(path):
                return read_text(path, *arguments, **options)
            if str(path) not in {files!r}:
                raise FileNotFoundError(path)
            return {files!r}[str(path)]
        pathlib.Path.read_text = read_shown
    """)
