"""What a trainer minimises: the meaning of `--error` for each data model."""

from dataclasses import dataclass

from fbmpy.errors import UserError
from fbmpy.net.layout import Layout
from fbmpy.net.losses import Loss, likelihood_loss

ERRORS = ("squares", "likelihood")


@dataclass(frozen=True)
class Objective:
    loss: Loss
    # Class outputs are separate logistics, not a softmax. Rows carry this, for predictions.
    logistic_outputs: bool = False


def choose_objective(layout: Layout, error: str) -> Objective:
    """The loss for `--error squares` or `--error likelihood` under the layout's model."""
    kind = layout.kind
    if error == "likelihood":
        if kind is None:
            raise UserError("--error likelihood needs a data model; give one with model-spec")
        return Objective(likelihood_loss(layout))
    if kind in ("count", "survival"):
        raise UserError(f"--error squares makes no sense for {kind} data; use --error likelihood")
    if kind in ("class", "binary"):
        return Objective(Loss.LOGISTIC_SQUARES, logistic_outputs=kind == "class")
    return Objective(Loss.SQUARES)
