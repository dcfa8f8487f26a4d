"""Warnings that point at the caller's line, however deep they arise."""

import inspect
import warnings


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("kmeans_core."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_of_unused_clusters(n_used: int, n_clusters: int) -> None:
    if n_used < n_clusters:
        from sklearn.exceptions import ConvergenceWarning

        warn(
            f"Number of distinct clusters ({n_used}) found smaller than n_clusters "
            f"({n_clusters}). Possibly due to duplicate points in X.",
            ConvergenceWarning,
        )
