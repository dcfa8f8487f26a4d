"""Copies and pickles of estimators."""

import copy
import inspect
import pickle
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from typing import Any, Self

from kmeans_core._data.table import is_dask
from kmeans_core._version import __version__
from kmeans_core._warnings import warn

RELEASE, PICKLED_CALLBACK = "_kmeans_core_version", "_pickled_callback"

# A callback may hold its own estimator, which would pickle the callback again.
_is_pickling_callback = ContextVar("is_pickling_callback", default=False)


class Copyable:
    """Copies keep every parameter. A stored fitted model leaves out its threads and callback."""

    # Whether labels from Dask lie on its cluster, which may be gone when the model is stored.
    _labels_stay_on_cluster = False

    def __copy__(self) -> Self:
        return self._copied(lambda value: value)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self._copied(lambda value: copy.deepcopy(value, memo))

    def _copied(self, duplicate: Callable[[Any], Any]) -> Self:
        """Through the pickling methods, which a subclass may have extended."""
        plain = object.__new__(type(self))
        vars(plain).update(vars(self), callback=None)
        shared: dict[str, Any] = {
            name: vars(self)[name] for name in ("callback", "n_threads") if name in vars(self)
        }
        if is_dask(vars(self).get("labels_")):
            shared["labels_"] = vars(plain).pop("labels_")
        twin = object.__new__(type(self))
        twin.__setstate__(duplicate(plain.__getstate__()))
        # A callback reports to its owner, not to a copy of that.
        vars(twin).update(shared)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        state = {**vars(self), RELEASE: __version__}
        if "cluster_centers_" in state:
            # Threads belong to a machine and a callback to a process, not to the model.
            state.update(n_threads=None, callback=None)
        elif state.get("callback") is not None:
            state.update({"callback": None, PICKLED_CALLBACK: _pickled(state["callback"])})
        if is_dask(state.get("labels_")):
            labels = state.pop("labels_")
            if not self._labels_stay_on_cluster:
                state["labels_"] = labels.compute(scheduler="synchronous")
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(self._default_parameters(), **state)
        vars(self).pop(RELEASE, None)
        if pickled := vars(self).pop(PICKLED_CALLBACK, None):
            try:
                self.callback = pickle.loads(pickled)
            except Exception as error:  # the model is of use without it
                warn(f"The callback could not be unpickled, and is left out: {error!r}")

    @classmethod
    def _own_class(cls) -> type:
        """The class itself, or for a user's subclass the estimator that it extends."""
        return next(base for base in cls.__mro__ if base.__module__.startswith("kmeans_core."))

    @classmethod
    @cache
    def _default_parameters(cls) -> dict[str, Any]:
        parameters = inspect.signature(cls._own_class()).parameters
        return {name: parameter.default for name, parameter in parameters.items()}


def _pickled(callback: Any) -> bytes | None:
    """By value where a name would not do, as for a lambda."""
    import cloudpickle

    if _is_pickling_callback.get():
        return None
    token = _is_pickling_callback.set(True)
    try:
        return cloudpickle.dumps(callback)
    except Exception as error:  # each kind of object refuses in its own way
        warn(f"The callback cannot be pickled, and is left out: {error!r}")
        return None
    finally:
        _is_pickling_callback.reset(token)
