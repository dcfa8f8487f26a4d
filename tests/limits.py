"""Checks too large or slow for the test suite. They need 16 GB: python tests/limits.py"""

import os
import signal
import threading
import time
import warnings

import numpy as np
import psutil
import reference
import scipy.sparse as sp

import kmeans_core
from kmeans_core import BalancedKMeans, BisectingKMeans, KMeans, MiniBatchKMeans

rng = np.random.default_rng(0)


def many_values():
    X = np.tile(rng.integers(200, size=(1000, 128), dtype="u1"), (17_000, 1))
    X[-500:] += 55
    model = KMeans(4, init=X[[0, 1, 2, -1]], max_iter=3).fit(X)
    assert X.size > 2**31
    assert np.array_equal(
        model.labels_[-2000:], reference.nearest(X[-2000:], model.cluster_centers_)
    )
    assert np.array_equal(model.predict(X), model.labels_)
    return f"{X.size:,} values"


def many_pairs():
    for d in (2, 24):
        X = rng.random((140_000, d), "f4")
        model = KMeans(16_000, init=X[:16_000], max_iter=2).fit(X)
        expected = reference.deciding_distances(X[-50:], model.cluster_centers_)
        assert np.array_equal(model.labels_[-50:], expected.argmin(axis=1))
    distances = model.transform(X)
    assert distances.size > 2**31
    assert np.allclose(distances[-50:] ** 2, expected, rtol=2e-4)
    return f"{distances.size:,} pairs"


def interrupts():
    X, narrow = rng.random((400_000, 256), "f4"), rng.random((8_000_000, 6), "f4")
    wide = sp.random_array((200_000, 2000), density=0.02, format="csr", rng=rng)
    model, labels = KMeans.from_centers(X[:30_000]), np.arange(len(X)) % 7
    calls = {
        "seeding": lambda: KMeans(5000).fit(X),
        "iterating": lambda: KMeans(30_000, init=X[:30_000]).fit(X),
        "narrow": lambda: KMeans(50_000, init=narrow[:50_000]).fit(narrow),
        "sparse": lambda: KMeans(5000, init="random").fit(wide),
        "refining": lambda: KMeans(50, refine=1000).fit(X[:5000]),
        "predict": lambda: model.predict(X),
        "transform": lambda: model.transform(X[:50_000]),
        "top": lambda: kmeans_core.assign(X, X[:30_000], top=5),
        "mini-batch": lambda: MiniBatchKMeans(500, max_no_improvement=None).fit(X),
        "bisecting": lambda: BisectingKMeans(500).fit(X),
        "balanced": lambda: BalancedKMeans(1000, init="random").fit(X),
        "one dimension": lambda: kmeans_core.kmeans_1d(narrow[:, :2].sum(axis=1, dtype=float), 999),
        "silhouette": lambda: kmeans_core.silhouette_score(X, labels),
        "choose_k": lambda: kmeans_core.choose_k(X, range(2, 500)),
    }
    delays = {}
    for name, call in calls.items():
        for wait in (0.3, 1.1):
            threading.Timer(wait, os.kill, (os.getpid(), signal.SIGINT)).start()
            start = time.monotonic()
            try:
                call()
                raise AssertionError(f"{name} was not interrupted")
            except KeyboardInterrupt:
                delays[name] = max(delays.get(name, 0), time.monotonic() - start - wait)
    assert max(delays.values()) < 1, delays
    return f"slowest stop: {max(delays.values()):.2f} s, {max(delays, key=delays.get)}"


def leaks():
    X = rng.random((300, 70))
    inputs = [X, X[:, :3], sp.csr_array(X), np.where(X > 0.999, np.nan, X)]
    makers = [KMeans, MiniBatchKMeans, BisectingKMeans, BalancedKMeans, KMeans]

    def resident_after(n_fits):
        for number in range(n_fits):
            model = makers[number % 5](6, n_init=1, max_iter=3)
            try:
                model.fit(inputs[number % 4]).transform(inputs[number % 4])
            except ValueError:
                assert number % 4 == 3
        return psutil.Process().memory_info().rss

    before = resident_after(1000)
    growth = resident_after(10_000) - before
    assert growth < 500_000, growth
    return f"{growth:,} bytes more after 10,000 fits"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for check in (leaks, interrupts, many_pairs, many_values):
        print(f"{check.__name__}: {check()}", flush=True)
