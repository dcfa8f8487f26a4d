"""What differs between the metrics. docs/design.md lists the steps to add one."""

from abc import ABC, abstractmethod

import numpy as np

from kmeans_core._backend import kernels
from kmeans_core._typing import Floats


class Metric(ABC):
    """Prepares and repairs centres, and turns deciding distances into what users see."""

    name: str
    # Whether kernels scale each row to unit length as they read it, and measure 2 - 2 cos. They
    # call this `cosine`.
    unit_rows: bool
    # A deciding distance up to this is rounding alone.
    rounding: float
    # What users see of a deciding distance of 1, in `inertia_` and `assign`.
    user_scale: float

    @abstractmethod
    def project(self, centers: Floats) -> Floats:
        """The nearest points that can be centres."""

    @abstractmethod
    def undefined(self, centers: Floats) -> np.ndarray | None:
        """A mask of the centres from which no distance can be taken, or None if there are none."""

    @abstractmethod
    def spread(self, mean_distance: Floats) -> Floats:
        """A cluster's mean deciding distance, in the units of `transform`."""

    @abstractmethod
    def added_cost(
        self, weight: Floats | float, distance: Floats, total: Floats, cost: Floats
    ) -> Floats:
        """What a cluster of this total weight and cost gains from a point at this distance."""

    def repair(self, means: Floats, previous: Floats) -> Floats:
        """The means, except that a centre stays where it was if its mean is undefined."""
        undefined = self.undefined(means)
        return means if undefined is None else np.where(undefined[:, None], previous, means)


class Euclidean(Metric):
    """The deciding distance is the squared distance."""

    name = "euclidean"
    unit_rows = False
    rounding = 0.0
    user_scale = 1.0

    def project(self, centers: Floats) -> Floats:
        return centers

    def undefined(self, centers: Floats) -> None:
        return None

    def spread(self, mean_distance: Floats) -> Floats:
        return np.sqrt(mean_distance)

    def added_cost(
        self, weight: Floats | float, distance: Floats, total: Floats, cost: Floats
    ) -> Floats:
        return distance * weight * total / (total + weight)


class ObservedEuclidean(Euclidean):
    """The same over the observed cells. Samples take it on if they have missing ones."""

    def repair(self, means: Floats, previous: Floats) -> Floats:
        return np.where(np.isnan(means), previous, means)


class Cosine(Metric):
    """The deciding distance is 2 - 2 cos, the squared distance between unit vectors."""

    name = "cosine"
    unit_rows = True
    rounding = 1e-13
    user_scale = 0.5

    def project(self, centers: Floats) -> Floats:
        rows = kernels.DenseRows(centers, cosine=True)
        return rows.dense(range(len(centers))).astype(centers.dtype, copy=False)

    def undefined(self, centers: Floats) -> np.ndarray | None:
        # Rows that cancel out leave no direction.
        cancelled = np.logical_not(centers.any(axis=1))
        return cancelled if cancelled.any() else None

    def spread(self, mean_distance: Floats) -> Floats:
        return self.user_scale * mean_distance

    def added_cost(
        self, weight: Floats | float, distance: Floats, total: Floats, cost: Floats
    ) -> Floats:
        # A cluster costs twice the difference between its weight and the length of its sum.
        length = total - cost / 2
        aligned, lost = length + weight, length * weight * distance
        return 2 * lost / (aligned + np.sqrt(np.maximum(aligned**2 - lost, 0)))


METRICS: dict[str, Metric] = {metric.name: metric for metric in (Euclidean(), Cosine())}
OBSERVED_EUCLIDEAN = ObservedEuclidean()
