"""The build, the recorded bits, imports and allocation."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support import at_most, isolated, linux_only

import kmeans_core
from kmeans_core._backend import INSTRUCTION_SET, USABLE_INSTRUCTION_SETS

FINGERPRINT = Path(__file__).parents[1] / "fingerprint.py"
SIMD = Path(__file__).parents[2] / "src" / "arch" / "simd.h"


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


@pytest.mark.parametrize("threads", [1, 3])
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
