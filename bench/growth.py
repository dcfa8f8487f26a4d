"""What related calls cost against each other: python bench/growth.py --data FOLDER"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from report import duration, markdown, publish
from timing import best_time, in_own_process
from workloads import load

PHOTO_SIDE = 3464  # twelve megapixels


def seconds(call):
    return best_time(call, 0.3).seconds


def faiss_knn(name, k, folder):
    import faiss

    X = load(name, folder)
    return seconds(partial(faiss.knn, X, X[:k], 2))


def photos(kc, folder):
    from skimage import data, transform

    for name in ("retina", "astronaut"):
        photo = transform.resize(getattr(data, name)(), (PHOTO_SIDE, PHOTO_SIDE), order=1)
        X = (255 * photo).round().astype("u1").reshape(-1, 3)
        _, firsts, counts = np.unique(X @ [1 << 16, 1 << 8, 1], True, return_counts=True)
        for k in (16, 256):
            model = kc.KMeans(k, random_state=0)
            by_hand = seconds(partial(model.fit, X[firsts], sample_weight=counts))
            by_hand += seconds(partial(model.predict, X))
            whole = seconds(partial(model.fit, X))
            yield f"{name} at 12 megapixels, k={k}", whole, "distinct colours, predict", by_hand


def two_nearest(kc, folder):
    for name, k in (("sift8", 256), ("sift78k", 1024), ("fashion", 256), ("tokens", 4096)):
        X = load(name, folder)
        two, one = (seconds(partial(kc.assign, X, X[:k], top)) for top in (2, None))
        yield f"top=2, {name} k={k}", two, "assign", one
        yield f"top=2, {name} k={k}", two, "faiss.knn", in_own_process(faiss_knn, name, k, folder)


def balanced(kc, folder):
    for name, k in (("sift78k", 1024), ("blobs:2000:8:f8", 1000)):
        X, kinds = load(name, folder), (kc.BalancedKMeans, kc.KMeans)
        limited, free = (seconds(partial(kind(k, random_state=0).fit, X)) for kind in kinds)
        yield f"BalancedKMeans, {name} k={k}", limited, "KMeans", free


def more_centers(kc, folder):
    X = load("table:100000:24:f8", folder)
    short = {"random_state": 0, "max_iter": 10}
    calls = {
        "KMeans.fit": lambda k: kc.KMeans(k, **short).fit(X),
        "MiniBatchKMeans.fit": lambda k: kc.MiniBatchKMeans(k, **short).fit(X),
        "BisectingKMeans.fit": lambda k: kc.BisectingKMeans(k, **short).fit(X),
        "assign, top=5": lambda k: kc.assign(X, X[:k], 5),
        "representatives": lambda k: kc.representatives(kc.KMeans.from_centers(X[:k]), X),
    }
    for name, call in calls.items():
        yield (
            f"{name}, k=10,000",
            seconds(partial(call, 10_000)),
            "k=1,000",
            seconds(partial(call, 1000)),
        )
    few, many = (
        seconds(partial(kc.BalancedKMeans(k, n_init=1, **short).fit, X[:20_000]))
        for k in (100, 1000)
    )
    yield "BalancedKMeans.fit, k=1,000", many, "k=100", few


def main():
    import kmeans_core  # not at the top, because faiss's process imports this module too

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    folder = parser.parse_args().data
    lines = [
        [call, duration(time), other, duration(other_time), f"{time / other_time:.2f}"]
        for rows in (photos, two_nearest, balanced, more_centers)
        for call, time, other, other_time in rows(kmeans_core, folder)
    ]
    publish("growth", markdown(["call", "time", "against", "its time", "ratio"], lines))


if __name__ == "__main__":
    main()
