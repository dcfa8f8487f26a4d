"""Random calls on random data, beside scikit-learn: python bench/search.py [--seed N] [CASE...]

It looks for inputs that nobody has tuned to. Each library runs all cases in a process of its own.
"""

import argparse
from functools import partial
from importlib import import_module
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from report import duration, markdown, publish
from suites import OURS, module
from timing import best_time, in_own_process

N_CASES = 200
# Shorter calls are not held to the limit.
LONG_SECONDS, SLOWEST_ALLOWED = 0.01, 1.1
MOST_VALUES, MOST_STEPS = 8e6, 2e9
CALLS = "fit", "fit", "weighted", "restarts", "minibatch", "partial_fit", "bisecting", "seed"
CALLS += "predict", "predict", "score", "transform", "silhouette"
KINDS = "noise", "blobs", "tight", "skewed", "offset", "levels", "binary", "repeats", "low rank"
KINDS += "words", "one-hot"
DTYPES = "f8", "f8", "f4", "f4", "f2", "i8", "u1"
LAYOUTS = "C", "C", "F", "strided", "frame"


class Case(NamedTuple):
    call: str
    kind: str
    n: int
    d: int
    k: int
    dtype: str
    layout: str

    def __str__(self):
        return "{}, {}, {:,} x {:,}, k={}, {}, {}".format(*self)


def draw_case(rng):
    def log_uniform(least, most):
        return int(np.exp(rng.uniform(np.log(least), np.log(most + 1))))

    call, kind = str(rng.choice(CALLS)), str(rng.choice(KINDS))
    dtype, layout = str(rng.choice(DTYPES)), str(rng.choice(LAYOUTS))
    is_sparse = kind in ("words", "one-hot")
    if is_sparse:
        dtype, layout = str(rng.choice(["f8", "f4"])), str(rng.choice(["csr", "csr", "csc"]))
    elif kind not in ("levels", "binary") and dtype not in ("f8", "f4"):
        dtype = "f8"  # the others could not hold such values
    while True:
        n, k = log_uniform(200, 8000 if call == "silhouette" else 500_000), log_uniform(2, 1000)
        d = log_uniform(100, 200_000) if is_sparse else log_uniform(1, 4000)
        n_values = n * (min(d, 40) if is_sparse else d)
        is_affordable = n_values * (n if call == "silhouette" else k) < MOST_STEPS
        if is_affordable and 4 * k <= n and max(n_values, k * d, n * k / 8) < MOST_VALUES:
            return Case(call, kind, n, d, k, dtype, layout)


