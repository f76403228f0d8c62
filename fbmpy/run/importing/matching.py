"""Refuse one of FBM's logs unless its iterations belong to the same posterior as a log's."""

import math
import os
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from fbmpy.errors import UserError
from fbmpy.log import Log
from fbmpy.run.importing.specs import FbmSpecs, Group
from fbmpy.run.stored.cases import load_data_spec
from fbmpy.run.stored.network import load_model, load_net
from fbmpy.run.stored.recipes import load_schedule
from fbmpy.spec.data import DataSpec
from fbmpy.spec.network import NetSpec
from fbmpy.spec.schedule import Step
from fbmpy.spec.slashes import split_at_slash
from fbmpy.spec.transform import Transform

SINGLE = 1e-6  # the relative rounding of what FBM stores in single precision
SUMMED = 1e-3  # and of what it works out in that precision, such as the amount of an `@`


class Mismatch(Exception):
    """What differs, then how it is in FBM's log and in ours."""


@contextmanager
def _explained(path: str, log: Log) -> Iterator[None]:
    try:
        yield
    except Mismatch as mismatch:
        what, there, here = (textwrap.shorten(part, 200) for part in mismatch.args)
        raise UserError(
            f"{what} is {there} in {path}, but {here} in {log.path}; "
            "log-import --specs prints the commands that make a matching log"
        ) from None


def check_same_specs(path: str, theirs: FbmSpecs, log: Log) -> list[str]:
    """Of the network, the model and the data. Returns notes on what could not be compared."""
    with _explained(path, log):
        _check_network(theirs, load_net(log))
        model = load_model(log)
        _check("the model", theirs.model, model.words() if model else [])
        return _check_data(path, theirs.data, log)


def check_same_schedule(path: str, theirs: FbmSpecs, log: Log) -> None:
    def shown(step: Step | None) -> str:
        return _quoted([f"{step.beta:.7g}@{step.bias:.7g}".removesuffix("@0")] if step else [])

    ours = schedule.steps() if (schedule := load_schedule(log)) else []
    with _explained(path, log):
        for index, pair in enumerate(zip_longest(theirs.schedule, ours)):
            if None in pair or not np.allclose(*pair, rtol=SUMMED, atol=(1e-37, SUMMED)):
                raise Mismatch(f"step {index} of the schedule", *map(shown, pair))


def _check(what: str, there: list[str], here: list[str]) -> None:
    if there != here:
        raise Mismatch(what, _quoted(there), _quoted(here))


def _quoted(words: list[str]) -> str:
    return repr(" ".join(words)) if words else "absent"


def _check_network(theirs: FbmSpecs, net: NetSpec) -> None:
    layers = [word.removesuffix("%1") for word in split_at_slash(net.words())[0]]
    _check("the architecture", theirs.layers, layers)
    ours = {}
    for group in net.ordered_groups():
        prior = " ".join(group.prior_words())
        ours[net.group_name(group)] = Group(prior, group.omitted, group.config)
    for name in theirs.groups | ours:
        there, here = (
            _without_folders(groups[name]).words(name) if name in groups else []
            for groups in (theirs.groups, ours)
        )
        _check(f"the group {name}", there, here)


def _without_folders(group: Group) -> Group:
    """FBM stores only the words of a configuration, and its files may have moved since."""
    parts = (" ".join(part.split()) for part in group.config.split(","))
    return group._replace(config=",".join(map(_file_name, parts)))


def _file_name(word: str) -> str:
    return word if word.startswith("%") or " " in word else os.path.basename(word)


def _check_data(path: str, theirs: DataSpec | None, log: Log) -> list[str]:
    ours = load_data_spec(log)
    if theirs is None:
        return []
    if ours is None:
        return [f"{log.path} has no data-spec, which predicting and further sampling would need"]
    there, here = ([*split_at_slash(spec.words())[0], *spec.options()] for spec in (theirs, ours))
    _check("the form of a case", there, [word for word in here if word != "-n"])
    for role, pairs in [
        ("input", zip(theirs.input_transforms, ours.input_transforms, strict=True)),
        ("target", zip(theirs.target_transforms, ours.target_transforms, strict=True)),
    ]:
        for number, (first, second) in enumerate(pairs, 1):
            _check_transform(f"the transformation of {role} {number}", first, second)
    return _check_sources(path, theirs, ours)


def _check_transform(what: str, there: Transform, here: Transform) -> None:
    if _is_same_transform(there, here):
        return
    if there.from_data and here.from_data:
        what += ", learnt from the training cases,"
    resolved = (replace(each, centred=False, standardised=False) for each in (there, here))
    raise Mismatch(what, *(repr(each.word()) for each in resolved))


def _is_same_transform(first: Transform, second: Transform) -> bool:
    """By their effect, so a typed amount may stand for an `@`."""
    tolerance = SUMMED if first.from_data else SINGLE
    spread = 1 / abs(first.scale) if first.standardised and first.scale else 1
    return (
        (first.log, first.curve) == (second.log, second.curve)
        and math.isclose(first.scale, second.scale, rel_tol=tolerance)
        and math.isclose(
            first.shift, second.shift, rel_tol=SINGLE, abs_tol=tolerance * spread * first.centred
        )
    )


def _check_sources(path: str, theirs: DataSpec, ours: DataSpec) -> list[str]:
    """FBM's log only names its training cases, so other files can be no more than doubted."""
    there, here = (
        [replace(each, file=_file_name(each.file)) for each in spec.sources(spec.train_words)]
        for spec in (theirs, ours)
    )
    words = _quoted(list(theirs.train_words)), _quoted(list(ours.train_words))
    if there == here:
        return []
    if [each.file for each in there] == [each.file for each in here]:
        raise Mismatch("the source of the training cases", *words)
    return [f"Warning: {path} was trained on {words[0]}; these must be the cases of {words[1]}"]
