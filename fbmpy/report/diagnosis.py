"""A diagnosis, as text and as JSON."""

import math
import re
import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from fbmpy.convergence.quantities import Quantity
from fbmpy.convergence.settling import MAX_MOVEMENT
from fbmpy.convergence.verdicts import MIXING_FAULTS
from fbmpy.nulls import with_nulls
from fbmpy.report.printable import printable
from fbmpy.report.undefined import or_dash
from fbmpy.run.inspection.diagnosis import Diagnosis

WIDTH = 88
SHOWN = {"likelihood": 1, "sigma": 24, "prediction": 3}  # of each kind, those of least ESS
HEALTHY = "No fault found: the draws are steady and consistent, and there are enough of them."
ENOUGH_TO_PREDICT = "To predict, no more sampling is needed: these faults concern the networks."


def diagnosis_json(diagnosis: Diagnosis) -> dict[str, Any]:
    """Numbers that are undefined or infinite are null."""
    error, relative_error = prediction_errors(diagnosis)
    summary = {
        "converged": diagnosis.converged,
        "settled": diagnosis.settled,
        "prediction_movement": diagnosis.movement,
        "max_rhat": diagnosis.max_rhat,
        "min_ess": diagnosis.min_ess,
        "chains": diagnosis.chains,
        "draws": diagnosis.draws,
        "iterations": diagnosis.iterations,
        "rejection_rate": diagnosis.rejection_rate,
        "prediction_error": error,
        "relative_prediction_error": relative_error,
        "verdicts": list(map(asdict, diagnosis.verdicts)),
        "notes": diagnosis.notes,
        "quantities": list(map(asdict, diagnosis.quantities)),
    }
    return with_nulls(summary)


def diagnosis_lines(
    diagnosis: Diagnosis, every_quantity: bool = False, input_sets: Sequence[str] = ()
) -> list[str]:
    """`input_sets` has the names of the sets of inputs, if net-fit gave them any."""
    table = _table(diagnosis, every_quantity)
    sections = [
        table,
        _key(table, input_sets),
        _summary(diagnosis),
        [line for note in diagnosis.notes for line in textwrap.wrap(note, WIDTH)],
        verdict_lines(diagnosis),
        [ENOUGH_TO_PREDICT] if _serves_to_predict(diagnosis) else [],
    ]
    lines: list[str] = []
    for section in filter(None, sections):
        lines += ["", *section] if lines else section
    return lines


def verdict_lines(diagnosis: Diagnosis) -> list[str]:
    lines = []
    for verdict in diagnosis.verdicts:
        lines += textwrap.wrap(verdict.finding, WIDTH)
        lines += textwrap.wrap(verdict.advice, WIDTH, initial_indent="  ", subsequent_indent="  ")
    return lines or [HEALTHY]


def settling_verdict(diagnosis: Diagnosis) -> str:
    if diagnosis.movement <= MAX_MOVEMENT and not diagnosis.settled:
        return "The predictions are steady, but a fault in the chains leaves them in doubt."
    verb = "have settled" if diagnosis.settled else "have not settled"
    limit = "" if diagnosis.settled else f", where {MAX_MOVEMENT:.0%} would do"
    return (
        f"The predictions {verb}: more sampling would move them by about "
        f"{diagnosis.movement:.1%} of their own uncertainty{limit}."
    )


def prediction_errors(diagnosis: Diagnosis) -> tuple[float, float]:
    """The greatest Monte Carlo error of a prediction, and the greatest as a fraction of its sd."""
    predictions = [q for q in diagnosis.moving if q.kind == "prediction" and q.sd > 0]
    return (
        max((quantity.error for quantity in predictions), default=math.nan),
        max((quantity.error / quantity.sd for quantity in predictions), default=math.nan),
    )


def shown_quantities(diagnosis: Diagnosis) -> list[Quantity]:
    """Those that fit on a screen, in their usual order."""
    names = set()
    for kind, count in SHOWN.items():
        of_kind = [quantity for quantity in diagnosis.quantities if quantity.kind == kind]
        of_kind.sort(key=lambda quantity: math.inf if math.isnan(quantity.ess) else quantity.ess)
        names |= {quantity.name for quantity in of_kind[:count]}
    return [quantity for quantity in diagnosis.quantities if quantity.name in names]


def _table(diagnosis: Diagnosis, every_quantity: bool) -> list[str]:
    if diagnosis.iterations is None:
        return []
    shown = diagnosis.quantities if every_quantity else shown_quantities(diagnosis)
    width = max(len(quantity.name) for quantity in shown)
    first, last = diagnosis.iterations
    chains = f"{diagnosis.chains} chain{'s' * (diagnosis.chains > 1)}"
    headings = ["Mean", "SD", "MC error", "R-hat", "Bulk ESS", "Tail ESS"]
    rows = [("Quantity", headings)]
    for q in shown:
        cells = [or_dash(q.mean, ".4g"), or_dash(q.sd, ".3g"), or_dash(q.error, ".2g")]
        cells += [or_dash(q.rhat, ".3f" if q.rhat < 100 else ".3g")]
        rows.append((q.name, [*cells, or_dash(q.bulk_ess, ".0f"), or_dash(q.tail_ess, ".0f")]))
    lines = [f"Iterations {first} to {last}: {chains} of {diagnosis.draws} draws", ""]
    lines += [f"{name:{width}}" + "".join(f" {cell:>9}" for cell in cells) for name, cells in rows]
    if hidden := len(diagnosis.quantities) - len(shown):
        lines.append(f"({hidden} more, which mix no worse than these of their kind; see --all)")
    return lines


def _key(table: list[str], input_sets: Sequence[str]) -> list[str]:
    """Names for the inputs, or their sets, that the table has by number."""
    shown = {int(number) for number in re.findall(r"input (?:set )?(\d+)", "\n".join(table))}
    entries = [
        f"{number} is {printable(name)}"
        for number, name in enumerate(input_sets, 1)
        if number in shown
    ]
    return textwrap.wrap(f"Inputs: {', '.join(entries)}.", WIDTH) if entries else []


def _serves_to_predict(diagnosis: Diagnosis) -> bool:
    """In spite of its faults."""
    only_mixing = all(verdict.kind in MIXING_FAULTS for verdict in diagnosis.verdicts)
    return diagnosis.settled and not diagnosis.converged and only_mixing


def _summary(diagnosis: Diagnosis) -> list[str]:
    lines = []
    if diagnosis.moving:
        lines.append(f"Greatest R-hat {diagnosis.max_rhat:.4g}, least ESS {diagnosis.min_ess:.0f}")
    if not math.isnan(diagnosis.rejection_rate):
        lines.append(f"Rejection rate {diagnosis.rejection_rate:.1%}")
    error, relative_error = prediction_errors(diagnosis)
    if not math.isnan(error):
        lines.append(
            f"Monte Carlo error of the predictions: at most {error:.2g}, "
            f"and {relative_error:.0%} of their posterior SD"
        )
    if not math.isnan(diagnosis.movement):
        lines += textwrap.wrap(settling_verdict(diagnosis), WIDTH)
    return lines
