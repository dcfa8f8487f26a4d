"""Exact, fast k-means: a drop-in for scikit-learn's."""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING, Any

# In a clone this folder hides the installed package, which holds the compiled kernels.
__path__ = pkgutil.extend_path(__path__, __name__)

from ._backend import show_config
from ._functions import assign, k_means, kmeans_plusplus, update

if TYPE_CHECKING:
    from ._kmeans import KMeans

__version__ = "0.1.0"

# These import scikit-learn, which takes a second, so they load on first use.
_LAZY = {
    "KMeans": "._kmeans",
}

__all__ = [
    "KMeans",
    "assign",
    "k_means",
    "kmeans_plusplus",
    "show_config",
    "update",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(_LAZY[name], __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
