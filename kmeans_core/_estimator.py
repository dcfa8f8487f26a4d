"""What all estimators share: scikit-learn's protocol, and the methods of a fitted model."""

import os
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from kmeans_core._data.checks import Floats, Labels, Table, as_centers, is_dask
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.queries import distances_to, nearest, nearest_with_cost
from kmeans_core._parameters import RULES, Rule, check_parameters
from kmeans_core._storage import is_fitted_name, write_model


class CenterEstimator(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator
):
    """A model whose state is a set of centres."""

    _rules: ClassVar[Mapping[str, Rule]] = RULES
    metric = "euclidean"
    max_memory: float | None = None
    n_threads: int | None
    cluster_centers_: Floats
    labels_: Labels
    inertia_: float
    n_features_in_: int

    def _checked_columns(self, X: Table) -> dict[str, Any]:
        """Check the parameters, and give the names of X's columns if it has any."""
        check_parameters(type(self).__name__, vars(self), self._rules)
        if not hasattr(X, "columns"):
            return {}
        given, names = list(getattr(getattr(self, "init", None), "columns", ())), list(X.columns)
        if given != names and set(given) == set(names):
            raise ValueError("init has the columns of X in another order.")
        described = BaseEstimator()
        validate_data(described, _header(X), skip_check_array=True, ensure_2d=False)
        return vars(described)

    def _training_data(self, X: Table, sample_weight: ArrayLike | None) -> tuple[Samples, dict]:
        """Checked rows, and the attributes that describe their columns. Nothing is stored."""
        columns = self._checked_columns(X)
        samples = Samples(X, sample_weight, self.metric, self.n_threads)
        return samples, {**columns, "n_features_in_": samples.n_features}

    def _adopt(self, **fitted: Any) -> Self:
        """Replace the fitted state in one step, so that a failed fit leaves the old one."""
        stale = [name for name in vars(self) if is_fitted_name(name) and name not in fitted]
        self.__dict__.update(fitted)
        for name in stale:
            delattr(self, name)
        return self

    def _new_data(self, X: Table, sample_weight: ArrayLike | None = None) -> tuple[Samples, Floats]:
        """Checked rows for a fitted model, and its centres, which users may have replaced."""
        centers = as_centers(self._fitted_centers(), "cluster_centers_", self.metric == "cosine")
        if self.n_threads is not None or self.max_memory is not None or self.metric != "euclidean":
            options = {name: getattr(self, name) for name in ("n_threads", "max_memory", "metric")}
            check_parameters(type(self).__name__, options)
        known = vars(self).get("feature_names_in_")
        names = list(X.columns) if hasattr(X, "columns") else None
        if names != (None if known is None else known.tolist()):
            validate_data(self, _header(X), reset=False, skip_check_array=True, ensure_2d=False)
        samples = Samples(X, sample_weight, self.metric, self.n_threads, self.max_memory)
        if samples.n_features != centers.shape[1]:
            raise ValueError(
                f"X has {samples.n_features} features, but {type(self).__name__} is expecting "
                f"{centers.shape[1]} features as input."
            )
        return samples, centers

    def _fitted_centers(self) -> Floats:
        if not hasattr(self, "cluster_centers_"):
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )
        return self.cluster_centers_

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def predict(self, X: Table) -> Labels:
        """The index of each row's nearest centre, the lowest on a tie."""
        if is_dask(X):
            return self._lazily(nearest, X)
        return nearest(*self._new_data(X))

    def transform(self, X: Table) -> Floats:
        """Distances from each row to each centre: Euclidean and unsquared, or 1 - cos.

        The result is float32 if both X and the centres are, and otherwise float64.
        """
        if is_dask(X):
            return self._lazily(distances_to, X)
        return distances_to(*self._new_data(X))

    def _lazily(self, function: Callable[[Samples, Floats], np.ndarray], X: Table) -> Any:
        from kmeans_core._engines.dask.blocks import map_rows

        centers = self._new_data(_header(X))[1]
        return map_rows(function, X, centers, self.metric, self.n_threads)

    def score(self, X: Table, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of X about its nearest centres."""
        if is_dask(X):
            from kmeans_core._engines.dask.samples import DaskSamples

            centers = self._new_data(_header(X))[1]
            remote = DaskSamples(X, sample_weight, self.metric, self.n_threads, self.max_memory)
            return -remote.to_inertia(remote.cost(centers))
        samples, centers = self._new_data(X, sample_weight)
        return -samples.to_inertia(nearest_with_cost(samples, centers)[1])

    def fit_predict(
        self, X: Table, y: None = None, sample_weight: ArrayLike | None = None
    ) -> Labels:
        """Fit, and return the label of each row."""
        self.fit(X, sample_weight=sample_weight)
        return self.labels_ if hasattr(self, "labels_") else self.predict(X)

    def fit_transform(
        self, X: Table, y: None = None, sample_weight: ArrayLike | None = None
    ) -> Floats:
        """Fit, and return the distances from each row to each centre."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to exactly this path, atomically, as an `.npz` that `load` reads.

        The file holds no pickle. `n_threads` and `callback` are not stored.
        """
        self._fitted_centers()
        write_model(self, path)

    def _check_state(self) -> None:
        """Raise if the attributes read from a file do not fit together."""
        centers = self.cluster_centers_
        if centers.shape[1:] != (getattr(self, "n_features_in_", centers.shape[-1]),):
            raise ValueError("the centres do not match the number of features")

    def __getstate__(self) -> dict[str, Any]:
        # Threads belong to a machine and a callback to a process, not to the model.
        transient = {name: None for name in ("n_threads", "callback") if name in vars(self)}
        state = {**super().__getstate__(), **transient}
        # Labels from Dask stay on their cluster, which may be gone when the model is stored.
        return {
            name: value for name, value in state.items() if name != "labels_" or not is_dask(value)
        }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _header(X: Table) -> Table:
    """X, or for Dask input a table in memory that has its columns."""
    if not is_dask(X):
        return X
    from kmeans_core._engines.dask.blocks import without_rows

    return without_rows(X)
