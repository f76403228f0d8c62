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
