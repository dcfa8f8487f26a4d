"""Inertia against time: the excess over the best known sums of squares, for k of 10 and more.

python bench/quality.py --data FOLDER
"""

import argparse
import csv
import json
import time
from importlib import import_module
from pathlib import Path

import numpy as np
from report import markdown, publish
from timing import in_own_process
from workloads import CACHE

METHODS = {
    "scikit-learn": ("sklearn.cluster", "KMeans", {}),
    "scikit-learn, n_init=10": ("sklearn.cluster", "KMeans", {"n_init": 10}),
    "bkmeans": ("bkmeans", "BKMeans", {}),
    "kmeans_core": ("kmeans_core", "KMeans", {}),
    "kmeans_core, n_init=10": ("kmeans_core", "KMeans", {"n_init": 10}),
    "kmeans_core, refine=True": ("kmeans_core", "KMeans", {"refine": True}),
    "kmeans_core, refine=4": ("kmeans_core", "KMeans", {"refine": 4}),
}


def solve_all(method, folder, seed=0):
    """(data set, k, excess, seconds) for each problem."""
    module, name, options = METHODS[method]
    make, results = getattr(import_module(module), name), []
    for problem in csv.DictReader((folder / "best_known.csv").read_text().splitlines()):
        if (k := int(problem["k"])) >= 10:
            X = np.load(folder / f"{problem['dataset']}.npz")["X"].astype(float)
            start = time.perf_counter()
            model = make(n_clusters=k, random_state=seed, **options).fit(X)
            seconds = time.perf_counter() - start
            excess = model.inertia_ / float(problem["best_sse"]) - 1
            results.append((problem["dataset"], k, excess, seconds))
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    folder = parser.parse_args().data
    summary = {}
    for method in METHODS:
        *_, excess, seconds = zip(*in_own_process(solve_all, method, folder), strict=True)
        summary[method] = dict(mean=np.mean(excess), worst=max(excess), seconds=sum(seconds))
    CACHE.mkdir(parents=True, exist_ok=True)
    (CACHE / "quality.json").write_text(json.dumps(summary, indent=1))
    lines = [
        [method, f"{s['mean']:.2%}", f"{s['worst']:.1%}", f"{s['seconds']:.2f} s"]
        for method, s in summary.items()
    ]
    publish(
        "quality",
        markdown(["method", "mean excess", "worst", f"time for all {len(excess)}"], lines),
    )


if __name__ == "__main__":
    main()
