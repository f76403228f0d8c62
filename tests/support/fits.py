"""Fitting data frames by the commands, and reading what they print as frames."""

import io
import json

import numpy as np
import pandas as pd


class Fit:
    def __init__(self, cli):
        self.cli = cli

    def __call__(self, table, options=""):
        table.to_csv("train.csv", index=False)
        self.cli(f"net-fit train.csv log --target y --jobs 1 {options}")
        return self

    def ask(self, line, table=None):
        """What a command prints; the table is saved as new.csv."""
        if table is not None:
            table.to_csv("new.csv", index=False)
        return pd.read_csv(io.StringIO(self.cli(line).out))

    def predict(self, table, options=""):
        return self.ask(f"net-apply log new.csv {options}", table)

    def covered(self, table):
        found, truth = self.predict(table), table.y.to_numpy()
        return np.mean((found.q05 <= truth) & (truth <= found.q95))

    def validated(self, table):
        return json.loads(self(table, "--cv 3").cli("net-diag log --json").out)["cv"]


def inputs(rng, rows, columns=3):
    return pd.DataFrame(rng.normal(size=(rows, columns)).round(3)).add_prefix("x")
