"""The interface of every `_kernels_*` module. They are all built from `src/kernels.pyx`."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from kmeans_core._data.pages import Pages
from kmeans_core._typing import Floats, Indices, Labels, ValueRange

BFLOAT16_DTYPE: np.dtype
BLOCK_ROWS: int
MAX_LOW_DIM_FEATURES: int
MAX_MAGNITUDE: float
MAX_QUANTIZED_FEATURES: int
MAX_SHORT_LINE: int
N_CPUS: int
PINS_THREADS: bool
N_PARTIAL_SUMS: int
VERSION: str

class UnusableValueError(ValueError): ...

def usable_instruction_sets() -> list[str]: ...
def default_threads() -> int: ...
def has_openmp() -> bool: ...
def has_packed_rows(X: np.ndarray) -> bool: ...
def shortlist_limits(values: Floats) -> Floats: ...
def split_in_two(items: Indices, sides: Labels, costs: Floats) -> list[tuple[Indices, float]]: ...
def estimate_distinct(rows: Rows, n_runs: int, run_rows: int) -> int: ...
def probe_leaves(rows: Rows, centers: Centers, *, by_expansion: bool) -> dict[str, Any]: ...
def probe_integer_tiles(rows: Rows, centers: Centers) -> dict[str, Any]: ...

class Courtesy:
    n_halvings: int
    def team_size(self, wanted: int, now: float) -> int: ...
    def record(self, took: float, half_team_needs: float, now: float) -> None: ...

class Rows:
    n_samples: int
    n_features: int
    n_threads: int
    row_cost: int
    cosine: bool
    sparse: bool
    missing: bool
    trusted: bool
    explain: Callable[[], Exception]
    def allow_missing(self, fill: Floats) -> None: ...
    def give_way(self) -> None: ...
    def dense(self, indices: ArrayLike) -> Floats: ...

class DenseRows(Rows):
    def __init__(
        self,
        X: np.ndarray,
        weights: Floats | None = ...,
        index: Indices | None = ...,
        cosine: bool = ...,
        n_threads: int = ...,
    ) -> None: ...

class ColumnRows(Rows):
    def __init__(
        self,
        matrices: list[np.ndarray],
        weights: Floats | None = ...,
        index: Indices | None = ...,
        cosine: bool = ...,
        n_threads: int = ...,
    ) -> None: ...

class PagedRows(Rows):
    def __init__(
        self,
        pages: Pages,
        weights: Floats | None = ...,
        index: Indices | None = ...,
        cosine: bool = ...,
        n_threads: int = ...,
    ) -> None: ...

class SparseRows(Rows):
    def __init__(
        self,
        values: np.ndarray,
        columns: np.ndarray,
        starts: np.ndarray,
        n_features: int,
        weights: Floats | None = ...,
        index: Indices | None = ...,
        cosine: bool = ...,
        n_threads: int = ...,
    ) -> None: ...

class Centers:
    n_clusters: int
    shift: float
    def __init__(self, values: Floats, rows: Rows, previous: Centers | None = ...) -> None: ...
    def closer_than(self, limit: float) -> bool: ...

class Residuals:
    distances: Floats
    block_peaks: Floats
    def __init__(
        self, rows: Rows, *, keep_distances: bool = ..., keep_peaks: bool = ...
    ) -> None: ...
    def measure(self, centers: Centers, labels: Labels) -> Self: ...
    def total(self) -> float: ...

class Observed:
    counts: Labels
    means: Floats
    variance: float
    def __init__(self, rows: Rows) -> None: ...

class DataStats:
    n_weighted: int
    variance: float
    mean: Floats
    zero_rows: NDArray[np.bool_]
    value_range: ValueRange
    def __init__(self, rows: Rows, observed: Observed | None = ...) -> None: ...

class EqualRows:
    firsts: Indices
    counts: Floats
    def __init__(self, rows: Rows) -> None: ...
    def find(self, most: int) -> bool: ...
    def confirm(self, distinct: Rows, copies: bool) -> bool: ...
    def distinct_row(self, row: int) -> int: ...
    def spread(self, labels: Labels) -> Labels: ...

class Sums:
    joins_passes: bool
    weights: Floats
    def __init__(
        self, rows: Rows, value_range: ValueRange, n_terms: int, n_clusters: int, dtype: DTypeLike
    ) -> None: ...
    @staticmethod
    def bytes_per_cluster(value_range: ValueRange, n_terms: int, n_features: int) -> int: ...
    def recount(self, labels: Labels) -> None: ...
    def transfer(self, i: int, cluster: int) -> None: ...
    def means(self) -> Floats: ...
    def records(self) -> Floats: ...
    def replace(self, records: Floats) -> None: ...

class RunningMeans:
    def fold(self, rows: Rows, labels: Labels, means: Floats, counts: Floats) -> None: ...

class Pairwise:
    def __init__(
        self, rows: Rows, centers: Centers, *, single: bool = ..., roots: bool = ...
    ) -> None: ...
    def matrix(self) -> Floats: ...

class TopNearest:
    def __init__(self, rows: Rows, centers: Centers, top: int) -> None: ...
    def rank(self) -> tuple[Labels, Floats]: ...

class Silhouette:
    def __init__(
        self, labels: Labels, ends: NDArray[Any], block_rows: int, n_parts: int, n_threads: int
    ) -> None: ...
    def add_block(self, first: int, pairwise: Pairwise) -> None: ...
    def values(self) -> Floats: ...

class Screen:
    max_clusters: ClassVar[int]
    labels: Labels
    keeps_rows: bool
    def __init__(
        self,
        rows: Rows,
        *,
        keeps_state: bool = ...,
        copy_bytes: int = ...,
        bounds_bytes: int = ...,
        full_history: bool = ...,
        error_scale: float = ...,
    ) -> None: ...
    @staticmethod
    def bytes_per_row(n_features: int) -> int: ...
    def assign(
        self, centers: Centers, residuals: Residuals | None = ..., sums: Sums | None = ...
    ) -> Labels: ...
    def forget(self) -> None: ...

class BruteForceScreen(Screen): ...
class LowDimScreen(Screen): ...
class FloatScreen(Screen): ...

class QuantizedScreen(Screen):
    use_int8: bool
    has_int8_panels: bool
    has_leaves: bool
    def rank_two(self, centers: Centers) -> tuple[Labels, Floats]: ...

class TrialScorer: ...

class LowDimScorer(TrialScorer):
    def __init__(self, screen: LowDimScreen, n_clusters: int) -> None: ...

class QuantizedScorer(TrialScorer):
    def __init__(self, screen: QuantizedScreen, n_clusters: int) -> None: ...

class FloatScorer(TrialScorer):
    def __init__(self, rows: Rows) -> None: ...

class SparseScorer(TrialScorer):
    def __init__(self, rows: SparseRows, n_trials: int) -> None: ...

class Seeder:
    potential: float
    def __init__(
        self,
        rows: Rows,
        scorer: TrialScorer | None,
        largest_weight: float,
        n_clusters: int,
        n_trials: int,
        first: int,
    ) -> None: ...
    def add_seeds(self, draws: Floats) -> list[int]: ...

class MergedSeeder:
    def __init__(self, seeder: Seeder, equal: EqualRows) -> None: ...
    def add_seeds(self, draws: Floats) -> list[int]: ...

class Optimal1D:
    def __init__(
        self, values: Floats, weights: Floats, begins_stretch: NDArray[np.uint8]
    ) -> None: ...
    def cost(self, cuts: Indices) -> float: ...
    def best_cuts(self, penalty: float) -> Indices: ...

class ShortLines:
    centers: Floats
    labels: Labels
    inertias: Floats
    def __init__(self, rows: Rows, weights: Rows | None, n_clusters: int) -> None: ...

class NeighborSearch:
    def relabel(
        self, rows: Rows, centers: Centers, labels: Labels, neighbors: Labels, gaps: Floats
    ) -> None: ...

class Flow:
    def __init__(
        self, rows: Rows, labels: Labels, prices: Floats, size_min: int, size_max: int
    ) -> None: ...
    def solve(self, centers: Centers) -> None: ...
