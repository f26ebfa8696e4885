"""Readers and writers at once. Each reader must see the state before a write, or after it."""

import copy
import io
import os
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gensim.models.callbacks import CallbackAny2Vec

from gensim_fewshot import KeyedVectors, Word2Vec
from gensim_fewshot.model.rows import select

PATIENCE = 120  # seconds, after which a deadlock fails the test


@pytest.fixture(autouse=True)
def _switch_threads_often():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


def race(readers, writers):
    """Run each writer once, and the readers over and over until the writers have ended."""
    done, errors = threading.Event(), []

    def run(function, repeat):
        try:
            function()
            while repeat and not done.is_set():
                function()
        except BaseException as error:
            errors.append(error)

    reading, writing = (
        [threading.Thread(target=run, args=(each, group is readers), daemon=True) for each in group]
        for group in (readers, writers)
    )
    for thread in reading + writing:
        thread.start()
    for group in (writing, reading):
        for thread in group:
            thread.join(PATIENCE)
        done.set()
    if errors:
        raise errors[0]
    assert not any(thread.is_alive() for thread in reading + writing)


def check_cosines(wv):
    assert np.abs(wv.most_similar("metal1", topn=None)).max() < 1.0001
    assert np.linalg.norm(wv.get_vector(wv.index_to_key[-1], norm=True)) == pytest.approx(1, 1e-4)


def test_four_readers_and_two_writers_lose_no_word(wv):
    size, guess = len(wv), wv.infer_nonce("x", "the x the metal1")

    def add(prefix):
        for i in range(150):
            wv.add_nonce(f"{prefix}{i}", "the ___ the metal1", use_spelling=False)

    def infer():
        np.testing.assert_allclose(wv.infer_nonce("x", "the x the metal1"), guess, atol=1e-5)

    readers = [lambda: check_cosines(wv), infer, lambda: wv.distances("the"), wv.get_normed_vectors]
    race(readers, [lambda: add("a"), lambda: add("b")])
    assert len(wv) == len(wv.vectors) == size + 300
    assert wv.key_to_index == {key: row for row, key in enumerate(wv.index_to_key)}
    assert np.allclose(wv.vectors[size:], wv.vectors[-1], atol=1e-5)
    check_cosines(wv)


def test_only_one_of_several_writers_adds_the_same_word(wv):
    def add(_):
        try:
            return wv.add_nonce("blick", "the blick the metal1") is not None
        except ValueError:
            return False

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(add, range(4))) == 1


def test_a_write_is_seen_whole_or_not_at_all(tmp_path):
    keys = [f"k{i}" for i in range(20)]
    wv = KeyedVectors(2_000)
    wv[keys] = np.ones((20, 2_000))

    def write():
        for value in range(2, 200):
            wv[[*keys, f"new{value}"]] = np.full((21, 2_000), value)
            if value % 20 == 0:
                select(wv, np.arange(len(wv))[::-1])

    def whole(state):
        assert (state[keys] == len(state) - 19).all()

    def saved():
        wv.save(file := io.BytesIO())
        whole(KeyedVectors.load(io.BytesIO(file.getvalue())))
        wv.save_word2vec_format(tmp_path / "out", binary=True)
        whole(KeyedVectors.load_word2vec_format(tmp_path / "out", binary=True))

    def fetched():
        assert np.ptp(wv[keys]) == 0 and np.ptp(wv["k3"]) == 0

    copies = [lambda: whole(copy.copy(wv)), lambda: whole(pickle.loads(pickle.dumps(wv)))]
    race([saved, fetched, *copies], [write])


def test_gensims_evaluation_hides_its_upper_case_keys(wv, tmp_path):
    (tmp_path / "pairs").write_text("metal1\tmetal2\t9\nmetal1\tmusic1\t1\nthe\tto\t3\n" * 20)

    def evaluate():
        for _ in range(10):
            assert wv.evaluate_word_pairs(str(tmp_path / "pairs"))[2] == 0

    race([lambda: wv["metal1"]], [evaluate, evaluate])


@pytest.mark.parametrize("callbacks", [(), [CallbackAny2Vec()]])
def test_training_beside_readers_and_writers(model, small, callbacks):
    added = {}

    def train():
        model.build_vocab([["novel"]], update=True)
        model.train(small, total_examples=len(small), epochs=4, callbacks=callbacks)

    def add():
        for i in range(30):
            added[f"new{i}"] = model.wv.add_nonce(f"new{i}", "the ___ the metal1")

    def save():
        model.save(file := io.BytesIO())
        back = Word2Vec.load(io.BytesIO(file.getvalue()))
        assert back.syn1neg.shape == back.wv.vectors.shape

    race([lambda: check_cosines(model.wv), save], [train, train, add])
    np.testing.assert_array_equal(model.wv[list(added)], list(added.values()))


def test_a_callback_may_wait_for_another_thread_that_writes(model, small):
    class Adds(CallbackAny2Vec):
        def on_epoch_end(self, model):
            race([], [lambda: model.wv.add_nonce("blick", "the blick the metal1", replace=True)])

    model.train(small, total_examples=len(small), epochs=2, callbacks=[Adds()])
    assert "blick" in model.wv


def test_a_corpus_sees_each_epochs_vectors_and_cannot_change_them(model, small):
    class Looks:
        def __iter__(self):
            seen.append(model.wv["metal1"].tobytes())
            yield from small
            assert len(seen) == 1 or not model.wv.vectors.flags.writeable
            race([], [lambda: pickle.dumps(model), lambda: model.predict_output_word(["the"])])
            if len(seen) == 3:
                model.wv.add_vector("blick", model.wv["the"])

    seen = []
    with pytest.raises(RuntimeError, match="in a callback"):
        model.train(Looks(), total_examples=len(small), epochs=3)
    assert len(set(seen)) == 3 and model.wv.add_vector("blick", model.wv["the"])


def test_readers_that_write_do_not_deadlock(wv):
    def sentences(name):
        wv[name] = wv["the"]
        yield "the x the metal1"

    def work(prefix):
        for i in range(20):
            wv.infer_nonce("x", sentences(f"{prefix}{i}"), use_spelling=False)

    race([], [lambda: work("a"), lambda: work("b")])
    assert "a19" in wv and "b19" in wv


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_during_a_query_can_write(wv):
    inside, release = threading.Event(), threading.Event()

    def keys():
        inside.set()
        release.wait(PATIENCE)
        yield "the"

    threading.Thread(target=lambda: wv[keys()]).start()
    inside.wait(PATIENCE)
    if not (child := os.fork()):
        try:
            race([], [lambda: wv.add_vector("blick", wv["the"])])
        finally:
            os._exit("blick" not in wv)
    release.set()
    assert os.waitpid(child, 0)[1] == 0
