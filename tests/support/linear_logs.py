"""Logs of linear networks with given weights, whose predictions have closed forms."""

import numpy as np

from fbmpy.log import LogWriter
from fbmpy.run.stored.network import load_layout

NOISE = 0.5


def linear_log(cli, inputs, targets, weights, model="real 0.5", outputs=1, data="", path="log"):
    """`weights` is networks by (inputs, then bias) by outputs; `data` are data-spec's sources."""
    np.savetxt("cases", np.column_stack([inputs, targets]))
    kind, count = model.split(" ")[0], np.shape(inputs)[1]
    sizes = {"class": f"1 {outputs}", "binary": f"{outputs} 2", "count": f"{outputs} -"}
    cli(f"net-spec {path} {count + ('pw-' in model)} {outputs} / io=1:2:2 bo=1")
    if model:
        cli(f"model-spec {path} {model}")
    cli(f"data-spec {path} {count} {sizes.get(kind, outputs)} / {data or 'cases .'}")
    add_networks(path, weights)


def add_networks(path, weights, chain=0, first=1, **columns):
    """Append draws whose every sigma is NOISE."""
    weights = np.array(weights, float).reshape(len(weights), -1)
    with LogWriter(path) as writer:
        block = {
            "iteration": first + np.arange(len(weights)),
            "weights": weights,
            "sigmas": np.full((len(weights), load_layout(writer.log).sigma_count), NOISE),
            "sampler": np.ones(len(weights), int),
        }
        writer.extend(chain, block | {name: np.array(each) for name, each in columns.items()})
