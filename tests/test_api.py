import doctest
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow
import pytest
from scipy import stats

import fbmpy
from fbmpy.data.columns.label import Label
from fbmpy.data.columns.number import Number
from fbmpy.log import LogWriter
from tests.support.linear_logs import NOISE, add_networks, linear_log
from tests.support.reading import table_spec

ROOT = Path(__file__).resolve().parent.parent
X, Y = np.array([[1.0], [2.0], [4.0]]), np.array([1.0, 3.0, 9.0])


def test_the_manuals_examples_run(cli, shell):
    page = (ROOT / "docs/python-api.md").read_text(encoding="utf-8")
    shell(re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1])
    examples = doctest.DocTestParser().get_doctest(page, {}, "python-api.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed


def test_importing_the_package_loads_nothing_heavy():
    script = "import sys, fbmpy; print({'numpy', 'h5py', 'click'} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout == "set()\n"


def test_predictions_are_the_mixture_in_the_targets_units(cli):
    linear_log(cli, X, Y, [[1, 0]], data="cases . / x2 / +3x-0.1")
    add_networks("log", [[2, 1]], chain=1)
    log = fbmpy.open_log(Path("log"))
    means = -10 * np.array([2 * X, 4 * X + 1]) - 3
    found = log.predict(X[:, 0], quantiles=[0.1, 0.7])
    np.testing.assert_allclose(log.predict_draws(X), means[:, None], rtol=1e-6)
    np.testing.assert_allclose(found.mean, means.mean(axis=0), rtol=1e-6)
    np.testing.assert_allclose(found.function_sd, means.std(axis=0), rtol=1e-5)
    np.testing.assert_allclose(found.sd**2, means.var(axis=0) + (10 * NOISE) ** 2, rtol=1e-5)
    for level, points in zip([0.1, 0.7], found.quantiles, strict=True):
        np.testing.assert_allclose(stats.norm.cdf(points, means, 10 * NOISE).mean(0), level, 1e-3)
    assert log.draws["io"].tolist() == [[[[1]]], [[[2]]]]
    np.testing.assert_array_equal(log.cases()[0], X)


def test_a_logged_target_is_log_normal_and_has_no_mean_under_t_noise(cli):
    linear_log(cli, X, Y, [[1, 0]], data="cases . / I / L-1x2")
    found, truth = (
        fbmpy.open_log("log").predict(X, [0.9]),
        stats.lognorm(NOISE / 2, 0, np.exp(X / 2 + 1)),
    )
    np.testing.assert_allclose(found.mean, truth.mean(), rtol=1e-5)
    np.testing.assert_allclose(found.sd, truth.std(), rtol=1e-5)
    np.testing.assert_allclose(found.quantiles[0], truth.ppf(0.9), rtol=1e-4)
    linear_log(cli, X, Y, [[1, 0]], "real 0.5:::4", data="cases . / I / L")
    found = fbmpy.open_log("log").predict(X, [0.5])
    assert np.isnan(found.mean).all()
    np.testing.assert_allclose(found.quantiles[0], np.exp(X), rtol=1e-5)


def table_log(cli):
    linear_log(cli, [[1, 0], [2, 1]], [0, 1], [[1, -2, 0]], "binary")
    columns = (
        Number("area", (1.5,), extent=(1, 3)),
        Label("garden", (0.5,), categories=("no", "yes")),
    )
    with LogWriter("log") as writer:
        writer.set_spec("table", table_spec(columns, "sold", ("no", "yes")).to_json())
    return fbmpy.open_log("log")


@pytest.mark.parametrize("frame", [dict, pyarrow.table, pyarrow.RecordBatch.from_pydict])
def test_named_columns_are_encoded_as_the_table_was(cli, frame):
    log = table_log(cli)
    assert (log.input_names, log.classes) == (["area", "garden = yes"], ["no", "yes"])
    chances = log.predict(frame({"garden": ["yes", "no"], "area": [2, 3]})).mean[:, 0]
    np.testing.assert_allclose(chances, stats.logistic.cdf([0, 3]), rtol=1e-5)
    assert log.predict([[1, 0]], [0.5]).quantiles.item() == pytest.approx(stats.logistic.cdf(1))


@pytest.mark.parametrize(("name", "outputs"), [("area", [1.5]), ("garden", [2, 0])])
def test_a_gap_that_training_never_had_is_filled_with_a_warning(cli, name, outputs):
    with pytest.warns(UserWarning, match=f"'{name}' had no gaps in training"):
        found = table_log(cli).predict({"area": [2], "garden": ["no"]} | {name: [None]})
    assert np.isclose(found.mean, stats.logistic.cdf(outputs)).any()  # of the log's one network


def test_a_value_far_from_those_of_training_is_predicted_with_a_warning(cli):
    said = r"'area' is far outside its training values \(1 to 3\) in 2 row.*first at row 1 \(5\)"
    with pytest.warns(UserWarning, match=said):
        found = table_log(cli).predict({"area": [4, 5, -1], "garden": ["no"] * 3})
    np.testing.assert_allclose(found.mean[:, 0], stats.logistic.cdf([4, 5, -1]), rtol=1e-5)


def test_draws_at_another_temperature_are_owned_up_to(cli):
    linear_log(cli, X, Y, [[1, 0]])
    add_networks("log", [[1, 0]], first=2, temperature=[3.0])
    with pytest.warns(UserWarning, match="TEMPERATURE"):
        fbmpy.open_log("log")
    for line in "net-effects log", "net-export --model log small", "net-export log draws.nc":
        assert "TEMPERATURE" in cli(line).err


def test_only_a_run_still_in_its_warm_up_gives_warm_up_draws_and_it_warns(cli):
    linear_log(cli, X, Y, [[1, 0]])
    add_networks("log", np.zeros((8, 2)), first=2, warmup=[1] * 8)
    with pytest.warns(UserWarning, match="warm-up"):
        assert fbmpy.open_log("log").read("iteration").tolist() == [[6, 7, 8, 9]]
    add_networks("log", np.zeros((1, 2)), first=10)
    assert fbmpy.open_log("log").read("iteration").tolist() == [[10]]


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda log: log.predict([[1], [np.nan]]), r"inputs\[1, 0\] is nan"),
        (lambda log: log.predict([[-1]]), r"inputs\[0, 0\] is -1"),
        (lambda log: log.predict([["tall"]]), "array of numbers"),
        (lambda log: log.predict(X, [95]), "between 0 and 1"),
        (lambda log: log.read("wieghts"), "no column 'wieghts'"),
        (lambda log: log.cases("test"), "no 'test' cases"),
        (lambda log: fbmpy.open_log("cases"), "not an fbmpy log"),
        (lambda log: fbmpy.open_log("log", "5:"), "no iterations in the range"),
        (lambda log: fbmpy.open_log("log", chain=-1), "no chain -1"),
    ],
)
def test_bad_requests_are_user_errors(cli, use, message):
    linear_log(cli, X, Y, [[1, 0]], data="cases . / L")
    with fbmpy.open_log("log") as log, pytest.raises(fbmpy.UserError, match=message):
        use(log)
