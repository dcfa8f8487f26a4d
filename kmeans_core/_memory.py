"""The one place that shares out working memory. It decides what is cached, never a result."""

from typing import NamedTuple

from kmeans_core._machine import spare_memory

# A job with this few values needs too little for the machine to be worth asking.
FEW_VALUES = 1 << 23
PLENTY = 1 << 50
# Pages of a file get a third of the budget.
PAGES_DIVISOR = 3
# Rows that are slow to pick out are copied once if they take no more than this.
SMALL_COPY_BYTES = 16 << 20

# The promise is 3 bytes a value + 40 bytes a row + 64 MB + six copies of the centres. These are
# the parts of it that caches may have; the rest is for weights, scratch and the centres in use.
BYTES_PER_VALUE, BYTES_PER_ROW = 3, 32
SPARE_BYTES, SPARE_BOUND_BYTES = 8 << 20, 32 << 20
SPARE_CENTER_BYTES, SPARE_CENTER_COPIES = 8 << 20, 1.5

# Bytes per row: the labels, their copy in the sums, and those of the best start so far.
LABEL_BYTES = 12
# Bytes per row for bounds: the fewest that help, and the most that come before a copy of the rows.
FEWEST_BOUND_BYTES, RESERVED_BOUND_BYTES = 9, 72
# Bytes per row to find equal rows, and to seed through them.
MERGING_BYTES = 32
# In float64 copies of the centres: eight epochs in float32.
HISTORY_COPIES = 4


class MemoryPlan(NamedTuple):
    """What a run may keep from pass to pass."""

    keeps_state: bool  # false if there is no room even for the fewest bounds
    copy_bytes: int  # for the screen's copy of the rows
    bounds_bytes: int
    full_history: bool  # whether bounds may keep the centres of every epoch
    n_summed: int  # how many clusters' exact sums are held at once


# What tiny work needs is too little to be worth planning.
UNLIMITED = MemoryPlan(
    keeps_state=True, copy_bytes=PLENTY, bounds_bytes=PLENTY, full_history=True, n_summed=PLENTY
)


def working_memory(max_memory: float | None, n_values: int) -> int:
    if max_memory is not None:
        return min(int(max_memory), PLENTY)
    return PLENTY if n_values <= FEW_VALUES else spare_memory()


def split_for_pages(memory: int) -> tuple[int, int]:
    """The bytes for a file's pages, and those that are left."""
    return memory // PAGES_DIVISOR, memory - memory // PAGES_DIVISOR


def merging_bytes(n_samples: int, n_copied_values: int) -> int:
    """To merge equal rows. Copied values are held in their own dtype and in float64."""
    return MERGING_BYTES * n_samples + 16 * n_copied_values


def plan_memory(
    memory: int,
    *,
    n_samples: int,
    n_features: int,
    n_clusters: int,
    copy_bytes_per_row: int,
    sum_bytes_per_cluster: int,
    needs_bounds: bool,
    copies_centers: bool,
) -> MemoryPlan:
    """Share out the promise, or `memory` if that is less. The centres count only in the promise.

    `copies_centers` says that the metric needs its own copy of the centres in use.
    """
    if memory == PLENTY and n_clusters * n_samples * sum_bytes_per_cluster < SPARE_BYTES:
        return UNLIMITED
    n, center_bytes = n_samples, 8 * n_clusters * n_features
    promised = (BYTES_PER_VALUE * n_features + BYTES_PER_ROW - LABEL_BYTES) * n + SPARE_BYTES
    promised += SPARE_BOUND_BYTES if needs_bounds else 0
    allowed = memory - LABEL_BYTES * n
    fewest = n * FEWEST_BOUND_BYTES if needs_bounds else 0
    reserved = max(n * min(n_features, RESERVED_BOUND_BYTES), fewest) if needs_bounds else 0
    copy_bytes = max(min(n * copy_bytes_per_row, promised - fewest, allowed - reserved), 0)
    for_rows = min(promised, allowed)

    # The centres have room of their own, and may borrow half of what the rows do not need.
    own = SPARE_CENTER_BYTES + (0 if copies_centers else int(SPARE_CENTER_COPIES * center_bytes))
    for_centers = own + max(for_rows - reserved - copy_bytes, 0) // 2
    n_summed = min(max(for_centers // sum_bytes_per_cluster, 1), n_clusters)
    taken = n_summed * sum_bytes_per_cluster
    full_history = taken + HISTORY_COPIES * center_bytes <= for_centers
    if full_history:
        taken += HISTORY_COPIES * center_bytes
    return MemoryPlan(
        keeps_state=for_rows >= FEWEST_BOUND_BYTES * n,
        copy_bytes=copy_bytes,
        bounds_bytes=max(for_rows - copy_bytes - max(taken - own, 0), 0),
        full_history=full_history,
        n_summed=n_summed,
    )
