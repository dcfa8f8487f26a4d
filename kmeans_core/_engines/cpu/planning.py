"""The choice of screen for a pass or a run. All screens give the same labels."""

from typing import NamedTuple

from kmeans_core._backend import kernels
from kmeans_core._data.samples import Samples
from kmeans_core._memory import MemoryPlan, plan_memory

# Below this many (row, centre, column) steps a run, or a lone pass, is shorter than a set-up.
SMALL_RUN = 6_000
SMALL_PASS = 24_000
FEW_ROWS = 8
# Fewer centres take as long to transpose, for they fill a vector.
FEWEST_TRANSPOSED = 16
# Rows in lanes win up to this many columns, and with more while d * d * k is at most the second.
ALWAYS_LOW_DIM = 10
LOW_DIM_PRODUCTS = 42_000
# With missing cells they win while d * k is at most this.
MISSING_LOW_DIM_PRODUCTS = 4000
# Exact sums of sparse rows are kept only up to this size. Larger ones are made in turns, in
# buffers that are small enough for the allocator to hand out again.
SUM_BYTES_PER_VALUE, RECYCLED_BYTES = 128, 16 << 20

ScreenType = type[kernels.Screen]


class RunPlan(NamedTuple):
    screen_type: ScreenType
    memory: MemoryPlan

    def make_screen(self, samples: Samples) -> "kernels.Screen":
        return self.screen_type(
            samples.rows,
            keeps_state=self.memory.keeps_state,
            copy_bytes=self.memory.copy_bytes,
            bounds_bytes=self.memory.bounds_bytes,
            full_history=self.memory.full_history,
        )


def screen_for_pass(samples: Samples, n_clusters: int) -> "kernels.Screen":
    """A screen that keeps nothing."""
    return _fastest(samples, n_clusters, SMALL_PASS)(samples.rows)


def plan_run(samples: Samples, n_clusters: int, sum_bytes: int, keeps_state: bool) -> RunPlan:
    """The fastest screen that fits beside exact sums of `sum_bytes` for each cluster."""
    screen_type = _fastest(samples, n_clusters, SMALL_RUN if keeps_state else SMALL_PASS)
    memory = _memory_for(screen_type, samples, n_clusters, sum_bytes)
    if not (keeps_state and memory.keeps_state):
        return RunPlan(screen_type, memory._replace(keeps_state=False))
    if screen_type is kernels.LowDimScreen and (
        memory.copy_bytes < samples.n_samples * screen_type.bytes_per_row(samples.n_features)
    ):
        # The first keeps a smaller copy, which may be partial, and the second none.
        screen_type = kernels.QuantizedScreen if samples.fill is None else kernels.FloatScreen
        memory = _memory_for(screen_type, samples, n_clusters, sum_bytes)
    return RunPlan(screen_type, memory)


def _fastest(samples: Samples, k: int, fewest_steps: int) -> ScreenType:
    n, d, row_cost = samples.n_samples, samples.n_features, samples.rows.row_cost
    if n * k * row_cost < fewest_steps or n < FEW_ROWS or k == 1:
        return kernels.BruteForceScreen
    if samples.fill is not None:
        is_narrow = d <= kernels.MAX_LOW_DIM_FEATURES and d * k <= MISSING_LOW_DIM_PRODUCTS
        return kernels.LowDimScreen if is_narrow else kernels.FloatScreen
    if samples.sparse:
        # The float screen transposes the centres, which few rows do not repay.
        repays = n * k * row_cost > d * max(k, FEWEST_TRANSPOSED)
        return kernels.FloatScreen if repays else kernels.BruteForceScreen
    is_low_dim = d <= ALWAYS_LOW_DIM or (
        d <= kernels.MAX_LOW_DIM_FEATURES and d * d * k <= LOW_DIM_PRODUCTS
    )
    if is_low_dim and k <= kernels.LowDimScreen.max_clusters:
        return kernels.LowDimScreen
    if d <= kernels.MAX_QUANTIZED_FEATURES:
        return kernels.QuantizedScreen
    return kernels.BruteForceScreen


def _memory_for(screen_type: ScreenType, samples: Samples, k: int, sum_bytes: int) -> MemoryPlan:
    plan = plan_memory(
        samples.memory,
        n_samples=samples.n_samples,
        n_features=samples.n_features,
        n_clusters=k,
        copy_bytes_per_row=screen_type.bytes_per_row(samples.n_features),
        sum_bytes_per_cluster=sum_bytes,
        needs_bounds=screen_type is kernels.QuantizedScreen,
        copies_centers=samples.metric.unit_rows,
    )
    if samples.sparse and k * sum_bytes > SUM_BYTES_PER_VALUE * samples.n_values + RECYCLED_BYTES:
        # Summing such rows afresh is quicker than touching that much memory. Each turn reads all
        # the labels, so there must not be too many.
        turn_bytes = max(RECYCLED_BYTES, SUM_BYTES_PER_VALUE * samples.n_samples)
        n_summed = max(turn_bytes // sum_bytes, samples.rows.n_threads)
        return plan._replace(n_summed=min(plan.n_summed, n_summed))
    return plan
