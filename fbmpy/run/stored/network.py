"""The network and data model of a log: storing them, loading them, and matching them to data."""

from typing import TYPE_CHECKING

from fbmpy.errors import UserError, note
from fbmpy.log import Log, LogWriter, Row, create_log
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import Likelihood, parse_model
from fbmpy.net.likelihoods.absent import NoModel
from fbmpy.spec.network import NetSpec, Table

if TYPE_CHECKING:
    from fbmpy.spec.data import DataSpec


def create_network_log(path: str, net: NetSpec, model: Likelihood | None = None) -> None:
    specs = {"net": net.to_json()}
    if model is not None:
        model.check_outputs(net.sizes[-1])
        specs["model"] = model.to_json()
    create_log(path, specs, net.arrays())


def load_net(log: Log) -> NetSpec:
    stored = log.spec("net")
    if stored is None:
        raise UserError(f"{log.path} has no network; start with net-spec")
    return NetSpec.from_json(stored, log.array)


def load_model(log: Log) -> Likelihood | None:
    stored = log.spec("model")
    return None if stored is None else parse_model(stored["words"])


def load_likelihood(log: Log) -> Likelihood:
    return load_model(log) or NoModel()


def load_layout(log: Log) -> Layout:
    return Layout(load_net(log), load_model(log))


def load_row(log: Log, iteration: int | None = None, chain: int | None = None) -> Row:
    """An iteration, by default the last, of this chain or else of the first chain that has it."""
    filled = [each for each in log.chosen_chains(chain) if len(each)]
    if not filled:
        raise UserError(
            f"{log.name_of(chain)} has no networks yet; make one with net-gen or net-mc"
        )
    for each in filled:
        position = -1 if iteration is None else each.find(iteration)
        if position is not None:
            if chain is None and each.index > 0:
                note(f"Using chain {each.index} of {log.path}, the first with such an iteration.")
            return each.row(position)
    raise UserError(f"{log.name_of(chain)} has no iteration {iteration}")


def store_model(writer: LogWriter, model: Likelihood) -> None:
    log = writer.log
    model.check_outputs(load_net(log).sizes[-1])
    if any(log.counts):
        raise UserError(f"{log.path} already has iterations, so its model cannot change")
    writer.set_spec("model", model.to_json())


def data_sizes(layout: Layout) -> tuple[int, int]:
    """The numbers of inputs and targets that a case has."""
    sizes, time_inputs = layout.net.sizes, int(layout.piece_count > 1)
    return sizes[0] - time_inputs, layout.likelihood.target_count(sizes[-1])


def check_data(layout: Layout, data_spec: "DataSpec") -> None:
    """Refuse data whose sizes or kind of target do not suit the network and its model."""
    inputs, targets = data_sizes(layout)
    likelihood, outputs = layout.likelihood, layout.net.sizes[-1]
    model = f"{likelihood.word} model"
    if data_spec.network_inputs != inputs:
        given = f"{data_spec.network_inputs} inputs"
        given += ", details and indicators included" * (data_spec.network_inputs > data_spec.inputs)
        besides = " besides time" if layout.piece_count > 1 else ""
        raise UserError(f"data-spec gives {given}, but the network takes {inputs}{besides}")
    given_tables = data_spec.tables(first=layout.net.sizes[0] - inputs)
    if given_tables != layout.net.tables:
        ours, theirs = (",".join(map(Table.word, it)) for it in (given_tables, layout.net.tables))
        raise UserError(f"data-spec's labels need the tables '{ours}', but net-spec has '{theirs}'")
    if data_spec.targets != targets:
        taker = "the network" if targets == outputs and not likelihood.exclusive else f"a {model}"
        raise UserError(f"data-spec gives {data_spec.targets} targets, but {taker} has {targets}")
    sizes = f"{data_spec.inputs} {targets}"
    if (classes := likelihood.class_count(outputs)) and data_spec.int_target != classes:
        raise UserError(f"this {model} needs: data-spec LOG {sizes} {classes} / ...")
    if data_spec.exposed and layout.model and not likelihood.takes_exposure:
        raise UserError(f"--exposure is for counts, and not for a {model}")
    if likelihood.discrete and not data_spec.int_target:
        raise UserError(f"a {model} needs: data-spec LOG {sizes} + / ...")
