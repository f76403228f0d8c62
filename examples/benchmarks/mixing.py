"""Effective draws a second of `auto`, of FBM and of NumPyro's NUTS, on one core.

Usage: FBM_BIN=DIR python mixing.py DATA [--seconds S] [PROBLEM ...]

DATA holds thyroid/train.txt and uci/{yacht,concrete}/data.txt. Each sampler runs one chain: a
warm-up that is not timed, then about S seconds. Its figure is the least bulk ESS, by ArviZ, among
the log likelihood and the group and per-input sigmas. An ESS under about 20 says only that the
chain has not mixed, and flatters it. Needs NumPyro.
"""

import argparse
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from harness import FBMPY_BIN, describe_machine, fbm_bin, one_core, run_script

PRIORS = "ih=0.2:0.5:1 bh=0.05:0.5 ho=x0.05:0.5 bo=0.05:0.5"
NOISE = "0.05:0.5"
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


def least_ess(draws):
    import arviz

    return min(float(arviz.ess(column[None])) for column in np.transpose(draws))


def load_cases(problem, data, folder):
    if problem.file is None:
        return np.loadtxt(run_script("gen-gauss5 300", FBMPY_BIN, folder).output.splitlines())
    cases = np.loadtxt(data / problem.file)
    numbers = cases[:, :-1] if problem.classes else cases
    numbers[:] = (numbers - numbers.mean(axis=0)) / numbers.std(axis=0)
    return cases


def run_commands(problem, inputs, programs, recipe, seconds, folder):
    """FBM's recipes burn in for as long as they then sample; auto takes its default warm-up."""

    def run(script):
        return run_script(script, programs, folder)

    def last(quantity):
        return float(run(f"net-tbl {quantity} log").output.split()[-1])

    run(f"""rm -f log; net-spec log {inputs} {problem.hidden} {problem.classes or 1} / {PRIORS}
        model-spec log {"class" if problem.classes else f"real {NOISE}"}
        data-spec log {inputs} 1 {problem.classes or ""} / cases .""")
    if recipe == "auto":
        run("net-mc log 1000")
    else:
        run(f"""net-gen log fix 0.5
            mc-spec log repeat 10 sample-noise heatbath hybrid 100:10 0.2; net-mc log 1
            mc-spec log {recipe}""")
        run(f"net-mc log {1 + iterations_in(seconds, run, 1)}")
    warmup = int(last("t"))
    count = iterations_in(seconds, run, warmup)
    elapsed = run(f"net-mc log {warmup + count}").seconds
    table = run(f"net-tbl lh1h2h3h4h1@ log {warmup + 1}:").output
    return least_ess(np.loadtxt(table.splitlines())), elapsed


def iterations_in(seconds, run, start):
    """How many iterations fill the time, from trials on a copy of the log."""
    trial = 2
    while (elapsed := run(f"cp log copy; net-mc copy {start + trial}").seconds) < 1.5:
        trial *= 3
    return max(10, int(seconds / elapsed * trial))


def run_nuts(problem, cases, seconds):
    """Non-centred: weights are standard normals times their sigmas."""
    import jax
    import jax.numpy as jnp
    import numpyro
    from numpyro import distributions as laws
    from numpyro.infer import MCMC, NUTS, init_to_value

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
            fit = laws.Normal(guess[:, 0], sigma("noise")).log_prob(targets).sum()
        numpyro.factor("fit", fit)
        numpyro.deterministic("judged", jnp.append(jnp.array([fit, ih, bh, ho, bo]), by_input))

    start = dict.fromkeys(widths, 4.0) | {"inputs": jnp.ones(width)}
    kernel = NUTS(model, init_strategy=init_to_value(values=start))
    batch = problem.nuts_warmup // 4
    chain = MCMC(kernel, num_warmup=problem.nuts_warmup, num_samples=batch, progress_bar=False)
    chain.warmup(jax.random.PRNGKey(1))
    # One compiled loop, so that NumPyro's own set-up for each call is not counted against it.
    judge = kernel.postprocess_fn((), {})

    @jax.jit
    def advance(state):
        def step(state, _):
            state = kernel.sample(state, (), {})
            return state, judge(state.z)["judged"]

        return jax.lax.scan(step, state, length=batch)

    advance = advance.lower(chain.post_warmup_state).compile()
    state, draws, began = chain.post_warmup_state, [], time.perf_counter()
    while time.perf_counter() - began < seconds:
        state, judged = advance(state)
        draws.append(np.asarray(judged))
    elapsed = time.perf_counter() - began
    return least_ess(np.concatenate(draws)), elapsed


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("problems", nargs="*", metavar="PROBLEM", help=", ".join(PROBLEMS))
    parser.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_intermixed_args()
    one_core()
    print(f"{describe_machine()}; ESS a second, and in brackets the ESS\n")
    print("| Problem | Network | auto | FBM | NumPyro | Against FBM | Against NumPyro |")
    print("| --- | --- " + "| ---: " * 5 + "|")
    for name in arguments.problems or PROBLEMS:
        problem, seconds = PROBLEMS[name], arguments.seconds
        with tempfile.TemporaryDirectory() as folder:
            cases = load_cases(problem, arguments.data, folder)
            np.savetxt(Path(folder, "cases"), cases, "%.7g")
            inputs = cases.shape[1] - 1
            ours = run_commands(problem, inputs, FBMPY_BIN, "auto", seconds, folder)
            fbm = max(
                (
                    run_commands(problem, inputs, fbm_bin(), r, seconds, folder)
                    for r in problem.recipes
                ),
                key=lambda result: result[0] / result[1],
            )
        results = [ours, fbm, run_nuts(problem, cases, seconds)]
        rates = [ess / elapsed for ess, elapsed in results]
        cells = [f"{rate:.3g} ({ess:,.0f})" for rate, (ess, _) in zip(rates, results, strict=True)]
        cells += [f"{rates[0] / rate:.1f}×" for rate in rates[1:]]
        network = f"{inputs}-{problem.hidden}-{problem.classes or 1}"
        print(f"| {name} | {network} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
