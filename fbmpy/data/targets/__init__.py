"""What is to be predicted: a file for each kind of target, and their registry."""

from fbmpy.data.targets import classes, lifetime, quantity, rate
from fbmpy.data.targets.base import Offer, Taken, Target

__all__ = ["KINDS", "Offer", "Target", "take_target"]

# A target is of the first kind that takes it. The last takes any, and refuses what is no number.
KINDS: tuple[type[Target], ...] = (
    lifetime.Lifetime,
    rate.Rate,
    classes.Classes,
    quantity.Quantity,
)


def take_target(offer: Offer) -> Taken:
    return next(filter(None, (kind.take(offer) for kind in KINDS)))
