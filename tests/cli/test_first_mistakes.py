"""What a newcomer gets wrong, and what each mistake is told."""

from pathlib import Path

import pytest

from fbmpy.cli.commands import COMMANDS
from tests.support.trained import regression_log

NEED_NO_ARGUMENT = "find-min", "mean", "gen-gauss5", "gen-spirals"
TABLE = "x,y\n1,2\n2,3\n"


@pytest.fixture
def files(cli):
    regression_log(cli, "log")
    cli("net-gen log 1")
    Path("train.csv").write_text(TABLE)
    Path("test.csv").write_text(TABLE)


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_a_lone_h_asks_for_help(cli, name):
    assert cli(f"{name} -h").out == cli(f"{name} --help").out


@pytest.mark.parametrize("name", [name for name in COMMANDS if name not in NEED_NO_ARGUMENT])
def test_a_command_alone_shows_how_to_use_it(cli, name):
    assert name in cli.refused(name).partition("For example:")[2]


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("net-fit train.csv --target y", "'LOG'. For example: net-fit houses.csv houses.h5"),
        ("net-fit train.csv new.h5", "'--target'. For example: net-fit houses.csv"),
        ("net-fit train.csv new.h5 --target sale price", "in quotes if it has spaces"),
        ("net-fit train.csv new.h5 --taget y", "'--taget'; did you mean '--target'?"),
        ("net-fit log new.h5 --target y", "log is a log or other HDF5 file, not a table"),
        ("net-fit new.h5 train.csv --target y", "train.csv is a table, so the model is not saved"),
        ("net-fit train.csv test.csv --target y", "test.csv is a table, so the model is not saved"),
        ("net-apply log test.csv out.csv", "> predictions.csv"),
        ("net-apply test.csv log", "give one that net-fit or net-spec made"),
        ("net-apply absent test.csv", "net-fit or net-spec creates one"),
        ("net-effects log 1 figure.png", "give --out figure.png"),
        ("net-report log", "For example: net-report houses.h5 report.html"),
        ("net-pred log test.csv", "use net-apply"),
        ("predict", "see fbmpy --help"),
    ],
)
def test_a_mistake_is_told_what_to_do_and_changes_nothing(cli, files, line, advice):
    def contents():
        return {path: path.read_bytes() for path in Path().iterdir()}

    before = contents()
    assert advice in cli.refused(line)
    assert contents() == before


def test_a_file_that_is_not_what_its_name_says_draws_a_warning(cli, files):
    Path("train.csv").write_text("x,y\n" + "".join(f"{n % 7},{n / 3}\n" for n in range(20)))
    fit = "net-fit train.csv out.csv --target y --hidden 0 --iterations 1 --chains 1 --jobs 1"
    assert "will hold the model, not a table" in cli(fit).err
    cli("net-spec bare 1 1 / io=1")
    assert "holds HTML" in cli("net-report bare report").err
    assert "not be a .pdf" in cli.refused("net-report bare report.pdf")
    assert "holds HTML" not in cli("net-report bare report.html").err
    assert "give --model" in cli("net-export log 1: model.h5").err
    assert "give --model" not in cli("net-export log 1: draws.nc").err
