"""Saving and loading: stock gensim opens our files, and no failure loses a model."""

import io
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import gensim
import numpy as np
import pytest
from conftest import learned, snapshot, topic_of

from gensim_fewshot import KeyedVectors, Word2Vec

SENTENCE = "the blick the metal1 to metal81"


def assert_same(first, second):
    assert snapshot(first.wv) == snapshot(second.wv)
    np.testing.assert_equal(learned(first, "cues"), learned(second, "cues"))
    for name in ["syn1neg", "fewshot_cue_vectors"]:
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))
    for method in ["learned", "mem2vec", "alacarte"]:
        guesses = (
            each.wv.infer_nonce("x", "the x the music1", method=method) for each in (first, second)
        )
        np.testing.assert_allclose(*guesses, atol=1e-6)


@pytest.mark.parametrize("sep_limit", [0, 10**9])
@pytest.mark.parametrize("name", ["model", "model.gz", "mödel [1].bz2"])
def test_round_trip(model, tmp_path, name, sep_limit):
    model.wv.add_nonce("blick", SENTENCE)
    model.save(tmp_path / name, sep_limit=sep_limit)
    assert_same(model, Word2Vec.load(tmp_path / name))
    assert all(file.is_file() for file in tmp_path.iterdir())


def test_handles_and_urls_hold_the_whole_model(model, tmp_path):
    model.save(tmp_path / "split", sep_limit=0)
    model = Word2Vec.load(tmp_path / "split", mmap="r")
    model.save(handle := io.BytesIO(), sep_limit=0)
    assert_same(model, Word2Vec.load(io.BytesIO(handle.getvalue())))
    model.save(url := (tmp_path / "url").as_uri(), sep_limit=0)
    assert_same(model, Word2Vec.load(url))


def test_saved_vectors_leave_out_the_cue_table(model, tmp_path):
    model.wv.save(tmp_path / "wv")
    assert b"cue" not in (tmp_path / "wv").read_bytes()
    assert "adapter" in KeyedVectors.load(tmp_path / "wv").fewshot_parts


def test_vectors_alone_do_not_replace_their_whole_model(model, tmp_path):
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match="whole model"):
        KeyedVectors.load(tmp_path / "model").save(tmp_path / "model")


