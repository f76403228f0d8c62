import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fbmpy.errors import UserError
from fbmpy.log import Log, LogWriter
from fbmpy.run.stored.network import check_data, load_layout, load_row
from fbmpy.spec.data import DataSpec

NETWORK = "net-spec log 3 2 1 / ih=x0.2:0.5:2 omit:2 bh=1 ah=3 ho=0.5:1 'config:2( + 1 1 )' bo=100"

SPECIFICATION = """
Network Architecture:

  Input layer:     size 3
  Hidden layer 0:  size 2     tanh
  Output layer:    size 1


Prior Specifications:

         Hidden Layer 0

   1. Input-Hidden Weights:   x0.200:0.50:2.00  omit:2
   2. Hidden Biases:           1.000
   3. Hidden Adjustments:         3.00

         Output Layer

   4. Hidden0-Output Weights:  0.500:1.00  config:2( + 1 1 )
   5. Output Biases:           100.000


Numbers of parameters and connections in each group:

                              offset  parameters  connections

  Input-Hidden0 Weights:           0        4            4
  Hidden0 Biases:                  4        2            2
  Hidden0-Output Weights:          6        1            2
  Output Biases:                   7        1            1

  Total:                                    8            9
Output layer hidden weight configuration

2 connections, 1 weights

     1      1      1
     2      1      1

"""

DISPLAY = """
Network in file "log" with index 0

Input to Hidden Layer 0 Weights [1] (omit:2)

 2.00 2.00: +1.00  -2.00

      2.00: +3.00  +4.00

Hidden Layer 0 Biases [2]

      1.00: +5.00  +6.00

Hidden Layer 0 Adjustments [3]

             1.00   1.00

Hidden Layer 0 to Output Weights (configured) [4]

 3.00:      +7.00

Output Biases [5]

    100.00: +0.12

Noise levels [6]

   0.05 -  0.05

"""


@pytest.fixture
def network(cli):
    lines = NETWORK, "model-spec log real 0.05:0.5", "net-gen log fix 2 3 -"
    cli(*lines, stdin="1 -2 3 4\n5 6 7 0.123456789012")
    return cli


def test_specifications_are_shown_in_fbms_layout(network):
    assert network("net-spec log sizes config").out == SPECIFICATION
    assert network("model-spec log").out == "\nData model:\n\n  real  0.050:0.50\n\n"


def test_a_network_is_shown_in_fbms_layout(network):
    assert network("net-display log").out == DISPLAY
    assert network("net-display -h 1 log 0").out.split("\n")[1:6] == [
        'Network in file "log" with index 0, sigmas only, group 1 only',
        "",
        "Input to Hidden Layer 0 Weights [1]",
        "",
        "   2.00 -  2.00  2.00",
    ]
    assert network("net-display -p -l1 2 log").out.endswith("\n\n +5.000\n +6.000\n\n")
    assert network("net-display -p -s1 2 log").out.endswith("\n\n +5.000\n\n +6.000\n\n")
    assert network("net-display -P log").out == "1\n-2\n3\n4\n5\n6\n7\n0.123456789012\n"
    assert network("net-display -H 6 log").out == "0.05\n0.05\n"


def test_fbms_miscount_of_skipping_weights_is_corrected_on_standard_error(cli):
    printed = cli("net-spec log 1 3 1 2 1 / h0h2=1 ho=1", "net-spec log sizes")
    assert printed.out.split()[-13:-8] == ["Hidden0-Hidden2", "Weights:", "0", "9", "9"]
    assert "h0h2 has 6 weights, not 9" in printed.err
    assert "later groups are: h2o 6." in printed.err
    assert cli("net-spec log 1 3 1 2 1 / h0h1=1 h0o=1", "net-spec log sizes").err == ""


def test_a_hazards_time_points_are_listed(cli):
    cli("net-spec log 2 1 / io=1")
    assert "No model specification found" in cli("model-spec log").out
    lines = cli("model-spec log survival pw-const-hazard log 0.5 20", "model-spec log").out
    assert "  survival pw-const-hazard log\n" in lines
    assert lines.endswith("\n   1    0.5000\n   2   20.0000\n\n")


def test_the_oldest_syntax_includes_the_model(cli):
    cli("net-spec log 1 8 1 / - 1 1 - x1 - 100 / - 4 / real 0.05:0.5")
    assert "Output Adjustments" in cli("net-spec log").out
    assert "real  0.050:0.50" in cli("model-spec log").out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("net-spec log 3 2 1 / ih=oops", "'oops'"),
        ("net-spec log 3 2 / - 1 1 / survival const-hazard", "needs 1 output"),
        ("model-spec log binary", "already has iterations"),
        ("net-gen log", "already has networks up to index 0"),
        ("net-gen log 1 fixed", "did you mean 'fix'"),
        ("net-gen log 1 -", "line 2: a weight must be a number, not '3kg'"),
        ("net-gen log 999999999999999", "disk|space|limit"),
        ("net-display log 7", "no iteration 7"),
        ("net-display 7 log", "no group 7"),
        ("net-display -P 6 log", "no group 6"),
        ("net-display -p -h log", "together"),
        ("net-display -l0 log", "-lN"),
        ("net-display --chain 1 log", "no chain 1"),
        ("net-dvar log 0 / 0 0 1", "pairs"),
    ],
)
def test_mistakes_leave_the_log_as_it_was(network, line, message):
    before = Path("log").read_bytes()
    refusal = network.refused(line, stdin="1 2\n3kg")
    assert any(part in refusal for part in message.split("|"))
    assert Path("log").read_bytes() == before


