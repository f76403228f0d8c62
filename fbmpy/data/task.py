"""Whether a table's target is a quantity or a class."""

from typing import Literal

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.data.columns import FEW_VALUES, MAX_CATEGORIES, NUMBERED_CLASSES, RawColumn
from fbmpy.data.marks import Marks
from fbmpy.errors import UserError

Task = Literal["regression", "classification"]


def choose_task(target: RawColumn, task: Task | None, marks: Marks) -> tuple[RawColumn, str]:
    """The target, with categories if it is a class; and why, unless the user gave the `task`."""
    name, rows = target.name, marks.informative(target.values)
    distinct, places = np.unique(target.values[rows], return_inverse=True)
    # A light row still shows that its value recurs.
    counts = np.bincount(places, None if marks.weights is None else marks.weights[rows].clip(1))
    if target.categories is not None:
        if task == "regression":
            raise UserError(f"'{name}' holds text, so it cannot be the target of a regression")
        if target.overflowed or (len(distinct) > max(FEW_VALUES, counts.sum() / 2) and not task):
            many = f"over {MAX_CATEGORIES}" if target.overflowed else len(distinct)
            raise UserError(f"'{name}' has {many} different values, too many to be classes")
        reason = "it holds text"
    elif task is None and target.as_categories and _look_like_classes(distinct, counts):
        target, reason = target.as_categories, f"it has only {len(distinct)} values"
    else:
        reason = f"it holds numbers, {len(distinct)} different ones"
    if len(distinct) < 2:
        problem = "has the same value in every row" if len(distinct) else "has no values"
        raise UserError(f"'{name}' {problem}, so there is nothing to learn")
    return target, "" if task else reason


def _look_like_classes(distinct: Floats, counts: np.ndarray) -> bool:
    if len(distinct) == 2:
        return True
    if not len(distinct) or (distinct % 1).any() or counts.sum() < 3 * len(distinct):
        return False
    numbered = distinct[0] in (0, 1) and distinct[-1] - distinct[0] == len(distinct) - 1
    balanced = 10 * counts.min() >= counts.max()  # counts of events tail off
    return len(distinct) <= (NUMBERED_CLASSES if numbered and balanced else FEW_VALUES)
