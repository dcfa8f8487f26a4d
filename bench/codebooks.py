"""Very many centres, and very many small problems: python bench/codebooks.py --data FOLDER"""

import argparse
import os
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
from report import duration, markdown, publish
from timing import best_time, in_own_process
from workloads import load

QUICKEST = {"init": "random", "n_init": 1, "max_iter": 1}
HIERARCHICAL = {"algorithm": "hierarchical", "compute_labels": False}
OUR_OPTIONS = {
    "quickest": HIERARCHICAL | QUICKEST,
    "default": HIERARCHICAL,
    "ten flat iterations": {"init": "random", "n_init": 1, "max_iter": 10, "compute_labels": False},
    "flat default": {},
}
PEERS = "SuperKMeans", "Lance"
PLAN = [
    ("tokens", 2000, "quickest", PEERS),
    ("sift78k", 2000, "quickest", PEERS),
    ("patches300k", 2000, "quickest", PEERS),
    ("patches300k", 8192, "quickest", PEERS),
    ("sift78k", 8192, "default", ["ten flat iterations"]),
    ("patches300k", 8192, "default", ["ten flat iterations"]),
    ("patches", 65_536, "default", ["ten flat iterations"]),
    ("cities", 8192, "default", ["flat default"]),
]
N_QUERIES, N_PROBES = 500, 8


def train(method, name, k, folder):
    X = load(name, folder)

    def lance():
        model = import_module("lance.util").KMeans(k)
        model.fit(X)
        return model.centroids.to_numpy_ndarray()

    def superkmeans():
        make = import_module("superkmeans").SuperKMeans
        return make(k, X.shape[1], hierarchical=True).train(X)

    if method in PEERS:
        return best_time(lance if method == "Lance" else superkmeans, 0.5)
    model = import_module("kmeans_core").KMeans(k, random_state=0, **OUR_OPTIONS[method])
    return best_time(lambda: model.fit(X).cluster_centers_, 0.5)


def judge(name, centers, folder):
    """The inertia, and the share of a row's ten nearest that an IVF index would find."""
    from kmeans_core import assign

    X = load(name, folder)
    (labels, distances), queries = assign(X, centers), X[:: len(X) // N_QUERIES]
    nearest, probed = assign(queries, X, top=11)[0][:, 1:], assign(queries, centers, N_PROBES)[0]
    return distances.sum(), (labels[nearest][:, :, None] == probed[:, None]).any(axis=2).mean()


def compare(folder):
    for name, k, ours, others in PLAN:
        own = in_own_process(train, ours, name, k, folder)
        inertia, recall = judge(name, own.result, folder)
        for other in others:
            theirs = in_own_process(train, other, name, k, folder)
            their_inertia, their_recall = judge(name, theirs.result, folder)
            times = duration(own.seconds), other, duration(theirs.seconds)
            gain, excess = theirs.seconds / own.seconds, inertia / their_inertia - 1
            quality = f"{excess:+.1%}", f"{recall:.3f} / {their_recall:.3f}"
            yield [f"{name} k={k:,}", ours, *times, f"{gain:.1f}", *quality]


def blocks(library, size):
    x, lib = np.random.default_rng(0).normal(size=(5000, size)), import_module(library)
    if library == "ckwrap":
        return best_time(lambda: sum(lib.ckmeans(line, 16).withinss.sum() for line in x))
    return best_time(lambda: lib.kmeans_1d(x, 16, axis=1).inertia.sum())


def compare_blocks():
    for size in (32, 64, 128, 1024):
        ours, peer = (in_own_process(blocks, name, size) for name in ("kmeans_core", "ckwrap"))
        ratios = f"{peer.seconds / ours.seconds:.1f}", f"{ours.result / peer.result:.9f}"
        yield [str(size), duration(ours.seconds), duration(peer.seconds), *ratios]


def ten_million(folder):
    from kmeans_core import KMeans

    rng, sift = np.random.default_rng(0), load("sift78k", folder).clip(0, 239).astype("u1")
    X = sift[rng.integers(len(sift), size=10_000_000)]
    for part in np.array_split(X, 100):
        part += rng.integers(16, size=part.shape, dtype="u1")
    return best_time(partial(KMeans(100_000, random_state=0, **HIERARCHICAL).fit, X))[:2]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    folder = parser.parse_args().data
    os.environ["LANCE_LOG"] = "error"
    header = ["workload", "ours", "time", "against", "its time", "speed-up", "inertia", "recall"]
    parts = [markdown(header, compare(folder))]
    seconds, extra_mb = in_own_process(ten_million, folder)
    parts.append(
        f"Ten million rows of 128 bytes train 100,000 centres in {duration(seconds)}, "
        f"with {extra_mb:,.0f} MB beyond the input."
    )
    header = ["values in each of 5,000 blocks, k=16", "ours", "ckwrap", "speed-up", "inertia"]
    publish("codebooks", "\n\n".join([*parts, markdown(header, compare_blocks())]))


if __name__ == "__main__":
    main()
