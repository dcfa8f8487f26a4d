"""The interface of every `_kernels_*` module. They are all built from `src/kernels.pyx`."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from kmeans_core._data.checks import Floats, Indices, Labels
from kmeans_core._data.pages import Pages

BLOCK_ROWS: int
MAX_QUANTIZED_FEATURES: int
MAX_MAGNITUDE: float
MAX_LOW_DIM_CLUSTERS: int

def usable_instruction_sets() -> list[str]: ...
def default_threads() -> int: ...
def has_openmp() -> bool: ...
def split_in_two(items: Indices, sides: Labels, costs: Floats) -> list[tuple[Indices, float]]: ...

class Rows:
    n_samples: int
    n_features: int
    n_threads: int
    row_cost: int
    cosine: bool
    sparse: bool
    trusted: bool
    def dense(self, indices: ArrayLike) -> Floats: ...

class DenseRows(Rows):
    def __init__(
        self,
        X: np.ndarray,
        weights: Floats | None,
        index: Indices | None,
        cosine: bool,
        n_threads: int,
    ) -> None: ...

class PagedRows(Rows):
    def __init__(
        self,
        pages: Pages,
        weights: Floats | None,
        index: Indices | None,
        cosine: bool,
        n_threads: int,
    ) -> None: ...

class SparseRows(Rows):
    def __init__(
        self,
        values: np.ndarray,
        columns: np.ndarray,
        starts: np.ndarray,
        n_features: int,
        weights: Floats | None,
        index: Indices | None,
        cosine: bool,
        n_threads: int,
    ) -> None: ...

class Centers:
    n_clusters: int
    def __init__(self, values: Floats, rows: Rows, borrow: bool = ...) -> None: ...
    def closer_than(self, limit: float) -> bool: ...
    def squared_shift(self, other: Centers) -> float: ...

class Residuals:
    distances: Floats
    block_peaks: Floats
    def __init__(self, rows: Rows, keep_distances: bool, keep_peaks: bool = ...) -> None: ...
    def measure(self, centers: Centers, labels: Labels) -> Self: ...
    def total(self) -> float: ...

class DataStats:
    n_weighted: int
    variance: float
    mean: Floats
    zero_rows: NDArray[np.bool_]
    bits: tuple[float, ...]
    def __init__(self, rows: Rows) -> None: ...

class Sums:
    joins_passes: bool
    weights: Floats
    def __init__(
        self, rows: Rows, bits: tuple[float, ...], n_terms: int, n_clusters: int, dtype: DTypeLike
    ) -> None: ...
    def recount(self, labels: Labels) -> None: ...
    def transfer(self, i: int, cluster: int) -> None: ...
    def means(self) -> Floats: ...
    def records(self) -> Floats: ...
    def replace(self, records: Floats) -> None: ...

class RunningMeans:
    def fold(self, rows: Rows, labels: Labels, means: Floats, counts: Floats) -> None: ...

class Screen:
    labels: Labels
    def __init__(
        self, rows: Rows, keeps_state: bool, slack: float = ..., memory: int = ...
    ) -> None: ...
    def assign(
        self, centers: Centers, residuals: Residuals | None = ..., sums: Sums | None = ...
    ) -> Labels: ...
    def forget(self) -> None: ...

class LowDimScreen(Screen): ...
class FloatScreen(Screen): ...

class QuantizedScreen(Screen):
    use_int8: bool

class Ranking(FloatScreen):
    def rank(self, centers: Centers, top: int) -> tuple[Labels, Floats]: ...

class Pairwise:
    def __init__(self, rows: Rows, centers: Centers, single: bool, roots: bool) -> None: ...
    def matrix(self) -> Floats: ...

class Seeder:
    potential: float
    def __init__(
        self, screen: Screen, survey: DataStats, n_clusters: int, n_trials: int, first: int
    ) -> None: ...
    def add_best(self, draws: Floats) -> int: ...

class Optimal1D:
    def __init__(self, values: Floats, weights: Floats) -> None: ...
    def cost(self, cuts: Indices) -> float: ...
    def best_cuts(self, penalty: float) -> Indices: ...

class Flow:
    def __init__(
        self, rows: Rows, labels: Labels, prices: Floats, size_min: int, size_max: int
    ) -> None: ...
    def solve(self, centers: Centers) -> None: ...

class Silhouette:
    def __init__(
        self, labels: Labels, ends: NDArray[Any], block_rows: int, n_parts: int, n_threads: int
    ) -> None: ...
    def add_block(self, first: int, pairwise: Pairwise) -> None: ...
    def values(self) -> Floats: ...
