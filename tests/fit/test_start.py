"""net-fit --start, and logs of every kind of case as ordinary logs."""

import numpy as np
import pytest

import fbmpy
from tests.support.tables import houses, write_table
from tests.support.trained import column

QUICK = "--chains 2 --jobs 1"


def test_the_first_networks_predict_as_the_earlier_fits_last_do(cli):
    table = houses(240, 1)[0]
    old = {name: values[:200] for name, values in table.items()}
    write_table("old.csv", old)
    cli(f"net-fit old.csv log --target price --hidden 5 --iterations 20 --likelihood real {QUICK}")
    before = fbmpy.open_log("log", "20").predict_draws(old)

    # The columns move, one is new, and so is a category.
    table["town"] = [*table["town"][:-3], *["Aaland"] * 3]
    write_table("new.csv", {"more": np.cos(np.arange(240)), **dict(reversed(table.items()))})
    fit = f"net-fit new.csv log --target price --iterations 8 --likelihood real {QUICK}"
    assert "of the weights start from log" in cli(f"{fit} --start log").out
    after = fbmpy.open_log("log", "0").predict_draws(old | {"more": np.zeros(200)})
    assert np.std(after - before) < 0.15 * before.std()
    assert fbmpy.open_log("log").draws.keys() == fbmpy.open_log("log.bak").draws.keys()


def test_a_start_must_be_a_fit_of_the_same_target(cli):
    write_table("t.csv", houses(40, 1)[0])
    cli(
        f"net-fit t.csv old --target area --hidden 2 --iterations 2 {QUICK}",
        "net-spec bare 1 1 / io=1",
    )
    for start, message in ("old", "predicts 'area'"), ("bare", "that net-fit made"), ("no", "no"):
        assert message in cli.refused(f"net-fit t.csv log --target price --start {start}")


@pytest.mark.parametrize(
    "options",
    ["--weights w --exposure e", "--weights w --event d --exact", "--weights w --start old"],
)
def test_the_printed_commands_make_the_same_draws_and_every_command_reads_the_log(cli, options):
    generator = np.random.default_rng(0)
    x, e, w = generator.normal(size=60), generator.random(60), generator.integers(7, size=60)
    write_table(
        "t.csv", {"x": x, "e": e, "w": w, "d": 1 * (e > 0.3), "y": generator.poisson(5 * e)}
    )
    fit = f"--target y --hidden 2 --iterations 10 {QUICK}"
    if "--start" in options:
        cli(f"net-fit t.csv old {fit}")
    encode, *others = cli(f"net-fit t.csv log {fit} {options} --commands").out.splitlines()
    encoded = cli(encode.split(" | ")[0]).out.splitlines()
    with open("encoded.txt", "w") as file:
        print(*(line for line in encoded if not line.endswith("?")), sep="\n", file=file)
    cli(*(line + " --jobs 1" * line.startswith("net-mc") for line in others))
    cli(*(f"net-mc {log} 40 --jobs 1" for log in ("log", "log-manual.h5")))
    np.testing.assert_array_equal(column("log", "weights"), column("log-manual.h5", "weights"))
    cli("net-diag log", "net-export log draws.nc", "net-report log page.html")
