import subprocess
import sys

import pytest

from yaniv_env.io.files import FileError
from yaniv_env.io.folders import LOCK_FILE, is_empty, sole_writer

HOLDER = """
import sys
from yaniv_env.io.folders import sole_writer

with sole_writer(sys.argv[1]):
    print("held", flush=True)
    sys.stdin.read()
"""


def test_a_second_writer_is_refused_until_the_first_is_killed(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HOLDER, tmp_path], **pipes) as holder:
        assert holder.stdout.readline() == "held\n"
        with pytest.raises(FileError, match="in use by another run"), sole_writer(tmp_path):
            pass
        holder.kill()
    assert (tmp_path / LOCK_FILE).exists()
    with sole_writer(tmp_path) as folder:
        assert is_empty(folder)
    assert not any(tmp_path.iterdir())


def test_a_folder_is_the_same_by_any_name_and_an_error_lets_go_of_it(tmp_path):
    other_name = tmp_path / "out" / ".." / "out"
    with pytest.raises(FileError, match="in use"), sole_writer(tmp_path / "out"):  # noqa: SIM117
        with sole_writer(other_name):
            pass
    with sole_writer(other_name) as folder:
        (folder / "notes.txt").touch()
        assert not is_empty(folder)
