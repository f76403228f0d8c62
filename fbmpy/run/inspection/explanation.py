"""The job behind net-effects: which columns to explain, from a log or from an exported model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fbmpy.data.files.heading import place_of
from fbmpy.data.targets.base import Question
from fbmpy.errors import UserError, note
from fbmpy.log import Log
from fbmpy.run.fitting.target_log import target_log, target_names
from fbmpy.run.inspection.effects import Effect, Explainer
from fbmpy.run.inspection.relevance import ranked_places, relevance
from fbmpy.run.stored.names import load_names, load_table_spec
from fbmpy.run.stored.results import is_warmup, result_pool
from fbmpy.run.stored.temperatures import heating_caveat


def explain(
    log: Log,
    wanted: Sequence[str],
    most: int,
    time: float | None = None,
    precision: str | None = None,
    target: str | None = None,
    contrast: bool = False,
) -> Iterator[Effect]:
    """The named columns, or else the `most` relevant; on one target, or else on each in turn."""
    for name in target_names(log) if target is None else [target]:
        with target_log(log, name) as own:
            for effect in _effects(own, wanted, most, time, precision):
                if name and target is None and effect.outputs != [name]:
                    effect = replace(effect, outputs=[f"{name}_{each}" for each in effect.outputs])
                yield effect.contrast(log.path) if contrast else effect


def _effects(
    log: Log, wanted: Sequence[str], most: int, time: float | None, precision: str | None
) -> Iterator[Effect]:
    """A wrong name is refused before the first."""
    pool = result_pool(log)
    table = load_names(log, pool.layout).table
    names = [column.name for column in table.columns]
    places = [*dict.fromkeys(_place(log, names, word) for word in wanted)]
    if not names:
        raise UserError(f"{log.path} has no inputs")
    if is_warmup(pool):
        note(f"Warning: {log.path} is hardly past its warm-up, so these are rough.")
    if caveat := heating_caveat(pool.selections):
        note(f"Warning: {caveat}")
    if log.is_exported:
        yield from _stored_effects(log, [names[place] for place in places], most, time)
        return
    explainer = Explainer(pool, time, precision)
    if time and load_table_spec(log):
        for caveat in table.sole_target.check_question(Question(times={"": time}), log.path):
            note(f"Warning: {caveat}")
    if not places and len(names) > most:
        note(f"These are the {most} most relevant of {len(names):,} columns; name any others.")
    for place in places or ranked_places(relevance(pool, precision), len(names))[:most]:
        yield from explainer.effects(place)


def _stored_effects(log: Log, wanted: list[str], most: int, time: float | None) -> list[Effect]:
    effects = [*map(Effect.from_json, (log.spec("effects") or {}).get("effects", []))]
    held = [*dict.fromkeys(effect.column for effect in effects)]
    if time is not None or not held or not {*wanted} <= {*held}:
        lacks = next((f" of '{name}'" for name in wanted if name not in held), "")
        lacks = lacks if time is None else " at another time"
        raise UserError(
            f"{log.path} holds no effects{lacks}; use the log that it was exported from"
        )
    return [each for name in wanted or held[:most] for each in effects if each.column == name]


def _place(log: Log, names: list[str], word: str) -> int:
    """A log that names no columns has `input 1` and so on, which the number alone will find."""
    for spelling in word, f"input {word}":
        if spelling in names:
            return names.index(spelling)
    if word.lower().endswith((".png", ".svg", ".pdf")):
        raise UserError(
            f"{log.path} has no input column '{word}'; to draw a figure, give --out {word}"
        )
    return place_of(word, names, f"{log.path} has no input column '{word}'")
