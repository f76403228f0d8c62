"""Which sampler runs an mc-spec, and which made a row."""

from fbmpy.samplers.auto import AutoSampler
from fbmpy.samplers.interface import Sampler
from fbmpy.samplers.langevin import LangevinSampler
from fbmpy.samplers.operations import OperationSampler
from fbmpy.spec.operations import McSpec

# By their words in spec.operations.SAMPLER_GRAMMAR. All other words are OperationSampler's.
SAMPLERS: dict[str, type[Sampler]] = {
    "auto": AutoSampler,
    "langevin": LangevinSampler,
}


def sampler_for(spec: McSpec) -> type[Sampler]:
    return SAMPLERS.get(spec.operations[0].name, OperationSampler)


def sampler_with_code(code: int) -> type[Sampler]:
    return {each.code: each for each in SAMPLERS.values()}.get(code, OperationSampler)
