"""Saving on awkward file systems, and beside other savers."""

import errno
import gc
import io
import mmap  # noqa: F401 (numpy imports it late, when `folder` may have lost the right to)
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import gensim
import numpy as np
import pytest

from gensim_fewshot import BrownClusters, KeyedVectors, Word2Vec
from gensim_fewshot.evaluation.plot import plot_ranks
from gensim_fewshot.files import locks, maps

SIDE = "m.vectors.npy"


def filled(number):
    """Both files carry the number, so a mix of two saves is plain to see."""
    wv = KeyedVectors(4)
    wv.add_vectors([f"w{i}" for i in range(600)], np.full((600, 4), number))
    wv.number = number
    return wv


def save(number, path):
    filled(number).save(path, sep_limit=1000)


def number_in(path, kinds=(KeyedVectors, gensim.models.KeyedVectors)):
    loaded = [kind.load(str(path)) for kind in kinds]
    assert all((each.vectors == loaded[0].number).all() for each in loaded)
    return loaded[0].number


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def failing(code):
    def fail(*args, **kwargs):
        raise OSError(code, os.strerror(code))

    return fail


@pytest.fixture
def folder(monkeypatch):
    """Holds save number 1. File modes apply, since root runs the test as another user."""
    is_root = os.geteuid() == 0
    if is_root:
        os.seteuid(65534)
    try:
        with tempfile.TemporaryDirectory(dir="/tmp") as top:
            for name in ("models", "tmp"):
                Path(top, name).mkdir()
            monkeypatch.setattr(tempfile, "tempdir", f"{top}/tmp")
            save(1, f"{top}/models/m")
            yield Path(top, "models")
            assert not os.listdir(f"{top}/tmp")
    finally:
        if is_root:
            os.seteuid(0)


@pytest.fixture(
    params=["read-only folder", "hard links", "no rename", "bind mounts", "no extras", "Windows"]
)
def awkward(request, folder, monkeypatch):
    if request.param == "read-only folder":
        folder.chmod(0o555)
    elif request.param == "hard links":
        for name in ("m", SIDE):
            os.link(folder / name, folder.parent / name)
    elif request.param == "no extras":
        for name in ("os.fsync", "os.chmod", "os.chown", "fcntl.flock"):
            monkeypatch.setattr(name, failing(errno.ENOTSUP))
    refuses = {
        "no rename": lambda call, path: call != "unlink",
        "bind mounts": lambda call, path: path.parent == folder and path.name in ("m", SIDE),
        "Windows": lambda call, path: maps._is_mapped(path) if path.name == SIDE else False,
    }.get(request.param, lambda call, path: False)

    def guarded(call, function):
        def attempt(*paths, **options):
            if refuses(call, Path(paths[-1])):
                error = PermissionError(errno.EACCES, "refused")
                error.winerror = 32 if request.param == "Windows" else None
                raise error
            return function(*paths, **options)

        return attempt

    with monkeypatch.context() as patch:
        for call in ("rename", "replace", "unlink"):
            patch.setattr(os, call, guarded(call, getattr(os, call)))
        yield request.param


def test_saving_works_where_gensims_does(folder, awkward):
    save(2, folder / "m")
    assert number_in(folder / "m") == 2 and set(contents(folder)) == {"m", SIDE}
    if awkward == "hard links":
        assert number_in(folder.parent / "m") == 2
    filled(3).save_word2vec_format(folder / "m")
    assert KeyedVectors.load_word2vec_format(folder / "m")["w0"][0] == 3


def test_a_failure_while_pickling_costs_nothing(folder, awkward):
    before, wv = contents(folder), filled(2)
    wv.note = lambda: None
    with pytest.raises((pickle.PicklingError, AttributeError)):
        wv.save(folder / "m", sep_limit=1000)
    assert contents(folder) == before


@pytest.mark.parametrize("kind", [KeyedVectors, gensim.models.KeyedVectors])
def test_a_mapped_model_outlives_its_file(folder, awkward, kind):
    mapped = kind.load(str(folder / "m"), mmap="r")
    KeyedVectors.load(folder / "m", mmap="r").save(folder / "m", sep_limit=1000)
    assert number_in(folder / "m") == 1
    save(2, folder / "m")
    assert number_in(folder / "m") == 2 and (mapped.vectors == 1).all()


