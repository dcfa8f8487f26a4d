"""Every screen on every instruction set, forced in turn, against brute force."""

import numpy as np
import pytest
import reference
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

FOR_FEW_COLUMNS = ["BruteForceScreen", "LowDimScreen", "QuantizedScreen", "FloatScreen"]
FOR_MANY_COLUMNS = ["QuantizedScreen", "int8", "FloatScreen"]


def make_screen(kernels, name, X, weights=None, cosine=False, **options):
    rows = kernels.DenseRows(X, weights, cosine=cosine, n_threads=2)
    screen = getattr(kernels, "QuantizedScreen" if name == "int8" else name)(rows, **options)
    if isinstance(screen, kernels.QuantizedScreen):
        screen.use_int8 = name == "int8"
    return rows, screen


def count_wrong(kernels, name, X, path, keeps_state=True, **options):
    """Wrong labels over a path of centres, along which a screen may keep its bounds."""
    rows, screen = make_screen(kernels, name, X, keeps_state=keeps_state, **options)
    return sum(
        np.sum(screen.assign(kernels.Centers(centers, rows)) != reference.nearest(X, centers))
        for centers in path
    )


def wandering(centers, rng, n_steps, step=0.03):
    """Small steps by some of the centres, and now and then a jump or a copy."""
    spread = np.median(abs(centers - np.median(centers, axis=0)), axis=0)
    path = [centers]
    for number in range(n_steps):
        moving = rng.random((len(centers), 1)) < 0.6
        centers = centers + step * spread * moving * rng.normal(size=centers.shape)
        if number % 5 == 3:
            centers[rng.integers(len(centers))] = centers[rng.integers(len(centers))]
        path.append(centers)
    return path


def nearly_tied(rng, n, d, k):
    """Rows between two neighbouring centres, off the middle by 1e-16 to 1e-2."""
    centers = rng.normal(size=(k, d))
    gaps = reference.deciding_distances(centers, centers)
    first = rng.integers(k, size=n)
    second = np.argsort(gaps, axis=1)[first, 1]
    share = 0.5 + rng.choice([-1, 1], n) * 10.0 ** rng.uniform(-16, -2, n)
    return centers[first] + share[:, None] * (centers[second] - centers[first]), centers


def awkward(kind, rng, n, d):
    X = rng.normal(size=(n, d)) * np.linspace(1, 0.2, d) ** 2
    groups = rng.normal(size=(6, d))[rng.integers(6, size=n)]
    if kind == "sentinels":
        X[rng.integers(n, size=6), 0] = [1e9, -1e15, 1e19, 1e30, -1e45, 1e120]
        X[rng.integers(n, size=6), 0] = np.linspace(3e13, 2e14, 6)  # at the edge of int16's range
    return {
        "blobs": X + 3 * groups,
        "offset": X + 1e12,
        "tight": X + 1e6 * groups,
        "lattice": np.round(X),
        "repeats": X[rng.integers(30, size=n)],
        "tiny": X * 1e-100,
        "huge": X * 1e100,
        "scales": X * 10.0 ** rng.integers(-30, 30, (n, 1)),
    }.get(kind, X)


KINDS = ["blobs", "offset", "tight", "lattice", "repeats", "tiny", "huge", "scales", "sentinels"]
SHAPES = [(s, d) for s in FOR_FEW_COLUMNS[1:3] for d in (2, 3, 7)] + [
    (s, 70) for s in FOR_MANY_COLUMNS
]


@pytest.mark.parametrize("name", FOR_FEW_COLUMNS)
@pytest.mark.parametrize("keeps_state", [False, True])
def test_all_small_sizes(kernels, name, keeps_state):
    rng = np.random.default_rng(0)
    sizes = [(n, 3, 5) for n in range(1, 70)] + [(37, d, 5) for d in range(1, 33)]
    for n, d, k in sizes + [(70, 9, k) for k in range(1, 70)]:
        X = rng.integers(4, size=(n, d)).astype(float)
        path = [rng.integers(4, size=(k, d)).astype(float) for _ in range(2)]
        assert count_wrong(kernels, name, X, path, keeps_state) == 0, (n, d, k)


@pytest.mark.parametrize("keeps_state", [False, True])
def test_all_small_sizes_in_int8(kernels, keeps_state):
    """The int8 tile needs four groups, which are larger when no state is kept."""
    rng = np.random.default_rng(0)
    sizes = [(n, 130, 130) for n in range(1, 70)] + [(37, d, 130) for d in range(128, 161)]
    for n, d, k in sizes + [(37, 130, k) for k in range(97, 130)]:
        X = rng.integers(4, size=(n, d)).astype(float)
        path = [rng.integers(4, size=(k, d)).astype(float) for _ in range(2)]
        rows, screen = make_screen(kernels, "int8", X, keeps_state=keeps_state)
        for centers in path:
            labels = screen.assign(kernels.Centers(centers, rows))
            assert screen.has_int8_panels
            assert_array_equal(labels, reference.nearest(X, centers), str((n, d, k)))


