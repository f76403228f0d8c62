"""Networks, logs and printed tables for the tests of predictions and quantities."""

import io
from pathlib import Path

import numpy as np

from fbmpy.log import Log
from fbmpy.predict.mixture import Mixture
from fbmpy.predict.outputs import Networks, Predictor
from fbmpy.run.stored.network import load_layout
from tests.support.linear_logs import add_networks


def random_networks(layout, count, generator, spread=0.7):
    weights = spread * generator.normal(size=(count, layout.weight_count))
    return Networks.of(weights, generator.uniform(0.2, 1, (count, layout.sigma_count)))


def table(printed):
    return np.loadtxt(io.StringIO(printed.out), ndmin=2)


def regression_log(cli, name="log", model="real 0.5:2", transforms=""):
    """An empty 2-3-1 log with 5 training cases and 3 test cases, whose targets are positive."""
    cases = np.random.default_rng(1).uniform(0.5, 2, (8, 3))
    np.savetxt(Path("cases"), cases)
    cli(
        f"net-spec {name} 2 3 1 / ih=1:2:2 bh=1:2 ho=1:2 bo=1",
        f"model-spec {name} {model}",
        f"data-spec {name} 2 1 / cases@1:5 . cases@6:8 . {transforms}",
    )
    return cases


def add_constant_networks(path, outputs, chain=0, first=1, **columns):
    """Append networks whose every sigma is 0.5, and whose only non-zero weight is the last bias."""
    with Log(path) as log:
        weights = np.zeros((len(outputs), load_layout(log).weight_count))
    weights[:, -1] = outputs
    add_networks(path, weights, chain, first, **{"sampler": [0] * len(outputs)} | columns)


def mixture(layout, cases, networks, precision=None):
    return Mixture(Predictor(layout, cases.without_targets(), precision), networks)


def quantiles(layout, cases, networks, levels, precision=None):
    return mixture(layout, cases, networks, precision).quantiles(levels)
