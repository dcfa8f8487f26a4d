"""What all estimators share: scikit-learn's protocol, and the methods of a fitted model."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from kmeans_core import _defaults as default
from kmeans_core._algorithms.lloyd import Run
from kmeans_core._algorithms.numbering import ranking_like
from kmeans_core._copying import Copyable
from kmeans_core._data.checks import as_centers
from kmeans_core._data.header import Header
from kmeans_core._data.samples import Samples, read_samples
from kmeans_core._data.table import is_dask, read_table
from kmeans_core._data.times import convert_columns
from kmeans_core._engines.cpu.queries import distances_to, nearest, nearest_with_cost
from kmeans_core._features import check_features, column_attributes, fitted_header
from kmeans_core._metrics import METRICS
from kmeans_core._parameters import RULES, Rule, Settings, check_parameters
from kmeans_core._storage import (
    File,
    NewerModelError,
    StoredModel,
    from_bytes,
    to_bytes,
    write_file,
)
from kmeans_core._typing import Floats, Indices, Labels, TableLike
from kmeans_core._warnings import warn

OUTPUT_CONFIG = "_sklearn_output_config"


def is_fitted_name(name: str) -> bool:
    return name.endswith("_") and not name.startswith("__")


def _is_plain_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.isbuiltin == 1


class _InMemoryTransformer(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator
):
    """scikit-learn wraps this `transform` for `set_output`, which would compute a lazy result."""

    def transform(self, X: TableLike) -> Floats:
        return distances_to(*self._new_samples(X))


class CenterEstimator(Copyable, _InMemoryTransformer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """A model whose state is a set of centres."""

    _rules: ClassVar[Mapping[str, Rule]] = RULES
    _labels_are_predictions = True
    missing: str = default.MISSING  # a parameter only of `KMeans`
    metric: str
    max_memory: float | None
    n_threads: int | None
    cluster_centers_: Floats
    labels_: Labels
    inertia_: float
    n_features_in_: int

    def _settings(self) -> Settings:
        return check_parameters(
            type(self).__name__, vars(self), self._rules, self._default_parameters()
        )

    @staticmethod
    def _attributes(run: Run, header: Header) -> dict[str, Any]:
        """The fitted attributes for a run as users see it."""
        fitted = {"cluster_centers_": run.centers, "inertia_": run.cost}
        if run.labels is not None:
            fitted["labels_"] = run.labels
        return fitted | column_attributes(header, run.centers.shape[1])

    def _adopt(self, fitted: dict[str, Any]) -> Self:
        """Replace the fitted state in one step, so that a failed fit leaves the old one."""
        stale = [name for name in vars(self) if name[-1] == "_" and name not in fitted]
        self.__dict__.update(fitted)
        for name in filter(is_fitted_name, stale):
            delattr(self, name)
        return self

    def _centers(self, header: Header) -> Floats:
        """The fitted centres, which users may have replaced. Raises for a bad way to use them."""
        if not hasattr(self, "cluster_centers_"):
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )
        options = self.metric, self.n_threads, self.max_memory, self.missing
        if options != (default.METRIC, None, None, default.MISSING):
            names = "metric", "n_threads", "max_memory", "missing"
            check_parameters(type(self).__name__, dict(zip(names, options, strict=True)))
        metric = METRICS[self.metric]
        return as_centers(self.cluster_centers_, "cluster_centers_", metric, header)

    def _new_samples(
        self, X: TableLike, sample_weight: ArrayLike | None = None
    ) -> tuple[Samples, Floats]:
        """Rows in the columns and units of the fit, and the centres."""
        known = fitted_header(self)
        centers, table = self._centers(known), read_table(X, missing=self.missing == "ignore")
        check_features(self, known, table.header, centers.shape[1], table.values.shape[1])
        if known.time_units:
            table = table.in_time_units(known.time_units)
        options = self.metric, self.n_threads, self.max_memory, self.missing
        return read_samples(table, sample_weight, *options), centers

    def _new_blocks(self, X: TableLike) -> tuple[Any, Floats]:
        """Dask input with the columns of the fit, and a copy of the centres."""
        from kmeans_core._engines.dask.blocks import Blocks

        if self.missing == "ignore":
            raise ValueError('missing="ignore" does not work with Dask input.')
        centers, blocks = self._centers(fitted_header(self)), Blocks(X)
        n_features = centers.shape[1], blocks.example.values.shape[1]
        check_features(self, fitted_header(self), blocks.header, *n_features)
        return blocks, centers.copy()

    def _for_blocks(
        self, function: Callable[[Samples, Floats], np.ndarray], centers: Floats
    ) -> Any:
        from kmeans_core._engines.dask.calls import on_tables

        return on_tables(function, centers, Settings(**vars(self)))

    def _labeller(self) -> Callable[[Samples, Floats], Labels]:
        """What `predict` does with rows and centres."""
        return nearest

    def _members(self, samples: Samples, centers: Floats) -> Labels:
        """The cluster in which each row counts when the model is described or drawn."""
        return self._labeller()(samples, centers)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def predict(self, X: TableLike) -> Labels:
        """The index of each row's nearest centre, the lowest on a tie.

        A Dask array gives a Dask array, and a Dask DataFrame a Series with its index.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            An array, a sparse matrix, a frame or a tensor.

        Returns
        -------
        labels : int32 ndarray of shape (n_samples,)

        Examples
        --------
        >>> X = [[0, 0], [0, 2], [10, 0], [10, 2]]
        >>> model = KMeans(2, order="center", random_state=0).fit(X)
        >>> model.predict([[9, 9]]).tolist()
        [1]
        """
        if is_dask(X):
            blocks, centers = self._new_blocks(X)
            lazily = blocks.map if blocks.frame is None else blocks.map_to_frame
            return lazily(self._for_blocks(self._labeller(), centers), fitted_header(self))
        samples, centers = self._new_samples(X)
        return self._labeller()(samples, centers)

    def transform(self, X: TableLike) -> Floats:
        """Distances from each row to each centre: Euclidean and unsquared, or 1 - cos.

        The result is float32 if both X and the centres are, and otherwise float64. It is lazy for
        Dask input.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            An array, a sparse matrix, a frame or a tensor.

        Returns
        -------
        distances : ndarray of shape (n_samples, n_clusters)

        Examples
        --------
        >>> X = [[0, 0], [0, 2], [10, 0], [10, 2]]
        >>> model = KMeans(2, order="center", random_state=0).fit(X)
        >>> model.transform([[4, 1]]).tolist()
        [[4.0, 6.0]]
        """
        if not is_dask(X):
            return super().transform(X)
        blocks, centers = self._new_blocks(X)
        task = self._for_blocks(distances_to, centers), fitted_header(self)
        chosen = getattr(self, OUTPUT_CONFIG, {}).get("transform", get_config()["transform_output"])
        if chosen == "pandas":
            return blocks.map_to_frame(*task, self.get_feature_names_out())
        return blocks.map(*task)

    def score(self, X: TableLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of X about its nearest centres.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            An array, a sparse matrix, a frame or a tensor.
        y : None
            Ignored.
        sample_weight : array of shape (n_samples,) or None, default=None
            The weight of each row.

        Returns
        -------
        score : float

        Examples
        --------
        >>> X = [[0, 0], [0, 2], [10, 0], [10, 2]]
        >>> model = KMeans(2, order="center", random_state=0).fit(X)
        >>> model.score(X)
        -4.0
        """
        if is_dask(X):
            from kmeans_core._engines.dask.calls import inertia

            blocks, centers = self._new_blocks(X)
            header, settings = fitted_header(self), Settings(**vars(self))
            return -inertia(blocks, sample_weight, centers, header, settings)
        samples, centers = self._new_samples(X, sample_weight)
        return -samples.to_inertia(nearest_with_cost(samples, centers)[1])

    def fit_predict(
        self, X: TableLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> Labels:
        """Fit, and return the label of each row.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            An array, a sparse matrix, a frame or a tensor.
        y : None
            Ignored.
        sample_weight : array of shape (n_samples,) or None, default=None
            The weight of each row.

        Returns
        -------
        labels : int32 ndarray of shape (n_samples,)

        Examples
        --------
        >>> KMeans(2, order="center").fit_predict([[9], [0], [1]]).tolist()
        [1, 0, 0]
        """
        self.fit(X, sample_weight=sample_weight)
        # Only `predict` gives a Dask frame's labels its index.
        wants_index = is_dask(X) and hasattr(X, "index") and self._labels_are_predictions
        return self.labels_ if hasattr(self, "labels_") and not wants_index else self.predict(X)

    def fit_transform(
        self, X: TableLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> Floats:
        """Fit, and return the distances from each row to each centre.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            An array, a sparse matrix, a frame or a tensor.
        y : None
            Ignored.
        sample_weight : array of shape (n_samples,) or None, default=None
            The weight of each row.

        Returns
        -------
        distances : ndarray of shape (n_samples, n_clusters)

        Examples
        --------
        >>> KMeans(1).fit_transform([[0], [4]]).tolist()
        [[2.0], [2.0]]
        """
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def align_to(self, old_model: Any) -> Self:
        """Renumber this model's clusters, in place, to match those of an earlier model.

        Clusters are paired so that the summed squared distance between partners is least.
        If the models differ in size, unpaired clusters take the numbers that are left.
        For models behind different scalers, use `align`.

        Parameters
        ----------
        old_model : estimator
            Fitted on the same columns, in the same units.

        Returns
        -------
        self

        Examples
        --------
        >>> X = [[0, 0], [0, 2], [10, 0], [10, 2]]
        >>> model = KMeans(2, order="center", random_state=0).fit(X)
        >>> model.align_to(KMeans.from_centers([[9, 0], [1, 0]])).labels_.tolist()
        [1, 1, 0, 0]
        """
        own, other = fitted_header(self), fitted_header(old_model)
        centers = self._centers(own)
        if own.labels is not None and other.labels is not None and own.labels != other.labels:
            raise ValueError("The two models were fitted on different columns.")
        old = as_centers(old_model.cluster_centers_, "cluster_centers_", METRICS["euclidean"])
        old = convert_columns(old, other.time_units, own.time_units)
        ranking = ranking_like(read_samples(old, None, self.metric, self.n_threads), centers)
        return self._renumber(ranking)

    def _renumber(self, ranking: Indices) -> Self:
        fitted = {name: value for name, value in vars(self).items() if is_fitted_name(name)}
        fitted["cluster_centers_"] = self._centers(fitted_header(self))
        return self._adopt(self._renumbered(fitted, ranking))

    def _renumbered(self, fitted: dict[str, Any], ranking: Indices) -> dict[str, Any]:
        """Fitted attributes in which cluster c is the one that was ranking[c]."""
        fitted = fitted | {"cluster_centers_": fitted["cluster_centers_"][ranking]}
        if "labels_" in fitted:
            # A row without a label keeps its -1, which takes the last entry.
            labels, renumber = (
                fitted["labels_"],
                np.r_[np.argsort(ranking), -1].astype(np.int32).take,
            )
            lazy = is_dask(labels)
            fitted["labels_"] = (
                labels.map_blocks(renumber, dtype=np.int32) if lazy else renumber(labels)
            )
        return fitted

    def onnx_converter(self) -> Callable[..., None]:
        """The hook by which `skl2onnx.to_onnx` exports `predict` and `transform`."""
        from kmeans_core._onnx import convert

        if self._labeller() is not nearest:
            raise ValueError(
                "Labels that follow a tree cannot be exported to ONNX. For the nearest centres, "
                "export KMeans.from_centers(model.cluster_centers_)."
            )
        if self.missing == "ignore":
            raise ValueError('A model with missing="ignore" cannot be exported to ONNX.')
        return partial(convert, self._centers(fitted_header(self)), METRICS[self.metric])

    def onnx_shape_calculator(self) -> Callable[..., None]:
        """The hook that tells skl2onnx the shapes of those two."""
        from kmeans_core._onnx import set_shapes

        return partial(set_shapes, len(self._centers(fitted_header(self))))

    def save(self, path: File) -> None:
        """Write the model as an `.npz` that `load` reads, to exactly this path or to a binary file.

        A path is replaced in one step, and only by a file that `load` accepts. The file holds no
        pickle. `n_threads` and `callback` are not stored.

        Parameters
        ----------
        path : str, path or binary file

        Examples
        --------
        >>> KMeans(1).fit([[0], [4]]).save("model.npz")
        """
        centers, settings = self._centers(fitted_header(self)), self._settings()
        state, defaults = self.__getstate__(), self._default_parameters()
        parameters = {name: state.get(name, value) for name, value in defaults.items()}
        if callable(settings.init):
            warn("A callable init cannot be stored; the file has the default.")
            parameters["init"] = defaults["init"]
        elif not isinstance(settings.init, str | list) and not _is_plain_array(settings.init):
            header = fitted_header(self)
            parameters["init"] = as_centers(settings.init, "init", METRICS[self.metric], header)
        fitted = {
            name: value
            for name, value in state.items()
            if is_fitted_name(name) or name == OUTPUT_CONFIG
        }
        fitted["cluster_centers_"] = centers
        content = to_bytes(StoredModel(self._own_class().__name__, parameters, fitted))
        try:
            self._from_stored(from_bytes(content))
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise ValueError(
                f"The model was not saved, since it would not load: {error}"
            ) from error
        write_file(path, content)

    @classmethod
    def _from_stored(cls, stored: StoredModel) -> Any:
        if unknown := sorted(stored.parameters.keys() - cls._default_parameters().keys()):
            raise NewerModelError(
                f"is from kmeans_core {stored.release}, and has parameters that this release "
                f"lacks: {', '.join(unknown)}. Upgrade kmeans_core."
            )
        model = cls._own_class()(**stored.parameters)
        model._settings()
        vars(model).update(stored.fitted)
        model._check_state()
        return model

    def _check_state(self) -> None:
        """Raise if the attributes read from a file do not fit together."""
        centers = self.cluster_centers_
        if centers.shape[1:] != (getattr(self, "n_features_in_", centers.shape[-1]),):
            raise ValueError("the centres do not match the number of features")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "ignore"
        tags.input_tags.sparse = not tags.input_tags.allow_nan
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
