"""A further sampler needs only its grammar, its class and its line in the registry."""

import numpy as np
import pytest

from fbmpy.samplers.interface import Sampler
from fbmpy.samplers.operations import OperationSampler
from fbmpy.samplers.registry import SAMPLERS
from fbmpy.spec.operation_arguments import real, whole
from fbmpy.spec.operations import GRAMMAR, SAMPLER_GRAMMAR
from tests.support.logs import assert_same_rows, plain_chains, specify_problem


class Wander(Sampler):
    code = 99
    rejection_advice = "Wander less."
    retunes = True
    bookkeeping = ("wandered",)
    caveat = "These draws ignore the data."

    def __init__(self, layout, warmup, spread):
        self.layout, self.warmup, self.spread = layout, warmup, spread

    @classmethod
    def build(cls, spec, engine, schedule, sampling):
        return cls(engine.layout, **spec.operations[0].arguments)

    def start(self, generator, first):
        weights = np.zeros(self.layout.weight_count) if first is None else first["weights"]
        return {"weights": weights, "wandered": 0}

    def iterate(self, last, generator):
        return {
            "weights": generator.normal(last["weights"], self.spread),
            "sigmas": np.ones(self.layout.sigma_count),
            "wandered": last["wandered"] + 1,
            "warmup": int(last["wandered"] < self.warmup),
            "rejection_rate": 0.9,
        }


@pytest.fixture
def wander(cli, monkeypatch):
    grammar = [whole("warmup", 0, 100), real("spread", 0, default=0.1)]
    monkeypatch.setitem(SAMPLER_GRAMMAR, "wander", grammar)
    monkeypatch.setitem(GRAMMAR, "wander", grammar)
    monkeypatch.setitem(SAMPLERS, "wander", Wander)
    specify_problem(cli)
    cli("mc-spec start wander 5", "log-copy start 0: log")


def test_samplers_have_grammars_and_codes_of_their_own():
    assert SAMPLERS.keys() == SAMPLER_GRAMMAR.keys()
    codes = [0, OperationSampler.code, *(sampler.code for sampler in SAMPLERS.values())]
    assert len(set(codes)) == len(codes)


def test_a_new_sampler_resumes_and_retunes(cli, wander):
    cli("net-mc log 3 --chains 2 --jobs 1", "net-mc log 8 --jobs 1")
    cli("net-mc start 8 --chains 2 --jobs 1")
    assert_same_rows("log", "start")
    cli("mc-spec log wander 1 0.2", "net-mc log 10 --jobs 1")
    for chain in plain_chains("log"):
        assert chain["warmup"].tolist() == [1, 1, 1, 1, 1, 0, 0, 0, 1, 0]


def test_commands_say_what_a_new_sampler_declares(cli, wander):
    assert Wander.caveat in cli("net-mc log 40").err
    diagnosis = cli("net-diag log").out
    assert Wander.caveat in diagnosis and Wander.rejection_advice in diagnosis
    assert "'wander' stands alone" in cli.refused("mc-spec log wander 5 negate")
    assert "wander takes no decay" in cli.refused("net-mc log 50 / 0.5")


def test_the_help_names_every_operation(cli):
    words = cli("mc-spec --help").out.replace(",", " ").replace("[end]", "end").split()
    unnamed = {name for name in GRAMMAR if name not in words}
    assert all(name.startswith("sample-lower-") for name in unnamed), unnamed
