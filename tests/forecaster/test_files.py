import shutil
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pytest

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.files.folder import EARLIER, check_writable, write_text, writing_folder
from fieldcast.forecaster.files.record import RECORD


def write(out, files, owner="test"):
    with writing_folder(out, owner) as draft:
        for name, text in files.items():
            write_text(draft / name, text)
    return out


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != RECORD)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in paths}


def test_only_the_owners_unedited_leftovers_are_deleted(tmp_path):
    write(tmp_path, {"a": "1", "old/b": "1", "edited é.txt": "1"})
    write(tmp_path, {"other": "1"}, owner="another one")
    for name in ("edited é.txt", "added"):
        (tmp_path / name).write_text("mine")
    write(tmp_path, {"a": "2"})
    assert contents(tmp_path) == {"a": "2", "other": "1", "edited é.txt": "mine", "added": "mine"}
    assert not (tmp_path / "old").exists()


@pytest.mark.parametrize(
    "obstruct",
    [
        lambda out: (out / "z").write_text("mine"),
        lambda out: (out / "new").write_text("mine"),
        lambda out: (out / "new" / "b").mkdir(parents=True),
        lambda out: ((out / "new").mkdir(), (out / "new" / "b").symlink_to(out / "z")),
    ],
    ids=["edit", "file for a folder", "folder for a file", "link"],
)
def test_one_obstacle_stops_every_move_and_is_found_early(tmp_path, obstruct):
    obstruct(write(tmp_path, {"a": "1", "stale": "1", "z": "1"}))
    before = contents(tmp_path)
    with pytest.raises(InputError, match="Nothing was replaced"):
        check_writable(tmp_path, "new/b", owner="test")
    with pytest.raises(InputError, match="Nothing was replaced"):
        write(tmp_path, {"a": "2", "new/b": "2", "z": "2"})
    assert contents(tmp_path) == before


def test_a_copy_with_the_line_ends_and_merge_marks_of_git_is_still_ours(tmp_path):
    copy = shutil.copytree(write(tmp_path / "out", {"a": "1\n2\n"}), tmp_path / "copy")
    for path in copy.iterdir():
        marks = b"<<<<<<< HEAD\n" * (path.name == RECORD)
        path.write_bytes((marks + path.read_bytes()).replace(b"\n", b"\r\n"))
    assert contents(write(copy, {"a": "3\n"})) == {"a": "3\n"}


def test_a_record_reaches_into_subfolders_but_not_out_of_its_folder(tmp_path):
    out = write(tmp_path / "out", {"sub/a": "1", "b": "1"})
    write_text(out / "sub" / "a", "2")
    (tmp_path / "b").write_text("1")
    (out / RECORD).write_text((out / RECORD).read_text().replace(" b\n", " ../b\n"))
    write(out, {"sub/a": "3"})
    assert contents(tmp_path) == {"b": "1", "out/b": "1", "out/sub/a": "3"}


@pytest.mark.parametrize("moves", range(4))
def test_a_crash_at_any_move_does_not_block_the_next_run(tmp_path, monkeypatch, moves):
    write(tmp_path, {"a": "1", "b": "1"})
    replace, left = Path.replace, iter(range(moves))

    def crashing(source, target):
        if target.parent == tmp_path and next(left, None) is None:
            raise KeyboardInterrupt
        return replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", crashing)
        write(tmp_path, {"a": "2", "b": "2"})
    assert contents(write(tmp_path, {"a": "3"})) == {"a": "3"}


def test_processes_that_share_a_folder_lose_nothing_from_the_record(tmp_path):
    paths = [tmp_path / "out" / str(number % 25) for number in range(100)]
    with ProcessPoolExecutor(4, get_context("spawn")) as pool:
        list(pool.map(write_text, paths, (f"{number}\n" for number in range(100))))
    check_writable(tmp_path / "out", *(path.name for path in paths))
    assert len(contents(tmp_path / "out")) == 25


def test_a_file_may_grow_but_not_change(tmp_path):
    (log := tmp_path / "log.csv").write_text("time\n1\n")
    with pytest.raises(InputError, match="no record"):
        write_text(log, "time\n2\n")
    assert write_text(log, "time\n1\n2\n").read_text() == "time\n1\n2\n"


def test_unrecorded_output_is_kept_each_time(tmp_path):
    texts = [f'<testsuites>\n  <testsuite name="fieldcast" tests="{count}"' for count in range(2)]
    for text in texts:
        (tmp_path / RECORD).unlink(missing_ok=True)
        (tmp_path / "junit.xml").write_text(text)
        write_text(tmp_path / "junit.xml", "new")
    assert sorted(contents(tmp_path / EARLIER).values()) == texts
