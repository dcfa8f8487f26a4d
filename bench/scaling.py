"""How time and memory follow threads, rows and k, and what size limits cost.

python bench/scaling.py --data FOLDER
"""

import argparse
from pathlib import Path

from report import duration, markdown, publish
from suites import start_of
from timing import best_time, in_own_process
from workloads import TEN, load

import kmeans_core

GROWTH = [
    ("noise:{}:8:f4", [(200_000, 64), (2_000_000, 64)]),
    ("noise:{}:64:f4", [(100_000, 1024), (1_000_000, 1024), (100_000, 16_384)]),
]


def iterate(name, k, folder, n_threads=None):
    X = load(name, folder)
    model = kmeans_core.KMeans(k, init=start_of(X, k), max_iter=20, tol=0, n_threads=n_threads)
    return best_time(lambda: model.fit(X).n_iter_)


def default_fit(estimator, name, k, folder):
    X, make = load(name, folder), getattr(kmeans_core, estimator)
    return best_time(lambda: [make(k, random_state=seed).fit(X).n_iter_ for seed in range(3)])


def threads_table(folder):
    lines = []
    for workload in TEN:
        one, two = (in_own_process(iterate, *workload, folder, n).seconds for n in (1, 2))
        lines.append([str(workload), duration(one), duration(two), f"{one / two:.2f}"])
    return markdown(["20 iterations", "one thread", "two threads", "ratio"], lines)


def growth_table():
    lines = []
    for name, sizes in GROWTH:
        for n, k in sizes:
            timing = in_own_process(iterate, name.format(n), k, None)
            lines.append(
                [f"{name.format(n)} k={k}", duration(timing.seconds), f"{timing.extra_mb:.0f}"]
            )
    return markdown(["20 iterations", "time", "peak MB"], lines)


def limits_table(folder):
    plain, limited = (
        in_own_process(default_fit, estimator, "flights", 100, folder).seconds
        for estimator in ("KMeans", "BalancedKMeans")
    )
    line = ["flights k=100", duration(plain), duration(limited), f"{limited / plain:.1f}"]
    return markdown(["default fit, three seeds", "KMeans", "BalancedKMeans", "ratio"], [line])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    folder = parser.parse_args().data
    publish("scaling", "\n\n".join([threads_table(folder), growth_table(), limits_table(folder)]))