def dense_values(kind, n, d, rng):
    X, n_groups = rng.standard_normal((n, d)), rng.integers(2, 40)
    groups = rng.standard_normal((n_groups, d))[rng.integers(n_groups, size=n)]
    return {
        "noise": lambda: X,
        "blobs": lambda: X + 3 * groups,
        "tight": lambda: X + 3000 * groups,
        "skewed": lambda: np.exp(X + groups) * 10 ** rng.uniform(-2, 3, d),
        "offset": lambda: X + groups + rng.uniform(0, 300, d),
        "levels": lambda: np.clip(np.round(X + groups + 3), 1, 5),
        "binary": lambda: X + groups > 1.5,
        "repeats": lambda: X[rng.integers(n // 10, size=n)],
        "low rank": lambda: X[:, :5] @ rng.standard_normal((min(d, 5), d)) + X / 20,
    }[kind]()


def make_data(case, rng):
    n, d = case.n, case.d
    if case.kind == "words":
        columns = rng.zipf(1.2, (n, rng.integers(3, 80))) % d * 2654435761 % d
    elif case.kind == "one-hot":
        n_fields = rng.integers(1, 20)
        columns = rng.integers(d // n_fields, size=(n, n_fields))
        columns += d // n_fields * np.arange(n_fields)
    else:
        X = dense_values(case.kind, n, d, rng).astype(case.dtype)
        if case.layout == "strided":
            return np.repeat(X, 2, axis=1)[:, ::2]
        return pd.DataFrame(X) if case.layout == "frame" else np.asarray(X, order=case.layout)
    places = np.indices(columns.shape, np.int32)[0].ravel(), columns.ravel().astype(np.int32)
    X = sp.csr_matrix((np.ones(columns.size, case.dtype), places), (n, d))
    if case.kind == "words":
        X = import_module("sklearn.preprocessing").normalize(X)
    return X.asformat(case.layout)


def stream(lib, batches, k):
    model = lib.MiniBatchKMeans(k, random_state=0)
    for batch in batches:
        model.partial_fit(batch)


def make_call(library, case, X, rng):
    lib, k, options = module(library), case.k, {"random_state": 0, "max_iter": 30}
    if case.call in ("predict", "score", "transform"):
        model = lib.KMeans(k, init="random", n_init=1, max_iter=1, random_state=0)
        return partial(getattr(model.fit(X[: 4 * k]), case.call), X)
    if case.call == "silhouette":
        score = import_module(OURS if library == OURS else "sklearn.metrics").silhouette_score
        return partial(score, X, rng.integers(k, size=case.n))
    if case.call == "partial_fit":
        size = max(4 * k, 1000)
        batches = [X[first : first + size] for first in range(0, min(case.n, 10 * size), size)]
        return partial(stream, lib, batches, k)
    if case.call == "seed":
        if not sp.issparse(X):  # scikit-learn's takes neither frames nor unsigned integers
            X = np.asarray(X, case.dtype if case.dtype in ("f4", "f8") else "f8")
        return partial(lib.kmeans_plusplus, X, k, random_state=0)
    if case.call == "restarts":
        options.update(init="random", n_init=3, max_iter=10)
    name = {"minibatch": "MiniBatchKMeans", "bisecting": "BisectingKMeans"}.get(case.call, "KMeans")
    weights = rng.uniform(0.5, 2, case.n) if case.call == "weighted" else None
    return partial(getattr(lib, name)(k, **options).fit, X, sample_weight=weights)


def set_up(library, seed, number):
    rng = np.random.default_rng([seed, number])
    case = draw_case(rng)
    return case, make_call(library, case, make_data(case, rng), rng)


def time_cases(library, seed, numbers):
    calls = (set_up(library, seed, number) for number in numbers)
    return [(str(case), best_time(call, 0.05).seconds) for case, call in calls]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numbers", nargs="*", type=int, default=list(range(N_CASES)))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shown", type=int, default=5, help="how many of the worst to list")
    options = parser.parse_args()
    ours, theirs = (
        in_own_process(time_cases, library, options.seed, options.numbers)
        for library in (OURS, "scikit-learn")
    )
    (names, seconds), peer = zip(*ours, strict=True), np.array([time for _, time in theirs])
    gains = peer / seconds
    n_slow = np.sum((np.array(seconds) > LONG_SECONDS) & (gains < 1 / SLOWEST_ALLOWED))
    header = ["least", "5%", "25%", "median", "75%", "95%", "most"]
    spread = [f"{gain:.2f}" for gain in np.percentile(gains, [0, 5, 25, 50, 75, 95, 100])]
    worst = [
        [
            f"{options.numbers[i]}: {names[i]}",
            duration(seconds[i]),
            duration(peer[i]),
            f"{gains[i]:.2f}",
        ]
        for i in gains.argsort()[: options.shown]
    ]
    parts = [
        f"Speed-ups in the {len(gains)} cases of seed {options.seed}. "
        f"Of those that take over 10 ms, {n_slow} are more than a tenth slower.",
        markdown(header, [spread]),
        markdown(["worst cases", "ours", "scikit-learn", "speed-up"], worst),
    ]
    publish("search", "\n\n".join(parts))


if __name__ == "__main__":
    main()
