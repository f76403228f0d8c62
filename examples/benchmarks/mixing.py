"""Effective draws a second of `auto`, of FBM and of NumPyro's NUTS, on one core.

Usage: FBM_BIN=DIR python mixing.py DATA [--seconds S] [--seeds K] [--no-numpyro] [PROBLEM ...]

DATA holds thyroid/train.txt and uci/{yacht,concrete}/data.txt. Each sampler runs one chain for each
seed: a warm-up that is not timed, then about S seconds of CPU time. A chain's figure is the least
bulk ESS, by ArviZ, among the log likelihood and the group and per-input sigmas, and a sampler's is
the median chain's. An ESS under about 20 says only that the chain has not mixed, and flatters it.
Only the five Gaussians, the default, have a single mode; for the others see settling.py.
"""

import argparse
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

import numpy as np
from harness import FBMPY_BIN, describe_machine, fbm_bin, one_core, run_script

PRIORS = "ih=0.2:0.5:1 bh=0.05:0.5 ho=x0.05:0.5 bo=0.05:0.5"
NOISE = "0.05:0.5"
START = """net-gen log fix 0.5
mc-spec log repeat 10 sample-noise heatbath hybrid 100:10 0.2; net-mc log 1"""
SHORT = "repeat 10 sample-sigmas heatbath 0.95 hybrid 10:2 0.45 negate"
# FBM gets each of these, and is credited with the best.
LONG = [
    "repeat 10 sample-sigmas heatbath 0.95 hybrid 100:10 0.3 negate",
    "sample-sigmas heatbath hybrid 1000:10 0.4",
]


@dataclass(frozen=True)
class Problem:
    file: str | None
    hidden: int
    classes: int  # 0 for regression
    recipes: list[str]
    nuts_warmup: int = 200


PROBLEMS = {
    "five Gaussians": Problem(None, 5, 5, [SHORT], 1000),
    "thyroid": Problem("thyroid/train.txt", 8, 3, LONG),
    "yacht": Problem("uci/yacht/data.txt", 12, 0, LONG),
    "concrete": Problem("uci/concrete/data.txt", 12, 0, LONG),
}


class Rates(NamedTuple):
    """A chain's effective draws a second, for its slowest quantity and its median one."""

    least: float
    median: float


def ess_rates(draws, seconds):
    import arviz

    rates = [float(arviz.ess(column[None])) / seconds for column in np.transpose(draws)]
    return Rates(min(rates), np.median(rates))


def write_cases(problem, data, folder):
    if problem.file is None:
        cases = np.loadtxt(run_script("gen-gauss5 300", FBMPY_BIN, folder).output.splitlines())
    else:
        cases = np.loadtxt(data / problem.file)
        numbers = cases[:, :-1] if problem.classes else cases
        numbers[:] = (numbers - numbers.mean(axis=0)) / numbers.std(axis=0)
    np.savetxt(Path(folder, "cases"), cases, "%.7g")
    return cases


def specification(problem, inputs, seed):
    return f"""rm -f log; net-spec log {inputs} {problem.hidden} {problem.classes or 1} / {PRIORS}
        model-spec log {"class" if problem.classes else f"real {NOISE}"}
        data-spec log {inputs} 1 {problem.classes or ""} / cases .; rand-seed log {seed}"""


def run_commands(problem, inputs, programs, recipe, seconds, folder, seed):
    """FBM's recipes burn in for as long as they then sample; auto takes its default warm-up."""

    def run(script):
        return run_script(script, programs, folder)

    def last(quantity):
        return float(run(f"net-tbl {quantity} log").output.split()[-1])

    run(specification(problem, inputs, seed))
    if recipe == "auto":
        run("net-mc log 1000")
    else:
        run(f"{START}; mc-spec log {recipe}")
        run(f"net-mc log {1 + iterations_in(seconds, run, 1)}")
    warmup = int(last("t"))
    count = iterations_in(seconds, run, warmup)
    elapsed = run(f"net-mc log {warmup + count}").cpu_seconds
    table = run(f"net-tbl lh1h2h3h4h1@ log {warmup + 1}:").output
    return ess_rates(np.loadtxt(table.splitlines()), elapsed)


def iterations_in(seconds, run, start):
    """How many iterations fill the time, from trials on a copy of the log."""
    trial = 2
    while (elapsed := run(f"cp log copy; net-mc copy {start + trial}").cpu_seconds) < 1.5:
        trial *= 3
    return max(10, int(seconds / elapsed * trial))