@pytest.mark.parametrize("awkward", ["read-only folder", "Windows"], indirect=True)
def test_a_map_that_cannot_be_released_stops_the_save(folder, awkward):
    row, before = np.load(folder / SIDE, mmap_mode="r")[0], contents(folder)
    with pytest.raises(OSError, match="mapped"):
        save(2, folder / "m")
    assert contents(folder) == before and row[0] == 1
    del row
    gc.collect()


def test_threads_take_turns(folder, awkward):
    def work(number):
        for _ in range(5):
            save(number, folder / "m")
            number_in(folder / "m", [KeyedVectors])

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, [2, 3, 4]))
    assert number_in(folder / "m") > 1 and set(contents(folder)) == {"m", SIDE}


def in_child(work):
    if not (pid := os.fork()):
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    return pid


@pytest.mark.parametrize("mode", [0o755, 0o555])
def test_processes_take_turns_and_a_killed_one_blocks_nobody(folder, mode):
    def die():
        np.save = lambda *args: os.kill(os.getpid(), 9)
        save(9, folder / "m")

    folder.chmod(mode)
    assert os.waitpid(in_child(die), 0)[1] == 9
    children = [in_child(lambda n=n: [save(n, folder / "m") for _ in range(15)]) for n in (2, 3, 4)]
    assert {number_in(folder / "m", [KeyedVectors]) for _ in range(30)} <= {1, 2, 3, 4}
    assert [os.waitpid(pid, 0)[1] for pid in children] == [0, 0, 0]
    assert number_in(folder / "m") > 1 and set(contents(folder)) == {"m", SIDE}


def test_windows_locks_are_polled_and_removed(folder, monkeypatch):
    answers = [None, PermissionError(errno.EACCES, "locked")]

    def locking(*args):
        if error := answers.pop():
            raise error

    monkeypatch.setattr(locks, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(locks, "msvcrt", SimpleNamespace(locking=locking, LK_NBLCK=2), False)
    save(2, folder / "m")
    assert not answers and set(contents(folder)) == {"m", SIDE}


def test_the_stage_is_as_private_as_the_file(folder, monkeypatch):
    """Windows gives a folder of mode 700 permissions that its files then take with them."""
    modes, mkdir = [], os.mkdir
    monkeypatch.setattr(os, "mkdir", lambda path, mode: modes.append(mode) or mkdir(path, mode))
    for mode in (0o666, 0o600):
        (folder / "m").chmod(mode)
        save(2, folder / "m")
        assert (folder / "m").stat().st_mode & 0o777 == mode
    assert modes == [0o777, 0o700]


@pytest.mark.parametrize("name", ["m", SIDE])
def test_a_read_only_file_is_refused(folder, name):
    (folder / name).chmod(0o444)
    before = contents(folder)
    with pytest.raises(PermissionError, match=f"{name}: the file is read-only"):
        save(2, folder / "m")
    assert contents(folder) == before


def test_every_writer_refuses_a_read_only_file(tmp_path):
    wv, clusters = filled(1), BrownClusters({"a": "0"}, {"a": 1})
    clusters._table = np.ones((1, 1))
    wv.set_vecattr("w0", "count", 1)
    for name, write in [
        ("v", lambda: wv.save_word2vec_format(tmp_path / "v")),
        ("v", lambda: wv.save_word2vec_format(tmp_path / "v", append=True)),
        ("v", lambda: wv.save_word2vec_format(tmp_path / "new", fvocab=tmp_path / "v")),
        ("v", lambda: clusters.save(tmp_path / "v")),
        ("c.bigrams.npz", lambda: clusters.save(tmp_path / "c")),
        ("p.png", lambda: plot_ranks({"a": {1: 2, 2: 1}}, "", tmp_path / "p.png")),
    ]:
        (tmp_path / name).touch(0o444)
        before = contents(tmp_path)
        with pytest.raises(PermissionError, match="read-only"):
            write()
        assert contents(tmp_path) == before


@pytest.mark.parametrize("linked", [["m"], ["m", SIDE]])
def test_links_to_another_disk(folder, monkeypatch, linked):
    (disk := folder.with_name("disk")).mkdir()
    for name in linked:
        (folder / name).symlink_to((folder / name).rename(disk / name))

    def replace(source, target, replace=os.replace):
        if (Path(source).parent == disk) != (Path(target).parent == disk):
            failing(errno.EXDEV)()
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace)
    with (disk / "m").open("rb") as old:
        save(2, folder / "m")
        assert pickle.load(old).number == 1  # so it was replaced in one step
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(shutil, "copyfile", failing(errno.ENOSPC))
        save(3, folder / "m")
    assert number_in(folder / "m") == 2 and (folder / "m").is_symlink()
    assert (set(contents(folder)), set(contents(disk))) == ({"m", SIDE}, set(linked))


