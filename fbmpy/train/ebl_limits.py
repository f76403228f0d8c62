"""The largest networks that Extended Bayesian Learning takes."""

from fbmpy.errors import UserError
from fbmpy.net.layout import Layout
from fbmpy.spec.ebl import EblSpec
from fbmpy.train.hessian import Hessian

MAX_WEIGHTS = 4000  # the Hessian and its eigenvectors then take most of a gigabyte
MAX_NUMBERS_PER_CASE = 60_000_000  # in the Hessian's working arrays


def check_size(layout: Layout, spec: EblSpec) -> None:
    """Refuse a network that cannot be trained in bounded memory."""
    weights = layout.weight_count
    if layout.is_pinned.all():
        raise UserError("the network has no weights to train")
    if spec.method == "none":
        return
    if weights > MAX_WEIGHTS:
        raise UserError(
            f"the Hessian of {weights} weights would not fit in memory; the limit is "
            f"{MAX_WEIGHTS} weights (net-mc and --method none need no Hessian)"
        )
    if (numbers := Hessian(layout).numbers_per_case) > MAX_NUMBERS_PER_CASE:
        raise UserError(
            f"the Hessian would not fit in memory: with so many units it needs {numbers:,} "
            f"numbers for each case, and the limit is {MAX_NUMBERS_PER_CASE:,}"
        )
