import json
import shutil

import numpy as np
import pytest
from scipy.special import expit, log_softmax

from tests.support.trained import (
    column,
    gauss5_log,
    reference_outputs,
    regression_log,
    write_gauss5,
)


@pytest.fixture(autouse=True)
def logs(cli):
    write_gauss5(cli)
    gauss5_log(cli, "log")
    shutil.copy("log", "other")


def errors(path, data, likelihood=False):
    """Each iteration's error per case."""
    table = np.loadtxt(data)
    outputs, targets = reference_outputs(path, table[:, :5]), np.eye(5)[table[:, 5].astype(int)]
    if likelihood:
        return -(log_softmax(outputs, axis=2) * targets).sum(axis=2).mean(axis=1)
    return ((expit(outputs) - targets) ** 2).sum(axis=2).mean(axis=1) / 2


def assert_same_networks(first="log", second="other"):
    for name in "iteration", "weights", "sigmas", "epochs":
        np.testing.assert_array_equal(column(first, name), column(second, name))


@pytest.mark.parametrize("error", ["squares", "likelihood"])
def test_one_network_appends_its_epochs(cli, error):
    cli(f"aleco-train log 60 --step 0.2 --error {error}")
    assert column("log", "iteration").tolist() == list(range(1, 61))
    np.testing.assert_allclose(
        np.linalg.norm(np.diff(column("log", "weights"), axis=0), axis=1), 0.2
    )
    expected = errors("log", "train", error == "likelihood")
    np.testing.assert_allclose(column("log", "train_error"), expected, rtol=1e-4)
    assert expected[-1] < 0.7 * expected[0]
    assert set(column("log", "logistic_outputs")) == {error == "squares"}


def test_predictions_are_normalised_logistics(cli):
    cli("aleco-train log 30")
    printed = np.array(cli("net-pred bn log 30").out.split(), float).reshape(400, -1)[:, :5]
    logistics = expit(reference_outputs("log", np.loadtxt("test")[:, :5])[-1])
    np.testing.assert_allclose(printed, logistics / logistics.sum(axis=1)[:, None], atol=1e-5)


def test_early_stopping_ends_at_the_lowest_validation_error(cli):
    cli("aleco-train log --validation valid --patience 15", "aleco-train other 200")
    stop, curve = len(column("log", "iteration")), errors("other", "valid")
    assert 5 < stop == curve[: stop + 15].argmin() + 1
    np.testing.assert_array_equal(column("log", "weights"), column("other", "weights")[:stop])
    np.testing.assert_allclose(column("log", "validation_error"), curve[:stop], rtol=1e-4)
    assert "No epoch was added" in cli("aleco-train log --validation valid --patience 15").err


def test_validation_targets_may_be_in_another_file(cli):
    np.savetxt("labels", np.loadtxt("valid")[:, 5], "%d")
    np.savetxt("inputs", np.loadtxt("valid")[:, :5])
    cli("aleco-train log --validation valid")
    cli("aleco-train other --validation inputs --validation-targets labels")
    assert_same_networks()


def test_until_accuracy_stops_at_the_first_epoch_that_reaches_it(cli):
    cli("aleco-train log --until-accuracy 0.55", "aleco-train log --until-accuracy 0.55")
    train = np.loadtxt("train")
    accuracies = (reference_outputs("log", train[:, :5]).argmax(axis=2) == train[:, 5]).mean(axis=1)
    assert accuracies[-1] >= 0.55 > accuracies[:-1].max()
    assert "did not reach" in cli("aleco-train other 5 --until-accuracy 1").err


@pytest.mark.parametrize(
    "options", ["", "--validation valid", "--subset 0.5 --batch 10 --stratified", "--start first:3"]
)
def test_one_network_resumes_exactly(cli, options):
    shutil.copy("log", "first")
    cli("aleco-train first 5", f"aleco-train log 70 {options}")
    cli(*(f"aleco-train other {epochs} {options}" for epochs in (9, 31, 70, 70)))
    assert_same_networks()


def test_early_stopping_resumes_from_a_cut_after_any_epoch(cli):
    cli("aleco-train log --validation valid --step 1.5")
    errors = column("log", "validation_error")
    setbacks = np.flatnonzero(errors > np.minimum.accumulate(errors)) + 1
    cli(f"aleco-train other {setbacks[0]} --step 1.5")
    cli("aleco-train other --validation valid --step 1.5")
    assert_same_networks()


@pytest.mark.parametrize("options", ["--validation valid", "15 --subset 0.4 --batch 8"])
def test_members_resume_and_do_not_depend_on_jobs(cli, shell, options):
    shell(f"aleco-train log {options} --members 7 --jobs 2")
    cli(*(f"aleco-train other {options} --members {count} --jobs 1" for count in (3, 7, 7)))
    assert_same_networks()
    assert column("log", "member").tolist() == [1] * 7
    assert len(np.unique(column("log", "weights"), axis=0)) == 7
    np.testing.assert_allclose(column("log", "train_error"), errors("log", "train"), rtol=1e-4)


def test_a_member_is_the_last_epoch_of_one_network(cli):
    shutil.copy("log", "first")
    cli("aleco-train first 1", "aleco-train log 50 --start first")
    cli("aleco-train other 50 --start first --members 1")
    np.testing.assert_array_equal(column("log", "weights")[-1:], column("other", "weights"))


