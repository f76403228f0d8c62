"""All of net-fit's choices for a training set, in the order in which they depend on each other."""

from collections.abc import Sequence
from dataclasses import dataclass

from fbmpy.arrays import Floats, Integers
from fbmpy.data.targets.base import Choice
from fbmpy.data.training.training_set import TrainingSet
from fbmpy.defaults.budget import (
    Budget,
    Wishes,
    plan_budget,
    stored_bytes,
)
from fbmpy.defaults.inputs import InputPlan, plan_inputs
from fbmpy.defaults.network import default_hidden, design_network
from fbmpy.net import transforms
from fbmpy.net.layout import Layout
from fbmpy.spec.data import DataSpec, IntTarget
from fbmpy.spec.network import NetSpec


@dataclass(frozen=True, eq=False)
class FitPlan:
    inputs: InputPlan
    choice: Choice
    data: DataSpec
    net: NetSpec
    budget: Budget
    tries_neighbours: bool  # see predict/neighbours.py


def plan_fit(
    training: TrainingSet, hidden: Sequence[int] | None, likelihood: str | None, wishes: Wishes
) -> FitPlan:
    table, cases = training.table, training.cases
    assert cases.targets is not None
    is_linear = hidden is not None and not len(hidden)
    inputs = plan_inputs(training, is_linear)
    tries_neighbours = wishes.neighbours and hidden is None and not wishes.exact

    def features(rows: Integers) -> Floats:
        used = range(len(table.columns)) if is_linear else inputs.curved
        return table.features(transforms.apply(inputs.transforms, cases.inputs[rows]), used)[0]

    classes = len(table.sole_target.classes)
    choice = table.sole_target.choose_likelihood(cases, features, likelihood, is_linear)
    scale = transforms.resolve([choice.scale], cases.targets)
    whole: IntTarget = classes or ("+" if choice.likelihood.discrete else None)
    data = DataSpec(
        len(inputs.owners),
        1,
        whole,
        input_transforms=inputs.transforms,
        target_transforms=scale,
        weighted=cases.case_weights is not None,
        exposed=cases.exposures is not None,
        base_rate=transforms.base_rate(cases),
    )
    if hidden is None or not inputs.curved:
        hidden = default_hidden(inputs, len(cases))
    all_inputs = inputs.with_time() if choice.likelihood.time_points else inputs
    net = design_network(all_inputs, hidden, choice.likelihood, classes)
    layout = Layout(net, choice.likelihood)
    bare = transforms.without_inputs(cases, data)
    budget = plan_budget(layout, layout.observe(bare), stored_bytes(cases), wishes)
    return FitPlan(inputs, choice, data, net, budget, tries_neighbours)
