"""The posterior that a log's chains sample: its observations, and the target built on them."""

from fbmpy.cases import Observations
from fbmpy.engines.cpu import Engine
from fbmpy.engines.gpu.device import check_device
from fbmpy.engines.interfaces import AnyEngine
from fbmpy.errors import UserError
from fbmpy.log import Log
from fbmpy.net.layout import Layout
from fbmpy.run.stored.cases import load_cases, load_data_spec
from fbmpy.run.stored.network import check_data


def load_observations(log: Log, layout: Layout) -> Observations:
    """The training cases."""
    data_spec, cases = load_data_spec(log), load_cases(log, "train")
    if data_spec is None or cases is None or cases.targets is None or not len(cases):
        return layout.no_observations()
    if layout.model is None:
        raise UserError(f"{log.path} has no data model; give one with model-spec")
    check_data(layout, data_spec)
    return layout.observe(cases)


def make_engine(
    layout: Layout,
    rows: Observations,
    precision: str | None = None,
    device: str = "cpu",
    threads: int = 1,
) -> AnyEngine:
    if device == "cpu":
        return Engine(layout, rows, None, precision, threads)
    check_device(device, None)  # this may be a Dask worker, which the command could not check
    from fbmpy.engines.gpu.engine import GpuEngine

    return GpuEngine(layout, rows, precision)
