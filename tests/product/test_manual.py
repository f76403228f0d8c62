import re
import runpy
from pathlib import Path

import pytest

from fbmpy.cli.commands import COMMANDS

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    ("page", "products"),
    [
        ("README.md", ["predictions.csv", "report.html"]),
        ("docs/tutorial.md", ["predictions.csv", "houses.html", "towns.csv", "relevance.png"]),
    ],
)
def test_the_commands_of_a_page_run(page, products, shell, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))
    done = shell(re.sub(r"--minutes \S+", "--iterations 60 --chains 2", script))
    for product in products:
        assert (tmp_path / product).stat().st_size > 1000
    error_rates = re.findall(r"were wrong: +([\d.]+)", done.stdout)
    assert error_rates
    assert all(0.40 < float(rate) < 0.45 for rate in error_rates)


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
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
    assert page == PAGES[0] or f"(docs/{page.name})" in PAGES[0].read_text()


@pytest.mark.parametrize(
    ("program", "line", "offered"),
    [("fbmpy", "fbmpy net-di", "net-diag"), ("net-mc", "net-mc log --ch", "--chains")],
)
def test_shell_completion(shell, program, line, offered):
    variable = f"_{program.replace('-', '_').upper()}_COMPLETE"
    words = f"COMP_WORDS='{line}' COMP_CWORD={line.count(' ')}"
    assert f"plain,{offered}" in shell(f"{words} {variable}=bash_complete {program}").stdout
