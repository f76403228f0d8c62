"""A process's chains share a sampler, so nothing of one chain may reach the next."""

import numpy as np
import pytest

from fbmpy.cases import Cases
from fbmpy.engines.cpu import Engine
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import parse_model
from fbmpy.samplers.registry import sampler_for
from fbmpy.spec.network import NetSpec
from fbmpy.spec.operations import McSpec
from fbmpy.spec.sampling import Sampling
from fbmpy.spec.schedule import Schedule

NET = "3 5 1 / ih=0.8:2:4 bh=0.5:2 ho=0.5:2 io=0.3:2 bo=0.4"


def built(operations):
    layout = Layout(NetSpec.parse(NET.split()), parse_model(["real", "0.5:2"]))
    table = np.random.default_rng(0).normal(size=(37, 4))
    engine = Engine(layout, Cases(table[:, :3], table[:, 3:]))
    spec = McSpec.parse(operations.split())
    return sampler_for(spec).build(spec, engine, Schedule(()).ladder(), Sampling(10))


def chain(sampler, seed):
    generator = np.random.default_rng(seed)
    row = sampler.start(generator, sampler.start_apart(generator, None))
    for _ in range(3):
        row = sampler.iterate(row, generator)
    return row


@pytest.mark.parametrize(
    "operations", ["langevin 5 40", "auto 5 20", "sample-sigmas heatbath 0.9 hybrid 10 0.3 negate"]
)
def test_an_overflow_in_one_chain_leaves_the_next_as_it_would_be(operations):
    sampler = built(operations)
    last = chain(sampler, seed=1)
    with np.errstate(all="ignore"):
        wrecked = sampler.iterate(
            last | {"weights": last["weights"] * 1e300}, np.random.default_rng(2)
        )
    assert wrecked["nonfinite"]

    after, alone = chain(sampler, seed=3), chain(built(operations), seed=3)
    np.testing.assert_equal(after, alone)
