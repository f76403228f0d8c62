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
from fbmpy.net.likelihoods import Likelihood
from fbmpy.net.likelihoods.several import Several
from fbmpy.net.parts import whole_range
from fbmpy.spec.data import DataSpec
from fbmpy.spec.network import NetSpec


@dataclass(frozen=True, eq=False)
class FitPlan:
    inputs: InputPlan
    choices: list[Choice]  # for each target
    likelihood: Likelihood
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
    tries_neighbours = (
        wishes.neighbours and hidden is None and not (wishes.exact or table.treatment)
    )

    def choice_for(place: int) -> Choice:
        own = cases.of_target(place).with_known_targets()

        def features(rows: Integers) -> Floats:
            used = range(len(table.columns)) if is_linear else inputs.curved
            return table.features(transforms.apply(inputs.transforms, own.inputs[rows]), used)[0]

        target, is_alone = table.targets[place], len(table.targets) == 1
        wanted = likelihood if is_alone or not target.classes else None
        return target.choose_likelihood(own, features, wanted, is_linear and is_alone)

    choices = [*map(choice_for, range(len(table.targets)))]
    models = [
        (
            len(target.classes) if each.likelihood.exclusive else len(each.likelihood.output_roles),
            each.likelihood,
        )
        for target, each in zip(table.targets, choices, strict=True)
    ]
    model = Several.of(models) if len(models) > 1 else choices[0].likelihood
    if hidden is None or not inputs.curved:
        hidden = default_hidden(inputs, len(cases))
    all_inputs = inputs.with_time() if model.time_points else inputs
    layout = Layout(design_network(all_inputs, hidden, model, sum(n for n, _ in models)), model)
    data = DataSpec(
        len(inputs.owners),
        len(choices),
        whole_range(layout),
        input_transforms=inputs.transforms,
        target_transforms=transforms.resolve([each.scale for each in choices], cases.targets),
        weighted=cases.case_weights is not None,
        exposed=cases.exposures is not None,
        base_rate=transforms.base_rate(cases),
    )
    bare = transforms.without_inputs(cases, data)
    budget = plan_budget(layout, layout.observe(bare), stored_bytes(cases), wishes)
    return FitPlan(inputs, choices, model, data, layout.net, budget, tries_neighbours)
