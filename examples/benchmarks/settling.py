"""The CPU time that eight pooled chains need to predict concrete as well as a very long run does.

Usage: FBM_BIN=DIR python settling.py DATA [--seeds K] [--seconds S]

The model is that of mixing.py, and a tenth of the cases are held out. At any moment, a sampler's
prediction pools the later half of each chain's time. It has settled from when the mean log
probability stays within 0.02 of the long run's, or above it. Warm-ups count, and start-up does
not.
"""

import argparse
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from harness import FBMPY_BIN, describe_machine, fbm_bin, run_script
from mixing import LONG, PROBLEMS, START, nuts_kernel, specification
from scipy.special import logsumexp
from scipy.stats import norm

PROBLEM, HELD, CHAINS, CLOSE = PROBLEMS["concrete"], 103, 8, 0.02
LONG_CHAINS, LONG_SECONDS, NUTS_WARMUP, START_UP = 16, 30, 100, 0.3


@cache
def load(data):
    cases = np.random.default_rng(0).permutation(np.loadtxt(data / PROBLEM.file))
    return (cases - cases.mean(axis=0)) / cases.std(axis=0)


def by_commands(data, seconds, seed, recipe=None):
    """A chain: each draw's CPU time, and its log probabilities of the held-out cases."""
    cases, programs = load(data), fbm_bin() if recipe else FBMPY_BIN
    script = specification(PROBLEM, cases.shape[1] - 1, seed).replace("cases .", "cases . held .")
    script += f"; {START}; mc-spec log {recipe}" * bool(recipe)
    with tempfile.TemporaryDirectory() as folder:
        for name, own in ("cases", cases[HELD:]), ("held", cases[:HELD]):
            np.savetxt(Path(folder, name), own, "%.7g")
        run_script(
            f"{script}; timeout {seconds + START_UP} net-mc log 999999 || :", programs, folder
        )
        table = np.loadtxt(run_script("net-tbl knO@ log 1:", programs, folder).output.splitlines())
    return 60 * table[:, 0], norm.logpdf(cases[:HELD, -1], table[:, 2:], table[:, 1:2])


@cache
def compiled_nuts(data):
    import jax

    kernel = nuts_kernel(PROBLEM, load(data), HELD)
    start = partial(kernel.init, num_warmup=NUTS_WARMUP, model_args=(), model_kwargs={})
    state, judge = start(jax.random.PRNGKey(0)), kernel.postprocess_fn((), {})

    def step(state):
        state = kernel.sample(state, (), {})
        return state, judge(state.z)["held"]

    step = jax.jit(step)
    step(step(state)[0])
    return start, step


def by_nuts(data, seconds, seed):
    import jax

    start, step = compiled_nuts(data)
    state, times, draws = start(jax.random.PRNGKey(seed)), [], []
    began = time.process_time()
    while time.process_time() - began < seconds:
        state, logs = step(state)
        draws.append(np.asarray(logs))
        times.append(time.process_time() - began)
    return np.array(times), np.array(draws)


def score(chains, moment):
    late = [logs[(moment / 2 < times) & (times <= moment)] for times, logs in chains]
    if not all(map(len, late)):
        return -np.inf
    means = [logsumexp(each, axis=0) - np.log(len(each)) for each in late]
    return np.mean(logsumexp(means, axis=0)) - np.log(len(late))


def settling_time(chains, seconds, goal):
    moments = np.geomspace(0.1, seconds, 40)
    falls_short = [score(chains, moment) < goal - CLOSE for moment in moments]
    return CHAINS * np.append(moments, np.inf)[np.flatnonzero([True, *falls_short])[-1]]


def pinned(cores):
    """JAX would otherwise spread a chain over all the cores."""
    os.sched_setaffinity(0, {cores.get()})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=12, help="of each chain")
    arguments, context = parser.parse_args(), get_context("spawn")
    data, seconds, cores = arguments.data, arguments.seconds, context.Queue()
    for core in os.sched_getaffinity(0):
        cores.put(core)
    samplers = {
        "auto": by_commands,
        "FBM": partial(by_commands, recipe=LONG[1]),
        "NumPyro": by_nuts,
    }
    with ProcessPoolExecutor(len(os.sched_getaffinity(0)), context, pinned, [cores]) as pool:
        long = pool.map(partial(by_commands, data, LONG_SECONDS), range(1000, 1000 + LONG_CHAINS))
        goal = score([*long], LONG_SECONDS)
        print(f"{describe_machine()}; the long run has {goal:.3f}", flush=True)
        for name, sampler in samplers.items():
            chains = [*pool.map(partial(sampler, data, seconds), range(CHAINS * arguments.seeds))]
            runs = [chains[start : start + CHAINS] for start in range(0, len(chains), CHAINS)]
            times = np.sort([settling_time(run, seconds, goal) for run in runs]).round(1)
            gap = np.median([score(run, seconds) - goal for run in runs])
            print(f"{name}: {times} s; the median gap at the end is {gap:+.3f}", flush=True)


if __name__ == "__main__":
    main()
