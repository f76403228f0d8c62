import json

import numpy as np
import pytest
from scipy import stats

from fbmpy.predict.scores import LEVELS, ClassTally, Forecast, QuantityTally
from tests.support.tables import houses, parse_csv, strict_json, write_table

QUICK = "--hidden 3 --iterations 20 --chains 1 --jobs 1"


def scored(cli, columns, options=""):
    write_table("new.csv", columns)
    return strict_json(cli(f"net-apply log new.csv --score {options}").out)


def empirical_crps(sample, targets):
    spread = np.abs(sample[:, None] - sample).mean()
    return np.abs(sample[:, None] - targets).mean() - spread / 2


def test_the_crps_is_that_of_the_closed_form_for_gaussians():
    generator = np.random.default_rng(0)
    means, sds = generator.normal(size=2000), generator.uniform(0.5, 2, 2000)
    targets = means + 1.5 * sds * generator.normal(size=2000)
    tally, quantiles = QuantityTally(), stats.norm.ppf(np.array(LEVELS)[:, None], means, sds)
    tally.add(Forecast(np.zeros(2000), means, quantiles), targets, np.ones(2000))
    z = (targets - means) / sds
    exact = sds * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5)
    assert tally.scores()["crps"] == pytest.approx(exact.mean(), rel=1e-3)


@pytest.mark.parametrize("classes", [2, 4])
def test_class_scores_are_those_of_scikit_learn_with_ties_weights_and_batches(classes):
    metrics = pytest.importorskip("sklearn.metrics")
    generator = np.random.default_rng(classes)
    chances = generator.dirichlet(np.ones(classes), 30)[generator.integers(30, size=300)]
    actual = np.array([generator.choice(classes, p=each) for each in chances])
    tally, weights = ClassTally(classes), generator.uniform(0.1, 3, 300)
    for rows in slice(100), slice(100, None):
        tally.add(Forecast(np.zeros(0), chances[rows]), actual[rows], weights[rows])
    found, stated = tally.scores(), chances[:, 1] if classes == 2 else chances
    area = metrics.roc_auc_score(actual, stated, sample_weight=weights, multi_class="ovr")
    assert found["auc"] == pytest.approx(area)
    squares = ((chances - np.eye(classes)[actual]) ** 2).sum(axis=1) / (2 if classes == 2 else 1)
    assert found["brier"] == pytest.approx(np.average(squares, weights=weights))
    table = metrics.confusion_matrix(actual, chances.argmax(axis=1), sample_weight=weights)
    np.testing.assert_allclose(found["confusion"], table)


def test_a_quantitys_scores_match_its_predictions_and_its_baseline_the_training_targets(cli):
    train, new = houses(301, 1)[0], houses(400, 2)[0]
    new["price"] += 5  # so that a baseline made from these rows would differ
    write_table("t.csv", train)
    cli(f"net-fit t.csv log --target price --likelihood real {QUICK}")
    scores, old, targets = scored(cli, new), train["price"], new["price"]
    levels = (np.arange(99) + 0.5) / 99
    printed = parse_csv(cli(f"net-apply log new.csv --quantiles {','.join(map(str, levels))}").out)
    assert scores["mae"] == pytest.approx(np.abs(printed["q50"] - targets).mean(), rel=1e-3)
    samples = np.array([*printed.values()])[4:].T
    crps = np.mean([*map(empirical_crps, samples, targets)])
    assert scores["crps"] == pytest.approx(crps, rel=3e-3)

    assert scores["baseline_rmse"] == pytest.approx(np.sqrt(np.mean((targets - old.mean()) ** 2)))
    assert scores["baseline_mae"] == pytest.approx(np.abs(targets - np.median(old)).mean())
    assert scores["baseline_crps"] == pytest.approx(empirical_crps(old, targets), rel=3e-3)
    plain = stats.t(*stats.t.fit(old, fdf=12, loc=old.mean(), scale=old.std()))
    assert scores["baseline_log_prob"] == pytest.approx(plain.logpdf(targets).mean(), abs=2e-3)

    huge = scored(cli, new | {"price": np.where(np.arange(400), targets, 1e300)})
    assert huge["rmse"] == pytest.approx(1e300 / 20)


