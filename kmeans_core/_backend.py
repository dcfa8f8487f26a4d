"""Which build of the kernels runs."""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from kmeans_core._machine import is_forked_beside_openmp
from kmeans_core._version import __version__

if find_spec("kmeans_core._kernels_baseline") is None:
    raise ImportError("The kernels of kmeans_core are not built. Run `pip install .` in the clone.")

# Asked before the kernels load OpenMP themselves.
FORKED_BESIDE_OPENMP = is_forked_beside_openmp()
_baseline = import_module("kmeans_core._kernels_baseline")

USABLE_INSTRUCTION_SETS = [
    name
    for name in _baseline.usable_instruction_sets()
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
