"""All of net-fit's choices for a training set, in the order in which they depend on each other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fbmpy.data import transforms
from fbmpy.data.training_set import TrainingSet
from fbmpy.defaults.budget import Budget, Wishes, plan_budget
from fbmpy.defaults.inputs import STANDARDISED, InputPlan, plan_inputs
from fbmpy.defaults.likelihood import Choice, for_classes, for_quantity
from fbmpy.defaults.network import default_hidden, design_network
from fbmpy.errors import UserError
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


def plan_fit(
    training: TrainingSet, hidden: Sequence[int] | None, likelihood: str | None, wishes: Wishes
) -> FitPlan:
    table, cases = training.table, training.cases
    assert cases.targets is not None
    is_linear = hidden is not None and not len(hidden)
    inputs = plan_inputs(training, is_linear)
    if not table.labels:
        # Any other likelihood would bend a linear model's mean or its noise.
        wanted = likelihood or ("real" if is_linear else None)
        used = np.flatnonzero(np.isin(inputs.owners, inputs.curved) | is_linear)
        values = transforms.apply([inputs.transforms[n] for n in used], cases.inputs[:, used])
        choice = for_quantity(table.target, values, cases.targets[:, 0], wanted)
    elif likelihood:
        raise UserError(f"--likelihood is for a quantity, and '{table.target}' is taken as classes")
    else:
        choice = for_classes(len(table.labels))

    whole: IntTarget = len(table.labels) or ("+" if choice.likelihood.discrete else None)
    scale = transforms.resolve([STANDARDISED], cases.targets) if choice.standardised else ()
    data = DataSpec(
        len(inputs.owners), 1, whole, input_transforms=inputs.transforms, target_transforms=scale
    )
    hidden = default_hidden(inputs) if hidden is None else hidden
    net = design_network(inputs, hidden, choice.likelihood, len(table.labels))
    layout, data_bytes = Layout(net, choice.likelihood), cases.inputs.nbytes + cases.targets.nbytes
    return FitPlan(inputs, choice, data, net, plan_budget(layout, len(cases), data_bytes, wishes))
