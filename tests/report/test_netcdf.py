import os
import sys

import numpy as np
import pytest
from scipy import stats

from fbmpy.log import Log
from tests.support.linear_logs import NOISE, add_networks, linear_log

az = pytest.importorskip("arviz")

X = np.random.default_rng(1).normal(size=(30, 2))
Y = 10 * (X @ [1, -1] + NOISE * np.random.default_rng(2).normal(size=30))


def export(cli, words="log"):
    """As an InferenceData or, from ArviZ 1 on, a DataTree. Either keeps its file open."""
    path = os.path.abspath(f"draws{len(os.listdir())}.nc")
    notes = cli(f"net-export {words} {path}").err
    return az.from_netcdf(path), notes


def test_loo_matches_the_exact_answer_for_a_linear_model_in_the_targets_units(cli):
    design = np.column_stack([X, np.ones(30)])
    covariance = np.linalg.inv(design.T @ design / NOISE**2 + np.eye(3))
    mean = covariance @ design.T @ (Y / 10) / NOISE**2
    draws = np.random.default_rng(3).multivariate_normal(mean, covariance, (2, 1000))
    linear_log(cli, X, Y, draws[0], data="cases . / I / x0.1")
    add_networks("log", draws[1], chain=1)
    data, _ = export(cli)

    pointwise = stats.norm.logpdf(Y, 10 * draws @ design.T, 10 * NOISE)
    np.testing.assert_allclose(data.log_likelihood.y, pointwise, atol=1e-4)
    np.testing.assert_allclose(data.observed_data.y, Y)
    np.testing.assert_allclose(data.constant_data.x, X)
    precision = np.linalg.inv(100 * (design @ design.T + NOISE**2 * np.eye(30)))
    left_out = stats.norm.logpdf(precision @ Y / np.diag(precision), 0, np.diag(precision) ** -0.5)
    # Each case's estimate has a variance of about var(log likelihood) / draws.
    error = np.sqrt(pointwise.var(axis=(0, 1)).sum() / 2000)
    loo = az.loo(data)
    estimate = loo.elpd_loo if az.__version__.startswith("0.") else loo.elpd
    assert estimate == pytest.approx(left_out.sum(), abs=5 * error)
    summary = az.summary(data, var_names="io", round_to="none")
    assert summary.loc["io[input 2, target]", "mean"] == pytest.approx(mean[1], abs=0.02)


def test_the_warm_up_stays_apart_and_the_statistics_have_arvizs_names(cli):
    linear_log(cli, X, Y, [[0, 0, 0]], "real 0.5:2")
    cli("mc-spec log auto 20 20", "net-mc log 61 --chains 2 --jobs 1")
    data, _ = export(cli)
    assert data.posterior.noise.shape == (2, 40) and data.warmup_posterior.noise.shape == (2, 20)
    assert data.sample_stats.iteration.min() > data.warmup_sample_stats.iteration.max()
    assert data.sample_stats.diverging.dtype == bool
    with Log("log") as log:
        rejections = log.chains[1].read("rejection_rate")[-40:]
    np.testing.assert_allclose(data.sample_stats.acceptance_rate[1], 1 - rejections)
    assert np.isfinite(az.summary(data, round_to="none").r_hat).all()
    thinned, _ = export(cli, "log %10 --chain 1 --no-likelihood")
    assert thinned.sample_stats.iteration.values.tolist() == [[30, 40, 50, 60]]
    assert thinned.posterior.chain == 1 and not hasattr(thinned, "log_likelihood")
    assert "warm-up" in cli.refused("net-export log 5:10 draws.nc")


def test_every_kind_of_group_has_named_dimensions(cli):
    groups = "ti=1 ih0=1:2:2 omit:2 bh0=1 ah0=3 h0h1=1:2 'config:1 1 1 2 1 2' h1o=1:2:2 io=1"
    cli(f"net-spec log 3 2 1 4 / {groups}", "model-spec log class", "net-gen log 3")
    data, notes = export(cli)
    assert {name: array.dims[2:] for name, array in data.posterior.items()} == {
        "ti": ("input",),
        "sigma_ih0": (),
        "sigma_ih0_by_input": ("ih0_input",),
        "ih0": ("ih0_input", "hidden0"),
        "bh0": ("hidden0",),
        "sigma_ah0": ("hidden0",),
        "sigma_h0h1": (),
        "h0h1": ("h0h1_parameter",),
        "sigma_h1o": (),
        "sigma_h1o_by_unit": ("hidden1",),
        "h1o": ("hidden1", "output"),
        "io": ("input", "output"),
    }
    assert data.posterior.ih0_input.values.tolist() == ["input 1", "input 3"]
    assert "no training cases" in notes and "Not all these networks were sampled" in notes


def test_unequal_chains_keep_their_ends_and_cases_without_targets_are_left_out(cli):
    linear_log(cli, X[:3], [[1, 2], [3, 4], [5, 6]], np.arange(18).reshape(3, 3, 2), outputs=2)
    add_networks("log", np.zeros((2, 6)), chain=1)
    data, notes = export(cli)
    assert "last 2 draws" in notes and data.posterior.bo[0].values.tolist() == [[10, 11], [16, 17]]
    with open("gaps", "w") as file:
        file.write("1 1 1\n2 2 ?\n3 3 3\n")
    linear_log(cli, X, Y, [[0, 0, 0]], data="gaps .", path="other")
    assert export(cli, "other")[0].log_likelihood.case.values.tolist() == [1, 3]


def test_a_missing_extra_is_one_line(cli, monkeypatch):
    linear_log(cli, X, Y, [[0, 0, 0]])
    monkeypatch.setitem(sys.modules, "h5netcdf", None)
    assert "pip install arviz h5netcdf" in cli.refused("net-export log draws.nc")
