"""mc-spec: set or show the operations of a Markov chain iteration."""

from fbmpy.cli.options import fbm_command, print_lines
from fbmpy.cli.usage import split_log
from fbmpy.log import Log, LogWriter
from fbmpy.report.operations import NO_OPERATIONS, operation_lines
from fbmpy.run.stored.recipes import operations_history, store_operations
from fbmpy.spec.numbers import is_whole


@fbm_command("LOG [OPERATION... [/ INTEGRATOR] | INDEX | all]")
def command(words: list[str]) -> None:
    """Choose how net-mc moves from one network to the next. Without this, it tunes itself.

    Each further iteration does the OPERATIONs in order. Given only LOG, show the last choice; or
    the one made at iteration INDEX; or all of them.

    \b
      auto [WARMUP [STEPS]]
      langevin [WARMUP [STEPS [BATCH [STEPSIZE]]]]
      repeat N ... [end]
      sample-hyper [GROUP], sample-noise, sample-sigmas, and sample-lower-...
      heatbath [DECAY], radial-heatbath, mix-momentum FACTOR, negate
      set-momentum VALUE, multiply-momentum FACTOR, set-value VALUE [FIRST[:LAST]]
      hybrid [-a...] STEPS[:WINDOW[:JUMP]] [STEPSIZE [FIRST[:LAST]]]
      hybrid MAX-STEPS/MAX-OK[:JUMP] [STEPSIZE [FIRST[:LAST]]]
      tempered-hybrid FACTOR STEPS[:WINDOW[:JUMP]] [STEPSIZE [FIRST[:LAST]]]
      spiral FACTOR STEPS [STEPSIZE], and double-spiral likewise
      dynamic [-D] [-r[RISE]] [-a...] STEPS [STEPSIZE], and permuted-dynamic likewise
      metropolis [-b] [STEPSIZE]
      met-1 [-b] [-r] [STEPSIZE [FIRST[:LAST]]]
      slice-1 [-r] [-s [-]FACTOR[/THRESHOLD]] [STEPSIZE [INTERVALS [FIRST[:LAST]]]]
      slice-over [-r] [REFINEMENTS [REFRESH [STEPSIZE [INTERVALS [FIRST[:LAST]]]]]]
      slice [-g|-G] [STEPSIZE], slice-gaussian [-e] [STEPSIZE]
      slice-inside STEPS [STEPSIZE], slice-outside STEPS[/IN-STEPS] [STEPSIZE]
      gaussian-gibbs [-r] [FIRST[:LAST]], and binary-gibbs likewise
      multiply-stepsizes FACTOR [FIRST[:LAST]], set-adaptive-factor VALUE
      slevel [DRIFT [JITTER]], plot
      AIS, sim-temp, rand-dir, neg-dir, set-temp INDEX, temp-trans ... [end]

    auto, the self-tuning sampler, stands alone and is the default. It tunes for WARMUP iterations
    (1000), each of at most STEPS leapfrog steps (1000).

    langevin also tunes itself and stands alone. It is much quicker, and approximate. After WARMUP
    iterations (50), each of STEPS steps (200) on BATCH cases (128), its error falls with STEPSIZE
    (1.5).

    The rest are FBM's. Most scripts need three: sample-sigmas redraws the sigmas (FBM's
    hyperparameters) and the noise, heatbath redraws the momenta, and hybrid moves the weights by
    Hamiltonian Monte Carlo. The last line's anneal or temper, as mc-temp-sched says.

    STEPSIZE is [^][-]FACTOR[:[-]ALPHA]. FACTOR multiplies the default step sizes, or after a
    minus sign is every weight's step size. ALPHA makes it random. ^ multiplies it by the adaptive
    factor, which -a[AIM][%RATE][/ALARM] tunes.

    \b
    INTEGRATOR is one of these. Except with leapfrog, the default, hybrid is exact only with sym.
      leapfrog [halfp|halfq]
      opt2 [rev|sym] [firstp|firstq], gen2 [rev|sym] [firstp|firstq] A2
      opt4 [rev|sym]

    \b
    Example:
      mc-spec log repeat 10 sample-sigmas heatbath 0.95 hybrid 100:10 0.3 negate
    """
    path, rest = split_log(words)
    if rest and rest != ["all"] and not (len(rest) == 1 and is_whole(rest[0])):
        with LogWriter(path) as writer:
            store_operations(writer, rest)
        return
    with Log(path) as log:
        history = operations_history(log)
    if rest:
        chosen = [entry for entry in history if rest == ["all"] or entry.after == int(rest[0])]
        lines = [line for index, spec in chosen for line in operation_lines(spec, index)]
    else:
        lines = operation_lines(history[-1].spec) if history else []
    print_lines(lines or NO_OPERATIONS)
