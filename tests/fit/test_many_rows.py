"""Tables too large to hold expanded, or to load for a look, are here made small by the limits."""

import numpy as np
import pytest

from fbmpy.log import Log
from fbmpy.run.stored import cases
from fbmpy.run.stored.names import load_table_spec
from fbmpy.run.stored.network import load_layout
from tests.support.pages import Page
from tests.support.tables import parse_csv, strict_json, write_table

QUICK = "--target y --iterations 25 --chains 2 --jobs 1"


def shops(rows, seed):
    generator, levels = np.random.default_rng(seed), np.random.default_rng(0).normal(size=1500)
    shop, x = generator.integers(1500, size=rows), generator.normal(size=rows)
    y = levels[shop] + np.abs(x) + generator.normal(0, 0.5, rows)
    return {"shop": [f"S{n}" for n in shop], "x": x, "y": y}


def test_thousands_of_labels_are_shrunk_as_well_as_by_the_true_model(cli, monkeypatch):
    write_table("t.csv", train := shops(6000, 1))
    write_table("new.csv", new := shops(4000, 2))
    with monkeypatch.context() as patch:
        patch.setattr("fbmpy.net.transforms.CACHED_VALUES", 0)
        cli("net-fit t.csv log --target y --jobs 1")
    seen, unseen = ([int(name[1:]) for name in each["shop"]] for each in (train, new))
    sums = np.bincount(seen, train["y"] - np.abs(train["x"]), 1500)
    best = (sums / (np.bincount(seen, minlength=1500) + 0.25))[unseen] + np.abs(new["x"])
    scores = strict_json(cli("net-apply log new.csv --score").out)
    assert scores["rmse"] < 1.03 * np.sqrt(np.mean((best - new["y"]) ** 2))
    assert scores["coverage"] == pytest.approx(0.9, abs=0.025)
    with Log("log") as log:
        assert log.array("train/inputs").shape == (6000, 2)


def test_the_printed_script_repeats_a_fit_with_embeddings_and_a_date(cli, shell):
    columns = shops(300, 1) | {"day": np.datetime64("2020-01-01") + 3 * np.arange(300)}
    write_table("t.csv", columns | {"shop": [name[:3] for name in columns["shop"]]})
    shell(script := cli(f"net-fit t.csv log.h5 {QUICK} --commands").out)
    assert "tables:" in script and "ai=2 widths:" in script
    assert cli("net-display -P log.h5").out == cli("net-display -P log-manual.h5").out


def embeddings(path, place):
    """By label, in a row of the first chain."""
    with Log(path) as log:
        ((_, own),) = load_layout(log).tables()
        labels = load_table_spec(log).columns[0].inputs[0].labels
        weights = log.chains[0].read("weights")[place, own]
    return dict(zip(labels, weights.reshape(len(labels), -1).tolist(), strict=True))


def test_a_start_carries_embeddings_over_by_their_labels(cli):
    columns = shops(4000, 1)
    write_table("t.csv", columns)
    cli(f"net-fit t.csv old {QUICK}")
    write_table("more.csv", columns | {"shop": ["A new one", *columns["shop"][1:]]})
    cli("net-fit more.csv log --target y --start old --iterations 1 --chains 1")
    first, last = embeddings("log", 0), embeddings("old", -1)
    assert first.keys() - last.keys() == {"A new one"}
    assert len(shared := first.keys() & last.keys()) > 1000
    assert all(first[label] == last[label] for label in shared)


def test_a_look_at_a_large_table_reads_a_sample_and_counts_all(cli, monkeypatch):
    write_table("t.csv", shops(4000, 1))
    cli(f"net-fit t.csv log {QUICK} --drop shop")
    with monkeypatch.context() as patch:  # finely, lest interpolation cut the corner at 0
        patch.setattr("fbmpy.run.inspection.effects.POINTS", 400)
        whole = parse_csv(cli("net-effects log").out)
    monkeypatch.setattr(cases, "MOST_SAMPLED", 1000)
    monkeypatch.setattr("fbmpy.log.stored.BLOCK_BYTES", 4096)
    with Log("log") as log:
        sample = cases.load_sample(log, "train")
        assert len(sample.cases) == 1000
        np.testing.assert_array_equal(sample.cases.inputs, log.array("train/inputs")[sample.rows])
    whole_array = Log.array
    monkeypatch.setattr(
        Log, "array", lambda log, name: None if "inputs" in name else whole_array(log, name)
    )
    some = parse_csv(cli("net-effects log").out)
    expected = np.interp(some["value"], whole["value"], whole["mean"])
    assert some["mean"] == pytest.approx(expected, abs=0.05)
    cli("net-report log page.html", "net-export --model log small")
    assert "4,000" in Page("page.html").text
