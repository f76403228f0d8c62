import os
import subprocess
import sys

import pytest

from fbmpy.scratch import clear_abandoned, scratch_folder

KILLED = """import os
from fbmpy.scratch import scratch_folder
with scratch_folder() as folder:
    print(folder, flush=True)
    os._exit(0)
"""


@pytest.fixture(autouse=True)
def every_lock_is_granted(monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("fcntl.flock", lambda *_: None)


def test_a_folder_in_use_is_not_cleared(tmp_path):
    with scratch_folder(tmp_path) as folder:
        clear_abandoned()
        assert os.path.isdir(folder)
    assert not os.path.exists(folder)


def test_an_abandoned_folder_is_cleared_only_by_its_own_host(monkeypatch):
    folder = subprocess.check_output([sys.executable, "-c", KILLED], text=True).strip()
    with monkeypatch.context() as patch:
        patch.setattr(os, "uname", lambda: os.uname_result(["elsewhere"] * 5))
        clear_abandoned()
    assert os.path.isdir(folder)
    clear_abandoned()
    assert not os.path.exists(folder)
