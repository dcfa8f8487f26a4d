"""What the plots put on their axes."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from support import IRIS, SIX, blobs

from kmeans_core import BalancedKMeans, BisectingKMeans, KMeans, choose_k, plot, silhouette_score

plt.switch_backend("agg")


@pytest.fixture(autouse=True)
def drawn():
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


def test_two_columns_are_shaded_and_names_stay_text():
    X = pd.DataFrame(blobs()[0], columns=[r"$\nonsense{$", "_y"])
    model, given = KMeans(3, random_state=0).fit(X), plt.subplots()[1]
    assert plot.clusters(model, X, ax=given) is given
    assert_array_equal(given.collections[0].get_facecolors(), plot.colors(model.labels_))
    assert_allclose(given.collections[1].get_offsets(), model.cluster_centers_)
    assert (len(given.images), given.get_xlabel()) == (1, X.columns[0])


@pytest.mark.parametrize("X", [IRIS, sp.csr_array(IRIS)])
def test_more_columns_are_projected(X):
    assert plot.clusters(KMeans(3).fit(X), X).get_xlabel() == "PC 1 (92% of variance)"


def test_one_column_is_drawn_by_cluster():
    assert plot.clusters(KMeans(3).fit(IRIS[:, :1]), IRIS[:, :1]).get_ylabel() == "cluster"


def test_a_sample_of_many_rows_keeps_small_clusters():
    X = np.vstack([blobs(300_000)[0], [[500, 500]]])
    ax = plot.clusters(KMeans(4, random_state=0).fit(X), X)
    assert len(ax.collections[0].get_offsets()) < 11_000
    assert ax.collections[0].get_offsets().max() == 500
    assert "of 300,001 rows" in ax.get_title("right")


def test_steps_show_the_costs():
    titles = [ax.get_title() for ax in plot.steps(SIX, SIX[[0, 2]])]
    assert titles[:2] == ["Start", "Assign: cost 99"]
    assert titles[3].endswith("cost 16")


def test_elbow_marks_the_choice():
    choice = choose_k(blobs()[0], range(2, 7), random_state=0)
    assert choice.plot().get_title() == "Chosen: k = 3"


def test_silhouettes_take_text_labels():
    labels = np.array(["$a", "b$ c$", r"$\x$"]).repeat(50)
    ax = plot.silhouette(IRIS, labels)
    assert [tick.get_text() for tick in ax.get_yticklabels()] == sorted(set(labels))
    assert ax.lines[0].get_xdata()[0] == pytest.approx(silhouette_score(IRIS, labels))


def test_convergence_has_a_line_for_each_start():
    model = KMeans(5, n_init=3, random_state=0)
    lines = plot.convergence(model, IRIS).lines
    assert len(lines) == 3
    assert min(line.get_ydata()[-1] for line in lines) == pytest.approx(model.fit(IRIS).inertia_)


def test_regions_are_those_of_predict():
    X = np.random.default_rng(0).random((500, 2))
    model = BisectingKMeans(7, random_state=0).fit(X)
    image = plot.clusters(model, X).images[0]
    left, right, bottom, top = image.get_extent()
    middles = (np.arange(500) + 0.5) / 500
    grid = np.meshgrid(left + (right - left) * middles, bottom + (top - bottom) * middles)
    expected = plot.colors(model.predict(np.stack(grid, axis=2).reshape(-1, 2)))
    assert_array_equal(image.get_array().reshape(-1, 4), expected)


def test_size_limits_have_no_regions():
    X = np.random.default_rng(0).lognormal(size=(500, 2))
    assert not plot.clusters(BalancedKMeans(4, random_state=0).fit(X), X).images


def test_plots_under_pandas_output():
    with sklearn.config_context(transform_output="pandas"):
        assert len(plot.clusters(KMeans(3).fit(IRIS), IRIS).collections[0].get_offsets()) == 150


def test_profiles_show_values_in_their_own_units():
    X = pd.DataFrame({r"$\x{$": [1, 3, 11, 13], "town": ["a", "a", "b", "b"]})
    ax = plot.profiles([0, 0, 1, 1], X)
    assert [tick.get_text() for tick in ax.get_yticklabels()] == [
        X.columns[0],
        "town = a",
        "town = b",
    ]
    assert [text.get_text() for text in ax.texts[:4]] == ["2", "12", "100%", "0%"]
    assert_allclose(ax.images[0].get_array()[1], [1, -1])


def test_many_clusters_have_their_own_colours():
    assert len(np.unique(plot.colors(range(60)), axis=0)) == 60


def test_silhouettes_of_many_rows_are_sampled():
    assert plot.silhouette(*blobs(300_000)).get_title("right") == "10,000 of 300,000 rows"


def test_missing_cells_are_drawn():
    X = np.r_[blobs()[0], [[np.nan, 0], [np.nan, np.nan]]]
    model = KMeans(3, missing="ignore", random_state=0).fit(X)
    assert len(plot.clusters(model, X).collections[0].get_offsets()) == 601
    assert len(plot.silhouette(X, model.labels_).get_yticks()) == 3
    assert plot.profiles(model, X).images and plot.convergence(model, X).lines


def test_arguments_in_the_wrong_order_are_named():
    model = KMeans(3).fit(IRIS)
    for draw in (plot.clusters, plot.profiles, plot.convergence):
        with pytest.raises(TypeError, match="model comes first"):
            draw(IRIS, model)
    for first in (model, model.labels_):
        with pytest.raises((TypeError, ValueError), match=r"plot.silhouette\(X, labels\)"):
            plot.silhouette(first, IRIS)
    with pytest.raises(ValueError, match=r"plot.steps\(X, centers\)"):
        plot.steps(IRIS[:3], IRIS)
