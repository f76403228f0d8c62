import platform
import shutil
import sys
from pathlib import Path

import pytest

from fbmpy.engines.native import cache, loader, machine_code

NETWORK, TILE = "fbmpy.engines.kernels.network", "fbmpy.engines.kernels.tile"


def test_a_change_to_any_imported_kernel_changes_the_cache_name(tmp_path, monkeypatch):
    copy = shutil.copytree(cache.PACKAGE, tmp_path / "fbmpy")
    names = {cache.cache_name(TILE, "double"), cache.cache_name(TILE, "single")}
    monkeypatch.setattr(cache, "PACKAGE", copy)
    assert cache.cache_name(TILE, "single") in names
    edited = [
        "engines/kernels/products.py",
        "engines/native/vectors.py",
        "engines/native/pointers.py",  # which it imports only through others
        "engines/structs/network.py",
    ]
    for file in edited:
        (copy / file).write_text((copy / file).read_text() + "\n")
        names.add(cache.cache_name(TILE, "single"))
    assert len(names) == 2 + len(edited)


def test_a_damaged_cache_file_is_compiled_again(tmp_path, monkeypatch):
    width = loader.load_kernels("network", "single").vector_width()
    name = f"vector_width-{cache.cache_name(NETWORK, 'single')}"
    whole = (cache.writable_folder() / name).read_bytes()
    (tmp_path / name).write_bytes(whole[:-100])
    monkeypatch.setenv("FBMPY_CACHE", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(machine_code, "compile_kernel", lambda *_: whole.partition(b"\n")[2])
    assert machine_code.find_kernel(NETWORK, "vector_width", "single")[0]() == width
    assert (tmp_path / name).read_bytes() == whole


def test_without_a_writable_cache_a_private_folder_is_used(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("FBMPY_CACHE", str(tmp_path / "file/cache"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    folder = cache.writable_folder()
    assert folder.parent == tmp_path
    assert cache.write("name", b"code") and cache.read("name") == b"code"
    folder.chmod(0o777)
    assert cache.read("name") is None and not cache.write("name", b"code")


def test_kernels_with_vectors_need_a_precision():
    with pytest.raises(TypeError, match="precision"):
        loader.load_kernels("losses").address_of("gaussian")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 target")
def test_kernels_for_a_generic_processor_are_correct(shell):
    tests = Path(__file__).with_name("test_cpu.py")
    done = shell(f"""export NUMBA_CPU_NAME=generic
        '{sys.executable}' -m pytest -q -p no:cacheprovider '{tests}' -k 'single or threads'
        cd '{cache.PACKAGE.parent}'
        '{sys.executable}' -c 'from {loader.__name__} import *
print(load_kernels("network", "single").vector_width())'""")
    assert done.stdout.split()[-1] == "8.0"  # two 16-byte registers
