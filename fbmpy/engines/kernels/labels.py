"""The dynamics of embeddings, at a cost that does not depend on the number of labels.

Between the batches that have it, a label feels only its Gaussian prior, so its position and its
momentum just turn into each other. That is done at once, when it is next needed.
"""

from fbmpy.engines.kernels.inputs import label_of
from fbmpy.engines.native.language import export, inline, row_reader
from fbmpy.engines.structs.langevin import GREATEST_KICK, Labels
from fbmpy.engines.structs.network import Lookup

_lookup = row_reader(Lookup)


@inline
def _catch_up(labels: Labels, place: int, first: int, width: int) -> None:
    half = labels.steps[place] * (labels.clock[0] - labels.reached[place]) / 2
    labels.reached[place] = labels.clock[0]
    tangent = half * (1 + half * half / 3)  # nearly that of half the angle; any gives a rotation
    share = 1 / (1 + tangent * tangent)
    cosine, sine = 2 * share - 1, 2 * share * tangent
    for k in range(first, first + width):
        position, momentum = labels.position[k], labels.momentum[k]
        labels.position[k] = cosine * position + sine * momentum
        labels.momentum[k] = cosine * momentum - sine * position


@export
def catch_all_up(labels: Labels) -> None:
    for number in range(labels.network.lookup_count):
        table = _lookup(labels.tables, number)
        for label in range(table.labels):
            first = table.first_weight + label * table.width
            _catch_up(labels, labels.first_labels[number] + label, first, table.width)


@export
def set_codes(labels: Labels, ago: int) -> None:
    """Give the batch its labels' rows as they were one step ago, or after that as they are."""
    network = labels.network
    padded = network.padded_cases
    for number in range(network.lookup_count):
        table = _lookup(labels.tables, number)
        codes = network.codes + table.first_code * padded
        for case in range(padded):
            label = label_of(network, table, case)
            if label < 0:
                for k in range(table.width):
                    codes[k * padded + case] = 0.0
                continue
            place, first = (
                labels.first_labels[number] + label,
                table.first_weight + label * table.width,
            )
            if ago:
                _catch_up(labels, place, first, table.width)
            back = ago * labels.steps[place]
            for k in range(table.width):
                position = labels.position[first + k] - back * labels.momentum[first + k]
                codes[k * padded + case] = labels.width * position


@export
def kick_codes(labels: Labels, kick: float) -> None:
    """By this share of a step, which it then ends."""
    network = labels.network
    padded = network.padded_cases
    for number in range(network.lookup_count):
        table, squares = _lookup(labels.tables, number), 0.0
        slopes = network.code_slopes + table.first_code * padded
        for case in range(padded):
            label = label_of(network, table, case)
            if label >= 0:
                step = kick * labels.steps[labels.first_labels[number] + label]
                momentum = labels.momentum + (table.first_weight + label * table.width)
                for k in range(table.width):
                    slope = labels.width * slopes[k * padded + case]
                    squares += slope * slope
                    momentum[k] -= max(min(step * slope, GREATEST_KICK), -GREATEST_KICK)
        labels.squares[number] += squares
    labels.clock[0] += 1
