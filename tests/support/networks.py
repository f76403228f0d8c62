"""Small networks of every kind, with cases to match, for checks against the reference."""

import numpy as np

from fbmpy.cases import Cases
from fbmpy.net.forward import network_outputs
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import parse_model
from fbmpy.spec.network import NetSpec

ARCHITECTURES = {
    "linear": "3 3 / io=1:3:4 bo=1",
    "one hidden": "3 5 3 / ih=1:3:4 bh=0.5:4 ho=x1:3 bo=1",
    "wide": "3 23 softplus 14 logistic 3 / ih=1 bh=1 hh=x1:3::5 bh1=1:3:5 ho=x1 bo=1",
    "skips and offsets": "3 4 softplus0 2 identity 1 3 / ti=1:4 ih0=1 omit:2 th0=1 hh1=1 ih1=1"
    " h0h2=1 hh2=1 bh2=1 th2=1 ah2=4 h0o=1 h2o=1:4:4 io=1 omit:-1 bo=1 ao=5",
    "sets": "3 sets:1+1,1 4 3 / ai=5 ih=1:4:4 bh=1 ho=x1:3 io=1:4:4 omit:2 bo=1 ao=5",
    "joined": "3 4 softmax%2 4 normalize/2 product:0 3 product:1.2 3 / ih=1:4 bh=1 th=0.5 ih1=1"
    " omit:1 bh1=1 th1=0.5 h0h2=1 hh2=1:4 h1o=1 ho=1:4 bo=1",
    "unconnected": "3 2 2 3 / ih0=1 bh1=1 h1o=1",
}
SHARED = [
    "3", "4", "3", "/",
    "ih=1:4", "config:1 1 1  2 1 2  1 2 3  2 2 4  2 3 1  3 3 2  2 4 3  3 4 4  3 4 1",
    "bh=1", "config:1 1  2 2  3 1", "ho=1",
]  # fmt: skip
NETS = {name: NetSpec.parse(words.split()) for name, words in ARCHITECTURES.items()}
NETS["shared"] = NetSpec.parse(SHARED)
ONE_OUTPUT = NetSpec.parse(["3", "4", "1", "/", "ih=1:4:4", "bh=1", "ho=x1:4", "bo=1"])

MODELS = {
    "gaussian": "real 0.5:4:4",
    "student": "real 0.5:4::3",
    "binary": "binary",
    "class": "class",
    "count": "count",
    "constant hazard": "survival const-hazard",
    "piecewise hazard": "survival pw-const-hazard 0.5 1 2",
}


def layout_of(net, model):
    model = parse_model(MODELS[model].split())
    if model.word == "survival":
        return Layout(
            NetSpec.parse(["3", "4", "1", "/", "ih=1:4:4", "bh=1", "ho=x1:4", "bo=1"]), model
        )
    return Layout(NETS[net], model)


def random_observations(layout, cases, generator):
    """Rows with some targets missing and, where the model allows it, some censored."""
    model, (inputs, *_, outputs) = layout.model, layout.net.sizes
    shape = (cases, outputs)
    targets = {
        "real": generator.normal(size=shape),
        "binary": generator.integers(2, size=shape),
        "class": generator.integers(outputs, size=(cases, 1)),
        "count": generator.integers(-3, 6, size=shape),
        "survival": generator.exponential(size=shape) * generator.choice([-1, 1], shape),
    }
    like = {"ordered": "class", "varying": "class", "negative-binomial": "class"}
    targets = targets[like.get(model.word, model.word)].astype(float)
    targets[generator.random(targets.shape) < 0.1] = np.nan
    covariates = generator.normal(size=(cases, inputs - bool(model.time_points)))
    return layout.observe(Cases(covariates, targets))


def reference_losses(layout, rows, weights, noise=1.0, loss=None):
    loss = loss or layout.likelihood
    outputs = network_outputs(layout, weights, rows.inputs)
    return loss.row_losses(outputs, rows.targets, noise)


def finite_differences(function, point, step=1e-5):
    moves = step * np.eye(len(point))
    return np.array([function(point + move) - function(point - move) for move in moves]) / (
        2 * step
    )
