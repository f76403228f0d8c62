import datetime
import pickle
import warnings
from decimal import Decimal

import numpy as np
import pyarrow
import pytest

pytest.importorskip("sklearn")
pytest.importorskip("pandas")

import pandas as pd
from joblib import parallel_config
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score

from fbmpy.data.columns.date import Date
from fbmpy.sklearn import BayesianMLPClassifier, BayesianMLPRegressor, base
from tests.support.tables import houses, parse_csv

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

QUICK = {"hidden": 3, "iterations": 10, "chains": 1}
DAYS = pd.Series(pd.date_range("2021-03-01", periods=60, freq="11D")).mask(np.arange(60) == 7)
COUNTS = pd.Series(np.arange(60) % 13, dtype=float).mask(np.arange(60) == 3)
TOWNS = pd.Series(["Ely", "NA", "March", None] * 15, dtype=object)
FLAGS = pd.Series([1, 0, 0, np.nan] * 15)
Y = np.random.default_rng(0).normal(size=60) + np.arange(60) % 4


def fitted(column):
    return BayesianMLPRegressor(**QUICK).fit(pd.DataFrame({"x": column}), Y)


def test_a_frame_gives_what_net_fit_gives_for_its_file(cli):
    frame = pd.DataFrame(houses(60, 1)[0]).assign(sold=DAYS, rooms=COUNTS, empty=np.nan, same=1)
    frame["note"] = [f"remark {chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(60)]
    frame.to_csv("t.csv", index=False)
    cli("net-fit t.csv log --target price --hidden 3 --iterations 10 --chains 1")
    printed, y = parse_csv(cli("net-apply log t.csv").out), frame.pop("price")
    with pytest.warns(UserWarning, match="Left out 'empty': it is empty"):
        model = BayesianMLPRegressor(**QUICK).fit(frame.set_axis(range(100, 160)), y)
    restored = pickle.loads(pickle.dumps(model))
    assert restored.predict(frame) == pytest.approx(printed["mean"], rel=1e-5)
    assert [*restored.feature_names_in_] == [*frame]


@pytest.mark.parametrize(
    ("plain", "others"),
    [
        (
            DAYS,
            [
                *(DAYS.astype(f"datetime64[{unit}]") for unit in ("s", "ms", "us", "ns")),
                DAYS.dt.tz_localize("Asia/Tokyo"),
                DAYS.astype("timestamp[ns][pyarrow]"),
                DAYS.dt.date,
                DAYS.dt.to_period("D"),
                DAYS.dt.strftime("%d %b %Y"),
            ],
        ),
        (
            COUNTS,
            [
                *map(COUNTS.astype, ("Int8", "Float32", "int64[pyarrow]", object)),
                COUNTS.map(Decimal),
                pd.to_timedelta(COUNTS, unit="D"),
            ],
        ),
        (
            TOWNS,
            [
                *map(TOWNS.astype, ("string", "string[pyarrow]", "category")),
                TOWNS.astype(pd.CategoricalDtype(["unused", "NA", "March", "Ely"], ordered=True)),
            ],
        ),
        (FLAGS, [FLAGS.astype("boolean"), FLAGS.astype("boolean").astype(object)]),
    ],
    ids=["dates", "numbers", "labels", "flags"],
)
def test_a_columns_type_changes_nothing_in_training_or_in_prediction(plain, others):
    model = fitted(plain)
    expected = model.predict(pd.DataFrame({"x": plain}))
    assert np.ptp(expected) > 0
    for column in others:
        frame = pd.DataFrame({"x": column})
        assert model.predict(frame) == pytest.approx(expected), column.dtype
        assert fitted(column).predict(frame) == pytest.approx(expected), column.dtype


def test_an_unseen_level_is_predicted_and_a_whole_column_of_nothing_is_gaps():
    model = fitted(TOWNS)
    with pytest.warns(UserWarning, match=r"not seen in training in 1 row.*row 0 \('Rome'"):
        unseen, gap, known = model.predict(pd.DataFrame({"x": ["Rome", None, "NA"]}))
    assert np.isfinite(unseen) and unseen != gap != known
    for nothing in np.nan, None, pd.NA, pd.NaT:
        assert model.predict(pd.DataFrame({"x": [nothing]})) == pytest.approx(gap)
    dated = fitted(DAYS)
    assert dated.predict(pd.DataFrame({"x": [np.nan]})) == dated.predict(DAYS[7:8].to_frame("x"))


def test_numbered_categories_are_labels_and_mixed_arrays_are_tables():
    codes = pd.DataFrame({"code": pd.Categorical([30, 20, 10] * 20), "x": Y})
    labels = pd.Series(["no", "yes", "no"] * 20, dtype="category")
    model = BayesianMLPClassifier((), iterations=10, chains=1).fit(codes, labels)
    assert model.score(codes, labels) == 1
    assert model._model.table.columns[0].categories == ("10", "20", "30")
    rows = [[town, datetime.date(2020, 1, 1 + n % 9), n % 7] for n, town in enumerate(TOWNS)]
    table = BayesianMLPRegressor(**QUICK).fit(rows, Y)._model.table
    assert [(each.kind == "labels", isinstance(each, Date)) for each in table.columns] == [
        (1, 0),
        (0, 1),
        (0, 0),
    ]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (COUNTS.replace(5, np.inf), "row 5, column 'x'"),
        ([*COUNTS[:59], "five"], "row 59, column 'x': 'five' is not a number"),
        (["01/02/2020", "03/04/2020"] * 30, "order of day and month"),
    ],
)
def test_a_bad_cell_is_a_value_error_that_names_it(column, message):
    with pytest.raises(ValueError, match=message):
        fitted(column)


