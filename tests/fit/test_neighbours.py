"""Rows come in tight clumps, each with a level of its own that no smooth function can follow."""

import pickle

import h5py
import numpy as np
import pandas as pd
import pytest

import fbmpy
from fbmpy.predict.neighbours import NEAREST, Neighbours
from fbmpy.sklearn import BayesianMLPRegressor
from tests.support.tables import parse_csv, strict_json

CLUMPS, NOISE = 4500, 0.5  # the networks learn them only in part
CENTRES, LEVELS = np.split(np.random.default_rng(0).normal(size=(2 * CLUMPS, 5)), [4], axis=1)
QUICK = "--target y --iterations 30 --chains 2 --jobs 1"


def rows(clumps, seed, shared=1.0):
    generator = np.random.default_rng(seed)
    x = CENTRES[clumps] + generator.normal(0, 0.003, (len(clumps), 4))
    y = x[:, 0] + shared * LEVELS[clumps, 0] + generator.normal(0, NOISE, len(clumps))
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def scores(cli, table, log="log"):
    table.to_csv("new.csv", index=False)
    return strict_json(cli(f"net-apply {log} new.csv --score").out)


def fit(cli, table, options=""):
    table.to_csv("t.csv", index=False)
    return cli(f"net-fit t.csv log {QUICK} {options}").out


SEEN, NEW = np.arange(CLUMPS), np.arange(CLUMPS, 2 * CLUMPS)


def test_with_few_points_it_is_the_whole_gaussian_process():
    generator = np.random.default_rng(0)
    near, queries = generator.normal(size=(NEAREST, 3)), generator.normal(size=(5, 3))
    points, residuals = (
        np.r_[near, 1000 + generator.normal(size=(300, 3))],
        generator.normal(size=(316, 1)),
    )
    order = generator.permutation(316)
    process = Neighbours(np.eye(3), points[order], residuals[order], 0.7, 2)
    moves, explained = process.conditioned(process.surroundings(queries, process.nearest(queries)))
    among, shared = (
        2 * np.exp(-np.linalg.norm(each[:, None] - points, axis=2) / 0.7)
        for each in (points, queries)
    )
    weights = shared @ np.linalg.inv(among + np.eye(316))
    np.testing.assert_allclose(moves, weights @ residuals, atol=1e-9)
    np.testing.assert_allclose(explained, (weights * shared).sum(axis=1) / 3, atol=1e-9)


def test_a_known_clump_is_predicted_as_by_the_true_model_and_a_new_one_keeps_its_doubt(cli):
    assert "use the nearest too" in fit(cli, rows(SEEN.repeat(2), 1))
    seen, new = scores(cli, rows(SEEN, 2)), scores(cli, rows(NEW, 3))
    assert seen["rmse"] < 1.1 * np.sqrt(NOISE**2 + 1 / (1 + 2 / NOISE**2))
    assert new["rmse"] < 1.1 * np.hypot(1, NOISE)
    assert new["coverage"] == pytest.approx(0.9, abs=0.04)
    assert 0.88 < seen["coverage"] < 0.96
    assert seen["log_prob"] > new["log_prob"] + 0.4  # the true model's differ by 0.62
    applied = parse_csv(cli("net-apply log new.csv").out)["mean"]
    with fbmpy.open_log("log") as log:
        np.testing.assert_allclose(log.predict(rows(NEW, 3)).mean[:, 0], applied, atol=0.01)


@pytest.mark.parametrize("edges", [[0], [-1, 1]])
def test_classes_gain_too(cli, edges):
    def classes(table):
        return table.assign(y=[f"c{n}" for n in np.searchsorted(edges, table.y)])

    fit(cli, classes(rows(SEEN.repeat(2), 1)))
    cli("net-export --model log alone")
    found, alone = (scores(cli, classes(rows(SEEN, 2)), log) for log in ("log", "alone"))
    assert found["brier"] < 0.9 * alone["brier"] and found["log_prob"] > alone["log_prob"]


@pytest.mark.parametrize(
    ("shared", "options"), [(0, ""), (1, "--no-neighbours"), (1, "--hidden 4")]
)
def test_they_are_not_used_without_evidence_or_against_a_wish(cli, shared, options):
    assert "nearest" not in fit(cli, rows(SEEN.repeat(2), 1, shared), options)


def test_an_export_or_a_pickle_holds_the_rows_only_if_asked_to(cli):
    fit(cli, table := rows(SEEN.repeat(2), 1))
    assert "by the networks alone" in cli("net-export --model log alone").err
    assert "holds each training row" in cli("net-export --model log whole --neighbours").err
    with h5py.File("alone") as file:
        assert "data" not in file
    alone, whole, log = (scores(cli, rows(SEEN, 2), it)["rmse"] for it in ("alone", "whole", "log"))
    assert whole == pytest.approx(log, rel=1e-3) and alone > 1.3 * log
    for wanted in False, True:
        model = BayesianMLPRegressor(
            iterations=30, chains=2, **{"neighbours": True} if wanted else {}
        )
        model = pickle.loads(pickle.dumps(model.fit(table.drop(columns="y"), table.y)))
        new = rows(SEEN, 2)
        assert (np.std(model.predict(new.drop(columns="y")) - new.y) < 0.75) == wanted


def test_after_more_sampling_the_residuals_are_those_of_the_new_networks(cli):
    rows(SEEN.repeat(2), 1).to_csv("t.csv", index=False)
    cli("net-fit t.csv log --target y --iterations 1 --chains 2 --jobs 1")
    with h5py.File("log", "r+") as file:  # as if its networks had been far worse
        file["data/train/neighbours_residuals"][:] += 5
        del file["checksums"]
    assert scores(cli, rows(SEEN, 2))["rmse"] > 2
    cli("net-mc log 30 --jobs 1")
    assert scores(cli, rows(SEEN, 2))["rmse"] < 0.7
