import math

import pytest

from fbmpy.mcmc.slice import SliceInfo
from fbmpy.mcmc.statistics import BATCH, Decision, ProposalInfo, Statistics


@pytest.mark.parametrize("rounds", [1, BATCH])
def test_counts_add_up_and_the_latest_known_value_stands(rounds):
    statistics = Statistics()
    for _ in range(rounds):
        statistics.add(ProposalInfo.of([Decision(False, math.inf), Decision(False, 3.0)], 0, 0.1))
        statistics.add(SliceInfo(slices=2, slice_evaluations=9, nonfinite=0, stepsize_factor=2.0))
        statistics.add(ProposalInfo.of([Decision(True, -1.0)], 7, -0.2))
        statistics.add(ProposalInfo(0, 0, 0, None, None, stepsize_factor=0.3))
    assert statistics.row() == {
        "rejection_rate": 2 / 3,
        "slice_evaluations": 4.5,
        "nonfinite": rounds,
        "energy_change": -1.0,
        "move_offset": 7,
        "stepsize_factor": 0.3,
    }
