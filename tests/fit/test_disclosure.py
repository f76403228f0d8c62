"""What files that are made from a private table give away."""

import json
import re
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fbmpy.blurring import blurred
from fbmpy.log import Log
from tests.support.fits import inputs
from tests.support.pages import Page


def clinic(rng):
    names = np.repeat([f"Patient{n}x" for n in range(100)], 3)
    table = pd.DataFrame({"name": names, "salary": np.exp(11 + rng.normal(size=300)).round(2)})
    table["ward"] = ["Annexe"] * 2 + ["Boiler"] * 3 + [*rng.choice(["North", "South"], 295)]
    table["flag"] = ["Secret"] * 2 + ["usual"] * 298
    table["y"] = (500 * np.log(table.salary) + 100 * rng.normal(size=100).repeat(3)).round(3)
    table.loc[7, "y"], table.loc[9, "salary"] = 87654321.25, 912345678.5
    return table


def test_exports_hold_no_rare_label_and_no_rows_value(fit, cli, rng):
    table = clinic(rng)
    fit(table, "--cv 2 --iterations 14")
    said = cli("net-export --model log model.onnx", "net-export --model log small").err
    assert "100 of 'name', 2 of 'ward', 1 of 'flag'" in said
    values = np.concatenate([table.salary, table.y])
    for name in "small", "model.onnx":
        held = Path(name).read_bytes()
        assert not re.search(b"(?i)Patient|Annexe|Boiler|Secret", held)
        assert b"North" in held
        assert not any(each.tobytes() in held for each in values)
    with Log("small") as log:
        text = json.dumps([log.spec(name) for name in log.stored_specs])
    numbers = np.array(re.findall(r"\d+\.?\d*(?:e-?\d+)?", text), float)
    assert not np.isclose(numbers[:, None], values, rtol=1e-7).any()

    cli("net-report log page.html")
    page = Page("page.html")
    assert not re.search("Patient|Annexe|Boiler|Secret", page.text + str(page.figures))

    cli("net-export --model log whole --rare-labels")
    assert b"Patient7x" in Path("whole").read_bytes()
    pd.testing.assert_frame_equal(
        fit.ask("net-apply whole new.csv", table[10:]), fit.predict(table[10:]), rtol=1e-4
    )


@pytest.mark.parametrize("options", ["", "--treatment ward", "--event died"])
def test_unnamed_labels_change_places_and_nothing_else(fit, cli, rng, options):
    table = inputs(rng, 240, 1).assign(died=1 - (np.arange(240) % 9 == 0))
    table["ward"] = [*np.repeat([*"abcdefghij"], 4), *rng.choice(["North", "South"], 200)]
    table["shop"] = [
        *rng.choice(["big", "bigger"], 120),
        *np.repeat([f"s{n}" for n in range(40)], 3),
    ]
    table["y"] = np.exp(
        table.x0 + pd.factorize(table.ward)[0] % 3 + pd.factorize(table.shop)[0] % 2
    )
    fit(table, f"--iterations 14 {options}").cli("net-export --model log small")
    common = table[40:120]
    pd.testing.assert_frame_equal(
        fit.ask("net-apply small new.csv", common), fit.predict(common), rtol=1e-3
    )
    for name, labels in ("ward", [*"abcdefghij"]), ("shop", sorted(f"s{n}" for n in range(40))):
        rows = common[:1].merge(pd.Series(labels, name="label"), "cross")
        unnamed = [f"(rare label {n + 1})" for n in range(len(labels))]
        own = fit.predict(rows.assign(**{name: labels})).q50
        found = fit.ask("net-apply small new.csv", rows.assign(**{name: unnamed})).q50
        assert sorted(found) == pytest.approx(sorted(own), rel=1e-3)
        assert np.isclose(found, own, rtol=1e-4).mean() < 0.5


def test_blurring_keeps_common_values_and_the_range(rng):
    values = np.r_[[99.99] * 5, np.exp(5 + rng.normal(size=200)).round(2)]
    found = blurred(values)
    assert [*found[:5]] == [99.99] * 5
    assert not (found[5:] % 5).any()
    assert values.min() <= found.min() < found.max() <= values.max()
    assert found == pytest.approx(values, rel=0.1, abs=20)


@pytest.mark.parametrize("mode", [0o600, 0o640])
def test_files_are_as_private_as_their_sources(cli, rng, mode):
    inputs(rng, 30).assign(y=rng.normal(size=30)).to_csv("t.csv", index=False)
    Path("t.csv").chmod(mode)
    Path("draws.nc").touch(0o644)
    cli(
        "net-fit t.csv log --target y --iterations 6",
        "log-copy log : copy",
        "net-export log draws.nc",
        "net-export --model log small",
        "net-export --model log model.onnx",
        "net-report log page.html",
        "net-apply log t.csv --out found.xlsx",
    )
    assert {stat.S_IMODE(each.stat().st_mode) for each in Path().glob("[!.]*")} == {mode}


def test_control_characters_stay_inert(cli, rng):
    odd = "a\x1b[2J\x07\x9b\u202eb"
    table = pd.DataFrame({odd: rng.choice([odd, "c", "d"], 60), "x": rng.normal(size=60)})
    table[f"y{odd}"] = rng.choice([odd, "plain"], 60)
    table.to_csv("t.csv", index=False)
    lines = [
        f"net-fit t.csv log --target 'y{odd}' --cv 2 --iterations 8",
        f"net-apply log t.csv --keep '{odd}'",
        f"net-apply log t.csv --total --by '{odd}'",
        "net-apply log t.csv --score",
        "net-effects log",
        "net-explain log t.csv",
        "net-suggest log --batch 3",
        "net-diag log",
        "net-display log",
        "log-records log",
        "net-export --model log small",
        "net-report log page.html",
    ]
    printed = [text for line in lines for text in vars(cli(line)).values()]
    printed += [Path("page.html").read_text(), cli.refused("net-effects log other")]
    assert not re.search("[\x1b\x07\x9b\u202e]", "".join(printed))
    assert r"a\x1b[2J" in printed[2]
