"""Pickled estimators go on predicting what they did, however the code changes."""

import io
import pickle
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

pytest.importorskip("sklearn")

from fbmpy.sklearn import BayesianMLPRegressor, old_pickles

FOLDER = Path(__file__).parent / "pickles"
NAMES = ["regressor", "binary", "classes"]


def released(name):
    return (FOLDER / f"{name}.pickle").read_bytes()


def assert_predicts_as_recorded(saved):
    assert len(saved["predicted"]) == 2
    for method, expected in saved["predicted"].items():
        found = getattr(saved["estimator"], method)(saved["X"])
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(found, expected, rtol=1e-9)
        else:
            np.testing.assert_array_equal(found, expected)


class OnlyPlainData(pickle.Unpickler):
    def find_class(self, module, name):
        assert module == "fbmpy.sklearn" or module.startswith("numpy"), f"{module}.{name}"
        return super().find_class(module, name)


@pytest.mark.parametrize("name", NAMES)
def test_a_released_pickle_predicts_what_it_did_and_is_saved_again_as_plain_data(name):
    saved = pickle.loads(released(name))
    assert_predicts_as_recorded(saved)
    assert_predicts_as_recorded(OnlyPlainData(io.BytesIO(pickle.dumps(saved))).load())


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("gone", ["classes", "modules"])
def test_it_needs_none_of_the_classes_that_it_names(name, gone, monkeypatch):
    with monkeypatch.context() as patch:
        for path in old_pickles.PICKLED_CLASSES:
            patch.setitem(sys.modules, path, None if gone == "modules" else ModuleType(path))
        old_pickles.stand_in_for_moved_classes()
        saved = pickle.loads(released(name))
    assert_predicts_as_recorded(saved)


def test_a_new_fit_pickles_plain_data_and_is_not_changed_by_it():
    X = np.random.default_rng(0).normal(size=(30, 2))
    fitted = BayesianMLPRegressor(3, iterations=12, chains=1, n_jobs=1).fit(X, X[:, 0])
    restored = OnlyPlainData(io.BytesIO(pickle.dumps(fitted))).load()
    np.testing.assert_array_equal(restored.predict(X), fitted.predict(X))
