import os
import shutil
from pathlib import Path

import pytest

from fbmpy.errors import UserError
from fbmpy.report.output_file import replacing
from tests.support.linear_logs import linear_log

WRITERS = {"net-report log": "html", "net-export log": "nc", "net-plt t l log --out": "png"}


@pytest.mark.parametrize(("command", "ending"), WRITERS.items())
def test_no_log_or_data_file_is_overwritten(cli, command, ending):
    linear_log(cli, [[1], [2]], [1, 2], [[1, 0]])
    shutil.copy("log", f"copy.{ending}")
    os.symlink("log", f"link.{ending}")
    Path(f"cut.{ending}").write_bytes(Path("log").read_bytes()[:2000])
    Path(f"fbm.{ending}").write_bytes(b"\x1a\xf4 and so on")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for path in before:
        assert path.name in cli.refused(f"{command} {path}")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    assert "cannot write absent/" in cli.refused(f"{command} absent/file.{ending}")


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    page = tmp_path / "page.html"
    page.write_text("old")
    with pytest.raises(UserError, match="No space"), replacing(str(page), [".html"]) as scratch:
        Path(scratch).write_text("half")
        raise OSError(28, "No space left on device")
    assert list(tmp_path.iterdir()) == [page] and page.read_text() == "old"
    with replacing(str(page), [".html"]) as scratch:
        Path(scratch).write_text("new")
    assert list(tmp_path.iterdir()) == [page] and page.read_text() == "new"
