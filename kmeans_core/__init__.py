"""Exact, fast k-means: a drop-in for scikit-learn's."""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING, Any

# In a clone this folder hides the installed package, which holds the compiled kernels.
__path__ = pkgutil.extend_path(__path__, __name__)

from kmeans_core._algorithms.breaks import Breaks, kmeans_1d
from kmeans_core._algorithms.steps import Step, lloyd_steps
from kmeans_core._analysis.silhouette import silhouette_samples, silhouette_score
from kmeans_core._config import show_config
from kmeans_core._functions import assign, k_means, kmeans_plusplus, update
from kmeans_core._parameters import InvalidParameterError
from kmeans_core._patching import patch_sklearn, unpatch_sklearn
from kmeans_core._version import __version__ as __version__

if TYPE_CHECKING:
    from kmeans_core import plot as plot
    from kmeans_core._analysis.choose_k import Choice, choose_k
    from kmeans_core._analysis.describe import Description, describe
    from kmeans_core._analysis.models import align, representatives
    from kmeans_core._analysis.stability import stability
    from kmeans_core._balanced import BalancedKMeans
    from kmeans_core._bisecting import BisectingKMeans
    from kmeans_core._kmeans import KMeans
    from kmeans_core._loading import load
    from kmeans_core._minibatch import MiniBatchKMeans

# These import scikit-learn, which takes a second, so they load on first use.
_LAZY = {
    "BalancedKMeans": "._balanced",
    "BisectingKMeans": "._bisecting",
    "Choice": "._analysis.choose_k",
    "Description": "._analysis.describe",
    "KMeans": "._kmeans",
    "MiniBatchKMeans": "._minibatch",
    "align": "._analysis.models",
    "choose_k": "._analysis.choose_k",
    "describe": "._analysis.describe",
    "load": "._loading",
    "plot": ".plot",
    "representatives": "._analysis.models",
    "stability": "._analysis.stability",
}

__all__ = [
    "BalancedKMeans",
    "BisectingKMeans",
    "Breaks",
    "Choice",
    "Description",
    "InvalidParameterError",
    "KMeans",
    "MiniBatchKMeans",
    "Step",
    "align",
    "assign",
    "choose_k",
    "describe",
    "k_means",
    "kmeans_1d",
    "kmeans_plusplus",
    "lloyd_steps",
    "load",
    "patch_sklearn",
    "representatives",
    "show_config",
    "silhouette_samples",
    "silhouette_score",
    "stability",
    "unpatch_sklearn",
    "update",
]


# Hidden from type checkers, so that they catch a misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = import_module(_LAZY[name], __name__)
        globals()[name] = module if name == "plot" else getattr(module, name)
        return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