def test_too_few_weights_write_no_network(cli):
    cli("net-spec log 2 1 / io=1")
    assert "has 3 weights, not 4" in cli.refused("net-gen log 1 -", stdin="1 2 3")
    assert "no networks yet" in cli.refused("net-display log")


def test_outputs_can_have_a_source_of_their_own(cli):
    cli("net-spec log 1 2 1 / ih=1 ho=1 bo=1", "net-gen log fix rand -", stdin="4 5 6")
    *drawn, first, second, bias = map(float, cli("net-display -P log").out.split())
    assert all(drawn) and (first, second, bias) == (4, 5, 6)
    assert cli("net-gen log 1 zero", "net-display -P log").out == "0\n" * 5


def test_generating_in_two_goes_draws_the_same(cli):
    for log, stops in ("one", [4]), ("two", [1, 4]):
        cli(f"net-spec {log} 2 1 / io=1:2:3", *(f"net-gen {log} {stop}" for stop in stops))
    assert cli("net-display -P one").out == cli("net-display -P two").out
    assert cli("net-display -P one").out != cli("net-display -P one 3").out


def test_another_chain_can_be_shown(cli):
    cli("net-spec log 1 1 / io=1", "net-gen log fix")
    with LogWriter("log") as writer:
        writer.append(1, {**load_row(writer.log), "weights": np.array([8.0])})
    assert cli("net-display -P --chain 1 log").out == "8\n"
    assert cli("net-display -P log").out == "0\n"


def test_a_log_needs_neither_its_configuration_nor_its_command(cli):
    Path("my filter").write_text("2( + 1 1 )")
    cli("net-spec log 2 1 / io=1 'config:%touch ran,my filter'")
    Path("my filter").unlink()
    Path("ran").unlink()
    assert "     2      1      1" in cli("net-gen log", "net-spec log config").out
    assert not Path("ran").exists()


def test_checking_a_configuration(cli):
    printed = cli("net-config-check -p -i '2( + 1 1 ) @ 1 2 2' 3 2")
    assert printed.out == "     1      1      1\n     2      1      1\n     1      2      2\n"
    assert printed.err.startswith("1 @ 2 1 1\n\n3 connections, 2 weights\n")
    assert "Connections per source: 0 to 2\n" in printed.err
    assert "per bias: 2\n\n     1      2\n" in cli("net-config-check -I '1 1 2 1' 2").err
    assert "unit 3 is outside" in cli.refused("net-config-check '3 1' 2")


def test_differences_of_linear_networks(cli):
    cli("net-spec log 2 2 identity 1 / ih=1 ho=1")
    cli("net-gen log 1 fix -", stdin="1 2 9 9 1 1   3 4 9 9 1 -1")
    output = np.loadtxt(cli("net-dvar log 0: / 5 2 4").out.splitlines())
    np.testing.assert_allclose(output, [[d, d**2 * (9 + 1) / 2] for d in (0, 2, 4)])
    hidden = np.loadtxt(cli("net-dvar log 0: / 5 2 0.01 1 hidden").out.splitlines())
    np.testing.assert_allclose(hidden, [[d, d**2 * 30 / 4] for d in (0.01, 0.1, 1)])


@pytest.mark.parametrize(
    ("outputs", "model", "good", "bad", "message"),
    [
        (2, "real 1", (3, 2), (2, 2), "takes 3"),
        (4, "class", (3, 1, 4), (3, 4, 4), "class model has 1"),
        (4, "class", (3, 1, 4), (3, 1, 3), "3 1 4 /"),
        (2, "binary", (3, 2, 2), (3, 2), "3 2 2 /"),
        (1, "count", (3, 1, "-"), (3, 1), r"3 1 \+ /"),
        (1, "survival pw-const-hazard 1 2", (2, 1), (3, 1), "2 besides time"),
    ],
)
def test_data_must_suit_the_model(cli, outputs, model, good, bad, message):
    cli(f"net-spec log 3 {outputs} / io=1", f"model-spec log {model}")
    with Log("log") as log:
        layout = load_layout(log)
    check_data(layout, DataSpec(*good))
    with pytest.raises(UserError, match=message):
        check_data(layout, DataSpec(*bad))


def test_these_commands_import_nothing_heavy():
    modules = ["net_spec", "model_spec", "net_gen", "net_display", "net_config_check"]
    script = (
        f"import sys, {', '.join(f'fbmpy.cli.{name}' for name in modules)}; print(*sys.modules)"
    )
    loaded = subprocess.check_output(
        [sys.executable, "-c", script], text=True, cwd=Path(__file__).parents[2]
    )
    assert not {"numba", "llvmlite", "scipy", "pandas", "matplotlib", "tqdm"} & set(loaded.split())
