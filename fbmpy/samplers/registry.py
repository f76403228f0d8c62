"""Which sampler runs an mc-spec, and which made a row."""

from fbmpy.errors import UserError
from fbmpy.samplers.auto import AutoSampler
from fbmpy.samplers.interface import Sampler
from fbmpy.samplers.langevin import LangevinSampler
from fbmpy.samplers.operations import OperationSampler
from fbmpy.samplers.rejection import RejectionSampler
from fbmpy.spec.operations import McSpec

# By their words in spec.operations.SAMPLER_GRAMMAR. All other words are OperationSampler's.
SAMPLERS: dict[str, type[Sampler]] = {
    "auto": AutoSampler,
    "langevin": LangevinSampler,
}


def sampler_for(spec: McSpec) -> type[Sampler]:
    return SAMPLERS.get(spec.operations[0].name, OperationSampler)


def sampler_with_code(code: int) -> type[Sampler]:
    by_code = {each.code: each for each in SAMPLERS.values()}
    # net-rej is as exact as FBM's operations, and as little tuned.
    by_code[OperationSampler.code] = by_code[RejectionSampler.code] = OperationSampler
    if code not in by_code:
        raise UserError(f"the log was sampled by method {code}, which needs a newer fbmpy")
    return by_code[code]
