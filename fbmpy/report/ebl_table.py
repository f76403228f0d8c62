"""Text about ebl-train's rows: the paper's table of weight classes, and how restarts ended."""

from typing import Any

import numpy as np

_COLUMNS = {
    "W_g": "class_sizes",
    "gamma_g": "class_gammas",
    "E_Wg": "class_energies",
    "alpha_g": "class_alphas",
    "mu_g": "class_means",
}


def ebl_table(row: dict[str, Any]) -> list[str]:
    """The table's lines; none unless ebl-train wrote the row."""
    if not row.get("cycle", 0) > 0:
        return []
    ending = ", converged" if row["converged"] else ""
    lines = [
        f"Weight classes (restart {row['restart']}, cycle {row['cycle']}{ending})",
        "",
        "    g" + "".join(f"{heading:>14}" for heading in _COLUMNS),
    ]
    for slot in np.flatnonzero(row["class_sizes"]):
        values = "".join(f"{row[column][slot]:14.6g}" for column in _COLUMNS.values())
        lines.append(f"{slot:5}{values}")
    lines += [
        "",
        f"  beta {row['beta']:.6g}   E_D {row['data_error']:.6g}   gamma {row['gamma']:.6g}",
    ]
    if np.isfinite(row.get("evidence", np.nan)):
        cost = f", after {row['class_cost']:.3f} for the classes" if row["class_cost"] else ""
        lines.append(f"  log evidence {row['evidence']:.3f}{cost}")
    return lines


def restart_lines(finished: list[dict[str, Any]]) -> list[str]:
    """How each restart ended, given its last row."""
    lines = []
    for row in finished:
        ending = "converged in" if row["converged"] else "reached the cap of"
        facts = f"training error {row['train_error']:.6g}"
        if np.isfinite(row.get("evidence", np.nan)):
            facts += f", classes {row['classes']}, log evidence {row['evidence']:.3f}"
        lines.append(
            f"Restart {row['restart']} {ending} {row['cycle']} cycles "
            f"(iteration {row['iteration']}): {facts}"
        )
    return lines
