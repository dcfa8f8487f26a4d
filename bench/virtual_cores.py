"""A model of the speed-up on many cores, made on one: python bench/virtual_cores.py [--data FOLDER]

It runs default fits on a stand-in for libgomp, and adds up the serial time and the critical path
of each parallel region. Memory bandwidth and NUMA are left out, so this is no measurement. It
needs gcc, a build with GCC's OpenMP, and a quiet machine.
"""

import argparse
import ctypes
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import geometric_mean

from report import markdown, publish
from workloads import CACHE, load, workloads

# Assumed: seconds to fork and join a team, for each member, and to start a thread.
REGION, PER_MEMBER, THREAD_START = 1e-6, 1e-7, 15e-6
LONG_FITS = workloads(
    ("sift78k", 1024, 4096),
    ("fashion", 256),
    ("tokens", 1024),
    ("flights", 1000),
    ("news20", 200),
    ("noise:4000000:3:f4", 256),
    ("noise:500000:2:f8", 8192),
    ("noise:1000000:20:f4", 10),
    ("noise:100000:50:f8", 130),
    ("blobs:10000:3072:f4", 300),
)


def stand_in():
    """Restart this script on the stand-in, unless it runs there already."""
    library = CACHE / "virtual_cores.so"
    if os.environ.get("LD_PRELOAD") != str(library):
        CACHE.mkdir(parents=True, exist_ok=True)
        source = Path(__file__).with_suffix(".c")
        subprocess.run(["gcc", "-O2", "-shared", "-fPIC", source, "-o", library], check=True)
        variables = {**os.environ, "LD_PRELOAD": str(library), "OPENBLAS_NUM_THREADS": "1"}
        os.execve(sys.executable, [sys.executable, *sys.argv], variables)
    return ctypes.CDLL(str(library))


def estimate(library, call, n_threads):
    """Seconds in all and in serial code, and the number of threads that were started again."""
    library.begin()
    call(n_threads)
    library.end()
    serial, span = (ctypes.c_double.in_dll(library, name).value for name in ("serial", "span"))
    regions, restarts = (
        ctypes.c_long.in_dll(library, name).value for name in ("regions", "threads_started")
    )
    overhead = regions * (REGION + PER_MEMBER * n_threads) + restarts * THREAD_START
    return serial + span + overhead, serial, restarts


def seconds_alone(call):
    began = time.perf_counter()
    call(1)
    return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="folder with the data sets' .npz files")
    parser.add_argument("--threads", type=int, default=64)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--match", default="", help="run only workloads whose name has this")
    options, library = parser.parse_args(), stand_in()
    from kmeans_core import k_means

    lines, gains, repeats = [], [], range(options.repeats)
    for workload in (w for w in LONG_FITS if options.match in str(w)):
        X = load(workload.data, options.data)

        def fit(n_threads, X=X, k=workload.k):
            k_means(X, k, random_state=0, n_threads=n_threads)

        alone = min(seconds_alone(fit) for _ in repeats)
        total, serial, restarts = min(estimate(library, fit, options.threads) for _ in repeats)
        gains.append(alone / total)
        figures = f"{alone:.2f}", f"{total:.3f}", f"{serial:.3f}", restarts, f"{gains[-1]:.1f}"
        lines.append([str(workload), *map(str, figures)])
    lines.append(["geometric mean", "", "", "", "", f"{geometric_mean(gains):.1f}"])
    header = ["default fit", "one thread, s", "modelled, s", "of which serial", "restarts", "gain"]
    publish("cores", markdown(header, lines))


if __name__ == "__main__":
    main()
