"""Files that appear whole, and what their writers leave behind."""

import subprocess
import sys

import pytest

from stream_conformal.support.atomic import remove_leftovers, replacing


def test_a_file_that_another_process_is_writing_is_no_leftover(tmp_path):
    path = tmp_path / "out.csv"
    program = f"from {remove_leftovers.__module__} import *; remove_leftovers(Path({str(path)!r}))"
    with replacing(path) as temporary:
        with replacing(temporary) as inner:  # as when `run` has the engine save itself
            inner.write_text("new")
            subprocess.run([sys.executable, "-c", program], check=True)
        subprocess.run([sys.executable, "-c", program], check=True)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"out.csv": "new"}


def test_only_the_leftovers_of_that_name_are_removed(tmp_path):
    kept = {"a[1].csv", ".a1.csv.0123abcd.partial", ".a[1].csv.my-notes.partial"}
    for name in (*kept, ".a[1].csv.0123abcd.partial"):
        (tmp_path / name).touch()
    remove_leftovers(tmp_path / "a[1].csv")
    assert {file.name for file in tmp_path.iterdir()} == kept


def test_without_locks_files_are_written_and_none_is_removed(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise NotImplementedError

    monkeypatch.setattr("filelock.FileLock.acquire", refuse)
    with replacing(tmp_path / "out") as temporary:
        temporary.write_text("new")
        remove_leftovers(tmp_path / "out")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"out": "new"}


def test_a_missing_folder_is_not_made(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent/out'"), replacing(tmp_path / "absent/out"):
        pass
    assert not list(tmp_path.iterdir())
