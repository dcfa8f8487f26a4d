"""Threads, forks, signals and memory."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import at_most, isolated, linux_only

import kmeans_core
from kmeans_core._backend import INSTRUCTION_SET, USABLE_INSTRUCTION_SETS, kernels

FINGERPRINT = Path(__file__).parents[1] / "fingerprint.py"
SIMD = Path(__file__).parents[2] / "src" / "arch" / "simd.h"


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


@linux_only
@pytest.mark.parametrize("copy_x", [True, False])
def test_fit_memory(copy_x):
    """A fit allocates less than the size of its input."""
    ratio = isolated(f"""
        X = rng(0).random((200_000, 64), dtype="f4")
        model = kmeans_core.KMeans(8, init=X[:8].copy(), max_iter=2, copy_x={copy_x})
        out(extra_bytes(lambda: model.fit(X)) / X.nbytes)
    """)
    at_most("extra memory / input size", ratio, 1.0)


@linux_only
@pytest.mark.parametrize("algorithm", ["lloyd", "elkan"])
def test_memory_with_many_clusters(algorithm):
    """Memory does not grow with rows times clusters."""
    extra = isolated(f"""
        X = rng(0).random((30_000, 2))
        model = kmeans_core.KMeans(1000, init=X[:1000].copy(), max_iter=1, algorithm={algorithm!r})
        out(extra_bytes(lambda: model.fit(X)))
    """)
    at_most("extra MB for 0.5 MB of input", extra / 1e6, 64)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("name", USABLE_INSTRUCTION_SETS)
def test_every_instruction_set_and_thread_count_gives_the_recorded_bits(name, threads):
    found = isolated(FINGERPRINT.read_text() + "out(hashes)", threads, KMEANS_CORE_ISA=name)
    assert found == json.loads(FINGERPRINT.with_suffix(".txt").read_text())


def test_functions_do_not_import_scikit_learn():
    assert isolated("""
        X = rng(0).random((500, 3))
        centers, labels, _ = kmeans_core.k_means(X, 4, refine=True)
        kmeans_core.kmeans_plusplus(X, 4), kmeans_core.assign(X, centers, top=2)
        kmeans_core.update(X, labels, 4), kmeans_core.kmeans_1d(X[:, 0], 4)
        kmeans_core.silhouette_score(X, labels)
        out("sklearn" not in sys.modules)
    """)


def test_default_threads_follow_the_environment_and_threadpoolctl():
    counts = isolated(
        """
        from threadpoolctl import threadpool_limits
        from kmeans_core._backend import thread_count
        before = thread_count(None)
        with threadpool_limits(2):
            out([before, thread_count(None)])
        """,
        threads=3,
    )
    assert counts == ([3, 2] if kernels.has_openmp() else [1, 1])


def test_show_config_names_the_instruction_set(capsys):
    kmeans_core.show_config()
    assert f"instruction set: {INSTRUCTION_SET}" in capsys.readouterr().out


@linux_only
def test_a_failed_allocation_is_a_memory_error():
    assert isolated("""
        import resource
        X = rng(0).random((200_000, 2))
        model = kmeans_core.KMeans.from_centers(X[:100_000])
        resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
        calls = [
            lambda: model.transform(X),
            lambda: kmeans_core.update(X, np.zeros(len(X), int), 2**30),
            lambda: kmeans_core.assign(X, X, top=100_000),
        ]
        for call in calls:
            try:
                call()
                sys.exit("no error")
            except MemoryError:
                out(bool(model.predict(X[5:6]) == 5))
    """)


def test_kernels_from_another_version_are_refused():
    message = isolated("""
        import importlib
        kmeans_core._backend.kernels.VERSION = "0.0.1"
        try:
            importlib.reload(kmeans_core._backend)
        except ImportError as error:
            out(str(error))
    """)
    assert "another version" in message


@pytest.mark.skipif(not (shutil.which("cc") and SIMD.exists()), reason="needs cc and the sources")
def test_fast_math_does_not_compile():
    def errors(*flags):
        return subprocess.run(["cc", "-fsyntax-only", *flags, SIMD], capture_output=True).stderr

    assert not errors()
    assert b"without -ffast-math" in errors("-ffast-math")
