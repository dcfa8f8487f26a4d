"""A 4 GB file under a memory limit, and a memmap that fits. Linux only.

python bench/files.py --data FOLDER
"""

import argparse
import resource
from pathlib import Path

import numpy as np
from report import duration, markdown, publish
from timing import best_time, in_own_process
from workloads import CACHE, load

import kmeans_core

N_ROWS, K, N_ITERATIONS, LIMIT = 16_000_000, 256, 30, 10**9
SMALLER_ROWS = 2_000_000
FILE = CACHE / "sift16m.npy"


def write_file(folder):
    sift, rng = load("sift78k", folder), np.random.default_rng(0)
    out = np.lib.format.open_memmap(FILE.with_suffix(".partial"), "w+", np.float16, (N_ROWS, 128))
    for block in np.array_split(out, 400):
        noise = 8 * rng.standard_normal(block.shape, np.float32)
        block[:] = sift[rng.integers(len(sift), size=len(block))] + noise
    out.flush()
    FILE.with_suffix(".partial").replace(FILE)


def fit(n_rows, in_memory=False, limit=None):
    model = kmeans_core.KMeans(K, max_iter=N_ITERATIONS, random_state=0)
    if limit:
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    X = np.load(FILE, mmap_mode="r")[:n_rows]
    X = np.array(X) if in_memory else X
    return best_time(lambda: (model.fit(X).inertia_, model.n_iter_))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    folder = parser.parse_args().data
    if not FILE.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        write_file(folder)
    cases = {
        "16M rows, memmap, no limit": (N_ROWS,),
        "16M rows, memmap, 1 GB of private memory": (N_ROWS, False, LIMIT),
        "2M rows, in memory, seeded on all rows": (SMALLER_ROWS, True),
        "2M rows, memmap, seeded on a sample": (SMALLER_ROWS,),
        "1M rows, in memory": (SMALLER_ROWS // 2, True),
        "1M rows, memmap": (SMALLER_ROWS // 2,),
    }
    lines = []
    for case, arguments in cases.items():
        seconds, _, (inertia, n_iter) = in_own_process(fit, *arguments)
        lines.append([case, duration(seconds), str(n_iter), f"{inertia:.6g}"])
    publish(
        "files",
        markdown([f"fit, k={K}, max_iter={N_ITERATIONS}", "time", "iterations", "inertia"], lines),
    )


if __name__ == "__main__":
    main()
