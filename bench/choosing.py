"""The verdicts of `choose_k`, and missing cells: python bench/choosing.py --data FOLDER"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from report import duration, markdown, publish
from sklearn import datasets
from sklearn.preprocessing import scale
from suites import OURS, module
from timing import best_time, in_own_process
from workloads import load

SEEDS = range(10)
# Tibshirani's rule takes the first k whose gap is within a standard error of the next one's.
GAP_ERROR = 0.02


def tables(folder):
    """(name, rows, the number of labelled groups or None). Columns in unlike units are scaled."""

    def stored(name):
        return np.load(folder / f"{name}.npz")["X"].astype(float)

    known = {"s1": 15, "s2": 15, "s3": 15, "a1": 20, "unbalance": 8, "dim032": 16, "ruspini": 4}
    for name, k in (known | {"iris": 3, "breast": 2, "congress": 2}).items():
        yield name, stored(name), k
    yield "wine", scale(datasets.load_wine().data), 3
    yield "breast cancer", scale(datasets.load_breast_cancer().data), 2
    yield "digits", datasets.load_digits().data, 10
    yield "penguins", scale(pd.read_csv(folder / "penguins.csv").iloc[:, 2:6].dropna()), 3
    yield "mall customers", pd.read_csv(folder / "tables/Mall_Customers.csv").iloc[:, 3:5], 5
    yield (
        "US arrests",
        scale(pd.read_csv(folder / "tables/USArrests.csv").select_dtypes("number")),
        None,
    )
    yield "diabetes", scale(datasets.load_diabetes().data), None
    for name in ("glass", "heart", "liver", "pageblocks"):
        yield name, scale(stored(name)), None


def noises(rng, n, d):
    mixing = rng.normal(size=(d, d))
    yield "uniform", rng.random((n, d))
    yield "normal", rng.normal(size=(n, d)) @ mixing
    yield "lognormal", rng.lognormal(size=(n, d))
    yield "exponential", rng.exponential(size=(n, d))
    yield "Student's t", rng.standard_t(3, (n, d))
    yield "counts", rng.poisson(2, (n, d))
    yield "ratings", (3 + rng.normal(size=(n, d)) @ mixing / d**0.5).round().clip(1, 5)
    yield "yes or no", rng.random((n, d)) < 0.3


def by_gap(table):
    first = np.argmax(np.r_[np.diff(table["gap"]) <= GAP_ERROR, True])
    return table["k"][[first, table["gap"].argmax()]].tolist()


def with_holes():
    """The time of an iteration with a tenth of the cells missing, and on a filled copy."""
    for name, k in (
        ("table:100000:8:f8", 5),
        ("table:100000:24:f8", 20),
        ("table:30000:200:f4", 50),
    ):
        ours, theirs = (
            in_own_process(iterate, name, k, library) for library in (OURS, "scikit-learn")
        )
        yield [f"{name} k={k}", duration(ours), duration(theirs), f"{theirs / ours:.1f}"]


def iterate(name, k, library):
    X = load(name, None)
    options = {"init": X[:k].copy(), "max_iter": 20, "tol": 0}
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan if library == OURS else 0
    model = module(library).KMeans(k, **options, **{"missing": "ignore"} if library == OURS else {})
    return best_time(lambda: model.fit(X)).seconds / model.n_iter_


def commonest(values):
    value, count = Counter(values).most_common(1)[0]
    return f"{value} ({count})"


def main():
    from kmeans_core import choose_k  # not at the top, because the peer's process imports this too

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    lines, right = [], []
    for name, X, k in tables(parser.parse_args().data):
        choices = [choose_k(X, range(2, 26), random_state=seed) for seed in SEEDS]
        picks = np.array([[c.k, c.silhouette_k, *by_gap(c.table), c.best_k] for c in choices])
        lines.append([name, str(k or ""), *map(commonest, picks.T.tolist())])
        right += list(picks == k) if k else []
    lines.append(["right, where labelled", "", *(f"{share:.0%}" for share in np.mean(right, 0))])
    rng, alarms = np.random.default_rng(0), []
    for n, d in ((60, 2), (300, 1), (300, 3), (300, 8), (3000, 2), (3000, 6)):
        alarms += [(name, n, d, choose_k(X, random_state=0).k) for name, X in noises(rng, n, d)]
    false = [f"{name}, {n} x {d}" for name, n, d, k in alarms if k is not None]
    header = ["table", "labels", "`k`", "best silhouette", "first gap", "largest gap", "`best_k`"]
    verdict = f"Of {len(alarms)} sets of noise, {len(false)} were given clusters"
    publish(
        "choosing",
        f"{markdown(header, lines)}\n\n{': '.join([verdict, '; '.join(false)]).rstrip(': ')}.",
    )
    publish("missing", markdown(["workload", "ours", "scikit-learn", "speed-up"], with_holes()))


if __name__ == "__main__":
    main()
