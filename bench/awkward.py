"""Ordinary inputs that strain a screen or the memory: python bench/awkward.py [NAME...]

Each is timed beside scikit-learn on one thread, each library in its own process.
"""

import os
import sys
from functools import partial
from importlib import import_module
from statistics import geometric_mean

import numpy as np
import scipy.sparse as sp
from report import duration, markdown, publish
from suites import OURS, module
from timing import best_time, in_own_process
from workloads import load

HASHED = 2**20


def sparse_rows(columns, n_columns):
    """A one in each listed column of each row."""
    rows = np.indices(columns.shape, np.int32)[0].ravel()
    places = rows, columns.ravel().astype(np.int32)
    return sp.csr_array((np.ones(columns.size), places), (len(columns), n_columns))


def categories(n_rows, n_fields, n_levels):
    levels = np.random.default_rng(0).integers(n_levels, size=(n_rows, n_fields))
    return sparse_rows(levels + n_levels * np.arange(n_fields), n_fields * n_levels)


def categories_and_year(n_rows):
    years = np.random.default_rng(1).integers(2000, 2025, (n_rows, 1))
    return sp.hstack([categories(n_rows, 10, 20), years], format="csr")


def documents(n_rows, n_words, n_columns):
    words = np.random.default_rng(0).integers(n_columns, size=(n_rows, n_words))
    return sparse_rows(words, n_columns) / np.sqrt(n_words)


def fit(library, X, k, estimator="KMeans", **options):
    return partial(getattr(module(library), estimator)(k, random_state=0, **options).fit, X)


def predict(library, X, k, n_rows=None):
    model = module(library).KMeans(k, init="random", n_init=1, max_iter=1, random_state=0)
    return partial(model.fit(X[: 4 * k]).predict, X[:n_rows])


def partial_fits(library, X, k):
    make = module(library).MiniBatchKMeans

    def call():
        model = make(k, random_state=0)
        for first in range(0, X.shape[0], 1000):
            model.partial_fit(X[first : first + 1000])

    return call


def neighbors(points, queries, count):
    search = import_module("sklearn.neighbors").NearestNeighbors(
        n_neighbors=count, algorithm="brute"
    )
    return lambda: search.fit(points).kneighbors(queries)


def top(library, X, k, count):
    if library == OURS:
        return partial(module(OURS).assign, X, X[:k], top=count)
    return neighbors(X[:k], X, count)


def representatives(library, X, k):
    if library == OURS:
        return partial(module(OURS).representatives, module(OURS).KMeans.from_centers(X[:k]), X)
    return neighbors(X, X[:k], 5)


def silhouette(library, X):
    score = import_module(OURS if library == OURS else "sklearn.metrics").silhouette_score
    return partial(score, X, np.arange(len(X)) % 5)


def probabilities(n_rows, n_columns):
    X = np.exp(10 * made_up(f"blobs:{n_rows}:{n_columns}:f8"))
    return X / X.sum(axis=1, keepdims=True)


def made_up(name):
    return load(name, None)


# Each takes the library, and gives the call to time.
CASES = {
    "one-hot, dense": lambda lib: fit(lib, categories(8000, 1, 500).toarray(), 200),
    "one-hot, sparse": lambda lib: fit(lib, categories(100_000, 1, 1000), 200),
    "one-hot and a year": lambda lib: fit(lib, categories_and_year(100_000), 100, max_iter=30),
    "one-hot and a year, predict": lambda lib: predict(lib, categories_and_year(100_000), 200),
    "three words a row": lambda lib: fit(lib, documents(100_000, 3, 50_000), 200, max_iter=10),
    "hashed": lambda lib: fit(lib, documents(20_000, 50, HASHED), 20, max_iter=10),
    "hashed, mini-batch": lambda lib: fit(
        lib, documents(20_000, 50, HASHED), 20, "MiniBatchKMeans"
    ),
    "hashed, partial_fit": lambda lib: partial_fits(lib, documents(10_000, 50, HASHED), 20),
    "hashed, bisecting": lambda lib: fit(
        lib, documents(10_000, 50, HASHED // 4), 30, "BisectingKMeans"
    ),
    "tight groups": lambda lib: fit(lib, made_up("tight:30000:64:f8"), 500, max_iter=20),
    "tight groups, predict": lambda lib: predict(lib, made_up("tight:50000:128:f8"), 1500),
    "tiny values": lambda lib: fit(lib, probabilities(4000, 1000), 100),
    "column-major": lambda lib: fit(
        lib, np.asfortranarray(made_up("noise:16384:1000:f8")), 20, max_iter=30
    ),
    "50,000 columns": lambda lib: fit(lib, made_up("noise:500:50000:f8"), 20),
    "20,000 columns, silhouette": lambda lib: silhouette(lib, made_up("blobs:2000:20000:f8")),
    "predict on 16 rows": lambda lib: predict(lib, made_up("blobs:8000:768:f4"), 2000, 16),
    "top=2": lambda lib: top(lib, made_up("blobs:20000:384:f4"), 4096, 2),
    "top=2000": lambda lib: top(lib, made_up("blobs:2000:32:f8"), 2000, 2000),
    "representatives": lambda lib: representatives(lib, made_up("blobs:100000:16:f8"), 1500),
}


def measure(name, library):
    return best_time(CASES[name](library))[:2]


def main():
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    lines, gains = [], []
    for name in sys.argv[1:] or CASES:
        ours, our_mb = in_own_process(measure, name, OURS)
        peer, peer_mb = in_own_process(measure, name, "scikit-learn")
        gains.append(peer / ours)
        memory = f"{our_mb:.0f} / {peer_mb:.0f}"
        lines.append([name, duration(ours), duration(peer), f"{gains[-1]:.2f}", memory])
    lines.append(["geometric mean", "", "", f"{geometric_mean(gains):.2f}", ""])
    header = ["input", "ours", "scikit-learn", "speed-up", "peak MB, ours / theirs"]
    publish("awkward", markdown(header, lines))


if __name__ == "__main__":
    main()
