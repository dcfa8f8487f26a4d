"""Standing in for scikit-learn's k-means, also where its other estimators call it."""

import sys
from contextlib import AbstractContextManager, ExitStack
from importlib import import_module
from typing import Any

# Each name, and the module that defines scikit-learn's. That one is left alone, so that its
# pickles still open, and so that we can hand it the metrics that we lack.
HOMES = {
    "KMeans": "sklearn.cluster._kmeans",
    "MiniBatchKMeans": "sklearn.cluster._kmeans",
    "k_means": "sklearn.cluster._kmeans",
    "kmeans_plusplus": "sklearn.cluster._kmeans",
    "BisectingKMeans": "sklearn.cluster._bisect_k_means",
    "silhouette_samples": "sklearn.metrics.cluster._unsupervised",
    "silhouette_score": "sklearn.metrics.cluster._unsupervised",
}


def patch_sklearn() -> AbstractContextManager[Any]:
    """Make scikit-learn's k-means classes, k-means functions and silhouettes this package's.

    That holds inside `GaussianMixture`, `SpectralClustering`, `KBinsDiscretizer` and the like, in
    this process. A name that other code has already imported from scikit-learn stays as it is.

    Returns
    -------
    context manager
        Used in a `with` statement, it undoes the patch at the end, unless that was already on.

    Examples
    --------
    >>> import sklearn.cluster
    >>> with patch_sklearn():
    ...     sklearn.cluster.KMeans is KMeans
    True
    """
    undo = ExitStack()
    if _swap(to_ours=True):
        undo.callback(unpatch_sklearn)
    return undo


def unpatch_sklearn() -> None:
    """Undo `patch_sklearn`. Models that were made under it stay this package's.

    Examples
    --------
    >>> import sklearn.cluster
    >>> _ = patch_sklearn()
    >>> unpatch_sklearn()
    >>> sklearn.cluster.KMeans is KMeans
    False
    """
    _swap(to_ours=False)


def _swap(*, to_ours: bool) -> bool:
    """Rebind the names in all of scikit-learn's loaded modules, and say whether any changed."""
    package, changed = import_module("kmeans_core"), False
    for name, home in HOMES.items():
        theirs, ours = getattr(import_module(home), name), getattr(package, name)
        old, new = (theirs, ours) if to_ours else (ours, theirs)
        for path, module in list(sys.modules.items()):
            if path.startswith("sklearn.") and path != home and vars(module).get(name) is old:
                setattr(module, name, new)
                changed = True
    return changed
