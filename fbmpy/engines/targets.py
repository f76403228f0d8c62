"""The posteriors that go with an engine, on its own device."""

from fbmpy.engines.cpu import Engine
from fbmpy.engines.interfaces import AnyEngine, AnyJointPosterior, AnyPosterior
from fbmpy.engines.joint import JointPosterior
from fbmpy.engines.posterior import Posterior


def make_target(engine: AnyEngine) -> AnyPosterior:
    if isinstance(engine, Engine):
        return Posterior(engine)
    from fbmpy.engines.gpu.targets import GpuPosterior

    return GpuPosterior(engine)


def make_joint_target(engine: AnyEngine) -> AnyJointPosterior:
    if isinstance(engine, Engine):
        return JointPosterior(engine)
    from fbmpy.engines.gpu.targets import GpuJointPosterior

    return GpuJointPosterior(engine)