@pytest.mark.parametrize("kind", KINDS)
def test_bounds_hold_without_the_full_history(kernels, kind):
    rng = np.random.default_rng(0)
    X = awkward(kind, rng, 600, 40)
    path = wandering(X[:100].copy(), rng, 20)
    assert count_wrong(kernels, "QuantizedScreen", X, path, full_history=False) == 0


@pytest.mark.parametrize("name, d", SHAPES)
@pytest.mark.parametrize("kind", KINDS)
def test_awkward_data_with_moving_centres(kernels, name, d, kind):
    rng = np.random.default_rng(d)
    X = awkward(kind, rng, 1100, d)
    start = np.vstack([X[:128], X[abs(X[:, 0]).argsort()[-3:]]])
    path = wandering(start, rng, 18 if d < 70 else 10)
    assert count_wrong(kernels, name, X, path) == 0
    assert count_wrong(kernels, name, X, path[-1:], keeps_state=False) == 0


@pytest.mark.parametrize("keeps_state", [False, True])
def test_crowded_centres_are_told_apart_by_differences(kernels, keeps_state):
    rng = np.random.default_rng(0)
    X, centers = nearly_tied(rng, 2000, 40, 75)
    X, centers = np.vstack([X + 1e4, X - 1e4]), np.vstack([centers + 1e4, centers - 1e4])
    rows, screen = make_screen(kernels, "QuantizedScreen", X, keeps_state=keeps_state)
    labels = screen.assign(kernels.Centers(centers, rows))
    assert screen.has_leaves
    assert_array_equal(labels, reference.nearest(X, centers))


@pytest.mark.parametrize("name", FOR_MANY_COLUMNS[:2])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("k", [2, 17, 300])
def test_two_nearest_in_integers(kernels, name, kind, k):
    X = awkward(kind, np.random.default_rng(k), 700, 70)
    rows, screen = make_screen(kernels, name, X)
    labels, distances = screen.rank_two(kernels.Centers(X[:k], rows))
    expected = reference.deciding_distances(X, X[:k])
    assert_array_equal(labels, expected.argsort(axis=1, kind="stable")[:, :2])
    assert_array_equal(distances, np.sort(expected, axis=1)[:, :2])


@pytest.mark.parametrize("d", [1, 2, 5])
@pytest.mark.parametrize("keeps_state", [False, True])
def test_deep_trees_of_boxes(kernels, d, keeps_state):
    rng = np.random.default_rng(d)
    X = np.round(rng.normal(size=(20_001, d)), 2)
    assert count_wrong(kernels, "LowDimScreen", X, wandering(X[:700], rng, 2), keeps_state) == 0


@pytest.mark.parametrize("d", [48, 63, 130, 515])
def test_int8_survives_uneven_columns(kernels, d):
    """Mass in one pair of columns, or in one run of them, must not overflow 16-bit sums."""
    rng = np.random.default_rng(d)
    X = rng.normal(size=(600, d)) * 0.05
    X[:200, :2] += 3 * rng.choice([-1, 1], (200, 1))
    X[200:400, :64] += rng.choice([-1, 1], (200, 1))
    path = wandering(X[::2].copy(), rng, 3)
    assert count_wrong(kernels, "int8", X, path) == 0
    assert count_wrong(kernels, "int8", X, path[:1], keeps_state=False) == 0


@pytest.mark.parametrize("name, d", SHAPES)
def test_near_ties_need_the_error_bounds(kernels, name, d):
    rng = np.random.default_rng(0)
    X, centers = nearly_tied(rng, 3000, d, 140)
    path = [centers, centers * (1 + 1e-9), centers * (1 - 1e-5), centers]
    # Far from the rescaling's origin, rounding is well above the floor of each bound.
    far = np.vstack([X + 50, X[:1] * np.ones((4000, 1))]), [c + 50 for c in path]
    cases = [(X, path), far]
    assert sum(count_wrong(kernels, name, *case) for case in cases) == 0
    assert sum(count_wrong(kernels, name, *case, error_scale=1e-4) for case in cases) > 0


