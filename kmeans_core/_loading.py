"""Reading a saved model."""

from typing import Any

from kmeans_core._balanced import BalancedKMeans
from kmeans_core._bisecting import BisectingKMeans
from kmeans_core._kmeans import KMeans
from kmeans_core._minibatch import MiniBatchKMeans
from kmeans_core._storage import File, NewerModelError, from_bytes, read_file

ESTIMATORS = {
    kind.__name__: kind for kind in (KMeans, MiniBatchKMeans, BisectingKMeans, BalancedKMeans)
}


def load(path: File) -> Any:
    """Read a model that `save` wrote, from a path or a binary file. Nothing in the file is run.

    Raises ValueError if the file is damaged, is not a model, or is from a newer release.

    Parameters
    ----------
    path : str, path or binary file

    Returns
    -------
    model : estimator
        Of the class that was saved.

    Examples
    --------
    >>> KMeans(1).fit([[0], [4]]).save("model.npz")
    >>> load("model.npz").inertia_
    8.0
    """
    content, name = (
        read_file(path),
        getattr(path, "name", "The file") if hasattr(path, "read") else path,
    )
    try:
        stored = from_bytes(content)
        return ESTIMATORS[stored.estimator]._from_stored(stored)
    except MemoryError:
        raise
    except NewerModelError as error:
        raise ValueError(f"{name} {error}") from None
    except Exception as error:  # each layer of the format has errors of its own
        raise ValueError(f"{name} is damaged, or is not a kmeans_core model.") from error