def nuts_kernel(problem, cases, held=0):
    """Non-centred: weights are standard normals times sigmas. It holds out the first cases."""
    import jax
    import jax.numpy as jnp
    import numpyro
    from numpyro import distributions as laws
    from numpyro.infer import NUTS, init_to_value

    inputs, targets = jnp.asarray(cases[:, :-1]), jnp.asarray(cases[:, -1])
    width, hidden, outputs = inputs.shape[1], problem.hidden, problem.classes or 1
    widths = {"ih": 0.2, "bh": 0.05, "ho": 0.05 / hidden**0.5, "bo": 0.05, "noise": 0.05}

    def sigma(name):
        return numpyro.sample(name, laws.Gamma(0.25, 0.25 * widths[name] ** 2)) ** -0.5

    def normals(name, *shape):
        return numpyro.sample(f"z_{name}", laws.Normal().expand(shape))

    def model():
        ih, bh, ho, bo = map(sigma, ("ih", "bh", "ho", "bo"))
        by_input = ih * numpyro.sample("inputs", laws.Gamma(0.5, 0.5).expand([width])) ** -0.5
        summed = inputs @ (by_input[:, None] * normals("ih", width, hidden))
        values = jnp.tanh(summed + bh * normals("bh", hidden))
        guess = values @ (ho * normals("ho", hidden, outputs)) + bo * normals("bo", outputs)
        if problem.classes:
            fit = (jax.nn.log_softmax(guess) * jax.nn.one_hot(targets, outputs)).sum()
        else:
            logs = laws.Normal(guess[:, 0], sigma("noise")).log_prob(targets)
            fit = logs[held:].sum()
            numpyro.deterministic("held", logs[:held])
        numpyro.factor("fit", fit)
        numpyro.deterministic("judged", jnp.append(jnp.array([fit, ih, bh, ho, bo]), by_input))

    start = dict.fromkeys(widths, 4.0) | {"inputs": jnp.ones(width)}
    return NUTS(model, init_strategy=init_to_value(values=start))


def run_nuts(problem, cases, seconds, seed):
    import jax
    from numpyro.infer import MCMC

    kernel, batch = nuts_kernel(problem, cases), problem.nuts_warmup // 4
    chain = MCMC(kernel, num_warmup=problem.nuts_warmup, num_samples=batch, progress_bar=False)
    chain.warmup(jax.random.PRNGKey(seed))
    # One compiled loop, so that NumPyro's own set-up for each call is not counted against it.
    judge = kernel.postprocess_fn((), {})

    @jax.jit
    def advance(state):
        def step(state, _):
            state = kernel.sample(state, (), {})
            return state, judge(state.z)["judged"]

        return jax.lax.scan(step, state, length=batch)

    advance = advance.lower(chain.post_warmup_state).compile()
    state, draws, began = chain.post_warmup_state, [], time.process_time()
    while time.process_time() - began < seconds:
        state, judged = advance(state)
        draws.append(np.asarray(judged))
    elapsed = time.process_time() - began
    return ess_rates(np.concatenate(draws), elapsed)


def measure(problem, arguments, folder):
    """For each sampler and each of its recipes, the Rates of every seed's chain."""
    cases = write_cases(problem, arguments.data, folder)
    seeds = range(1, arguments.seeds + 1)

    def chains(programs, recipe):
        shared = problem, cases.shape[1] - 1, programs, recipe, arguments.seconds, folder
        return [run_commands(*shared, seed) for seed in seeds]

    results = {
        "auto": [chains(FBMPY_BIN, "auto")],
        "FBM": [chains(fbm_bin(), recipe) for recipe in problem.recipes],
    }
    if not arguments.no_numpyro:
        results["NumPyro"] = [[run_nuts(problem, cases, arguments.seconds, s) for s in seeds]]
    return results


def describe(results, quantity):
    """Each sampler's median chain and range, by its best recipe, and then auto's ratios."""
    cells, medians = [], []
    for recipes in results.values():
        by_recipe = [[getattr(chain, quantity) for chain in chains] for chains in recipes]
        rates = max(by_recipe, key=median_low)
        medians.append(median_low(rates))
        cells.append(f"{medians[-1]:.3g} ({min(rates):.2g} to {max(rates):.2g})")
    return cells + [f"{medians[0] / peer:.1f}×" for peer in medians[1:]]


def problem_parser(doc, seeds):
    parser = argparse.ArgumentParser(description=doc.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("problems", nargs="*", metavar="PROBLEM", help=", ".join(PROBLEMS))
    parser.add_argument("--seeds", type=int, default=seeds)
    return parser


def main():
    parser = problem_parser(__doc__, seeds=5)
    parser.add_argument("--seconds", type=float, default=12)
    parser.add_argument("--no-numpyro", action="store_true")
    arguments = parser.parse_intermixed_args()
    one_core()
    peers = ["FBM"] if arguments.no_numpyro else ["FBM", "NumPyro"]
    headings = ["auto", *peers, *(f"Against {peer}" for peer in peers)]
    print(f"{describe_machine()}; ESS a second, and in brackets its range over seeds\n")
    print(f"| Problem | Quantity | {' | '.join(headings)} |")
    print(f"| --- | --- {'| ---: ' * len(headings)}|")
    for name in arguments.problems or ["five Gaussians"]:
        with tempfile.TemporaryDirectory() as folder:
            results = measure(PROBLEMS[name], arguments, folder)
        for quantity in Rates._fields:
            print(
                f"| {name} | {quantity} | {' | '.join(describe(results, quantity))} |", flush=True
            )


if __name__ == "__main__":
    main()
