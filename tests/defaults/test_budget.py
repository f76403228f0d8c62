import numpy as np
import pytest

from fbmpy.cases import Cases
from fbmpy.convergence.verdicts import MIN_ESS
from fbmpy.defaults.budget import LOG_BYTES, Wishes, plan_budget, stored_bytes
from fbmpy.log import create_log
from fbmpy.net.layout import Layout
from fbmpy.spec.network import NetSpec


def layout_of(inputs):
    return Layout(NetSpec.parse(f"{inputs} 32 1 / ih=1:1:1 bh=1 ho=1".split()))


def plan(layout, cases, data_bytes, wishes):
    return plan_budget(layout, Cases(np.empty((cases, 0))), data_bytes, wishes)


def steps_of(budget):
    return [phase.operations.operations[0].arguments["steps"] for phase in budget.phases]


def follow(budget):
    """The iteration that a chain reaches, and the rows that it saves."""
    reached = rows = 0
    warming = [sampling for phase in budget.phases for sampling in phase.warmup]
    for sampling in *warming, *budget.phases[-1].rounds:
        assert sampling.iteration > reached and sampling.iteration % sampling.save_every == 0
        rows, reached = rows + sampling.rows_after(reached), sampling.iteration
    return reached, rows


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("last", [1, 2, 7, 1001, 123_457, 10**7 + 1])
def test_rounds_end_at_the_iterations_asked_for_and_keep_the_log_small(last, exact):
    layout = layout_of(100)
    reached, rows = follow(plan(layout, 500, 0, Wishes(1, 2, None, last, exact)))
    assert reached == last
    assert 4 * rows * 8 * layout.weight_count < 1.5 * LOG_BYTES


@pytest.mark.parametrize("inputs", [3, 100, 600])
@pytest.mark.parametrize("cases", [100, 100_000])
def test_a_default_fit_keeps_its_log_under_50_megabytes(inputs, cases):
    layout = layout_of(inputs)
    budget = plan(layout, cases, 10**7, Wishes(1, 2))
    assert 10**7 + budget.chains * follow(budget)[1] * 8 * layout.weight_count < 50e6


def test_more_minutes_buy_longer_cycles_and_too_few_cost_chains():
    short, usual, long = (plan(layout_of(100), 3000, 0, Wishes(m, 2)) for m in (0.003, 1, 5))
    assert steps_of(short)[0] < steps_of(usual)[0] == pytest.approx(steps_of(long)[0] / 5, abs=1)
    assert (short.chains, usual.chains) == (2, 4)


def test_a_larger_table_has_more_phases_to_go_on_to():
    assert len(steps_of(plan(layout_of(100), 1500, 0, Wishes(1, 2)))) == 2
    steps = np.array(steps_of(plan(layout_of(100), 80_000, 0, Wishes(1, 2))))
    assert len(steps) > 2 and steps[1:] / steps[:-1] == pytest.approx(2, rel=0.01)


def test_a_small_exact_fit_leaves_room_for_the_anchors_in_its_rows():
    layout = layout_of(10)
    budget = plan(layout, 500, 0, Wishes(1, 2, None, 10**6, exact=True))
    assert budget.chains * follow(budget)[1] * 4 * 8 * layout.weight_count < LOG_BYTES


def test_an_exact_fit_that_stops_at_its_first_check_has_kept_enough_draws_for_diagnostics():
    layout = Layout(NetSpec.parse(["8", "1", "/", "io=1:1:1", "bo=1"]))
    budget = plan(layout, 100, 0, Wishes(5, 2, exact=True))
    first_draws = next(each for each in budget.phases[-1].rounds if each.iteration > 1500)
    assert budget.phases[-1].rounds[-1].iteration > 100_000
    assert budget.chains * 1000 / first_draws.save_every > 3 * MIN_ESS


@pytest.mark.parametrize("categories", [1, 12, 30, 200])
def test_the_room_for_a_table_is_near_what_it_takes_in_the_log(tmp_path, categories):
    generator, rows = np.random.default_rng(1), 60_000 if categories < 100 else 15_000
    indicators = np.eye(categories)[generator.integers(categories, size=rows)]
    inputs = np.hstack([generator.normal(size=(rows, 8)), indicators])
    cases = Cases(inputs, generator.normal(size=(rows, 1)))
    arrays = {"train/inputs": cases.inputs, "train/targets": cases.targets}
    create_log(tmp_path / "log", {}, arrays, compress=True)
    assert 0.9 < stored_bytes(cases) / (tmp_path / "log").stat().st_size < 2.5
