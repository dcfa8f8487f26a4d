"""Each tile against its own tolerance, on inputs built to strain it.

`used` is the share of a bound that the worst error takes up. It must not pass 1, and the strained
inputs must use enough of it that a bound several times too small would fail.
"""

import numpy as np
import pytest
import scipy.sparse as sp
from support import rng, sqdist

N_ROWS, N_CENTERS = 96, 24


def anchored(X):
    """With enough zero rows that rescaling keeps the origin, so that rows can be far from it."""
    return np.vstack([X, np.zeros((4 * len(X), X.shape[1]))])


def strained(d, seed):
    """Pairs of rows and centres: close ones far from the origin, opposite ones, and plain ones."""
    random = rng(seed)
    for closeness in (1e-7, 1e-4, 1e-2, 1):
        middle = random.choice([-1, 1], d) * random.uniform(1, 1.1, d)
        X = middle + closeness * random.normal(size=(N_ROWS, d))
        centers = middle + closeness * random.normal(size=(N_CENTERS, d))
        yield X, centers
        yield X, -centers
        yield X, 1e3 * centers
    # Equal columns all round the same way, so that their errors add up.
    yield np.outer(random.uniform(1, 2, N_ROWS), np.ones(d)), np.outer(X[:N_CENTERS, 0], np.ones(d))
    # So do columns just short of half a step, beside one that sets the step.
    halves = np.full((N_ROWS, d), 0.499 / 32000) * random.choice([-1, 1], (N_ROWS, 1))
    halves[:, 0] = 1
    yield halves, halves[:N_CENTERS]


def measured(kernels, probe, X, centers, **options):
    """What a probe finds for the rows of X, and their true squared distances, rescaled."""
    rows = kernels.DenseRows(anchored(X))
    found = getattr(kernels, probe)(rows, kernels.Centers(centers, rows), **options)
    found |= {name: found[name][: len(X)] for name in found.keys() - {"scale", "tolerance"}}
    return found, sqdist(X, centers).astype(float) * found["scale"] ** 2


def share_of_tolerance(found, squares):
    """Of the two inequalities of `Tolerance`."""
    bound, norms, r = found["tolerance"], found["norms"][:, None], np.sqrt(squares)
    allowed = bound["relative"] * r + bound["per_norm"] * norms + bound["floor"]
    too_far = np.sqrt(np.maximum(found["values"], 0)) - r
    too_near = r - np.sqrt(found["values"] + bound["per_square"] * norms**2)
    return (np.maximum(too_far, too_near) / allowed).max()


@pytest.mark.parametrize("d", [1, 2, 3, 10, 64])
def test_leaves_by_differences(kernels, d):
    used = max(
        share_of_tolerance(*measured(kernels, "probe_leaves", *case, by_expansion=False))
        for case in strained(d, 0)
    )
    assert 0.1 < used <= 1


@pytest.mark.parametrize("d", [1, 2, 3, 10, 64])
def test_leaves_by_expansion(kernels, d):
    used = 0
    for case in strained(d, 1):
        found, squares = measured(kernels, "probe_leaves", *case, by_expansion=True)
        margin, norms = found["tolerance"], found["norms"][:, None]
        both = margin["relative"] * squares + margin["per_square"] * norms**2 + margin["floor"]
        used = max(used, (abs(found["values"] - squares) / (both / 2)).max())
    assert 0.03 < used <= 1


@pytest.mark.parametrize("d", [11, 48, 130, 4000])
def test_int16_tile(kernels, d):
    used = max(
        share_of_tolerance(*measured(kernels, "probe_integer_tiles", *case))
        for case in strained(d, 2)
    )
    assert 0.2 < used <= 1


@pytest.mark.parametrize("d", [48, 63, 130, 1000])
def test_int8_tile_stays_below_the_int16_tile(kernels, d):
    random = rng(d)
    # Mass in one pair of columns, or in one run of them, strains the 16-bit sums.
    peaks, runs = 0.02 * random.normal(size=(2, N_ROWS, d))
    peaks[:, :2] += random.choice([-1, 1], (N_ROWS, 1))
    runs[:, :64] += random.choice([-1, 1], (N_ROWS, 1))
    nearest = np.inf
    for X, centers in [*strained(d, 3), (peaks, peaks[:N_CENTERS]), (runs, runs[:N_CENTERS])]:
        found, _ = measured(kernels, "probe_integer_tiles", X, centers)
        lengths = np.outer(found["norms"], np.linalg.norm(centers, axis=1) * found["scale"])
        nearest = min(nearest, ((found["values"] - found["int8_bounds"]) / lengths).min())
    # One step in int8 is about a hundredth of a vector's length.
    assert 0 <= nearest < 0.01


@pytest.mark.parametrize("d", [3, 24, 25, 200, 5000])
@pytest.mark.parametrize("single, tolerance", [(True, 0.9e-4), (False, 0.9e-10)])
@pytest.mark.parametrize("sparse", [False, True])
def test_float_tiles(kernels, d, single, tolerance, sparse):
    random = rng(d)
    # Distances at every scale, so that some are only just large enough not to be recomputed.
    closeness = 10.0 ** random.uniform(-5, 0, (N_ROWS, 1))
    swept = 1 + closeness * random.normal(size=(N_ROWS, d))
    for X, centers in [*strained(d, 4), (swept, swept[:N_CENTERS] * (1 + 1e-9))]:
        A = sp.csr_array(X)
        parts = A.data, A.indices, A.indptr.astype(np.int64), d
        rows = kernels.SparseRows(*parts) if sparse else kernels.DenseRows(anchored(X))
        found = kernels.Pairwise(rows, kernels.Centers(centers, rows), single=single).matrix()
        squares = sqdist(X, centers)
        assert (abs(found[: len(X)] - squares) <= tolerance * squares).all()


def test_float64_tiles_allow_for_the_rounding_of_long_norms(kernels):
    X = np.outer(rng(0).uniform(1, 2, 30), np.ones(20_000))
    rows = kernels.DenseRows(anchored(X))
    for stretch in (1.0315, 1.09):  # just past recomputing, without that allowance and with it
        found = kernels.Pairwise(rows, kernels.Centers(X * stretch, rows)).matrix()[:30]
        assert abs(found / sqdist(X, X * stretch) - 1).max() <= 0.9e-10
