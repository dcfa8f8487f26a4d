"""Copies and pickles keep what they should of the parameters."""

import copy
import pickle
import threading

import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV, cross_val_score
from support import IRIS, all_estimators, rng

import kmeans_core
from kmeans_core import KMeans


class Recorder:
    def __init__(self):
        self.model = KMeans(3, callback=self.record)

    def record(self, *step):
        return True


def repickled(value):
    return pickle.loads(pickle.dumps(value))


@all_estimators
@pytest.mark.parametrize("make_copy", [copy.copy, copy.deepcopy])
def test_copies_keep_the_parameters(name, make_copy):
    model = getattr(kmeans_core, name)(3, n_threads=1, callback=Recorder().record)
    assert make_copy(model).get_params() == model.get_params()
    assert make_copy(model.fit(IRIS)).get_params() == model.get_params()


@all_estimators
def test_an_unfitted_pickle_keeps_them_even_with_a_lambda(name):
    twin = repickled(getattr(kmeans_core, name)(3, n_threads=1, callback=lambda *_: 7))
    assert (twin.n_threads, twin.callback()) == (1, 7)


def test_scores_do_not_depend_on_n_jobs():
    model, X = KMeans(8, random_state=0, callback=lambda *_: True), rng(0).random((600, 4))
    assert_array_equal(*(cross_val_score(model, X, cv=2, n_jobs=n_jobs) for n_jobs in (1, 2)))


def test_a_fitted_search_with_a_lambda_can_be_pickled():
    search = GridSearchCV(KMeans(callback=lambda *_: None), {"n_clusters": [2, 3]}, cv=2).fit(IRIS)
    assert_array_equal(repickled(search).predict(IRIS), search.predict(IRIS))


def test_a_callback_may_hold_its_estimator():
    assert repickled(Recorder().model).callback() is True


def test_a_callback_that_cannot_travel_is_left_out():
    lock = threading.Lock()
    with pytest.warns(UserWarning, match="callback cannot be pickled"):
        assert repickled(KMeans(callback=lambda *_: lock.locked())).callback is None
    content = pickle.dumps(KMeans(callback=repickled)).replace(b"test_copies", b"gone_module")
    with pytest.warns(UserWarning, match="could not be unpickled"):
        assert pickle.loads(content).callback is None


def test_copies_respect_a_subclass_that_leaves_state_out():
    class Guarded(KMeans):
        def __getstate__(self):
            return {**super().__getstate__(), "lock": None}

    model = Guarded(3, n_threads=2).fit(IRIS)
    model.lock = threading.Lock()
    assert (copy.deepcopy(model).lock, copy.deepcopy(model).n_threads) == (None, 2)
