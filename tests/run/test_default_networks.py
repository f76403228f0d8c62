"""Which iterations readers take when they get no range, whichever writers made the log."""

import pytest

from fbmpy import open_log

AUTO = "mc-spec log auto 4 5", "net-mc log 30 --chains 2 --jobs 1"
HYBRID = "mc-spec log heatbath hybrid 3 0.1"
MEMBERS = "aleco-train log 3 --members 2 --jobs 1"
EBL = "ebl-train log --restarts 2 --cycles 2 --epochs 5 --jobs 1"


@pytest.fixture
def specified(cli, tmp_path):
    (tmp_path / "cases").write_text(cli("gen-gauss5 30").out)
    cli(
        "net-spec log 5 2 5 / ih=0.5:1 bh=0.5 ho=0.5:1",
        "model-spec log class",
        "data-spec log 5 1 5 / cases . cases .",
    )


@pytest.mark.parametrize(
    ("writers", "span"),
    [
        (["aleco-train log 6"], "6"),
        (["net-gd log 6 / 0.1 batch"], "6"),
        (["net-gen log 3", MEMBERS], "4:5"),
        ([EBL], "1:4%2"),
        ([MEMBERS, EBL], "3:6%2"),
        ([MEMBERS, "net-gd log 6 / 0.1 batch"], "6"),
        (["aleco-train log 6", HYBRID, "net-mc log 9"], "7:9"),
        (["net-gen log 3", HYBRID, "net-mc log 9"], "4:9"),
        ([*AUTO, "aleco-train log 6"], "36"),
        (AUTO, "5:30"),
    ],
)
def test_readers_take_the_latest_runs_results(cli, specified, writers, span):
    cli(*writers)
    for reader in "net-pred bn log {}", "net-eval log {} / cases":
        assert cli(reader.format("")).out == cli(reader.format(span)).out
    with open_log("log") as default, open_log("log", span) as ranged:
        assert default.read("iteration").tolist() == ranged.read("iteration").tolist()


def test_net_eval_says_why_there_is_nothing_to_evaluate(cli, specified):
    assert "no networks yet" in cli.refused("net-eval log / cases")
    cli("net-mc log 2")
    assert "still in its warm-up" in cli.refused("net-eval log / cases")
