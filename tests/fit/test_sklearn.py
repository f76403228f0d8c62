import pickle

import numpy as np
import pytest

pytest.importorskip("sklearn")

from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

from fbmpy.sklearn import BayesianMLPClassifier, BayesianMLPRegressor
from tests.support.tables import parse_csv, write_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # of short runs on odd data

QUICK = {"hidden": 3, "iterations": 12, "chains": 1, "n_jobs": 1}


# It allows no Monte Carlo error; test_weights.py makes the same comparison within that error.
UNMET = {"check_sample_weight_equivalence_on_dense_data": "draws differ by chance"}


@parametrize_with_checks(
    [BayesianMLPRegressor(**QUICK), BayesianMLPClassifier(**QUICK)],
    expected_failed_checks=lambda _: UNMET,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def noisy_line():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(60, 2))
    y = 50 + 10 * X[:, 0] + generator.normal(size=60)
    X[::7, 1] = np.nan
    return X, y


def test_the_regressor_gives_what_net_fit_and_net_apply_do(cli):
    X, y = noisy_line()
    write_table("t.csv", {"a": X[:, 0], "b": X[:, 1], "y": y})
    cli("net-fit t.csv log --target y --hidden 3 --iterations 12 --chains 1 --seed 5")
    printed = parse_csv(cli("net-apply log t.csv").out)

    fitted = BayesianMLPRegressor(**QUICK, random_state=5, log_path="kept").fit(X, y)
    restored = pickle.loads(pickle.dumps(fitted))
    mean, sd = restored.predict(X, return_std=True)
    assert mean == pytest.approx(printed["mean"], rel=1e-5)
    assert sd == pytest.approx(printed["sd"], rel=1e-3)
    assert restored.predict_quantiles(X)[:, 1] == pytest.approx(printed["q95"], rel=1e-4)
    assert cli("net-display -P kept").out == cli("net-display -P log").out


def test_a_budget_in_minutes_is_repeatable():
    X, y = noisy_line()
    labels = np.where(y > 50, "high", "low")
    first, second = (BayesianMLPClassifier(3, minutes=0.002, n_jobs=1).fit(X, labels) for _ in "12")
    np.testing.assert_array_equal(first.predict_proba(X), second.predict_proba(X))
    assert first.score(X, labels) > 0.85


@pytest.mark.parametrize(
    "mistake", [{"hidden": -1}, {"minutes": 0}, {"iterations": 0}, {"precision": "half"}]
)
def test_bad_parameters_are_value_errors(mistake):
    with pytest.raises(ValueError):
        BayesianMLPRegressor(**QUICK | mistake).fit(*noisy_line())


def test_a_failed_fit_leaves_no_earlier_model_to_predict():
    X, y = noisy_line()
    regressor = BayesianMLPRegressor(**QUICK).fit(X, y)
    with pytest.raises(ValueError):
        regressor.fit(X[:, ::-1], y[1:])
    with pytest.raises(NotFittedError):
        regressor.predict(X)
