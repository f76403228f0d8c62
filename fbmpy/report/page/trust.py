"""The two questions about sampling, answered in plain words."""

import math
from typing import Literal, NamedTuple

from fbmpy.convergence.verdicts import MIXING_FAULTS
from fbmpy.report.diagnosis import HEALTHY, settling_verdict
from fbmpy.run.inspection.diagnosis import Diagnosis


class Judgement(NamedTuple):
    question: str
    answer: str
    meaning: str
    tone: Literal["good", "plain", "warning"]


def judgements(diagnosis: Diagnosis) -> list[Judgement]:
    """None for networks that were not sampled."""
    if any(verdict.kind == "not_sampled" for verdict in diagnosis.verdicts):
        return []
    return [_settling(diagnosis), _exploration(diagnosis)]


def _settling(diagnosis: Diagnosis) -> Judgement:
    question = "Have the predictions settled?"
    if diagnosis.iterations is None:
        meaning = "There are too few draws to tell. Treat the results as rough; net-mc adds more."
        return Judgement(question, "Too early to say", meaning, "warning")
    if math.isnan(diagnosis.movement):
        meaning = (
            "That takes training cases, a data model, and chains of unweighted draws that move."
        )
        return Judgement(question, "Not measured", meaning, "plain")
    if diagnosis.settled:
        return Judgement(question, "Yes", settling_verdict(diagnosis), "good")
    meaning = f"{settling_verdict(diagnosis)} net-mc continues the run."
    return Judgement(question, "Not yet", meaning, "warning")


def _exploration(diagnosis: Diagnosis) -> Judgement:
    question = "Is the posterior explored?"
    if diagnosis.converged:
        return Judgement(question, "Yes", HEALTHY, "good")
    if not any(verdict.kind in MIXING_FAULTS for verdict in diagnosis.verdicts):
        return Judgement(question, "In doubt", "The draws agree, but see below.", "warning")
    meaning = (
        "The sampler has visited only some of the networks that fit the data, so do not rely on "
        "single weights or sigmas."
    )
    if diagnosis.settled:
        meaning += " That is usual for a neural network, and does settled predictions little harm."
    return Judgement(question, "Not fully", meaning, "plain" if diagnosis.settled else "warning")
