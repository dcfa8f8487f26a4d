"""A start for very many centres: cut the rows into cells, and solve each cell on its own."""

import heapq
import math
from typing import NamedTuple

import numpy as np

from kmeans_core._algorithms.fit import Fit
from kmeans_core._algorithms.lloyd import iterate, lloyd
from kmeans_core._algorithms.seeding import initial_centers
from kmeans_core._data.samples import Samples
from kmeans_core._engines.cpu.engine import CpuEngine
from kmeans_core._engines.cpu.neighbors import NeighborEngine
from kmeans_core._engines.cpu.queries import nearest_with_distances, totals_by_label
from kmeans_core._random import sample_rows
from kmeans_core._typing import Floats, Indices, Labels

# A cell is cut again if it gets more centres than this. The whole is cut from the second number.
MOST_IN_A_CELL, MOST_UNCUT = 512, 64
MOST_CELLS = 256
ROWS_PER_CELL = 96  # in the sample that places the cells
ITERATIONS = 4
# A cell's cost falls as a power of its number of centres, which is 2 / d in d even dimensions.
GENTLEST_FALL, STEEPEST_FALL = 0.05, 1.0
# In few dimensions a cell may be lumpy, so its need shows only in a trial with some of its share.
UNEVEN_FALL, TRIAL_DIVISOR = 0.7, 4


class Solved(NamedTuple):
    centers: Floats
    labels: Labels
    cell_sizes: list[int]  # how many centres each of the last cells has, in order


def hierarchical_start(samples: Samples, fit: Fit) -> tuple[NeighborEngine, Floats]:
    """An engine for the rows that have weight, and the centres at which it starts."""
    rows, k = samples.weighted_part(), fit.settings.n_clusters
    fit.monitor.phase("cells", k)
    solved = _solve(rows, k, MOST_UNCUT, fit)
    bounds = np.cumsum([0, *solved.cell_sizes]).tolist()
    return NeighborEngine(rows, solved.labels, bounds), solved.centers


def _solve(rows: Samples, k: int, most_uncut: int, fit: Fit) -> Solved:
    cells, shares = _cut(rows, k, fit) if most_uncut < k <= rows.n_samples else ([], [])
    if len(cells) < 2:
        engine = CpuEngine(rows, k)
        centers = _train(engine, k, fit)
        fit.monitor.advance(k)
        return Solved(centers, engine.labels, [k])
    whole = Solved(
        np.empty((k, rows.n_features), rows.dtype), np.empty(rows.n_samples, np.int32), []
    )
    first = 0
    for members, cell, share in zip(cells, rows.subsets(cells), shares, strict=True):
        part = _solve(cell, share, MOST_IN_A_CELL, fit)
        whole.centers[first : first + share] = part.centers
        whole.labels[members] = first + part.labels
        whole.cell_sizes.extend(part.cell_sizes)
        first += share
    return whole


def _train(engine: CpuEngine, k: int, fit: Fit) -> Floats:
    start = initial_centers(engine, k, fit.settings.init, fit.rng)
    return iterate(engine, start, ITERATIONS, threshold=0, labels_last=False)[0]


def _cut(rows: Samples, k: int, fit: Fit) -> tuple[list[Indices], list[int]]:
    """The rows of each cell that has any, and its number of centres."""
    n_levels = 2 if k <= MOST_CELLS * MOST_IN_A_CELL else 3
    n_cells = round(k ** (1 / n_levels))
    sample = sample_rows(rows, ROWS_PER_CELL * n_cells, fit.rng)
    engine = CpuEngine(sample, n_cells)
    labels, costs = nearest_with_distances(rows, _train(engine, n_cells, fit))
    if rows.weights is not None:
        costs *= rows.weights
    cell_costs, sizes = totals_by_label(labels, costs, n_cells), np.bincount(labels, None, n_cells)
    del costs
    # NumPy sorts 16-bit numbers by counting.
    cells = np.split(labels.astype(np.uint16).argsort(kind="stable"), sizes.cumsum()[:-1])
    used = np.flatnonzero(sizes)
    fall = _fall(sample, engine.cost(), n_cells)
    cells, cell_costs, sizes = [cells[c] for c in used], cell_costs[used], sizes[used]
    if fall > UNEVEN_FALL:
        counts = np.maximum(np.array(_share_out(k, cell_costs, sizes, fall)) // TRIAL_DIVISOR, 1)
        trials = zip(rows.subsets(cells), counts.tolist(), strict=True)
        cell_costs = np.array(
            [_trial_cost(cell, count, fit) * count**fall for cell, count in trials]
        )
    return cells, _share_out(k, cell_costs, sizes, fall)


def _trial_cost(cell: Samples, k: int, fit: Fit) -> float:
    engine = CpuEngine(cell, k)
    return lloyd(engine, initial_centers(engine, k, "k-means++", fit.rng), 1, threshold=0).cost


def _fall(sample: Samples, cost: float, n_cells: int) -> float:
    """The power by which the cost fell from one centre to `n_cells`."""
    whole = sample.stats.variance * sample.n_features * sample.total_weight
    if not 0 < cost < whole:
        return STEEPEST_FALL
    return min(max(math.log(whole / cost, n_cells), GENTLEST_FALL), STEEPEST_FALL)


def _share_out(k: int, costs: Floats, sizes: Indices, fall: float) -> list[int]:
    """One centre for each cell, and each further one to the cell that would gain most from it."""
    shares, cell_costs, most = [1] * len(costs), costs.tolist(), sizes.tolist()

    def offer(c: int) -> tuple[bool, float, int]:
        gain = cell_costs[c] * (shares[c] ** -fall - (shares[c] + 1) ** -fall)
        return shares[c] == most[c], -gain, c  # a cell with a centre for each row comes last

    offers = sorted(map(offer, range(len(shares))))
    for _ in range(k - len(shares)):
        c = offers[0][2]
        shares[c] += 1
        heapq.heapreplace(offers, offer(c))
    return shares
