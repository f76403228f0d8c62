"""What engines and trainers minimise: minus a log likelihood, or a sum of squares."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fbmpy.arrays import AnyArray, Floats
from fbmpy.spec.prior import Prior

if TYPE_CHECKING:
    from fbmpy.net.likelihoods.several import Part


class Loss(ABC):
    """A function of outputs and coded targets, each with a row for each observation.

    A target of NaN is missing and costs nothing.
    """

    twin: str  # its compiled form in engines/kernels/losses.py
    twin_module = "losses"  # or in another file there
    parameters: tuple[float, ...] = (0.0,)  # the twin's
    output_roles: tuple[str, ...] = ("",)  # what follows a target's name in each of its outputs'
    noise: Prior | None = None  # if a target is its one output plus noise, with a sigma of its own
    is_sum_of_squares = False
    parts: Sequence["Part"] = ()  # if it joins the losses of several targets

    @property
    def has_derivatives(self) -> bool:
        """As EBL needs them: each output is one target's, or one class's."""
        return len(self.output_roles) == 1 and not self.parts

    def columns(self, outputs: int) -> int:
        """How many columns coded targets and predicted means have: one a target, or one a class."""
        return outputs // len(self.output_roles)

    def row_losses(
        self, outputs: AnyArray, targets: AnyArray, noise: AnyArray = 1.0, xp: Any = np
    ) -> AnyArray:
        """The reference, with all normalising terms. `noise` holds each column's sigma."""
        known = ~xp.isnan(targets)
        # Outputs too, as an overflow beside a missing target would make its derivative NaN.
        outputs = xp.where(known, outputs, 0)
        terms = self._terms(outputs, xp.where(known, targets, 0), noise, xp)
        return xp.where(known, terms, 0).sum(axis=1)

    def derivatives(self, outputs: Floats, targets: Floats, noise: float) -> tuple[Floats, Floats]:
        """Each row's gradient (rows, outputs) and Hessian (rows, outputs, outputs)."""
        known = ~np.isnan(targets)
        first, second = self._derivatives(outputs, np.where(known, targets, 0), noise)
        diagonals = np.where(known, second, 0)[:, :, None]
        return np.where(known, first, 0), diagonals * np.eye(outputs.shape[1])

    def row_constants(self, targets: Floats) -> Floats:
        """The terms that the twin leaves out, as they depend on the targets alone."""
        return np.zeros(1)

    def for_tracing(self, targets: Floats) -> tuple["Loss", object]:
        """This loss, told what it needs of these targets, which JAX will hide; and what that is."""
        return self, None

    @abstractmethod
    def _terms(self, outputs: AnyArray, targets: AnyArray, noise: AnyArray, xp: Any) -> AnyArray:
        """Each target's loss, over an array namespace. Missing targets arrive as zeros."""

    def _derivatives(self, outputs: Floats, targets: Floats, noise: float) -> tuple[Any, Any]:
        """Each term's first and second. See `has_derivatives`."""
        raise NotImplementedError
