"""A report on the build and the machine."""

import platform

from kmeans_core._backend import INSTRUCTION_SET, USABLE_INSTRUCTION_SETS, kernels
from kmeans_core._threads import thread_count
from kmeans_core._version import __version__


def show_config() -> None:
    """Print the instruction set in use, the default number of threads, and versions.

    Examples
    --------
    >>> show_config()
    instruction set: ...
    """
    from importlib.metadata import version

    print(f"instruction set: {INSTRUCTION_SET} (usable: {', '.join(USABLE_INSTRUCTION_SETS)})")
    print(f"threads: {thread_count(None)} ({'with' if kernels.has_openmp() else 'without'} OpenMP)")
    print(f"python: {platform.python_version()} on {platform.system()} {platform.machine()}")
    print(f"kmeans_core: {__version__}")
    for package in ("numpy", "scipy", "scikit-learn"):
        print(f"{package}: {version(package)}")
