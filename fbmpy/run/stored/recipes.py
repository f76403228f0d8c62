"""A log's Markov chain operations and annealing schedule: storing, checking and loading them."""

from fbmpy.errors import UserError
from fbmpy.log import Log, LogWriter
from fbmpy.net.layout import Layout
from fbmpy.run.stored.network import load_layout
from fbmpy.spec.operations import AUTO, McSpec
from fbmpy.spec.schedule import Schedule

# The column "sampler" says what made a row. It is 0 for generated and trained networks.
BY_OPERATIONS, BY_AUTO = 1, 2


def store_operations(writer: LogWriter, words: list[str]) -> None:
    history = operations_history(writer.log)
    spec = McSpec.parse(words, previous=history[-1][1] if history else None)
    check_operations(spec, load_layout(writer.log))
    writer.set_spec("mc", spec.to_json())


def operations_history(log: Log) -> list[tuple[int, McSpec]]:
    """The last specification that was set at each iteration; 0 if the log had none."""
    stored = {max(iteration, 0): spec for iteration, spec in log.spec_history("mc")}
    return [(iteration, McSpec.from_json(spec)) for iteration, spec in stored.items()]


def load_stages(log: Log) -> list[tuple[int, McSpec]]:
    """Each specification, with the iteration after which it takes over.

    A chain that is new or behind goes through the stages that the first chain went through.
    """
    latest = max(log.last_iteration, 0)
    by_start = {0: AUTO} | {min(start, latest): spec for start, spec in operations_history(log)}
    stages: list[tuple[int, McSpec]] = []
    for start, spec in sorted(by_start.items()):
        if not stages or spec != stages[-1][1]:
            stages.append((start, spec))
    return stages


def check_operations(spec: McSpec, layout: Layout) -> None:
    """Refuse coordinates and groups that the network does not have."""
    for operation in spec.operations:
        among, group = operation.arguments.get("among"), operation.arguments.get("group", 0)
        if among and among[1] >= layout.weight_count:
            raise UserError(
                f"{operation.name}: there is no coordinate {among[1]}; "
                f"the network's are 0 to {layout.weight_count - 1}"
            )
        if group > len(layout.groups):
            raise UserError(
                f"{operation.name}: there is no group {group}; "
                f"the network's are 1 to {len(layout.groups)}"
            )


def store_schedule(writer: LogWriter, schedule: Schedule) -> None:
    if any("inverse_temperature" in chain.names for chain in writer.log.chains):
        raise UserError(f"{writer.path} already has annealing runs, so its schedule cannot change")
    writer.set_spec("schedule", schedule.to_json())


def load_schedule(log: Log) -> Schedule | None:
    stored = log.spec("schedule")
    return None if stored is None else Schedule.from_json(stored)
