"""The results page's tables: a title row, then rows of text. The thesis' figures are quoted."""

import numpy as np
from significance import Paired, burn_in, curves_t, thesis_t, thesis_threshold

# Each method's accuracy on a data set. None of them looks at the test cases.
METHODS = {
    "Bayesian": lambda f: f.bayes("plain").accuracy,
    "Bayesian, relevance priors": lambda f: f.bayes("relevance").accuracy,
    "Hybrid": lambda f: f.bayes("hybrid").accuracy,
    "Committee, early-stopped": lambda f: f.members("early").accuracy,
    "Committee, overtrained": lambda f: f.members("over").accuracy,
    "Committee, early-stopped on halves": lambda f: f.members("early", "random", 50).accuracy,
    "Committee, on halves from one start": lambda f: f.members("early", "same", 50).accuracy,
    "One network, early-stopped": lambda f: f.members("early").members.mean(),
    "One network, overtrained": lambda f: f.members("over").members.mean(),
}
BAYES, RELEVANCE, HYBRID, EARLY, OVER, HALVES, ONE_START, ONE_EARLY, ONE_OVER = METHODS.values()
THESIS_ACCURACIES = {BAYES: "57.76", HYBRID: "57.33", EARLY: "56.82*", OVER: "56.97*"}


def _best_size(stopping):
    return lambda f: f.members(stopping).curve.max()


def _burn_in(name):
    return lambda f: burn_in(f.trace(name)[:, :3])


# Each claim is that the first measure is larger than the second.
THESIS_CLAIMS = {
    "Bayesian learning beats one early-stopped network": (BAYES, ONE_EARLY),
    "Bayesian learning beats the early-stopped committee": (BAYES, EARLY),
    "Bayesian learning beats the overtrained committee": (BAYES, OVER),
    "Bayesian learning does better on the centre class than the early-stopped committee": (
        lambda f: f.bayes("plain").classes[0],
        lambda f: f.members("early").classes[0],
    ),
    "One early-stopped network beats one overtrained network": (ONE_EARLY, ONE_OVER),
    "A committee beats its average member (early-stopped)": (EARLY, ONE_EARLY),
    "The overtrained committee beats the early-stopped one": (OVER, EARLY),
    "Members trained on halves of the data make a better committee": (HALVES, EARLY),
    "Random starts make a better committee than one trained start": (HALVES, ONE_START),
    "Bayesian learning beats the hybrid": (BAYES, HYBRID),
}
FURTHER_CLAIMS = {
    "Relevance priors beat plain ones": (RELEVANCE, BAYES),
    "Relevance priors beat the early-stopped committee": (RELEVANCE, EARLY),
    "The hybrid start shortens burn-in (iterations saved)": (_burn_in("plain"), _burn_in("hybrid")),
    "Choosing members by test score flatters the early-stopped committee": (
        _best_size("early"),
        EARLY,
    ),
    "Choosing members by test score flatters the overtrained committee": (_best_size("over"), OVER),
}


def _spread(values, places=2):
    return f"{np.mean(values):.{places}f} ± {np.std(values, ddof=1):.{places}f}"


def accuracies(results):
    yield "Test accuracy (%)", "Thesis", "First data set", f"{len(results.sets)} sets, mean ± sd"
    for name, measure in METHODS.items():
        scores = results.over_sets(measure)
        yield name, THESIS_ACCURACIES.get(measure, ""), f"{scores[0]:.2f}", _spread(scores)
    yield "Bayes rate", "58.53", f"{results.bayes_rate:.2f}", ""


def claims(results, claimed):
    yield "Claim", "Lead", "99% interval", "Sets won", "p", "Verdict"
    for claim, measures in claimed.items():
        test = Paired.of(*map(results.over_sets, measures))
        interval, wins = f"{test.low:+.2f} to {test.high:+.2f}", f"{test.wins}/{len(results.sets)}"
        yield claim, f"{test.lead:+.2f}", interval, wins, f"{test.p:.2g}", test.verdict


def t_tests(results):
    ts = results.over_sets(lambda f: curves_t(f.bayes("plain").curve, f.members("early").curve))
    paired = Paired.of(results.over_sets(BAYES), results.over_sets(EARLY))
    published, bar = thesis_t(57.76, 0.35, 56.78, 0.14, 100), thesis_threshold()
    yield "Bayesian learning against a committee", "Result"
    yield "The thesis' test on its published means and sds", f"t = {published:.3f}"
    yield "The thesis' test on our first data set", f"t = {ts[0]:.1f}"
    yield "The thesis' test on each of our sets", f"t from {ts.min():.1f} to {ts.max():.1f}"
    yield "Sets on which it is 99% sure that Bayesian learning is better", f"{(ts > bar).sum()}"
    yield "Sets on which it is 99% sure of the opposite", f"{(ts < -bar).sum()}"
    yield "Paired test over the sets", f"lead {paired.lead:+.2f} points, p = {paired.p:.2g}"


def best_sizes(results):
    yield "Best committee by test score (%), first data set", "Thesis", "Here", "At size"
    runs = {
        "All data, early-stopped": ("56.82", results.first.members("early")),
        "All data, overtrained": ("56.97", results.first.members("over")),
        "Subsets, early-stopped": ("about 56.75", results.best_subset("early", "random")),
        "Subsets, overtrained": ("slightly more", results.best_subset("over", "random")),
        "Subsets, one start, early-stopped": ("about 56.25", results.best_subset("early", "same")),
        "Subsets, one start, overtrained": ("about the same", results.best_subset("over", "same")),
    }
    for name, (published, run) in runs.items():
        yield name, published, f"{run.curve.max():.2f}", f"{run.curve.argmax() + 1}"


def spirals(results):
    folder = results.spirals
    descents = [folder.members("over", "random", percent) for percent in results.percents()]
    best = max(descents, key=lambda run: run.members.mean())
    runs = {
        "Bayesian, 2-10-2, the priors of Experiment 1": ("64.43 ± 3.5", folder.bayes("narrow10")),
        "ALECO-2, 2-10-2, best subset size": ("62.64 ± 1.5", best),
        "Bayesian, 2-10-2, wide priors": ("", folder.bayes("wide10")),
        "Bayesian, 2-40-2, wide priors": ("", folder.bayes("wide40")),
    }
    yield "Points classified (%)", "Thesis", "Single networks, mean ± sd", "Averaged"
    for name, (published, run) in runs.items():
        yield name, published, _spread(run.members), f"{run.accuracy:.2f}"


def times(results):
    yield "Training", "Thesis", "CPU seconds here", "Epochs or burn-in"
    for name, run, published in (
        ("Bayesian", "plain", "14 minutes"),
        ("Hybrid", "hybrid", "6 s more"),
    ):
        seconds = results.over_sets(lambda f, run=run: f.bayes(run).seconds)
        burn_ins = _spread(results.over_sets(_burn_in(run)), 1)
        yield name, published, f"{seconds.mean():.2f}", f"{burn_ins} iterations of burn-in"
    for name, rule, published in (
        ("Early-stopped", "early", ""),
        ("Overtrained", "over", "6 to 10 times as long"),
    ):
        runs = [folder.members(rule) for folder in results.sets]
        seconds, epochs = np.mean([(run.seconds, run.epochs) for run in runs], axis=0)
        name += f" committee of {len(runs[0].members)}"
        yield name, published, f"{seconds:.2f}", f"{epochs:.0f} epochs a member"
    yield "Spirals, 2-40-2", "", f"{results.spirals.bayes('wide40').seconds:.2f}", ""