@pytest.mark.parametrize("cosine", [False, True])
@pytest.mark.parametrize("overlap", [0, 1e-60, 1e-15, 1e-7])
@pytest.mark.parametrize("scale", [1e-25, 1, 1e25])
def test_short_sparse_rows_tie_with_most_centres(kernels, cosine, overlap, scale):
    rng = np.random.default_rng(0)
    X = (rng.random((700, 300)) < 0.01) * rng.choice([-1, 1 / 3, 1], (700, 300))
    A = sp.csr_array(scale * X)
    parts = A.data, A.indices, A.indptr.astype(np.int64), 300
    rows = kernels.SparseRows(*parts, cosine=cosine, n_threads=2)
    screen = kernels.FloatScreen(rows)
    for _ in range(2):  # the second centres go into the memory of the first
        centers = np.eye(300)[rng.permutation(300)[:70]] * (1 + 2e-16 * rng.integers(3, size=300))
        centers += overlap * (rng.random(centers.shape) < 0.05)
        table = kernels.Centers(scale * centers, rows)
        assert_array_equal(screen.assign(table), kernels.BruteForceScreen(rows).assign(table))


def test_sparse_near_ties_need_the_error_bound(kernels):
    X, centers = nearly_tied(np.random.default_rng(0), 3000, 40, 20)
    A = sp.csr_array(X)
    rows = kernels.SparseRows(A.data, A.indices, A.indptr.astype(np.int64), 40, n_threads=2)
    table = kernels.Centers(centers, rows)
    exact = kernels.BruteForceScreen(rows).assign(table)
    assert_array_equal(kernels.FloatScreen(rows).assign(table), exact)
    assert (kernels.FloatScreen(rows, error_scale=0).assign(table) != exact).any()


@pytest.mark.parametrize("name, d", SHAPES)
@pytest.mark.parametrize("spread", [1, 1e-4, 1e-8])
def test_cosine_screens_agree_with_the_deciding_distance(kernels, name, d, spread):
    rng = np.random.default_rng(d)
    X = 1 + spread * rng.normal(size=(1100, d))
    path = wandering(X[:130].copy(), rng, 4)
    X[::50] = 0
    rows, screen = make_screen(kernels, name, X, keeps_state=True, cosine=True)
    for centers in path:
        table = kernels.Centers(centers, rows)
        assert_array_equal(screen.assign(table), kernels.BruteForceScreen(rows).assign(table))


@pytest.mark.parametrize("name, d", SHAPES)
@pytest.mark.parametrize("kind", KINDS)
def test_seeding_is_the_same_under_every_screen(kernels, name, d, kind):
    rng = np.random.default_rng(d)
    X = awkward(kind, rng, 11_000 if d == 2 else 1500, d)  # whole stretches, or few rows
    weights = rng.integers(4, size=len(X)).astype(float) if d != 3 else None
    k = 290 if name == "int8" else 60  # int8 takes over only after many seeds
    draws = rng.random((k - 1, {2: 2, 7: 19, 70: 9}.get(d, 6)))

    def seeds(chosen):
        rows, screen = make_screen(kernels, chosen, X, weights, keeps_state=True)
        scorer = {
            "BruteForceScreen": lambda: None,
            "LowDimScreen": lambda: kernels.LowDimScorer(screen, k),
            "FloatScreen": lambda: kernels.FloatScorer(rows),
        }.get(chosen, lambda: kernels.QuantizedScorer(screen, k))()
        seeder = kernels.Seeder(rows, scorer, 3, k, draws.shape[1], 0)
        return [(seeder.add_seeds(step[None]), seeder.potential) for step in draws]

    assert seeds(name) == seeds("BruteForceScreen")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_trials, cosine", [(3, False), (19, False), (9, True)])
def test_sparse_seeding_is_the_same_with_its_scorer(kernels, kind, n_trials, cosine):
    rng = np.random.default_rng(0)
    A = sp.csr_array(awkward(kind, rng, 700, 30) * np.c_[np.ones(700), rng.random((700, 29)) < 0.3])
    rows = kernels.SparseRows(A.data, A.indices, A.indptr.astype(np.int64), 30, cosine=cosine)
    draws = rng.random((39, n_trials))

    def seeds(scorer):
        seeder = kernels.Seeder(rows, scorer, 1, 40, n_trials, 0)
        return [(seeder.add_seeds(step[None]), seeder.potential) for step in draws]

    assert seeds(kernels.SparseScorer(rows, n_trials)) == seeds(None)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("d, k", [(2, 3), (9, 21), (30, 40), (150, 7)])
def test_distances_and_rankings(kernels, kind, d, k):
    X = awkward(kind, np.random.default_rng(d), 101, d)
    centers = X[:k] * (1 + 1e-13)
    rows = kernels.DenseRows(X, None, None, False, 2)
    table, expected = kernels.Centers(centers, rows), reference.deciding_distances(X, centers)
    assert_allclose(kernels.Pairwise(rows, table, roots=True).matrix(), expected**0.5, rtol=1e-10)
    for top in (1, 3, k):
        labels, distances = kernels.TopNearest(rows, table, top).rank()
        assert_array_equal(labels, expected.argsort(axis=1, kind="stable")[:, :top])
        assert_array_equal(distances, np.sort(expected, axis=1)[:, :top])
