"""Draw the figures and write the results page: python page.py OUTPUT-FOLDER."""

import sys
from functools import partial
from pathlib import Path

import figures
import tables
from jinja2 import Environment, FileSystemLoader
from matplotlib import rcParams
from matplotlib.figure import Figure
from runs import Results

# The thesis' figures: number, subject, what the thesis reports there, and how ours is drawn.
COUNTERPARTS = [
    ("3.1", "The five classes and the best boundaries",
     "Circles of equal density, and straight boundaries that give 58.53%.",
     figures.input_space),
    ("3.3", "Experiment 1: the third hyperparameter",
     "It falls from 0.5 and is settled, below 0.4, from iteration 2 or 3.",
     partial(figures.hyperparameter, name="plain")),
    ("3.4", "Experiment 2: committees trained on all the data",
     "Peaks of 56.82% (early-stopped) and 56.97% (overtrained), then a slow fall of about a point. "
     "Overtraining leads by about 0.25 throughout.",
     figures.whole_set_committees),
    ("3.5", "Experiment 3: single early-stopped networks, random starts",
     "Low at 90% of the data, best (56.14%) at 50%, lowest at 10%.",
     partial(figures.single_networks, stopping="early", start="random")),
    ("3.6", "Experiment 3: single overtrained networks, random starts",
     "About 55% at 90% of the data, falling steadily as the spread grows.",
     partial(figures.single_networks, stopping="over", start="random")),
    ("3.7", "Experiment 3: early-stopped committees, random starts",
     "With 40% of the data or more, a peak near 56.75% and a fall to 56%.",
     partial(figures.subset_committees, stopping="early", start="random")),
    ("3.8", "Experiment 3: overtrained committees, random starts",
     "The same shape, slightly higher. Under 40% of the data is much worse.",
     partial(figures.subset_committees, stopping="over", start="random")),
    ("3.9", "Experiment 4: single early-stopped networks, one start",
     "As figure 3.5, about 0.2 higher and with less spread.",
     partial(figures.single_networks, stopping="early", start="same")),
    ("3.10", "Experiment 4: single overtrained networks, one start",
     "As figure 3.6, starting about a point lower.",
     partial(figures.single_networks, stopping="over", start="same")),
    ("3.11", "Experiment 4: early-stopped committees, one start",
     "All curves oscillate within 0.25 of 56%.",
     partial(figures.subset_committees, stopping="early", start="same")),
    ("3.12", "Experiment 4: overtrained committees, one start",
     "As figure 3.8 but lower; 50% of the data does best, near 56%, and more does worse.",
     partial(figures.subset_committees, stopping="over", start="same")),
    ("3.13", "Experiment 5: the hybrid's third hyperparameter",
     "It falls from 1.6 and is usable from about iteration 5.",
     partial(figures.hyperparameter, name="hybrid")),
    ("3.14", "Summary: mean and sd over the sizes of each average",
     "Bayesian learning first, the hybrid second, and all of gradient descent well behind. "
     "(Our committees here are ranked best first, which flatters them.)",
     figures.summary),
    ("3.15", "Test cases as Bayesian learning classifies them",
     "Sharp boundaries, close to the best ones.",
     partial(figures.projected_guesses, name="plain.bayes")),
    ("3.16", "The same by one early-stopped network",
     "Fuzzy boundaries, and a very small centre region.",
     partial(figures.projected_guesses, name="early-random-100.members")),
    ("3.17", "The same by one overtrained network",
     "Fuzzy boundaries, and a very small centre region.",
     partial(figures.projected_guesses, name="over-random-100.members")),
    ("3.18", "Experiment 7: single overtrained networks on the spirals",
     "The shape of figure 3.6, with 62.64% at best.",
     partial(figures.single_networks, stopping="over", start="random", on_spirals=True)),
    ("3.19", "Experiment 6: Bayesian learning on the spirals, 2-10-2",
     "64.43%, with boundaries that look more natural than gradient descent's.",
     partial(figures.spiral_regions, name="narrow10.bayes")),
    ("3.20", "One ALECO-2 network on the spirals, 2-10-2",
     "Trained on all the points, and far from a solution.",
     partial(figures.spiral_regions, name="over-random-100.members")),
]  # fmt: skip
FURTHER_FIGURES = {
    "replicates": partial(figures.replicates, methods=tables.METHODS),
    "burn-in": figures.burn_ins,
    "spirals-solved": partial(figures.spiral_regions, name="wide40.bayes"),
}


def draw(results):
    rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "font.size": 9})
    (results.out / "figures").mkdir(exist_ok=True)
    counterparts = {number: function for number, _, _, function in COUNTERPARTS}
    for name, function in (counterparts | FURTHER_FIGURES).items():
        figure = Figure(figsize=(6, 4), layout="constrained")
        function(figure.add_subplot(), results)
        figure.savefig(results.out / "figures" / f"{name}.png", dpi=110)


def main(out):
    results = Results(Path(out))
    draw(results)
    templates = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)
    page = templates.get_template("results.html.jinja").render(
        results=results, tables=tables, counterparts=COUNTERPARTS
    )
    (results.out / "results.html").write_text(page, encoding="utf-8")
    for row in tables.accuracies(results):
        print("{:36} {:>7} {:>15} {:>19}".format(*row))
    print(f"* The best size, chosen by test score. See {results.out / 'results.html'}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
