"""How much longer a fit takes when it shares the cores: python bench/busy.py

All settings are the defaults. Each figure is the mean time of a fit beside the other work, over
its mean time alone. On two cores, fair shares give about 2.
"""

import multiprocessing
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from report import markdown, publish
from workloads import load

SECONDS = 1.5
FITS = [
    ("KMeans", "blobs:20000:8:f8", 10),
    ("KMeans", "noise:54000:9:f8", 20),
    ("KMeans", "noise:30000:64:f4", 100),
    ("KMeans", "noise:100000:128:f4", 300),
    ("MiniBatchKMeans", "blobs:20000:16:f8", 10),
    ("MiniBatchKMeans", "noise:100000:128:f4", 256),
    ("BisectingKMeans", "blobs:20000:16:f8", 8),
    ("BisectingKMeans", "noise:200000:32:f4", 64),
    ("BalancedKMeans", "blobs:3000:8:f8", 10),
    ("BalancedKMeans", "noise:30000:16:f8", 30),
]


def mean_seconds(fit, barrier):
    import kmeans_core

    name, data, k = fit
    model, X = getattr(kmeans_core, name)(k, random_state=0), load(data, None)
    barrier.wait()
    began, n_fits = time.perf_counter(), 0
    while time.perf_counter() - began < SECONDS:
        model.fit(X)
        n_fits += 1
    return (time.perf_counter() - began) / n_fits


def in_threads(fit, barrier, n_threads):
    with ThreadPoolExecutor(n_threads) as pool:
        return max(pool.map(mean_seconds, [fit] * n_threads, [barrier] * n_threads))


def spin(barrier, seconds):
    barrier.wait()
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass
    return 0


def main():
    context, lines = multiprocessing.get_context("spawn"), []
    with context.Manager() as manager, context.Pool(2) as pool:
        one, two = manager.Barrier(1), manager.Barrier(2)

        def slowest(*calls):
            time.sleep(1)  # so that no process still gives way to the work before
            return max([job.get() for job in [pool.apply_async(*call) for call in calls]])

        for fit in (fit for fit in FITS if "".join(sys.argv[1:]) in str(fit)):
            alone = min(slowest((mean_seconds, (fit, one))) for _ in range(2))
            shared = (
                slowest(*[(mean_seconds, (fit, two))] * 2),
                slowest((in_threads, (fit, two, 2))),
                slowest((mean_seconds, (fit, two)), (spin, (two, SECONDS + 3 * alone))),
            )
            ratios = [f"{seconds / alone:.2f}" for seconds in shared]
            lines.append(["{} {} k={}".format(*fit), f"{1e3 * alone:.1f}", *ratios])
    header = ["fit", "alone, ms", "two processes", "two threads", "beside a busy loop"]
    publish("busy", markdown(header, lines))


if __name__ == "__main__":
    main()
