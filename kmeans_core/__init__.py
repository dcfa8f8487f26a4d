"""Exact, fast k-means: a drop-in for scikit-learn's."""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING, Any

# In a clone this folder hides the installed package, which holds the compiled kernels.
__path__ = pkgutil.extend_path(__path__, __name__)

from ._backend import show_config
from ._functions import assign, k_means, kmeans_plusplus, update
from ._line import kmeans_1d
from ._silhouette import silhouette_samples, silhouette_score

if TYPE_CHECKING:
    from ._balanced import BalancedKMeans
    from ._bisecting import BisectingKMeans
    from ._kmeans import KMeans
    from ._minibatch import MiniBatchKMeans
    from ._storage import load

__version__ = "0.1.0"

# These import scikit-learn, which takes a second, so they load on first use.
_LAZY = {
    "BalancedKMeans": "._balanced",
    "BisectingKMeans": "._bisecting",
    "KMeans": "._kmeans",
    "MiniBatchKMeans": "._minibatch",
    "load": "._storage",
}

__all__ = [
    "BalancedKMeans",
    "BisectingKMeans",
    "KMeans",
    "MiniBatchKMeans",
    "assign",
    "k_means",
    "kmeans_1d",
    "kmeans_plusplus",
    "load",
    "show_config",
    "silhouette_samples",
    "silhouette_score",
    "update",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(_LAZY[name], __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