@pytest.mark.parametrize("awkward", ["no rename", "hard links"], indirect=True)
@pytest.mark.parametrize("name", ["m", SIDE])
def test_a_copy_that_was_cut_short_is_finished(folder, awkward, monkeypatch, name):
    def copy_half(source, target, copy=shutil.copyfile):
        copy(source, target)
        if target == folder / name:
            os.truncate(target, 200)
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shutil, "copyfile", copy_half)
        save(2, folder / "m")
    assert number_in(folder / "m") == 2 and set(contents(folder)) == {"m", SIDE}


@pytest.mark.parametrize("writable", [True, False])
def test_an_unfinished_commit_folder_gives_the_new_model(folder, writable):
    (commit := folder / "m.commit").mkdir()
    save(2, commit / "m")
    (commit / SIDE).replace(folder / SIDE)
    (commit / ".replaces").write_text(str(zlib.crc32((folder / "m").read_bytes())))
    folder.chmod(0o755 if writable else 0o555)
    assert number_in(folder / "m", [KeyedVectors]) == 2
    assert commit.exists() != writable


def test_a_commit_folder_cannot_plant_other_files(folder):
    (commit := folder / "m.commit").mkdir()
    (commit / ".profile").touch()
    (commit / ".replaces").write_text(str(zlib.crc32((folder / "m").read_bytes())))
    assert number_in(folder / "m") == 1 and not (folder / ".profile").exists()
    save(2, folder / "m")
    assert number_in(folder / "m") == 2 and (commit / ".profile").exists()


@pytest.mark.parametrize(("name", "sep_limit"), [("n" * 255, 10**9), ("é" * 121, 1000)], ids="ab")
def test_names_near_the_length_limit(tmp_path, name, sep_limit):
    for number in (1, 2):
        filled(number).save(tmp_path / name, sep_limit=sep_limit)
    assert number_in(tmp_path / name) == 2
    assert all(file.name.startswith(name) for file in tmp_path.iterdir())


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_a_model_saved_to_a_handle_trains_in_stock_gensim(model, tmp_path, protocol):
    model.save(tmp_path / "m", sep_limit=0)
    mapped = Word2Vec.load(tmp_path / "m", mmap="r")
    mapped.syn1neg = np.asarray(mapped.syn1neg)
    mapped.save(handle := io.BytesIO(), pickle_protocol=protocol)
    back = pickle.loads(handle.getvalue())
    np.testing.assert_array_equal(back.cum_table, model.cum_table)
    assert type(back) is gensim.models.Word2Vec and back.syn1neg.flags.writeable
    back.train([["metal1", "metal2"] * 50], total_examples=1, epochs=1)
    assert (back.wv["metal1"] != model.wv["metal1"]).any()


def test_output_to_a_redirected_stdout_holds_only_the_file(tmp_path):
    (tmp_path / "v").write_text("a 1 0\nb 0 1\n")
    command = [sys.executable, "-m", "gensim_fewshot", "add", "v", "c", "a c", "-o", "/dev/stdout"]
    with (tmp_path / "out").open("wb") as out:
        done = subprocess.run(command, cwd=tmp_path, stdout=out, stderr=subprocess.PIPE)
    assert b"added c" in done.stderr
    assert KeyedVectors.load(tmp_path / "out").index_to_key == ["a", "b", "c"]
