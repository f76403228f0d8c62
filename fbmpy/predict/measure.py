"""What each network predicts for each row, in the table's units. All the answers rest on this."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.net import transforms
from fbmpy.predict.outputs import Evaluation
from fbmpy.predict.prediction import network_means
from fbmpy.spec.transform import Transform


@dataclass(frozen=True, eq=False)
class Measure:
    """Expected targets or classes' chances; or, with `times`, the chances of exceeding those.

    Its arrays are networks by cases by outputs.
    """

    scale: Sequence[Transform]
    times: Sequence[float] = ()

    @np.errstate(all="ignore")
    def means(self, block: Evaluation) -> Floats:
        """A logged target whose noise is not Gaussian has no mean, and gets its median."""
        if self.times:
            points = transforms.apply(self.scale, np.array(self.times)[:, None, None])
            below = [block.likelihood.cdf_and_density(block.given, each)[0] for each in points]
            return 1 - np.concatenate(below, axis=1).transpose(0, 2, 1)
        if any(each.log for each in self.scale) and not block.likelihood.gaussian:
            return transforms.invert(self.scale, block.means.transpose(0, 2, 1))
        return network_means(block, self.scale)

    def all_means(self, blocks: Iterable[Evaluation]) -> Floats:
        return np.concatenate([*map(self.means, blocks)], dtype=float)

    def variances(self, block: Evaluation) -> Floats:
        """Of the outcomes, which for a chance are 0 or 1."""
        if self._is_chance(block):
            return (chances := self.means(block)) * (1 - chances)
        variances = np.broadcast_to(block.given.variances, block.means.shape).transpose(0, 2, 1)
        return variances / np.array([each.scale for each in self.scale]) ** 2

    def draw(self, block: Evaluation, generator: np.random.Generator) -> Floats:
        """Outcomes, each of which is right by itself: two classes may both be 1."""
        if self._is_chance(block):
            return 1.0 * (generator.random((chances := self.means(block)).shape) < chances)
        drawn = block.likelihood.draw(block.given, generator)
        return transforms.invert(self.scale, drawn.transpose(0, 2, 1))

    def _is_chance(self, block: Evaluation) -> bool:
        return bool(self.times) or block.likelihood.classifies
