import json

import numpy as np
import pytest
from scipy.special import expit

from fbmpy.log import LogWriter
from tests.support.trained import (
    column,
    gauss5_log,
    reference_outputs,
    regression_log,
    write_gauss5,
)


@pytest.fixture(autouse=True)
def members(cli):
    write_gauss5(cli)
    gauss5_log(cli, "log")
    cli("aleco-train log --members 6 --validation valid --subset 0.5 --jobs 1")


def committee(cli, words):
    return json.loads(cli(f"committee {words} --json").out)


def iterations(result):
    return [member["iteration"] for member in result["members"]]


def test_scores_match_the_reference(cli):
    test = np.loadtxt("test")
    votes, labels = expit(reference_outputs("log", test[:, :5])), test[:, 5]
    votes /= votes.sum(axis=2, keepdims=True)
    alone = (votes.argmax(axis=2) == labels).mean(axis=1)
    right = votes.cumsum(axis=0).argmax(axis=2) == labels
    result = committee(cli, "log --curve")
    assert result["accuracy"] == pytest.approx(right[-1].mean())
    assert result["curve"] == pytest.approx(right.mean(axis=1))
    assert result["member_mean"] == pytest.approx(alone.mean())
    assert result["member_sd"] == pytest.approx(alone.std(ddof=1))
    assert result["class_accuracy"] == pytest.approx(
        [right[-1, labels == c].mean() for c in range(5)]
    )
    assert f"{right[-1].mean():.2%}" in cli("committee log").out


@pytest.mark.parametrize("rank", ["validation", "train"])
def test_ranks_by_stored_errors(cli, rank):
    result = committee(cli, f"log --rank {rank} --size 4")
    assert iterations(result) == (np.argsort(column("log", f"{rank}_error"))[:4] + 1).tolist()
    assert not result["leaks_test_set"]
    assert "leak" not in cli(f"committee log --rank {rank}").out


def test_ranking_by_test_score_is_labelled(cli):
    result = committee(cli, "log --rank test")
    scores = [member["accuracy"] for member in result["members"]]
    assert scores == sorted(scores, reverse=True) and result["leaks_test_set"]
    assert "leaks the test set" in cli("committee log --rank test").out


def test_ranks_finished_restarts_by_evidence_across_logs(cli):
    gauss5_log(cli, "restarts")
    network = {name: column("log", name)[0] for name in ("weights", "sigmas")}
    with LogWriter("restarts") as writer:
        for iteration, (member, evidence) in enumerate([(0, 9), (1, -5), (1, 2), (0, 8)], 1):
            row = {"iteration": iteration, "member": member, "evidence": float(evidence)}
            writer.append(0, network | row)
    assert iterations(committee(cli, "restarts --rank evidence")) == [3, 2]
    assert iterations(committee(cli, "restarts 1:2 restarts 4 --rank evidence")) == [1, 4, 2]
    assert "of log has no evidence" in cli.refused("committee restarts log --rank evidence")


def test_pools_members_last_networks_and_draws(cli):
    for log in "one", "draws":
        gauss5_log(cli, log)
    cli("aleco-train one 12", "net-gen draws 2")
    assert iterations(committee(cli, "log 5: one draws")) == [5, 6, 12, 1, 2]
    assert iterations(committee(cli, "draws one --rank train --size 1")) == [12]
    assert committee(cli, "one")["member_sd"] is None


def test_other_test_cases_follow_a_slash(cli):
    assert committee(cli, "log / valid .")["cases"] == 30
    assert "targets" in cli.refused("committee log / valid")


def test_regression_error_is_in_the_targets_own_units(cli):
    regression_log(cli, "fit", transforms="/ I / x10")
    cli("aleco-train fit 50 --members 3 --jobs 1")
    test = np.loadtxt("curve")[80:]
    predictions = reference_outputs("fit", test[:, :1]).mean(axis=0)[:, 0] / 10
    expected = np.sqrt(np.mean((predictions - test[:, 1]) ** 2))
    assert committee(cli, "fit")["rmse"] == pytest.approx(expected, rel=1e-4)
    regression_log(cli, "raw")
    cli("aleco-train raw 1")
    assert "transform" in cli.refused("committee fit raw")
    assert "differ" in cli.refused("committee fit log")


def test_binary_accuracy_leaves_out_missing_targets(cli, tmp_path):
    (tmp_path / "bits").write_text("-1 0\n-2 1\n1 1\n2 1\n3 ?\n")
    cli("net-spec bit 1 1 / io=1", "model-spec bit binary", "data-spec bit 1 1 2 / bits . bits .")
    cli("net-gen bit fix -", stdin="1")
    result = committee(cli, "bit 0")
    assert result["accuracy"] == 0.75
    assert result["class_accuracy"] == pytest.approx([1, 2 / 3])
