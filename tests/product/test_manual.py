import re
import runpy
from pathlib import Path

import pytest

from fbmpy.cli.commands import COMMANDS
from tests.support.tables import parse_csv, strict_json

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))


def anchors(page):
    text = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_readme_and_the_tutorial_run_as_written_and_their_figures_hold(cli, shell, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    done = shell(blocks("README.md", "sh") + blocks("docs/tutorial.md", "sh"))
    for product in "predictions.csv", "effects.png", "report.html", "relevance.png":
        assert (tmp_path / product).stat().st_size > 1000
    error_rates = re.findall(r"were wrong: +([\d.]+)", done.stdout)
    assert len(error_rates) == 2
    assert all(0.40 < float(rate) < 0.45 for rate in error_rates)

    shown = parse_csv(blocks("README.md", "text").split("==> predictions.csv <==\n")[1])
    printed = parse_csv(Path("predictions.csv").read_text())
    assert list(shown) == list(printed)
    for column in "mean", "q05", "q95":  # another processor's rounding acts like another seed
        assert shown[column][0] == pytest.approx(printed[column][0], abs=shown["function_sd"][0])

    folds = strict_json(cli("net-diag penguins.h5 --json").out)["cv"]
    for scores in folds, strict_json(Path("scores.json").read_text()):
        assert scores["mae"] == pytest.approx(240, rel=0.15)
        assert scores["baseline_mae"] == pytest.approx(660, rel=0.15)
        assert scores["coverage"] == pytest.approx(0.9, abs=0.08)  # 3 standard errors of 119 rows
    effects = parse_csv(Path("effects.csv").read_text())
    masses = dict(zip(effects["value"], effects["mean"], strict=True))
    assert masses["male"] - masses["female"] == pytest.approx(400, abs=100)
    names = {}
    exec(blocks("docs/tutorial.md", "python"), names)
    assert names["mass"].mean.item() == pytest.approx(5500, abs=150)
    assert names["mean"].item() == pytest.approx(names["mass"].mean.item(), abs=0.1)
    totals = parse_csv(Path("totals.csv").read_text())
    assert (totals["rows"].sum(), len(parse_csv(Path("reasons.csv").read_text())["base"])) == (
        120,
        120,
    )


def test_the_worked_answers_run_as_written(shell, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    shell(blocks("docs/answers.md", "sh"))
    found = {path.stem: parse_csv(path.read_text()) for path in tmp_path.glob("*.csv")}
    assert found["totals"]["mean"].sum() == pytest.approx(found["bakes"]["height"].sum(), rel=0.01)
    assert found["contrast"]["mean"][1] == pytest.approx(4, abs=1.5)  # 3 standard errors
    assert len(found["reasons"]["steam"]) == 4
    assert [name for name in found["all"] if "_p_" in name][::2] == ["crust_p_pale", "crust_p_dark"]
    assert found["next"]["heat"][0] == pytest.approx(218, abs=15)
    assert found["next"]["minutes"][0] == pytest.approx(33, abs=5)


def test_the_command_reference_is_current():
    def words(text):  # click's releases wrap lines differently
        return re.findall(r"\w+", text)

    generated = runpy.run_path(str(ROOT / "docs/reference.py"))["reference"]()
    assert words((ROOT / "docs/commands.md").read_text()) == words(generated), "run make reference"


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_an_example_and_a_version(cli, name):
    assert re.search(rf"Example.*{name}", cli(f"{name} --help").out, re.DOTALL)
    assert cli(f"{name} --version").out.startswith("fbmpy ")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_the_readme_lists_the_page(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (name or page.name)
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
    assert page == PAGES[0] or f"(docs/{page.name})" in PAGES[0].read_text()


@pytest.mark.parametrize(
    ("program", "line", "offered"),
    [("fbmpy", "fbmpy net-di", "net-diag"), ("net-mc", "net-mc log --ch", "--chains")],
)
def test_shell_completion(shell, program, line, offered):
    variable = f"_{program.replace('-', '_').upper()}_COMPLETE"
    words = f"COMP_WORDS='{line}' COMP_CWORD={line.count(' ')}"
    assert f"plain,{offered}" in shell(f"{words} {variable}=bash_complete {program}").stdout
