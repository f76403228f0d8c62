"""net-fit --commands: a script that makes the same chains in a second log."""

import os
import shlex
from itertools import groupby

from fbmpy.data.training.training_set import TrainingSet
from fbmpy.defaults.plan import FitPlan
from fbmpy.run.fitting.job import Fit
from fbmpy.spec.sampling import Sampling


def command_lines(
    table: str,
    path: str,
    training: TrainingSet,
    plan: FitPlan,
    fit: Fit,
    seed: int,
    precision: str,
    has_start: bool = False,
) -> list[str]:
    copy, budget = quoted_path(f"{os.path.splitext(path)[0]}-manual.h5"), plan.budget
    data_words = plan.data.words() + plan.data.options()
    data_words[data_words.index("/") + 1] = "encoded.txt"
    encode = f"net-apply {quoted_path(path)} {quoted_path(table)} --encode"
    if training.skipped_rows:
        encode += " --allow-unseen | grep -v '?$'"
    lines = [
        f"{encode} > encoded.txt",
        f"net-spec {copy} {shlex.join(plan.net.words())}",
        f"model-spec {copy} {shlex.join(plan.choice.likelihood.words())}",
        f"data-spec {copy} {shlex.join(data_words)}",
        f"rand-seed {copy} {seed}",
    ]
    if has_start:
        lines.append(f"log-append {quoted_path(path)} 0 {copy}")
    reached, options = 0, f"--chains {budget.chains} --precision {precision}"
    for phase in filter(None, (budget.quick, budget.exact)):
        lines.append(f"mc-spec {copy} {shlex.join(phase.operations.words())}")
        is_last = phase is (budget.exact or budget.quick)
        first = [Sampling(reached + 1)] if is_last else []  # which run_fit makes off the clock
        # Neighbouring rounds that save alike are one run.
        for every, rounds in groupby([*first, *phase.rounds], lambda each: each.save_every):
            goal = min([*rounds][-1].iteration or 0, fit.iteration)
            if goal > reached:
                length = f"{goal}" if every == 1 else f"{goal} {every}"
                lines.append(f"net-mc {copy} {length} {options}")
                reached = goal
    return lines


def quoted_path(path: str) -> str:
    return shlex.quote(f"./{path}" if path.startswith("-") and path != "-" else path)
