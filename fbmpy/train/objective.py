"""What a trainer minimises: the meaning of `--error` for each data model."""

from dataclasses import dataclass

from fbmpy.errors import UserError
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods.loss import Loss

ERRORS = ("squares", "likelihood")


@dataclass(frozen=True)
class Objective:
    loss: Loss
    # Class outputs are separate logistics, not a softmax. Rows carry this, for predictions.
    logistic_outputs: bool = False


def choose_objective(layout: Layout, error: str) -> Objective:
    """The loss for `--error squares` or `--error likelihood` under the layout's model."""
    likelihood = layout.likelihood
    if error == "likelihood":
        if layout.model is None:
            raise UserError("--error likelihood needs a data model; give one with model-spec")
        return Objective(likelihood)
    if likelihood.squares is None:
        raise UserError(
            f"--error squares makes no sense for {likelihood.word} data; use --error likelihood"
        )
    return Objective(likelihood.squares, logistic_outputs=likelihood.exclusive)
