"""Dask on two single-threaded workers, against dask-ml and against the fit in memory.

python bench/cluster.py
"""

from importlib import import_module

import dask.array as da
from distributed import Client, wait
from report import duration, markdown, publish
from suites import start_of
from timing import best_time, in_own_process
from workloads import load

DATA, K, N_CHUNKS = "blobs:2000000:64:f4", 100, 8
CASES = {
    "kmeans_core, in memory": ("kmeans_core", False),
    "kmeans_core, Dask": ("kmeans_core", True),
    "dask-ml": ("dask_ml.cluster", True),
}


def time_fit(module, distributed, given_start):
    X = load(DATA, None)
    options = dict(init=start_of(X, K), max_iter=20, tol=0) if given_start else dict(random_state=0)
    model = import_module(module).KMeans(K, **options)
    if not distributed:
        return best_time(lambda: (model.fit(X).cluster_centers_, model.n_iter_), 5)
    local = dict(host="127.0.0.1", dashboard_address=None, silence_logs=50)
    with Client(n_workers=2, threads_per_worker=1, **local):
        rows = da.from_array(X, (len(X) // N_CHUNKS, -1)).persist()
        wait(rows)

        def call():
            wait(model.fit(rows).labels_.persist())
            return model.cluster_centers_, model.n_iter_

        return best_time(call, 5)


if __name__ == "__main__":
    from kmeans_core import assign

    lines = []
    for given_start in (True, False):
        for case, (module, distributed) in CASES.items():
            if given_start or module == "kmeans_core":
                seconds, _, (centers, n_iter) = in_own_process(
                    time_fit, module, distributed, given_start
                )
                inertia = assign(load(DATA, None), centers)[1].sum()
                start = "given" if given_start else "default"
                lines.append([case, start, duration(seconds), str(n_iter), f"{inertia:.6g}"])
    publish("cluster", markdown([f"{DATA} k={K}", "start", "time", "iterations", "inertia"], lines))
