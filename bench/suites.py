"""What each library is asked to do. A maker takes (library, X, k) and returns the timed call.

A call returns centres, a list of them (one to a seed), {"inertia": value}, or anything else.
A maker returns None where its library cannot do the work, or a dict of calls with other settings.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import NamedTuple

import numpy as np
from workloads import FITTED, SWEEP, TEN, workloads

OURS = "kmeans_core"
SEEDS = (0, 1, 2)
MODULES = {
    OURS: "kmeans_core",
    "scikit-learn": "sklearn.cluster",
    "scikit-learn-1.8": "sklearn.cluster",
    "oneDAL": "sklearnex.cluster",
    "faiss": "faiss",
    "SuperKMeans": "superkmeans",
    "ckwrap": "ckwrap",
    "k-means-constrained": "k_means_constrained",
}
ALL_ROWS = 10**9


def module(library):
    loaded = import_module(MODULES[library])
    for name in getattr(loaded, "__all__", ()):
        getattr(loaded, name)  # lazy imports are not timed
    return loaded


def start_of(X, k):
    """Distinct rows, because libraries differ in how they refill an empty cluster."""
    rows = X[np.random.default_rng(0).permutation(len(X))[: 8 * k]]
    first = np.sort(np.unique(rows, axis=0, return_index=True)[1])
    return rows[first[:k]].astype(float_type(X))


def float_type(X):
    return np.float32 if X.dtype == np.float32 else np.float64


def single(X):
    """faiss and SuperKMeans take float32 only. The conversion is not timed."""
    return np.ascontiguousarray(X, np.float32)


def iterate(library, X, k, cosine=False):
    lib, start, d = module(library), start_of(X, k), X.shape[1]
    if library == "faiss":
        X, start = single(X), single(start)
        options = dict(max_points_per_centroid=ALL_ROWS // k, min_points_per_centroid=1)

        def call():
            model = lib.Kmeans(d, k, niter=20, spherical=cosine, **options)
            model.train(X, init_centroids=start)
            return model.centroids

        return call
    if library == "SuperKMeans":  # it cannot be given a start
        X = single(X)
        options = dict(hierarchical=False, sampling_fraction=1.0, early_termination=False)
        options.update(iters=20, max_points_per_cluster=ALL_ROWS // k)
        return (lambda: lib.SuperKMeans(k, d, **options).train(X)) if d >= 128 else None
    options = dict(
        init=start, n_init=1, max_iter=20, tol=0, **{"metric": "cosine"} if cosine else {}
    )
    return lambda: lib.KMeans(k, **options).fit(X).cluster_centers_


def iterate_cosine(library, X, k):
    return iterate(library, X / np.linalg.norm(X, axis=1, keepdims=True), k, cosine=True)


def default_fit(library, X, k, estimator="KMeans", weighted=False, **options):
    make = getattr(module(library), estimator)
    weights = np.random.default_rng(0).uniform(0.5, 2, X.shape[0]) if weighted else None
    return lambda: [
        make(k, random_state=seed, **options).fit(X, sample_weight=weights).cluster_centers_
        for seed in SEEDS
    ]


def stream(library, X, k):
    make = module(library).MiniBatchKMeans
    batches = np.array_split(np.random.default_rng(0).permutation(X), len(X) // 2048)

    def call():
        models = [make(k, random_state=seed) for seed in SEEDS]
        for model in models:
            for batch in batches:
                model.partial_fit(batch)
        return [model.cluster_centers_ for model in models]

    return call


def seed_only(library, X, k):
    plusplus = module(library).kmeans_plusplus
    return lambda: plusplus(X, k, random_state=0)[0]


def fitted(library, X, k):
    """A model with the same centres for every library: each of k points is its own cluster."""
    start = start_of(X, k)
    return module(library).KMeans(k, init=start, n_init=1, max_iter=1).fit(np.tile(start, (2, 1)))


def use_model(library, X, k, method, n_rows=None):
    lib = module(library)
    if library == "faiss":
        index, X32 = lib.IndexFlatL2(X.shape[1]), single(X)
        index.add(single(start_of(X, k)))
        return lambda: index.search(X32, 1)
    if method == "assign" and library == OURS:
        return partial(lib.assign, X, start_of(X, k))
    # scikit-learn and oneDAL have no `assign`, and their `predict` does less.
    call = getattr(fitted(library, X, k), "predict" if method == "assign" else method)
    return lambda: np.shape(call(X[:n_rows]))


def train_index(library, X, k):
    """Peers run with their defaults. We run a ladder of settings, of which one must match."""
    lib, d = module(library), X.shape[1]
    if library == OURS:
        ladder = (16, 10), (32, 10), (64, 10), (256, 10), (256, 25), (1024, 40)
        settings = [(init, 1, *rung) for init in ("random", "k-means++") for rung in ladder]
        if k <= 16:  # with few centres, the luck of the start counts for most
            settings += [("k-means++", 5, 256, 25), ("k-means++", 5, 1024, 40)]
        return {
            f"{init} x {n_init}, {rows} rows a centre, {n} iterations": default_fit(
                OURS, X, k, init=init, n_init=n_init, max_samples=rows * k, max_iter=n
            )
            for init, n_init, rows, n in settings
        }
    X = single(X)

    def one(seed):
        if library == "faiss":
            model = lib.Kmeans(d, k, seed=seed, min_points_per_centroid=1)
            model.train(X)
            model.assign(X)
            return model.centroids
        model = lib.SuperKMeans(k, d, seed=seed)
        centers = model.train(X)
        model.assign(X, centers)
        return centers

    return None if library == "SuperKMeans" and d < 128 else lambda: [one(seed) for seed in SEEDS]


def silhouette(library, X, k):
    labels = module(OURS).assign(X, start_of(X, k))[0]
    score = import_module(OURS if library == OURS else "sklearn.metrics").silhouette_score
    return lambda: score(X, labels)


def refined_fit(library, X, k):
    options = {"refine": True} if library == OURS else {}
    return lambda: module(library).KMeans(k, random_state=0, **options).fit(X).cluster_centers_


def one_dimension(library, X, k):
    lib, x = module(library), X.ravel()
    if library == "faiss":
        x, centers = single(x), np.empty((k, 1), np.float32)
        return lambda: (lib.kmeans1d(lib.swig_ptr(x), len(x), k, lib.swig_ptr(centers)), centers)[1]
    solve = lib.kmeans_1d if library == OURS else lib.ckmeans
    return lambda: solve(x, k).centers[:, None]


def balanced(library, X, k):
    make = getattr(module(library), "BalancedKMeans" if library == OURS else "KMeansConstrained")
    limits = dict(size_min=len(X) // k, size_max=-(-len(X) // k))
    return lambda: {"inertia": make(k, random_state=0, **limits).fit(X).inertia_}


def choose(library, X, top):
    lib, ks = module(library), range(2, top + 1)
    if library == OURS:
        return lambda: lib.choose_k(X, ks, random_state=0).k
    score = import_module("sklearn.metrics").silhouette_score
    return lambda: [score(X, lib.KMeans(k, n_init=10, random_state=0).fit_predict(X)) for k in ks]


class Suite(NamedTuple):
    title: str
    maker: Callable
    peers: tuple
    workloads: list


LEARN = ("scikit-learn",)
ESTIMATORS = (*LEARN, "oneDAL")
SEARCHERS = (*ESTIMATORS, "faiss")
EVERYONE = (*SEARCHERS, "SuperKMeans")
BOTH_RELEASES = (*LEARN, "scikit-learn-1.8")
FAMILY = workloads(("pixels", 16), ("flights", 100), ("sift78k", 256), ("fashion", 10))

SUITES = {
    "iterate": Suite("20 iterations from one start", iterate, EVERYONE, FITTED),
    "fit": Suite("Default fit, three seeds", default_fit, ESTIMATORS, FITTED),
    "seed": Suite("kmeans_plusplus", seed_only, LEARN, FITTED),
    **{
        method: Suite(method, partial(use_model, method=method), SEARCHERS, TEN)
        for method in ("predict", "assign", "score")
    },
    "transform": Suite("transform", partial(use_model, method="transform"), LEARN, TEN),
    "index": Suite(
        "Matching a peer's default inertia, three seeds", train_index, EVERYONE[2:], TEN
    ),
    "small": Suite(
        "Default fit on small data, three seeds",
        default_fit,
        ESTIMATORS,
        workloads(("iris", 3), ("digits", 10)),
    ),
    "one-row": Suite(
        "predict on one row",
        partial(use_model, method="predict", n_rows=1),
        LEARN,
        workloads(("iris", 3), ("flights", 100), ("fashion", 10), ("sift78k", 1024)),
    ),
    "sweep": Suite("20 iterations on other shapes", iterate, EVERYONE, SWEEP),
    "restarts": Suite(
        "Weighted fit with n_init=10, three seeds",
        partial(default_fit, weighted=True, n_init=10),
        ESTIMATORS,
        workloads(("letter", 26), ("shuttle", 7), ("blobs:20000:64:f4", 20)),
    ),
    "sparse": Suite(
        "Sparse default fit, three seeds", default_fit, LEARN, workloads(("news20", 20, 200))
    ),
    "minibatch": Suite(
        "MiniBatchKMeans.fit, three seeds",
        partial(default_fit, estimator="MiniBatchKMeans"),
        BOTH_RELEASES,
        FAMILY,
    ),
    "stream": Suite("partial_fit in batches of 2,048, three seeds", stream, LEARN, FAMILY),
    "bisecting": Suite(
        "BisectingKMeans.fit, three seeds",
        partial(default_fit, estimator="BisectingKMeans"),
        LEARN,
        FAMILY,
    ),
    "cosine": Suite(
        "20 spherical iterations", iterate_cosine, ("faiss",), workloads(("tokens", 1024))
    ),
    "silhouette": Suite(
        "silhouette_score",
        silhouette,
        LEARN,
        workloads(("letter", 26), ("s1", 15), ("digits", 10), ("sift20k", 50)),
    ),
    "refine": Suite(
        "refine=True against the default fit",
        refined_fit,
        LEARN,
        workloads(("sift78k", 1024), ("tokens", 1024)),
    ),
    "line": Suite(
        "kmeans_1d", one_dimension, ("ckwrap", "faiss"), workloads(("noise:1000000:1:f8", 16, 256))
    ),
    "balanced": Suite(
        "BalancedKMeans.fit",
        balanced,
        ("k-means-constrained",),
        workloads(("letter", 26), ("s1", 15)),
    ),
    "choose": Suite(
        "choose_k from 2 to k, against a loop of n_init=10 fits and silhouettes",
        choose,
        LEARN,
        workloads(("iris", 20), ("digits", 20), ("s1", 30), ("a1", 40), ("dim032", 30)),
    ),
}
