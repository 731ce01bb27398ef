import os
import subprocess
import sys

import pytest

from harnest.adapters.python import bytecode

SOURCE = "def where():\n    return where.__code__.co_filename\n\nVALUE = 1\n"
COMPILED = f"__pycache__/sample.{sys.implementation.cache_tag}.pyc"


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def install(folder, cache, source=SOURCE, limit=bytecode.CACHE_BYTES):
    folder.mkdir()
    (folder / "sample.py").write_text(source)
    (folder / "template.py").write_text("not { Python")
    os.utime(folder / "sample.py", (0, len(str(folder))))
    program = (
        "import pathlib; from harnest.adapters.python.bytecode import compile_folders\n"
        f"compile_folders(pathlib.Path({str(cache)!r}), [{str(folder)!r}], {limit})"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
    return folder


def imported(folder):
    """The module's value and file, and whether Python took the bytecode."""
    program = "import sample; print(sample.VALUE, sample.where())"
    done = subprocess.run([sys.executable, "-vBc", program], cwd=folder, capture_output=True, text=True)
    return *done.stdout.split(), f"{COMPILED} matches" in done.stderr


def test_a_second_environment_takes_the_first_ones_work_and_shares_no_file_with_it(tmp_path, cache):
    first = install(tmp_path / "first", cache)
    (entry,) = cache.iterdir()
    marked = bytecode._compile(SOURCE.replace("1", "7").encode(), "sample.py", entry)

    second = install(tmp_path / "the-second", cache)
    assert imported(second) == ("7", str(second / "sample.py"), True)

    (second / COMPILED).write_bytes(b"")
    (second / "sample.py").write_text(SOURCE.replace("1", "22"))
    assert imported(second)[0] == "22"
    assert imported(first) == ("1", str(first / "sample.py"), True)
    assert entry.read_bytes().endswith(marked)


def test_a_damaged_or_unusable_cache_is_passed_over(tmp_path, cache):
    install(tmp_path / "first", cache)
    (entry,) = cache.iterdir()
    entry.write_bytes(entry.read_bytes()[:-9])

    for folder in (install(tmp_path / "second", cache), install(tmp_path / "third", entry / "not a folder")):
        assert imported(folder) == ("1", str(folder / "sample.py"), True)


def test_the_cache_drops_what_has_gone_unused_the_longest(tmp_path, cache):
    install(tmp_path / "a", cache)
    (used_again,) = cache.iterdir()
    install(tmp_path / "b", cache, SOURCE.replace("1", "2"))
    (unused,) = set(cache.iterdir()) - {used_again}
    install(tmp_path / "c", cache)

    install(tmp_path / "d", cache, SOURCE.replace("1", "3"), limit=2 * unused.stat().st_size)

    assert (len(list(cache.iterdir())), used_again.exists(), unused.exists()) == (2, True, False)
