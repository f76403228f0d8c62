"""All of net-fit's choices for a training set, in the order in which they depend on each other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fbmpy.data import transforms
from fbmpy.data.training_set import TrainingSet
from fbmpy.defaults.budget import Budget, Wishes, plain_batching, plan_budget, stored_bytes
from fbmpy.defaults.inputs import STANDARDISED, InputPlan, plan_inputs
from fbmpy.defaults.likelihood import Choice, for_classes, for_quantity, for_rate
from fbmpy.defaults.network import default_hidden, design_network
from fbmpy.defaults.survival import for_times, hazard_batching
from fbmpy.errors import UserError
from fbmpy.net.layout import Layout
from fbmpy.spec.data import DataSpec, IntTarget
from fbmpy.spec.network import NetSpec
from fbmpy.spec.transform import Transform


@dataclass(frozen=True, eq=False)
class FitPlan:
    inputs: InputPlan
    choice: Choice
    data: DataSpec
    net: NetSpec
    budget: Budget


def plan_fit(
    training: TrainingSet, hidden: Sequence[int] | None, likelihood: str | None, wishes: Wishes
) -> FitPlan:
    table, cases = training.table, training.cases
    assert cases.targets is not None
    is_linear = hidden is not None and not len(hidden)
    inputs = plan_inputs(training, is_linear)
    scale: tuple[Transform, ...] = ()
    if table.roles.event:
        if likelihood:
            raise UserError("--event has a likelihood of its own, so leave out --likelihood")
        choice, unit = for_times(cases)
        scale = (unit,)
    else:
        choice = _choose_likelihood(training, inputs, likelihood, is_linear)
        if choice.standardised:
            scale = transforms.resolve([STANDARDISED], cases.targets)

    whole: IntTarget = len(table.labels) or ("+" if choice.likelihood.discrete else None)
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
    hidden = default_hidden(inputs) if hidden is None else hidden
    all_inputs = inputs.with_time() if choice.likelihood.time_points else inputs
    net = design_network(all_inputs, hidden, choice.likelihood, len(table.labels))
    layout = Layout(net, choice.likelihood)
    if table.roles.event:
        batching = hazard_batching(layout, cases, scale[0])
    else:
        batching = plain_batching(cases, bool(table.labels))
    budget = plan_budget(layout, len(cases), stored_bytes(cases), wishes, batching)
    return FitPlan(inputs, choice, data, net, budget)


def _choose_likelihood(
    training: TrainingSet, inputs: InputPlan, wanted: str | None, is_linear: bool
) -> Choice:
    table, cases = training.table, training.cases
    assert cases.targets is not None
    if table.roles.exposure:
        return for_rate(wanted)
    if table.labels:
        if wanted:
            raise UserError(
                f"--likelihood is for a quantity, and '{table.target}' is taken as classes"
            )
        return for_classes(len(table.labels))
    if is_linear:
        wanted = wanted or "real"  # any other would bend a linear model's mean or its noise
    used = np.flatnonzero(np.isin(inputs.owners, inputs.curved) | is_linear)
    values = transforms.apply([inputs.transforms[n] for n in used], cases.inputs[:, used])
    return for_quantity(table.target, values, cases.targets[:, 0], wanted, cases.case_weights)