@pytest.mark.parametrize(
    ("likelihood", "wrong"),
    [("positive", 0), ("positive", -3), ("negative-binomial", 2.5), ("negative-binomial", -1)],
)
def test_a_target_that_the_likelihood_rules_out_is_counted_and_named(cli, likelihood, wrong):
    x = np.linspace(0, 2, 40)
    y = np.random.default_rng(0).poisson(np.exp(2 + x)).astype(float)
    write_table("t.csv", {"x": x, "y": y})
    cli(f"net-fit t.csv log --target y --likelihood {likelihood} {QUICK}")
    write_table("last.csv", {"x": [1]})
    usual = scored(cli, {"x": x[:5], "y": y[:5]})
    found = scored(cli, {"x": [*x[:5], 1], "y": [*y[:5], wrong]})
    assert (found["cases"], found["impossible"], usual["impossible"]) == (6, 1, 0)
    for name in "log_prob", "baseline_log_prob":
        assert found[name] == pytest.approx(usual[name], rel=1e-5)
    (mean,) = parse_csv(cli("net-apply log last.csv").out)["mean"]
    squares = 5 * usual["rmse"] ** 2 + (mean - wrong) ** 2
    assert found["rmse"] == pytest.approx(np.sqrt(squares / 6), rel=1e-4)
    assert f"first at line 7 ({wrong})" in cli("net-apply log new.csv --score").err
    assert scored(cli, {"x": [1], "y": [wrong]})["log_prob"] is None


def test_a_threshold_moves_the_classes_and_their_confusion_but_no_probability(cli):
    generator = np.random.default_rng(0)
    x = generator.normal(size=200)
    is_sick = x + generator.normal(size=200) > 1
    columns = {"x": x, "sick": np.where(is_sick, "yes", "no")}
    write_table("t.csv", columns)
    cli(f"net-fit t.csv log --target sick {QUICK}")
    printed = parse_csv(cli("net-apply log t.csv --threshold 0.2").out)
    flagged = printed["p_yes"] >= 0.2
    assert printed["class"] == np.where(flagged, "yes", "no").tolist()
    usual, moved = scored(cli, columns), scored(cli, columns, "--threshold 0.2")
    table = [[int(np.sum((is_sick == a) & (flagged == b))) for b in (0, 1)] for a in (0, 1)]
    assert moved["confusion"] == table != usual["confusion"]
    assert moved["labels"] == ["no", "yes"] and moved["auc"] == usual["auc"]
    share = is_sick.mean()
    assert usual["baseline_brier"] == pytest.approx(share * (1 - share))
    assert usual["baseline_accuracy"] == pytest.approx(1 - share)
    assert usual["baseline_log_prob"] == pytest.approx(-stats.bernoulli(share).entropy())
    assert scored(cli, {"x": [0, 1], "sick": ["no", "no"]})["auc"] is None
    for word in "1", "nan", "half":
        assert "between 0 and 1" in cli.refused(f"net-apply log t.csv --threshold {word}")
    cli("net-fit t.csv other --target x --iterations 1 --hidden 0 --jobs 1")
    assert "is for two classes" in cli.refused("net-apply other t.csv --threshold 0.3")


def test_weights_count_as_repeated_rows_in_every_score_and_in_the_baseline(cli):
    columns = houses(60, 3)[0] | {"w": np.arange(60) % 3 + 1}
    write_table("t.csv", columns)
    cli(f"net-fit t.csv log --target price --weights w --likelihood real {QUICK}")
    repeated = {name: cells.repeat(columns["w"]) for name, cells in columns.items() if name != "w"}
    weighted = scored(cli, columns)
    assert weighted | {"cases": 120} == pytest.approx(scored(cli, repeated), rel=1e-5)
    assert weighted["baseline_rmse"] == pytest.approx(repeated["price"].std())


def test_the_baseline_of_counts_has_one_rate_and_that_of_times_one_hazard(cli):
    generator = np.random.default_rng(0)
    x, years = generator.normal(size=400), generator.uniform(0.1, 5, 400).round(1)
    counts, times = generator.poisson(2 * years), generator.exponential(50, 400)
    columns = {"x": x, "years": years, "claims": counts}
    write_table("t.csv", columns)
    cli(f"net-fit t.csv log --target claims --exposure years {QUICK}")
    scores, means = scored(cli, columns), years * counts.sum() / years.sum()
    assert scores["baseline_rmse"] == pytest.approx(np.sqrt(np.mean((counts - means) ** 2)))
    poisson = stats.poisson(means)
    assert scores["baseline_log_prob"] == pytest.approx(poisson.logpmf(counts).mean(), abs=0.01)
    assert scores["baseline_mae"] == pytest.approx(np.abs(poisson.median() - counts).mean(), 0.03)

    died, times = times < 80, np.minimum(times, 80)
    columns = {"x": x, "days": times, "died": died.astype(int)}
    write_table("t.csv", columns)
    cli(f"net-fit t.csv log --target days --event died {QUICK}")
    scores, hazard = json.loads(cli("net-apply log t.csv --score").out), died.sum() / times.sum()
    # A hazard for each of 12 spans gains half a chi-square of 11 degrees over a single one.
    gain = 400 * (scores["baseline_log_prob"] - np.mean(died * np.log(hazard) - hazard * times))
    assert 0 < 2 * gain < stats.chi2(11).ppf(0.999)
    assert scores["baseline_concordance"] == 0.5
