"""What a log specifies: in words, as a table of priors, and as commands."""

import math
import os
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from fbmpy.log import Log
from fbmpy.net.layout import Group, Layout
from fbmpy.run.stored.cases import load_data_spec
from fbmpy.run.stored.names import load_table_spec
from fbmpy.run.stored.recipes import load_schedule, operations_history
from fbmpy.run.stored.seeds import load_seed

LONGEST_COMMAND = 2000
MOST_STAGES = 10
TRAINERS = {"aleco": "aleco-train", "ebl": "ebl-train"}
CHECKSUMS = {"validation", "start", "seed"}  # among a trainer's settings


class PriorRow(NamedTuple):
    group: str
    meaning: str
    size: int  # the number of parameters
    prior: str


def headline(layout: Layout, targets: list[str]) -> str:
    sizes = layout.net.sizes
    network = f"{'–'.join(map(str, sizes))} network with {layout.weight_count:,} weights"
    if layout.model is None:
        return f"A {network}, and no data model"
    subject = f" of {targets[0]}" if len(targets) == 1 and targets != ["target"] else ""
    return f"{layout.model.title}{subject} by a {network}"


def prior_rows(layout: Layout) -> Iterator[PriorRow]:
    for group in layout.groups:
        prior = group.spec.prior
        word = f"{prior.alphas[0]:g}" if group.spec.kind == "adjustments" else prior.word()
        yield PriorRow(layout.net.group_name(group.spec), _meaning(layout, group), group.size, word)
    if layout.model and layout.model.noise:
        alpha = layout.noise_alpha
        meaning = (
            f"t noise, {alpha:g} degrees of freedom" if math.isfinite(alpha) else "Gaussian noise"
        )
        yield PriorRow("noise", meaning, 0, layout.model.noise.word())


def _meaning(layout: Layout, group: Group) -> str:
    net, spec = layout.net, group.spec
    hidden = (
        f"hidden layer {layer - 1} ({' '.join(net.hidden_words(layer))})"
        for layer in range(1, net.output_layer)
    )
    layers = ["the inputs", *hidden, "the outputs"]
    if spec.source is None:
        return f"{spec.kind} of {layers[spec.layer]}"
    return f"weights from {layers[spec.source]} to {layers[spec.layer]}"


def commands(log: Log, layout: Layout) -> Iterator[str]:
    """The command lines that would specify this log again."""

    def line(command: str, words: list[str], comment: str = "") -> str:
        whole = shlex.join([command, os.path.basename(log.path), *words]) + comment
        return whole if len(whole) <= LONGEST_COMMAND else whole[:LONGEST_COMMAND] + " …"

    yield line("net-spec", layout.net.words())
    if layout.model is not None:
        yield line("model-spec", layout.model.words())
    if (data := load_data_spec(log)) is not None:
        encoded = "  # on the table as net-fit encoded it" if load_table_spec(log) else ""
        yield line("data-spec", data.words() + data.options(), encoded)
    yield line("rand-seed", [str(load_seed(log))])
    if (schedule := load_schedule(log)) is not None:
        yield line("mc-temp-sched", schedule.words())
    for start, spec in operations_history(log)[-MOST_STAGES:]:
        yield line("mc-spec", spec.words(), f"  # after iteration {start}" if start else "")
    for name, command in TRAINERS.items():
        if settings := (log.spec(name) or {}).get("settings"):
            used = (
                f"{key} {value}"
                for key, value in settings.items()
                if value and key not in CHECKSUMS
            )
            yield f"# {command}: {', '.join(used)}"