def test_other_settings_or_seeds_train_further_members(cli):
    cli("aleco-train log 5 --members 2 --jobs 1")
    assert "iteration 3" in cli("aleco-train log 9 --members 2 --jobs 1").err
    assert column("log", "epochs").tolist() == [5, 5, 9, 9]
    cli("rand-seed other 2", "aleco-train other 5 --members 1")
    assert (column("other", "weights")[0] != column("log", "weights")[0]).all()


def test_members_leave_a_common_start_by_their_own_subsets(cli):
    cli(
        "aleco-train other 10",
        "aleco-train log 1 --members 3 --start other:7 --subset 0.3 --jobs 1",
    )
    steps = column("log", "weights") - column("other", "weights")[6]
    np.testing.assert_allclose(np.linalg.norm(steps, axis=1), 0.3)
    assert len(np.unique(steps, axis=0)) == 3


def test_a_subset_hides_the_other_cases_and_batches_do_not(cli):
    cli("aleco-train log 150 --subset 0.1", "aleco-train other 30 --batch 10 --step 0.1")
    assert errors("log", "train")[-1] > 0.35 > 0.3 > errors("other", "train")[-1]


def test_on_line_training_learns(cli):
    cli("aleco-train log 15 --batch 1 --step 0.1")
    assert json.loads(cli("committee log --json").out)["accuracy"] > 0.45


def test_stops_where_the_gradient_vanishes(cli):
    np.savetxt("line", [[1, 2], [2, 4]])
    cli("net-spec fit 1 1 / io=1", "data-spec fit 1 1 / line .")
    cli("net-gen fit fix -", stdin="2")
    assert "No epoch was added" in cli("aleco-train fit").err


def test_zero_weights_give_way_to_random_ones(cli):
    cli("net-gen log fix 0.5", "aleco-train log 5", "aleco-train other 5")
    np.testing.assert_array_equal(column("log", "weights")[1:], column("other", "weights"))


def test_regression_stores_the_noise_of_its_residuals(cli):
    regression_log(cli, "fit")
    cli("aleco-train fit 300 --step 0.1")
    assert column("fit", "sigmas")[-1, -1] == pytest.approx(0.3, rel=0.25)
    error = column("fit", "train_error")[-1]
    assert column("fit", "sigmas")[-1, -1] == pytest.approx(np.sqrt(2 * error), rel=0.01)


def test_net_mc_continues_with_sigmas_from_the_spread(cli):
    cli("aleco-train log 40", "mc-spec log heatbath hybrid 5 0.01", "net-mc log 41")
    weights, sigmas = column("log", "weights"), column("log", "sigmas")
    assert 0 < abs(weights[-1] - weights[-2]).max() < 0.2
    assert sigmas[-1, 0] == pytest.approx(np.sqrt(np.mean(weights[-2, :25] ** 2)), rel=0.02)
    assert column("log", "logistic_outputs")[-2:].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("model", "targets"),
    [("count", "1 1 +"), ("survival pw-const-hazard 1 3", "1 1"), ("binary", "1 1 2")],
)
def test_other_models_train_by_their_likelihood(cli, model, targets):
    x = np.linspace(-1, 1, 40)
    np.savetxt("cases", np.column_stack([x, x > 0 if model == "binary" else 1 + 5 * (x > 0)]))
    cli(f"net-spec fit {1 + ('pw' in model)} 3 1 / ih=1 bh=1 ho=1 bo=1", f"model-spec fit {model}")
    cli(f"data-spec fit {targets} / cases .")
    if model != "binary":
        assert "--error likelihood" in cli.refused("aleco-train fit")
    cli("aleco-train fit 20 --error likelihood --batch 20 --step 0.1")
    assert column("fit", "train_error")[-1] < 0.9 * column("fit", "train_error")[0]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("log --step nan", "--step"),
        ("log --xi 1.5", "--xi"),
        ("log --subset 50", "--subset"),
        ("log --until-accuracy 41", "--until-accuracy"),
        ("log --stratified", "--subset or --batch"),
        ("log --validation absent", "absent"),
        ("log --start other:4", "no networks"),
        ("log --start fit:0", "other layers"),
        ("fit --until-accuracy 0.5", "class or binary"),
        ("fit --stratified --batch 5", "class or binary"),
        ("bare", "data-spec"),
    ],
)
def test_refusals_name_the_cause_and_leave_the_log(cli, tmp_path, words, cause):
    regression_log(cli, "fit")
    cli("net-spec bare 1 1 / io=1")
    log = tmp_path / words.split()[0]
    before = log.read_bytes()
    assert cause in cli.refused(f"aleco-train {words}")
    assert log.read_bytes() == before


def test_a_start_with_as_many_weights_but_other_connections_is_refused(cli):
    for log, omitted in ("log", 1), ("other", 2):
        gauss5_log(cli, log, f"5 5 / io=1 omit:{omitted}")
    cli("net-gen other")
    assert "other layers or connections" in cli.refused("aleco-train log --start other")


def test_restarts_of_ebl_do_not_count_as_members(cli):
    members = "aleco-train log 2 --jobs 1 --members"
    cli(f"{members} 1", "ebl-train log --method none --cycles 1 --epochs 2", f"{members} 2")
    assert column("log", "member")[column("log", "ebl_run") == 0].sum() == 2
