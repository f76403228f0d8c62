"""Cases as arrays."""

from dataclasses import dataclass

from fbmpy.arrays import Floats
from fbmpy.data import transforms
from fbmpy.spec.data import DataSpec


@dataclass(frozen=True, eq=False)
class Cases:
    inputs: Floats  # cases by inputs
    targets: Floats | None = None  # cases by targets; NaN where one is missing

    def __len__(self) -> int:
        return len(self.inputs)

    def transformed(self, spec: DataSpec) -> "Cases":
        """These raw cases as a model sees them."""
        inputs = transforms.apply(spec.input_transforms, self.inputs)
        if self.targets is None:
            return Cases(inputs)
        targets = transforms.apply(spec.target_transforms, self.targets)
        return Cases(inputs, targets if spec.int_target is None else targets.round())
