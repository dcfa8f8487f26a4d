"""Which build of the kernels runs, and on how many threads."""

import os
import platform
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from kmeans_core._version import __version__

if find_spec("kmeans_core._kernels_baseline") is None:
    raise ImportError("The kernels of kmeans_core are not built. Run `pip install .` in the clone.")

from . import _kernels_baseline

USABLE_INSTRUCTION_SETS = [
    name
    for name in _kernels_baseline.usable_instruction_sets()
    if find_spec(f"kmeans_core._kernels_{name}")
]
INSTRUCTION_SET = os.environ.get("KMEANS_CORE_ISA") or USABLE_INSTRUCTION_SETS[-1]
if INSTRUCTION_SET not in USABLE_INSTRUCTION_SETS:
    raise ImportError(
        f"KMEANS_CORE_ISA is {INSTRUCTION_SET!r}, but this CPU and build can run only "
        f"{', '.join(USABLE_INSTRUCTION_SETS)}."
    )

if TYPE_CHECKING:
    from . import _kernels_baseline as kernels
else:
    kernels = import_module(f"kmeans_core._kernels_{INSTRUCTION_SET}")

if getattr(kernels, "VERSION", None) != __version__:
    raise ImportError(
        f"This is kmeans_core {__version__}, but the kernels in {kernels.__file__} are from "
        "another version. Run `pip install .` in the clone again."
    )

# More threads than this gain nothing, and OpenMP ends the process when it cannot start them.
MAX_THREADS = max(os.cpu_count() or 1, 8)

# GNU OpenMP hangs in a forked child once its parent has used threads.
_threaded_process = os.getpid() if kernels.has_openmp() else None


def thread_count(requested: int | None) -> int:
    if os.getpid() != _threaded_process:
        return 1
    if requested == -1:
        return os.cpu_count() or 1
    return min(requested or kernels.default_threads(), MAX_THREADS)


def show_config() -> None:
    """Print the instruction set in use, the default number of threads, and versions."""
    from importlib.metadata import version

    print(f"instruction set: {INSTRUCTION_SET} (usable: {', '.join(USABLE_INSTRUCTION_SETS)})")
    print(f"threads: {thread_count(None)} ({'with' if kernels.has_openmp() else 'without'} OpenMP)")
    print(f"python: {platform.python_version()} on {platform.system()} {platform.machine()}")
    print(f"kmeans_core: {__version__}")
    for package in ("numpy", "scipy", "scikit-learn"):
        print(f"{package}: {version(package)}")
