"""A cycle of Extended Bayesian Learning as a row of the log, and back."""

from typing import Any

import numpy as np

from fbmpy.net.layout import Layout
from fbmpy.train.data_term import DataTerm
from fbmpy.train.ebl_state import Best, Cycle, State
from fbmpy.train.spread import spread_sigmas
from fbmpy.train.weight_classes import WeightClasses


def cycle_columns(term: DataTerm, cycle: Cycle) -> dict[str, Any]:
    """The columns that describe a cycle. Those of the classes hold zero in an empty slot."""
    state, classes = cycle.state, cycle.state.classes
    layout, weights = term.layout, term.whole(state.weights)
    used = classes.sizes > 0
    residuals = cycle.misfit.residuals if layout.has_noise else None
    columns = {
        "weights": weights,
        "sigmas": spread_sigmas(layout, weights, residuals),
        "cycle": cycle.number,
        "converged": int(cycle.converged),
        "beta": float(state.beta),
        "data_error": cycle.misfit.error,
        "gamma": float(cycle.gammas.sum()),
        "classes": int(used.sum()),
        "class_sizes": classes.sizes,
        "class_gammas": cycle.gammas,
        "class_energies": classes.energies(state.weights),
        "class_alphas": np.where(used, classes.alphas, 0),
        "class_means": np.where(used, classes.means, 0),
        "weight_classes": classes.membership,
        "rprop_steps": state.steps,
    }
    if cycle.evidence is not None:
        columns |= {"evidence": cycle.evidence, "class_cost": cycle.class_cost}
    if best := cycle.best:
        columns |= {
            "best_weights": best.weights,
            "best_classes": best.classes.membership,
            "best_alphas": np.where(best.classes.sizes, best.classes.alphas, 0),
            "best_means": np.where(best.classes.sizes, best.classes.means, 0),
            "best_beta": float(best.beta),
            "best_evidence": best.evidence,
        }
    return columns


def stored_state(layout: Layout, row: dict[str, Any]) -> State:
    """The trained state that a row describes."""
    membership = np.asarray(row["weight_classes"], dtype=np.int64)
    classes = WeightClasses(membership, row["class_alphas"], row["class_means"])
    weights = row["weights"][~layout.is_pinned]
    return State(weights, row["rprop_steps"], classes, float(row["beta"]), _stored_best(row))


def _stored_best(row: dict[str, Any]) -> Best | None:
    if np.isnan(row.get("best_evidence", np.nan)):
        return None
    membership = np.asarray(row["best_classes"], dtype=np.int64)
    classes = WeightClasses(membership, row["best_alphas"], row["best_means"])
    return Best(row["best_weights"], classes, float(row["best_beta"]), float(row["best_evidence"]))
