import importlib.util
import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

THESIS = Path(__file__).resolve().parents[2] / "examples" / "thesis"


def test_the_reduced_makefile_draws_every_figure_and_is_incremental(tmp_path, bin_environment):
    unwanted = "PYTHONDONTWRITEBYTECODE", "MAKEFLAGS"  # the first would slow every command
    environment = {name: value for name, value in bin_environment.items() if name not in unwanted}
    environment["PATH"] = os.environ["PATH"]  # the Makefile must find the commands by itself
    out = tmp_path / "out"

    def make():
        command = ["make", "-j2", "-C", THESIS, "REDUCED=1", f"OUT={out}"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return {path: path.stat().st_mtime_ns for path in out.rglob("*") if path.is_file()}

    made = make()
    page = (out / "results.html").read_text(encoding="utf-8")
    pictures = set(re.findall(r'src="figures/(.*?)\.png"', page))
    assert pictures >= {f"3.{number}" for number in (1, *range(3, 21))}
    assert all((out / "figures" / f"{name}.png").stat().st_size > 5000 for name in pictures)
    accuracies = [
        json.loads((out / f"set{number}" / "plain.bayes.json").read_text())["accuracy"]
        for number in (1, 2)
    ]
    assert min(accuracies) > 0.45
    assert f"{100 * np.mean(accuracies):.2f} ±" in page
    assert not list(out.rglob("*.part"))
    assert make() == made


def test_forty_hidden_units_solve_the_spirals(cli, tmp_path):
    (tmp_path / "points").write_text(cli("gen-spirals").out)
    printed = cli(
        "net-spec log 2 40 2 / ih=2 bh=6 ho=5",
        "model-spec log class",
        "data-spec log 2 1 2 / points . points .",
        "net-gen log fix 0.5",
        "mc-spec log repeat 10 heatbath hybrid 100:10 0.2",
        "net-mc log 1",
        "mc-spec log repeat 10 heatbath 0.95 hybrid 100:10 0.3 negate",
        "net-mc log 200",
        "committee log 101: --json",
    )
    assert json.loads(printed.out)["accuracy"] == 1


@pytest.fixture(scope="module")
def significance():
    spec = importlib.util.spec_from_file_location("significance", THESIS / "significance.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_the_thesis_t_follows_from_its_constants(significance):
    t = significance.thesis_t(0.5776, 0.0035, 0.5678, 0.0014, 100)
    assert t == pytest.approx(25.997, abs=1e-3)


def test_paired_verdicts_ignore_what_a_data_set_adds_to_both(significance):
    shared, noise = np.random.default_rng(1).normal(size=(2, 20)) * [[5], [0.1]]
    noise -= noise.mean()
    verdicts = [significance.Paired.of(shared + noise + d, shared).verdict for d in (0.2, 0, -0.2)]
    assert verdicts == ["holds", "not shown", "the reverse holds"]


def test_burn_in_ends_when_every_quantity_has_settled(significance):
    trace = np.column_stack([range(1, 9), [9, 2, 2, 2, 1, 3, 2, 2], [0, 0, 5, 7, 4, 6, 5, 5]])
    assert significance.burn_in(trace) == 3
