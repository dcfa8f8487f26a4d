"""Textbook uses of k-means, with their known figures."""

import functools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import IRIS, SPECIES, assert_rounds_to, best_of_ten, within_sum_of_squares

from kmeans_core import (
    KMeans,
)


def assert_same_partition(a, b):
    a, b = np.asarray(a), np.asarray(b)
    assert_array_equal(a[:, None] == a, b[:, None] == b)


def people_labels():
    table = pd.DataFrame({"height_m": [1.58, 1.61, 1.63, 1.79, 1.81, 1.84]})
    table["income"] = 1000 * np.array([52, 31, 66, 38, 59, 45])
    model = best_of_ten(2)
    return model.fit_predict(table), make_pipeline(StandardScaler(), model).fit_predict(table)


def moons_ari():
    X, moon = datasets.make_moons(400, noise=0.05, random_state=0)
    return ari(moon, best_of_ten(2).fit_predict(X))


def stretched_blobs():
    X, blob = datasets.make_blobs(600, centers=3, random_state=170)
    X = X @ [[0.6, -0.6], [-0.4, 0.8]]
    model = best_of_ten(3).fit(X)
    return ari(blob, model.labels_), model.inertia_, within_sum_of_squares(X, blob)


def split(X, y):
    return train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)


def moons_accuracy(*steps):
    X_fit, X_new, y_fit, y_new = split(*datasets.make_moons(1000, noise=0.2, random_state=0))
    return make_pipeline(*steps, LogisticRegression()).fit(X_fit, y_fit).score(X_new, y_new)


@functools.cache
def wine_accuracies():
    """Test accuracy from one labelled wine per cultivar: (classifier, labelled clusters)."""
    X_fit, X_new, y_fit, y_new = split(*datasets.load_wine(return_X_y=True))
    assert len(X_fit) == 124
    pipeline = make_pipeline(StandardScaler(), best_of_ten(3))
    fit_clusters, new_clusters = pipeline.fit_predict(X_fit), pipeline.predict(X_new)
    direct, propagated = [], []
    for draw in range(20):
        rng = np.random.default_rng(draw)
        rows = [rng.choice(np.flatnonzero(y_fit == cultivar)) for cultivar in range(3)]
        classifier = make_pipeline(StandardScaler(), LogisticRegression())
        direct.append(classifier.fit(X_fit[rows], y_fit[rows]).score(X_new, y_new))
        cultivar_of = dict(zip(fit_clusters[rows], y_fit[rows], strict=True))
        if len(cultivar_of) == 3:
            propagated.append(np.mean([cultivar_of[c] for c in new_clusters] == y_new))
    return np.array(direct), np.array(propagated)


def test_income_hides_height_until_scaled():
    raw, scaled = people_labels()
    assert_same_partition(raw, [1, 0, 1, 0, 1, 0])
    assert_same_partition(scaled, [1, 1, 1, 0, 0, 0])


def test_same_seed_people_cluster_numbers():
    assert_array_equal(people_labels(), [[1, 0, 1, 0, 1, 0], [1, 1, 1, 0, 0, 0]])


def test_income_hides_height_for_two_hundred_people():
    rng = np.random.default_rng(0)
    tall = np.arange(200) % 2
    X = np.c_[rng.normal(1.6 + 0.2 * tall, 0.02), rng.uniform(30_000, 70_000, 200)]
    assert ari(tall, best_of_ten(2).fit_predict(X)) == pytest.approx(0, abs=0.03)
    assert ari(tall, make_pipeline(StandardScaler(), best_of_ten(2)).fit_predict(X)) == 1.0


def test_unscaled_iris_matches_species():
    assert_rounds_to(ari(SPECIES, best_of_ten(3).fit_predict(IRIS)), 0.73, 2)


def test_same_seed_scaled_iris():
    scaled = make_pipeline(StandardScaler(), best_of_ten(3)).fit_predict(IRIS)
    assert_rounds_to(ari(SPECIES, scaled), 0.62, 2)


def test_curved_and_stretched_groups_are_missed():
    assert moons_ari() == pytest.approx(0.274, abs=0.03)
    agreement, found, true = stretched_blobs()
    assert agreement == pytest.approx(0.58, abs=0.03)
    assert found == pytest.approx(690.8, abs=0.5)
    assert_rounds_to(true, 876.9, 1)


def test_same_seed_curved_and_stretched_groups():
    assert_rounds_to(moons_ari(), 0.274, 3)
    agreement, found, _ = stretched_blobs()
    assert_rounds_to(agreement, 0.58, 3)
    assert_rounds_to(found, 690.8, 1)


def test_distances_let_a_linear_model_follow_a_curve():
    assert_rounds_to(moons_accuracy(), 0.87, 3)
    accuracy = moons_accuracy(KMeans(n_clusters=20, random_state=0), StandardScaler())
    assert accuracy == pytest.approx(0.97, abs=0.015)


def test_same_seed_distance_features():
    accuracy = moons_accuracy(KMeans(n_clusters=20, random_state=0), StandardScaler())
    assert_rounds_to(accuracy, 0.97, 3)


def test_labelled_clusters_beat_a_classifier_given_three_labels():
    direct, propagated = wine_accuracies()
    assert_rounds_to([direct.mean(), direct.min(), direct.max()], [0.722, 0.315, 0.926], 3)
    assert len(propagated) >= 15
    assert propagated.mean() > 0.9


def test_same_seed_labelled_clusters():
    _, propagated = wine_accuracies()
    assert len(propagated) == 18
    assert_rounds_to(propagated.mean(), 0.944, 3)
