"""Commands given in the wrong order, with empty words, or with closed streams."""

from pathlib import Path

import pytest

from tests.support.trained import regression_log


def test_draws_from_the_prior_cannot_pass_for_a_posterior(cli):
    Path("cases").write_text("1 2\n2 3\n")
    cli("net-spec log 1 1 / io=1", "model-spec log real 1")
    assert "draws from the prior" in cli("net-mc log 2").err
    before = Path("log").read_bytes()
    assert "sampled without these data" in cli.refused("data-spec log 1 1 / cases .")
    assert Path("log").read_bytes() == before


def test_data_may_follow_a_generated_network(cli):
    Path("cases").write_text("1 2\n2 3\n")
    cli("net-spec log 1 1 / io=1", "model-spec log real 1", "net-gen log")
    assert "prior" not in cli("data-spec log 1 1 / cases .", "net-mc log 2").err


@pytest.mark.parametrize("option", ["--validation", "--start"])
def test_an_empty_name_is_not_taken_for_no_option(cli, option):
    regression_log(cli, "log")
    assert "need a file's name" in cli.refused(f"aleco-train log 2 {option} ''")


def test_closed_streams_act_as_the_null_device(cli, shell):
    regression_log(cli, "log")
    assert not shell("net-gen log 1 <&- >&-; net-mc log 3 2>&-").stderr
    assert cli("log-last log").out.split()[-1] == "3"


def test_a_huge_number_is_called_too_large(cli):
    regression_log(cli, "log")
    assert "too large" in cli.refused(f"net-mc log {10**18}")
    assert "at most" in cli.refused("aleco-train log --step 1e308")


def test_net_mc_says_how_far_a_trainer_has_taken_the_log(cli):
    regression_log(cli, "log")
    assert "its last iteration is 7" in cli("aleco-train log 7", "net-mc log 5").err


def test_a_chain_left_in_mid_anneal_draws_a_warning_whose_advice_works(cli):
    regression_log(cli, "log")
    moves = "heatbath hybrid 2 0.1"
    assert not cli("mc-temp-sched log 0.1 0.5", f"mc-spec log AIS {moves}", "net-mc log 4").err
    assert "log-copy -b" in cli(f"mc-spec log {moves}", "net-mc log 5").err
    assert not cli("log-copy -b log 5 new", "net-mc new 6").err
    assert float(cli("net-tbl i new 6:").out) == 1
