"""Logs that are ready for the optimisers, and reading what those leave."""

import numpy as np

from fbmpy.log import Log
from fbmpy.net.forward import network_outputs
from fbmpy.run.stored.network import load_layout

GAUSS5_NET = "5 5 logistic 5 / ih=0.05:0.5 bh=0.05:0.5 ho=x0.05:0.5"


def write_gauss5(cli):
    for seed, (name, count) in enumerate({"train": 100, "valid": 30, "test": 400}.items()):
        with open(name, "w") as file:
            file.write(cli(f"gen-gauss5 {count} --seed {seed}").out)


def gauss5_log(cli, log, net=GAUSS5_NET):
    cli(f"net-spec {log} {net}", f"model-spec {log} class")
    cli(f"data-spec {log} 5 1 5 / train . test .")


def regression_log(cli, log, model="real 0.05:0.5", transforms=""):
    generator = np.random.default_rng(1)
    x = generator.uniform(-2, 2, 120)
    np.savetxt("curve", np.column_stack([x, np.sin(2 * x) + generator.normal(0, 0.3, 120)]))
    cli(f"net-spec {log} 1 6 1 / ih=1:1 bh=1:1 ho=1:1 bo=5", f"model-spec {log} {model}")
    cli(f"data-spec {log} 1 1 / curve@1:80 . curve@81:120 . {transforms}")


def column(path, name):
    with Log(path) as log:
        return log.chains[0].read(name)


def reference_outputs(path, inputs):
    """Iterations by cases by outputs, from the float64 reference."""
    with Log(path) as log:
        layout = load_layout(log)
    return np.array([network_outputs(layout, w, inputs) for w in column(path, "weights")])