def test_stock_gensim_opens_grows_and_saves_our_file(model, tmp_path):
    model.wv.add_nonce("blick", SENTENCE)
    model.save(tmp_path / "ours", sep_limit=1000)
    program = """
import sys
sys.modules["gensim_fewshot"] = sys.modules["numba"] = None
from gensim.models import Word2Vec
model = Word2Vec.load("ours")
assert model.wv.most_similar("blick")[0][0].startswith("metal")
text = [["novel", "blick", "metal1"]] * 5
model.build_vocab(text, update=True)
model.train(text, total_examples=5, epochs=1)
model.wv.add_vector("given", model.wv["music1"])
model.save("theirs")
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    back = Word2Vec.load(tmp_path / "theirs")
    np.testing.assert_array_equal(back.fewshot_cue_vectors, model.fewshot_cue_vectors)
    assert (
        topic_of(back.wv, back.wv.add_nonce("x", "the x the ocean1", method="mem2vec")) == "ocean"
    )
    back.train([["x", "given", "novel"]], total_examples=1, epochs=1)
    assert len(back.syn1neg) == len(back.wv) == len(model.wv) + 3


def test_we_open_gensims_model_and_train_it_plainly(small, tmp_path):
    gensim.models.Word2Vec(small, vector_size=8).save(str(tmp_path / "stock"))
    model = Word2Vec.load(tmp_path / "stock")
    assert (type(model), type(model.wv), model.memory_size) == (Word2Vec, KeyedVectors, 0)
    model.wv.add_nonce("blick", SENTENCE)
    before = model.wv["blick"]
    model.train([SENTENCE.split()] * 9, total_examples=9, epochs=1)
    assert (model.wv["blick"] != before).any()


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_a_mapped_model_copies_before_it_changes(model, small, tmp_path, mode):
    model.save(path := tmp_path / "model", sep_limit=0)
    files = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for change in [
        lambda m: m.train(small, total_examples=len(small), epochs=1),
        lambda m: m.wv.add_nonce("metal2", "the metal2 the music1", replace=True),
        lambda m: m.wv.add_nonce("blick", SENTENCE),
        lambda m: m.wv.unit_normalize_all(),
        lambda m: m.wv.smooth_rare({word: word[:5] for word in m.wv.index_to_key}, rare_count=100),
    ]:
        change(mapped := Word2Vec.load(path, mmap=mode))
        assert mapped.wv.vectors.tobytes() != model.wv.vectors.tobytes()
    assert files == {file: file.read_bytes() for file in tmp_path.iterdir()}


def test_a_mapped_model_saves_over_itself(model, tmp_path):
    model.save(path := tmp_path / "model", sep_limit=0)
    mapped = Word2Vec.load(path, mmap="r")
    mapped.save(path, sep_limit=0)
    assert_same(model, mapped)
    assert_same(model, Word2Vec.load(path))


def test_a_failed_save_harms_neither_file_nor_object(model, tmp_path, monkeypatch):
    model.save(path := tmp_path / "model", sep_limit=0)
    names = set(tmp_path.iterdir())
    model.comment = lambda: None
    with pytest.raises((pickle.PicklingError, AttributeError)):
        model.save(path, sep_limit=0)
    model.comment = None

    def disk_full(name, array):
        Path(name).write_bytes(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "save", disk_full)
    with pytest.raises(OSError, match="No space"):
        model.save(path, sep_limit=0)
    assert set(tmp_path.iterdir()) == names
    assert_same(model, Word2Vec.load(path))


def crash_images(save, folder, monkeypatch):
    """Copies of a folder before each rename or deletion of a save: what a kill could leave."""
    images = []

    def watched(function):
        def call(*args, **kwargs):
            images.append(shutil.copytree(folder, folder.with_name(f"image{len(images)}")))
            return function(*args, **kwargs)

        return call

    with monkeypatch.context() as patch:
        for name in ["rename", "replace", "unlink", "rmdir", "fsync"]:
            patch.setattr(os, name, watched(getattr(os, name)))
        save()
    return images


def test_a_kill_at_any_step_leaves_the_old_model_or_the_new(model, small, tmp_path, monkeypatch):
    (folder := tmp_path / "live").mkdir()
    model.save(folder / "model", sep_limit=5000)
    old = Word2Vec.load(folder / "model")
    model.wv.add_nonce("blick", SENTENCE)
    model.train(small, total_examples=len(small), epochs=1)
    outcomes = []
    for image in crash_images(
        lambda: model.save(folder / "model", sep_limit=5000), folder, monkeypatch
    ):
        loaded = Word2Vec.load(image / "model")
        outcomes.append("blick" in loaded.wv)
        assert_same(loaded, model if outcomes[-1] else old)
        old.save(image / "model", sep_limit=5000)
        assert all(file.is_file() for file in image.iterdir())
    assert outcomes == sorted(outcomes) and 3 < sum(outcomes) < len(outcomes) - 3


def test_an_unfinished_save_does_not_undo_a_later_one_by_gensim(
    model, small, tmp_path, monkeypatch
):
    (folder := tmp_path / "live").mkdir()
    images = crash_images(lambda: model.save(folder / "model", sep_limit=5000), folder, monkeypatch)
    image = next(image for image in images if (image / "model.commit").exists())
    gensim.models.Word2Vec(small, vector_size=4).save(str(image / "model"), sep_limit=0)
    assert Word2Vec.load(image / "model").vector_size == 4


def test_saving_keeps_links_and_permissions(wv, tmp_path):
    (real := tmp_path / "real").touch(0o640)
    (link := tmp_path / "link").symlink_to(real)
    wv.save(link)
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert len(KeyedVectors.load(real)) == len(wv)


@pytest.mark.parametrize("name", ["model", "model.syn1neg.npy", "model.wv.vectors.npy"])
@pytest.mark.parametrize("mmap", [None, "r"])
def test_damaged_and_missing_files_are_named(model, tmp_path, name, mmap):
    model.save(tmp_path / "model", sep_limit=1000)
    file = tmp_path / name
    for size in [file.stat().st_size // 2, 0]:
        os.truncate(file, size)
        with pytest.raises(ValueError, match=f"{name} is truncated"):
            Word2Vec.load(tmp_path / "model", mmap=mmap)
    file.unlink()
    with pytest.raises(FileNotFoundError, match=name):
        Word2Vec.load(tmp_path / "model", mmap=mmap)
