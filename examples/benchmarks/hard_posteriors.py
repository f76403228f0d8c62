"""Whether `auto` stalls on the problems of mixing.py, and what keeps its chains from mixing.

Usage: python hard_posteriors.py DATA [--seeds K] [--iterations N] [PROBLEM ...]

Each seed has a chain with the default warm-up, and then N iterations. A chain's width ratio is that
of the loosest direction to the stiffest at its last network, with weights in units of their prior
scales. If conditioning were the only trouble, the chains' mean log likelihoods would agree.
"""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import FBMPY_BIN, run_script
from mixing import PROBLEMS, problem_parser, specification, write_cases

from fbmpy.engines.cpu import Engine
from fbmpy.log import Log
from fbmpy.mcmc.whitening import absolute_hessian
from fbmpy.net.priors import weight_scales
from fbmpy.run.stored.cases import load_observations
from fbmpy.run.stored.network import load_layout
from fbmpy.spec.operations import DEFAULT_WARMUP

STRETCH = 100  # iterations
FINE = 1e-4  # of a prior scale, so that differences resolve the stiffest direction
HEADINGS = (
    *("Problem", "Most rejections", f"In any {STRETCH} iterations", "Width ratio"),
    *("Chains' mean log likelihoods", "SD within a chain"),
)


class Chain(NamedTuple):
    rejections: np.ndarray
    log_likelihoods: np.ndarray
    width_ratio: float


def read_chain(path):
    with Log(str(path)) as log:
        layout = load_layout(log)
        engine = Engine(layout, load_observations(log, layout), precision="double")
        rejections, weights, sigmas = (
            log.chains[0].read(name)[DEFAULT_WARMUP:]
            for name in ("rejection_rate", "weights", "sigmas")
        )
    noise = sigmas[:, layout.output_noise] if layout.has_noise else [None] * len(sigmas)
    losses = np.array([engine.loss(*pair) for pair in zip(weights, noise, strict=True)])
    scales = FINE * weight_scales(layout, sigmas[-1])
    hessian = absolute_hessian(lambda w: engine.loss_gradient(w, noise[-1])[1], weights[-1], scales)
    curvatures = 1 + np.linalg.eigvalsh(hessian) / FINE**2
    return Chain(rejections, -losses, np.sqrt(curvatures[-1] / curvatures[0]))


def describe(chains):
    stretches = [np.convolve(c.rejections, np.ones(STRETCH) / STRETCH, "valid") for c in chains]
    means = sorted(chain.log_likelihoods.mean() for chain in chains)
    return (
        f"{max(chain.rejections.mean() for chain in chains):.0%}",
        f"{max(map(max, stretches)):.0%}",
        f"{float(f'{np.median([chain.width_ratio for chain in chains]):.2g}'):,g}",
        ", ".join(f"{mean:.0f}" for mean in means),
        f"{np.median([chain.log_likelihoods.std() for chain in chains]):.0f}",
    )


def main():
    parser = problem_parser(__doc__, seeds=8)
    parser.add_argument("--iterations", type=int, default=1000)
    arguments = parser.parse_intermixed_args()
    print(f"| {' | '.join(HEADINGS)} |\n| --- {'| ---: ' * (len(HEADINGS) - 1)}|")
    for name in arguments.problems or PROBLEMS:
        problem, chains = PROBLEMS[name], []
        with tempfile.TemporaryDirectory() as folder:
            inputs = write_cases(problem, arguments.data, folder).shape[1] - 1
            for seed in range(1, arguments.seeds + 1):
                run_script(specification(problem, inputs, seed), FBMPY_BIN, folder)
                run_script(f"net-mc log {DEFAULT_WARMUP + arguments.iterations}", FBMPY_BIN, folder)
                chains.append(read_chain(Path(folder, "log")))
        print(f"| {name} | {' | '.join(describe(chains))} |", flush=True)


if __name__ == "__main__":
    main()
