"""What net-fit would warn of, worded for those who have no command line."""

from fbmpy.convergence.verdicts import MIXING_FAULTS
from fbmpy.data.columns import RawColumn
from fbmpy.data.marks import Marks
from fbmpy.data.roles import mark_notes
from fbmpy.data.training_set import TrainingSet
from fbmpy.run.inspection.diagnosis import Diagnosis

SHOWN_NOTES = 20
WITHOUT_OPTIONS = {
    "--keep-wild": "keep_wild=True",
    "; --categorical keeps it": "; the type 'category' keeps it",
    "--numeric overrules": "a numeric type overrules",
    " with --drop": "",
    "; --match-case keeps them apart": "",
}


def data_warnings(training: TrainingSet, target: RawColumn, marks: Marks) -> list[str]:
    notes = [*training.notes[:SHOWN_NOTES], *mark_notes(marks, target)]
    return [_without_options(text) for text in notes]


def sampling_doubts(diagnosis: Diagnosis, from_warmup: bool, exact: bool, budget: str) -> list[str]:
    """`budget` is the parameter to raise. Only an exact fit sets out to explore the posterior."""
    more = f"Give more {budget}."
    if from_warmup or diagnosis.iterations is None:
        return ["Sampling ended too early for diagnostics, so predictions are rough.", more]
    doubts = [
        each.finding for each in diagnosis.verdicts if exact or each.kind not in MIXING_FAULTS
    ]
    if not diagnosis.settled:
        doubts += ["The predictions have not settled.", more]
    return doubts


def _without_options(text: str) -> str:
    for option, wording in WITHOUT_OPTIONS.items():
        text = text.replace(option, wording)
    return text.removeprefix("Warning: ")
