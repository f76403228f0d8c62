"""The cases that an optimiser trains on."""

import numpy as np

from fbmpy.cases import Cases
from fbmpy.errors import UserError
from fbmpy.log import Log
from fbmpy.net.layout import Layout
from fbmpy.run.stored.cases import load_cases, load_data_spec
from fbmpy.run.stored.network import check_data, load_layout


def load_plain_training(log: Log) -> tuple[Layout, Cases]:
    """For the trainers that know neither weights nor exposures."""
    layout, cases = load_training(log)
    if cases.case_weights is not None or cases.exposures is not None:
        extras = "weights" if cases.exposures is None else "exposures"
        raise UserError(f"the cases in {log.path} have {extras}; use net-mc or net-gd")
    return layout, cases


def load_training(log: Log) -> tuple[Layout, Cases]:
    """The layout, with the transformed training cases that suit it."""
    layout, data_spec, cases = load_layout(log), load_data_spec(log), load_cases(log, "train")
    if data_spec is None or cases is None or cases.targets is None:
        raise UserError(f"{log.path} has no training data; give some with data-spec")
    check_data(layout, data_spec)
    layout.likelihood.refuse_faults(cases.targets[cases.multiplicities > 0])
    if np.isnan(cases.targets).all():
        raise UserError(f"{log.path} has no training case with a known target")
    return layout, cases
