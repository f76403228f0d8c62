"""net-fit --commands: a script that makes the same chains in a second log."""

import os
import shlex
from itertools import groupby

from fbmpy.data.training.repeats import FAR_BEYOND
from fbmpy.data.training.training_set import TrainingSet
from fbmpy.defaults.plan import FitPlan
from fbmpy.run.fitting.job import Fit
from fbmpy.spec.sampling import Sampling


def encoding_line(table: str, path: str, training: TrainingSet) -> str:
    """It prints the rows that the fit used."""
    line = f"net-apply {quoted_path(path)} {quoted_path(table)} --encode"
    if training.skipped_rows:  # those have no target
        gaps = " ".join("?" * len(training.table.targets))
        line += f" --allow-unseen | grep -v '{gaps}$'"
    if (usual := training.copies) > 1:
        line += f" | awk '!(n = seen[$0]++) || n >= {FAR_BEYOND * usual} && n % {usual} == 0'"
    return line


def command_lines(
    encode: str,
    path: str,
    plan: FitPlan,
    fit: Fit,
    seed: int,
    precision: str,
    has_start: bool = False,
) -> list[str]:
    copy, budget = quoted_path(f"{os.path.splitext(path)[0]}-manual.h5"), plan.budget
    data_words = plan.data.words() + plan.data.options()
    data_words[data_words.index("/") + 1] = "encoded.txt"
    lines = [
        f"{encode} > encoded.txt",
        f"net-spec {copy} {shlex.join(plan.net.words())}",
        f"model-spec {copy} {shlex.join(plan.likelihood.words())}",
        f"data-spec {copy} {shlex.join(data_words)}",
        f"rand-seed {copy} {seed}",
    ]
    if has_start:
        lines.append(f"log-append {quoted_path(path)} 0 {copy}")
    options = f"--chains {budget.chains} --precision {precision}"
    # Neighbouring runs that save alike are one.
    for _, alike in groupby(fit.runs, lambda run: getattr(run, "save_every", run)):
        *_, run = alike
        if isinstance(run, Sampling):
            goal, every = min(run.iteration or 0, fit.iteration), run.save_every
            lines.append(f"net-mc {copy} {goal}{f' {every}' * (every > 1)} {options}")
        else:
            lines.append(f"mc-spec {copy} {shlex.join(run.words())}")
    return lines


def quoted_path(path: str) -> str:
    return shlex.quote(f"./{path}" if path.startswith("-") and path != "-" else path)
