import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import fbmpy
from fbmpy.cli.main import run
from fbmpy.run.fitting import deployment
from tests.support.linear_logs import add_networks, linear_log
from tests.support.tables import houses, parse_csv, strict_json, write_table

TRAIN = houses(300, 1)[0]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deployed")
    write_table(folder / "t.csv", TRAIN)
    write_table(folder / "new.csv", houses(500, 2)[0])
    table, log, small = (str(folder / name) for name in ("t.csv", "log", "small"))
    options = "--target price --hidden 4 --iterations 100 --chains 2 --jobs 1 --cv 2"
    assert run(["net-fit", table, log, *options.split()]) == 0
    assert run(["net-export", "--model", log, small, "--draws", "40"]) == 0
    return folder


@pytest.fixture
def here(cli, made, tmp_path):
    shutil.copytree(made, tmp_path, dirs_exist_ok=True)


def test_the_model_scores_and_explains_as_the_log_does(cli, here):
    whole, small = (
        strict_json(cli(f"net-apply {n} new.csv --score").out) for n in ("log", "small")
    )
    assert small == pytest.approx(whole, rel=0.02) and small["rmse"] != whole["rmse"]
    assert small["baseline_rmse"] == whole["baseline_rmse"]  # only its quantiles are rounded
    for columns in "", "TOWN area":
        assert cli(f"net-effects small {columns}").out == cli(f"net-effects log {columns}").out
    printed = parse_csv(cli("net-apply small new.csv").out)
    with fbmpy.open_log("small") as model:
        found = model.predict(houses(500, 2)[0], [0.95])
        assert model.read("weights").shape[:2] == (1, 40)
    assert found.mean[:, 0] == pytest.approx(printed["mean"], rel=1e-5)
    assert found.quantiles[0, :, 0] == pytest.approx(printed["q95"], rel=1e-5)


def test_it_holds_no_cases_and_no_trace_of_them(here):
    with h5py.File("small") as file:
        assert "data" not in file
    whole, small = Path("log").read_bytes(), Path("small").read_bytes()
    prices = [price.tobytes() for price in TRAIN["price"]]
    assert all(price in whole for price in prices) and not any(price in small for price in prices)
    with pytest.raises(fbmpy.UserError, match="no 'train' cases"):
        fbmpy.open_log("small").cases()


def test_as_many_networks_are_kept_as_there_is_room_for(cli, here, monkeypatch):
    monkeypatch.setattr(deployment, "USUAL_BYTES", 40_000)
    cli("net-export --model log small")
    assert 36_000 < os.path.getsize("small") < 60_000  # with HDF5's own few pages
    assert not Path("small.bak").exists()


def test_columns_beyond_the_room_for_effects_are_sent_to_the_log(cli, here, monkeypatch):
    monkeypatch.setattr(deployment, "MOST_EXPLAINED", 2)
    cli("net-export --model log small")
    assert "holds no effects of 'door'" in cli.refused("net-effects small door")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("net-mc small 300", "is an exported model"),
        ("net-diag small", "is an exported model"),
        ("net-report small page.html", "is an exported model"),
        ("net-export --model small log", "is an exported model"),
        ("net-export --model log log", "not overwritten"),
        ("net-export --model log t.csv", "would not be a .csv"),
        ("net-export --model log absent/small", "absent"),
        ("net-export log draws.nc --draws 5", "only with --model"),
    ],
)
def test_misuse_gets_one_line_and_loses_nothing(cli, here, line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in cli.refused(line)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_any_log_can_be_exported_for_net_pred(cli):
    x = np.arange(5.0)[:, None]
    linear_log(cli, x, x, [[9, 9], [1, 0], [2, 1]], data="cases . / x2 / +3x-0.1")
    cli("net-export --model log 2: small")
    assert cli("net-pred rnb small / cases .").out == cli("net-pred rnb log 2: / cases .").out


def test_a_copy_without_data_predicts_rightly_or_refuses(cli, here):
    cli("log-copy -D log 30: bare", "log-copy bare 40: barer")
    inputs = fbmpy.open_log("log").cases()[0]
    for name in "bare", "barer":
        for use in fbmpy.open_log(name).predict, fbmpy.open_log(name).predict_draws:
            with pytest.raises(fbmpy.UserError, match="log-copy -D"):
                use(inputs)
    assert "log-copy -D" in cli.refused("net-apply bare new.csv")
    with h5py.File("bare") as file:
        assert "data" not in file  # nor the held-out predictions
    linear_log(cli, [[1.0], [2.0]], [1, 2], [[2, 1]])
    cli("log-copy -D log 1: plain")
    assert fbmpy.open_log("plain").predict([[3.0]]).mean == pytest.approx(7)


@pytest.mark.parametrize(
    "net", ["1 2 1 / ih=x0.2:0.5:1 bh=0.1:0.5 ho=x0.3:0.5 bo=3", "1 1 / io=0.1:0.5:1 bo=3"]
)
def test_the_first_releases_copy_of_a_fit_is_refused_too(cli, net):
    Path("cases").write_text("1 20\n2 40\n3 70\n")
    cli(f"net-spec log {net}", "model-spec log real 1", "data-spec log 1 1 / cases . / +@x@ / +@x@")
    cli("mc-spec log auto 2", "net-mc log 6", "log-copy -D log 3: bare")
    with h5py.File("bare", "r+") as file:
        del file["specs/dropped_data"]  # which that release did not write
    with pytest.raises(fbmpy.UserError, match="log-copy -D"):
        fbmpy.open_log("bare").predict([[2.0]])


def test_a_configured_network_takes_its_connections_along(cli):
    Path("cases").write_text("1 2 0\n3 5 0\n")
    Path("shared").write_text("1 1 1  2 1 1\n")
    cli("net-spec log 2 1 / io=1 config:shared bo=1", "model-spec log real 1")
    cli("data-spec log 2 1 / cases .")
    add_networks("log", [[2, 1]])
    cli("net-export --model log small")
    assert [*map(float, cli("net-pred nb small / cases").out.split())] == [7, 17]
