"""Threads, forks and signals."""

import os
import signal
import subprocess
import sys
import textwrap
import time

import numpy as np
import pytest
import scipy.sparse as sp
from support import (
    all_estimators,
    assert_same_fit,
    at_most,
    isolated,
    linux_only,
    rng,
    with_cgroups,
)

import kmeans_core
from kmeans_core._backend import kernels

needs_openmp = pytest.mark.skipif(not kernels.has_openmp(), reason="needs OpenMP")


def test_same_seed_same_label_numbers():
    """Repeated fits with one seed number the clusters in the same way."""
    runs = isolated(
        """
        X = rng(0).normal(size=(3000, 2)) + 9.0 * (np.arange(3000) % 3)[:, None]
        model = kmeans_core.KMeans(3, n_init=4, random_state=1)
        out(len({model.fit(X).labels_.tobytes() for _ in range(8)}))
    """,
        threads=2,
    )
    at_most("different labelings", runs, 1)


def test_same_result_for_any_thread_count():
    """One seed gives identical labels and centres on one thread and on two."""
    code = """
        X = rng(0).random((10_000, 8), dtype="f4") + 20
        X[::2] -= 40
        model = kmeans_core.KMeans(30, init=X[:30], max_iter=40, tol=0).fit(X)
        out([model.labels_.tolist(), model.cluster_centers_.tolist()])
    """
    one, two = isolated(code, threads=1), isolated(code, threads=2)
    at_most("labels of 10000 that differ", np.sum(np.array(one[0]) != two[0]), 0)
    at_most("centre difference", abs(np.array(one[1]) - two[1]).max(), 0)


@linux_only
def test_fit_in_forked_child():
    """A forked child can fit after its parent has fitted on several threads."""
    status = isolated(
        """
        X = rng(0).random((30_000, 8))
        fit = lambda: kmeans_core.KMeans(16, init=X[:16], max_iter=3).fit(X)
        fit()
        child = os.fork()
        if child == 0:
            signal.alarm(2)
            fit()
            os._exit(0)
        out(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """,
        threads=2,
    )
    assert status == 0, f"child ended with {status} (-14 means it hung until its alarm)"


def test_concurrent_fits_agree():
    """Fits from several Python threads finish and match a serial fit."""
    wrong = isolated(
        """
        from concurrent.futures import ThreadPoolExecutor
        X = rng(0).random((2000, 4))
        fit = lambda _: kmeans_core.KMeans(5, random_state=0, max_iter=10).fit(X).labels_
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(fit, range(16)))
        serial = fit(0)
        out(sum(not np.array_equal(r, serial) for r in results))
    """,
        threads=2,
    )
    at_most("fits of 16 that differ", wrong, 0)


@linux_only
def test_interrupt_is_prompt():
    """A long fit raises KeyboardInterrupt within a second of the signal."""
    delay = isolated(
        """
        X = rng(0).random((20_000, 16))
        model = kmeans_core.KMeans(100, n_init=10_000, tol=0, random_state=0)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        start = time.monotonic()
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            model.fit(X)
        except KeyboardInterrupt:
            out(time.monotonic() - start - 0.3)
    """,
        timeout=15,
    )
    at_most("seconds to stop", delay, 1)


def test_default_threads_follow_the_environment_and_threadpoolctl():
    counts = isolated(
        """
        from threadpoolctl import threadpool_limits
        from kmeans_core._threads import thread_count
        before = thread_count(None)
        with threadpool_limits(2):
            out([before, thread_count(None)])
        """,
        threads=3,
    )
    assert counts == ([3, 2] if kernels.has_openmp() else [1, 1])


@all_estimators
@pytest.mark.parametrize("n, d, k", [(30_000, 3, 40), (3000, 300, 60), (3000, None, 20)])
def test_3_8_and_64_threads_give_the_same_bits(name, n, d, k):
    X = rng(0).random((n, d)) if d else sp.csr_array(rng(0).poisson(0.05, (n, 900)))
    make, options = getattr(kmeans_core, name), dict(random_state=0, max_iter=2, n_init=1)
    expected = make(k, n_threads=1, **options).fit(X)
    for n_threads in (3, 8, 64):
        assert_same_fit(make(k, n_threads=n_threads, **options).fit(X), expected)


@linux_only
@needs_openmp
def test_an_explicit_count_is_obeyed_and_no_thread_starts_twice():
    counts = isolated("""
        seen, before = set(), set(os.listdir("/proc/self/task"))
        def watch(*_):
            seen.update(os.listdir("/proc/self/task"))
        X = rng(0).random((20_000, 64))
        for k in (3, 300):
            kmeans_core.k_means(X, k, max_iter=4, n_threads=12, callback=watch)
        out([len(seen - before), kmeans_core._threads.thread_count(10**6)])
    """)
    assert counts == [11, max(64, os.cpu_count())]


