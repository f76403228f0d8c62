"""net-fit on TabArena's tables, beside the scores that TabArena has published.

Usage: python tabarena.py DATA [--options 'NET-FIT OPTIONS'] [--save FILE] [TABLE ...]

DATA has data/NAME.csv.gz for each table, whose rows with a `_fold` of 0 are TabArena-Lite's test
rows. Its catalogue.json gives, by name, each one's target, task, metric (rmse, roc_auc or
log_loss), rows, categorical columns, and the published errors by method. A refused table gets the
default forest's error, as in TabArena.

The project holds no public data. The manual's figures use the scores of autogluon/tabarena at
commit 29bdbf9c, and these tables, curated as TabArena does and split by OpenML's method:

blood-transfusion-service-center, diabetes, QSAR_fish_toxicity, credit-g,
concrete_compressive_strength, qsar-biodeg, website_phishing, Fitness_Club,
Another-Dataset-on-used-Fiat-500, MIC, Marketing_Campaign, seismic-bumps,
students_dropout_and_academic_success, churn, wine_quality, coil2000_insurance_policies, heloc, jm1,
online_shoppers_intention, in_vehicle_coupon_recommendation,
HR_Analytics_Job_Change_of_Data_Scientists, houses, Amazon_employee_access, bank-marketing,
physiochemical_protein, diamonds, customer_satisfaction_in_airline, GiveMeSomeCredit.
"""

import argparse
import io
import json
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

REFERENCE, STAND_IN = "CatBoost (default)", "RandomForest (default)"
RIVALS = {
    "catboost_tuned": "CatBoost (tuned + ensemble)",
    "realmlp_tuned": "RealMLP (tuned + ensemble)",
    "tabpfn3": "TabPFN-3 (default)",
}


def load(folder, name):
    """The training and the test rows, with every cell as it is written."""
    table = pd.read_csv(folder / "data" / f"{name}.csv.gz", dtype=str, keep_default_na=False)
    is_test = table.pop("_fold") == "0"
    return table[~is_test], table[is_test]


def run(*words):
    return subprocess.run(
        [sys.executable, "-m", "fbmpy", *words], capture_output=True, text=True, check=True
    ).stdout


def error(metric, targets, found):
    if metric == "rmse":
        return float(np.sqrt(np.mean((targets.astype(float).to_numpy() - found["mean"]) ** 2)))
    chances = found.filter(regex="^p_")
    labels = np.array([name[2:].lower().removesuffix(".0") for name in chances])
    right = targets.str.lower().str.removesuffix(".0").to_numpy()[:, None] == labels
    assert right.any(axis=1).mean() > 0.99, "the labels do not match"
    if metric == "roc_auc":
        return float(1 - roc_auc_score(right[:, 1], chances.iloc[:, 1]))
    return float(-np.log(np.maximum((chances.to_numpy() * right).sum(axis=1), 1e-15)).mean())


def score(entry, train, test, options):
    with tempfile.TemporaryDirectory() as folder:
        cases, new, log = (f"{folder}/{name}" for name in ("train.csv", "test.csv", "model.h5"))
        train.to_csv(cases, index=False)
        test.drop(columns=entry["target"]).to_csv(new, index=False)
        codes = [word for name in entry["categorical"] for word in ("--categorical", name)]
        began = time.perf_counter()
        run(
            "net-fit",
            cases,
            log,
            "--target",
            entry["target"],
            f"--{entry['task']}",
            *codes,
            *options,
        )
        fitted = time.perf_counter()
        found = pd.read_csv(io.StringIO(run("net-apply", log, new, "--allow-unseen")))
        ended = time.perf_counter()
    assert len(found) == len(test), "net-apply did not give one row for each row"
    return {
        "error": error(entry["metric"], test[entry["target"]], found),
        "seconds": fitted - began,
        "apply_seconds": ended - fitted,
        "refused": 0,
    }


def elo(errors):
    """Bradley-Terry ratings from wins on each table, with the default forest at 1000."""
    values = errors.to_numpy()
    wins = (values[:, :, None] < values[:, None]).sum(0) + 0.5 * (
        values[:, :, None] == values[:, None]
    ).sum(0)
    wins = wins + 0.01
    np.fill_diagonal(wins, 0)
    strength = np.ones(len(wins))
    for _ in range(2000):
        strength = wins.sum(1) / ((wins + wins.T) / (strength[:, None] + strength)).sum(1)
    ratings = pd.Series(400 * np.log10(strength), errors.columns)
    return ratings - ratings[STAND_IN] + 1000


def summary(catalogue, results):
    ours = pd.DataFrame(results).T
    errors = pd.DataFrame({name: catalogue[name]["errors"] for name in results}).T.dropna(axis=1)
    errors["net-fit"] = ours.error
    ratios = errors.div(errors[REFERENCE], axis=0)
    means, ratings = np.exp(np.log(ratios).mean()), elo(errors)
    found = {
        "tables": len(ours),
        "refused": ours.refused.sum(),
        "wins": (ratios["net-fit"] < 1).sum(),
        "ratio": means["net-fit"],
        "median": ratios["net-fit"].median(),
        "worst": ratios["net-fit"].max(),
        "elo": round(ratings["net-fit"]),
        "place": (ratings >= ratings["net-fit"]).sum(),
        "methods": len(ratings),
        "median_seconds": ours.seconds.median(),
        "most_seconds": ours.seconds.max(),
        "catboost_elo": round(ratings[REFERENCE]),
    }
    for key, method in RIVALS.items():
        found |= {f"{key}_ratio": means[method], f"{key}_elo": round(ratings[method])}
    return {key: round(float(value), 3) for key, value in found.items()}


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--options", type=shlex.split, default=[])
    parser.add_argument(
        "--save", type=Path, help="keep results here, and skip the tables that it has"
    )
    asked = parser.parse_intermixed_args()
    catalogue = json.loads((asked.folder / "catalogue.json").read_text())
    saved = json.loads(asked.save.read_text()) if asked.save and asked.save.exists() else {}
    names = asked.tables or list(catalogue)
    for name in names:
        entry = catalogue[name]
        if name not in saved:
            try:
                saved[name] = score(entry, *load(asked.folder, name), asked.options)
            except subprocess.CalledProcessError as failure:  # TabArena's rule for a failed run
                print(f"{name}: {failure.stderr.strip()}", flush=True)
                saved[name] = {
                    "error": entry["errors"][STAND_IN],
                    "seconds": 0,
                    "apply_seconds": 0,
                    "refused": 1,
                }
        if asked.save:
            asked.save.write_text(json.dumps(saved, indent=1))
        row, reference = saved[name], entry["errors"][REFERENCE]
        rivals = (
            f"{key} {entry['errors'][method] / reference:.3f}" for key, method in RIVALS.items()
        )
        print(
            f"{name[:24]:24} {entry['rows']:6} {entry['metric']:8}",
            f"ratio {row['error'] / reference:.3f}",
            f"fit {row['seconds']:.1f} s",
            f"apply {row['apply_seconds']:.1f} s",
            *rivals,
            sep="  ",
            flush=True,
        )
    print(json.dumps(summary(catalogue, {name: saved[name] for name in names})))


if __name__ == "__main__":
    main()
