"""What commit 142274f stored of format1/table.csv, and what it predicted for the first rows.

Each log is of `net-fit --hidden 2 --iterations 6 --chains 1`, and is named after its target.
"""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fbmpy.log import Log
from tests.support.tables import parse_csv

STORED = Path(__file__).with_name("format1")
LOGS = "price", "cost", "grade", "claims", "days"
FIRST_ROWS = "".join((STORED / "table.csv").read_text().splitlines(keepends=True)[:9])


@pytest.mark.parametrize("name", [*LOGS, "export"])
def test_it_predicts_what_it_did(cli, name):
    found = parse_csv(cli(f"net-apply {STORED / name}.h5 -", stdin=FIRST_ROWS).out)
    expected = parse_csv((STORED / f"{name}.csv").read_text())
    assert [*found] == [*expected] and found.pop("class", 0) == expected.pop("class", 0)
    np.testing.assert_allclose([*found.values()], [*expected.values()], rtol=2e-4)


@pytest.mark.parametrize("name", LOGS)
def test_its_log_continues_and_keeps_its_rows(cli, name):
    shutil.copyfile(STORED / f"{name}.h5", "log")
    cli("net-mc log 9", "net-effects log town", "net-export --model log model")
    with Log(STORED / f"{name}.h5") as old, Log("log") as new:
        before, after = (log.chains[0].read("weights") for log in (old, new))
    assert (after[:6] == before).all() and len(after) == 9
    assert np.isfinite(after).all() and (after[-1] != before[-1]).all()


@pytest.mark.filterwarnings("ignore")  # of scikit-learn's version
def test_its_estimator_predicts_what_it_did():
    model, expected = pickle.loads((STORED / "regressor.pickle").read_bytes())
    rows = pd.read_csv(STORED / "table.csv")[["size", "town", "when"]][:8]
    assert model.predict(rows) == pytest.approx(expected, rel=1e-9)