def default_count(files, n_cpus=96, n_cores=48, seen_by_openmp=96, named=""):
    return isolated(
        with_cgroups(files)
        + textwrap.dedent(f"""
        import psutil
        os.environ["OMP_NUM_THREADS"], os.cpu_count = "{named}", lambda: 96
        os.sched_getaffinity = lambda _: range({n_cpus})
        psutil.cpu_count = lambda logical: {n_cores}
        kmeans_core._backend.kernels.N_CPUS = {seen_by_openmp}
        out(kmeans_core._threads.thread_count(None))
        """),
        threads=96,
    )


@linux_only
@needs_openmp
@pytest.mark.parametrize(
    "files, options, expected",
    [
        ({}, {}, 48),
        ({}, {"n_cpus": 5}, 5),
        ({}, {"n_cpus": 5, "seen_by_openmp": 5}, 5),  # narrowed after OpenMP had chosen
        ({}, {"n_cpus": 5, "named": "1"}, 5),  # named too late for OpenMP
        ({}, {"n_cpus": 5, "named": "96"}, min(96, max(os.cpu_count(), 64))),
        ({"/sys/fs/cgroup/cpu.max": "max 100000"}, {}, 48),
        ({"/sys/fs/cgroup/cpu.max": "150000 100000"}, {}, 2),
        ({"/proc/self/cgroup": "0::/a/b", "/sys/fs/cgroup/a/cpu.max": "300000 100000"}, {}, 3),
        (
            {
                "/proc/self/cgroup": "3:cpu,cpuacct:/docker/hidden",
                "/sys/fs/cgroup/cpu/cpu.cfs_quota_us": "400000",
                "/sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000",
            },
            {},
            4,
        ),
    ],
)
def test_the_default_follows_cores_affinity_and_quota(files, options, expected):
    assert default_count(files, **options) == expected


@linux_only
@needs_openmp
def test_pinned_threads_keep_their_cores():
    code = "out(kmeans_core._threads.thread_count(-1))"
    assert isolated(code, OMP_PROC_BIND="true") == isolated(code)


def test_the_team_gives_way_to_stalls_and_comes_back():
    courtesy = kernels.Courtesy()
    courtesy.record(took=4e-3, half_team_needs=1e-4, now=0)
    courtesy.record(took=4e-3, half_team_needs=1e-4, now=0)
    assert [courtesy.team_size(8, now) for now in (0.001, 10, 20)] == [2, 4, 8]


def test_a_rare_stall_on_a_quiet_machine_changes_nothing():
    courtesy = kernels.Courtesy()
    for _ in range(500):
        courtesy.record(took=1e-4, half_team_needs=2e-4, now=0)
    courtesy.record(took=4e-3, half_team_needs=1e-4, now=0)
    assert courtesy.team_size(8, 0) == 8


@linux_only
@needs_openmp
@pytest.mark.parametrize("parent_has_threads", [True, False])
def test_first_imported_in_a_forked_worker(parent_has_threads):
    code = f"""
        import ctypes, multiprocessing, numpy as np
        if {parent_has_threads}:  # as any library that uses libgomp would
            idle = ctypes.cast(ctypes.CDLL(None).getpid, ctypes.c_void_p)
            ctypes.CDLL("libgomp.so.1").GOMP_parallel(idle, None, 2, 0)
        def fit():
            import kmeans_core
            kmeans_core.k_means(np.random.default_rng(0).random((30_000, 8)), 16, n_threads=2)
            return kmeans_core._threads.thread_count(2)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply_async(fit).get(30))
    """
    printed = subprocess.check_output([sys.executable, "-c", textwrap.dedent(code)])
    assert int(printed) == (1 if parent_has_threads else 2)


@linux_only
@pytest.mark.parametrize("n_threads", [1, 2])
def test_signals_are_heard_in_a_pass_that_is_far_slower_than_its_estimate(n_threads):
    """Short sparse rows tie between all centres. Time is counted on the CPU, whatever the load."""
    columns = (rng(0).integers(15_000, size=(300_000, 3)) + 15_000 * np.arange(3)).ravel()
    X = sp.csr_array((np.ones(len(columns)), columns, np.arange(0, len(columns) + 1, 3)))
    model = kmeans_core.KMeans(500, init="random", n_init=99, n_threads=n_threads)
    heard = [time.thread_time()]

    def handler(*_):
        heard.append(time.thread_time())
        if heard[-1] - heard[0] > 1.5:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGVTALRM, handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.02, 0.02)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(X)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    at_most("seconds unheard", np.diff([*heard, time.thread_time()]).max(), 1)