def test_what_was_assumed_of_a_column_of_text_is_a_warning():
    with pytest.warns(UserWarning, match="'x0' holds codes.*a numeric type overrules"):
        BayesianMLPRegressor(**QUICK).fit(np.array([["1"], ["2"], ["3+"]] * 20), Y)


def test_n_jobs_follows_joblib(monkeypatch):
    asked, run_fit = [], base.run_fit

    def spy(*arguments, jobs, **options):
        asked.append(jobs)
        return run_fit(*arguments, jobs=1, **options)

    monkeypatch.setattr(base, "run_fit", spy)
    monkeypatch.setattr("joblib._parallel_backends.cpu_count", lambda: 8)
    for n_jobs in None, 3, -1, -2:
        BayesianMLPRegressor(**QUICK, n_jobs=n_jobs).fit(Y[:, None], Y)
    with parallel_config(n_jobs=5):
        BayesianMLPRegressor(**QUICK).fit(Y[:, None], Y)
    assert asked == [1, 3, 8, 7, 5]
    with pytest.raises(ValueError, match="n_jobs"):
        BayesianMLPRegressor(**QUICK, n_jobs=0).fit(Y[:, None], Y)


def test_only_a_fit_that_has_not_settled_warns():
    X = np.arange(60)[:, None] % 4
    with pytest.warns(ConvergenceWarning, match="Give more iterations"):
        assert not BayesianMLPRegressor(**QUICK).fit(X, Y).settled_
    with warnings.catch_warnings():
        warnings.simplefilter("error", ConvergenceWarning)
        assert BayesianMLPRegressor((), iterations=400, chains=2).fit(X, Y).settled_


def test_a_frames_text_is_labels_however_it_looks():
    assert fitted(["12", "7", "1.5"] * 20)._model.table.columns[0].categories == ("1.5", "7", "12")


@pytest.mark.parametrize(
    "form",
    [
        lambda days: days.to_numpy()[:, None],
        lambda days: days.to_numpy().astype("M8[s]")[:, None],
        lambda days: days.astype(object).where(days.notna(), pd.NA).to_numpy()[:, None],
        lambda days: pyarrow.table({"x": days}),
    ],
)
def test_dates_in_an_array_or_an_arrow_table_are_those_of_a_frame(form):
    expected = fitted(DAYS).predict(DAYS.to_frame("x"))
    assert BayesianMLPRegressor(**QUICK).fit(form(DAYS), Y).predict(form(DAYS)) == pytest.approx(
        expected
    )


def test_an_object_array_may_have_pandas_gaps():
    rows = np.array([[n % 7 if n else pd.NA] for n in range(60)], object)
    expected = fitted(pd.array(rows[:, 0], "Int8")).predict(pd.DataFrame({"x": [3]}))
    assert BayesianMLPRegressor(**QUICK).fit(rows, Y).predict(rows[3:4]) == pytest.approx(expected)


BINS = pd.Series(pd.cut(np.arange(60) % 30, [-1, 10, 20, 30]))
MONTHS = pd.Series(pd.to_datetime(["2020-01-01", "2020-02-01", "2020-03-01"] * 20))


@pytest.mark.parametrize(
    ("trained", "new"),
    [
        (BINS, BINS.mask(BINS.index == 59)),
        (MONTHS.astype("M8[ns]").astype("category"), MONTHS.astype("M8[s]").astype("category")),
    ],
)
def test_categories_keep_their_meaning_with_a_gap_or_in_another_unit(trained, new):
    model = fitted(trained)
    expected = model.predict(trained.to_frame("x"))[:59]
    assert np.ptp(expected) and model.predict(new.to_frame("x"))[:59] == pytest.approx(expected)


def test_the_estimators_can_match_case():
    frame = pd.DataFrame({"x": ["Oslo"] * 29 + ["OSLO"] + ["Rome"] * 30})
    for match_case in False, True:
        model = BayesianMLPRegressor(**QUICK, match_case=match_case).fit(frame, Y)
        assert len(model._model.table.columns[0].categories) == 2 + match_case


def test_clones_that_share_a_log_path_fit_side_by_side(tmp_path):
    model = BayesianMLPRegressor(2, iterations=200, chains=1, log_path=tmp_path / "log.h5")
    scores = cross_val_score(model, COUNTS.to_frame("x"), Y, cv=4, n_jobs=2, error_score="raise")
    assert np.isfinite(scores).all() and len([*tmp_path.glob("log*")]) == 4
