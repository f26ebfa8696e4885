"""Programs that work with gensim, and lean on more than its public arguments."""

import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import gensim
import numpy as np
import pytest
from conftest import PLAIN, write_corpus
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.word2vec import LineSentence
from gensim.models.word2vec_inner import train_batch_sg

import gensim_fewshot
from gensim_fewshot import MemoryCallback, Word2Vec

NODES = [f"{group}{i}" for group in "ab" for i in range(10)]


def walks(stubs):
    """Each stub names a node by number, and its walk stays in that node's group."""
    random = np.random.default_rng(len(stubs))
    return [[NODES[s[0] // 10 * 10 + i] for i in random.integers(10, size=20)] for s in stubs]


class StockWalker(gensim.models.Word2Vec):
    def _do_train_job(self, sentences, alpha, inits):
        return super()._do_train_job(walks(sentences), alpha, inits)


class Walker(Word2Vec):
    def _do_train_job(self, sentences, alpha, inits):
        return super()._do_train_job(walks(sentences), alpha, inits)


class OwnKernel(Word2Vec):
    def _do_train_job(self, sentences, alpha, inits):
        kept = train_batch_sg(self, walks(sentences), alpha, inits[0], False)
        return kept, self._raw_word_count(sentences)


class Mixed(Word2Vec, StockWalker):
    pass


def walker(kind):
    model = kind(vector_size=10, min_count=1, sample=0, sg=1, workers=2, batch_words=100)
    model.build_vocab([node] for node in NODES)
    return model


@pytest.mark.parametrize("kind", [Walker, OwnKernel, Mixed])
def test_a_subclass_that_makes_its_text_in_the_hook_trains(kind):
    model = walker(kind)
    model.wv.most_similar("a0")
    kept, _ = model.train(([i % 20] for i in range(1_000)), total_examples=1_000, epochs=1)
    assert kept == 20_000
    for node in NODES:
        assert all(
            key[0] == node[0] and score < 1.001
            for key, score in model.wv.most_similar(node, topn=9)
        )


def test_a_hook_loses_no_text_past_gensims_limit():
    model = walker(Walker)
    model.batch_words = 10_000
    assert model.train([[0]] * 2_000, total_examples=2_000, epochs=1)[0] == 40_000


@pytest.mark.parametrize("stubs", [[[0]] * 500 + [["bad"]] + [[0]] * 5_000, [[0], None]])
def test_an_error_in_a_hook_or_its_corpus_reaches_the_caller(stubs):
    with pytest.raises(TypeError):
        walker(Walker).train(stubs, total_examples=len(stubs), epochs=1)


def test_the_other_hooks_are_called(small, tmp_path):
    calls = set()

    def noting(name):
        def hook(self, *args, **kwargs):
            calls.add(name)
            return getattr(Word2Vec, name)(self, *args, **kwargs)

        return hook

    names = {"_do_train_epoch", "_scan_vocab", "update_weights"}
    kind = type("Noting", (Word2Vec,), {name: noting(name) for name in names})
    model = kind(corpus_file=write_corpus(tmp_path / "text", small), epochs=1)
    model.build_vocab(small, update=True)
    assert calls == names and model.syn1neg.any()


def test_an_epoch_may_be_overridden_with_gensims_signature(small):
    class Wrapped(Word2Vec):
        def _train_epoch(
            self,
            data,
            cur_epoch,
            total_examples,
            total_words,
            queue_factor,
            report_delay,
            callbacks,
        ):
            return super()._train_epoch(data, cur_epoch, total_examples, total_words)

    ours, wrapped = (kind(small, workers=1) for kind in (Word2Vec, Wrapped))
    np.testing.assert_array_equal(ours.wv.vectors, wrapped.wv.vectors)


def test_the_tree_over_integer_keys_follows_their_counts():
    model = Word2Vec([[3] * 50 + [2] * 20 + [1] * 6 + [0] * 5], hs=1, negative=0)
    assert [len(model.wv.get_vecattr(key, "code")) for key in (3, 2, 1, 0)] == [1, 2, 3, 3]


@pytest.fixture
def pipe(small, tmp_path):
    if not hasattr(os, "mkfifo"):
        pytest.skip("needs named pipes")
    os.mkfifo(path := tmp_path / "pipe")
    threading.Thread(target=write_corpus, args=(path, small), daemon=True).start()
    return str(path)


@pytest.mark.parametrize("settings", [{}, PLAIN, {"max_vocab_size": 10**6}])
@pytest.mark.parametrize("wrapped", [False, True])
def test_a_pipe_trains_as_a_file_does(small, pipe, tmp_path, settings, wrapped):
    piped, stored = (
        Word2Vec(
            LineSentence(name) if wrapped else None,
            None if wrapped else name,
            workers=1,
            **settings,
        )
        for name in (pipe, str(write_corpus(tmp_path / "text", small)))
    )
    np.testing.assert_allclose(piped.wv.vectors, stored.wv.vectors, atol=1e-6)


def test_a_corpus_that_cannot_be_read_again_is_refused(small):
    class Drains:
        def __iter__(self):
            yield from rest

    rest = iter(small)
    with pytest.raises(ValueError, match="used up"):
        Word2Vec(Drains())
    with pytest.raises(ValueError, match="pipe"):
        MemoryCallback(os.devnull)


TRAIN = """
import multiprocessing, sys, threading
from gensim.test.utils import common_texts
def train():
    from gensim_fewshot import BrownClusters
    from gensim_fewshot import Word2Vec
    model = Word2Vec(common_texts * 500)
    model.wv.add_nonce("blick", "human blick")
    BrownClusters.fit(common_texts, 3, progress=True)
    print("trained")
"""


@pytest.mark.parametrize(
    "program",
    [
        "train(); multiprocessing.set_start_method('spawn'); assert threading.active_count() == 1",
        "sys.stderr = None; train()",
        "sys.stderr.close(); train()",
        pytest.param(
            "threading.Thread(target=lambda: (threading.main_thread().join(), train())).start()",
            marks=pytest.mark.skipif(
                (3, 12) <= sys.version_info < (3, 12, 3), reason="no thread can start then"
            ),
        ),
    ],
)
def test_training_in_an_unusual_process(program):
    assert (
        subprocess.check_output([sys.executable, "-c", TRAIN + program], text=True) == "trained\n"
    )


def test_an_upgrade_of_one_file_recompiles_the_kernels_of_another(tmp_path):
    package = tmp_path / "gensim_fewshot"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(gensim_fewshot.__file__).parent, package, ignore=ignore)
    (package / "outer.py").write_text(
        "from .inner import value\nfrom ._util.jit import kernel\n"
        "@kernel\ndef run(): return value()"
    )
    program = "from gensim_fewshot.outer import run; print(run(), len(run.stats.cache_hits))"
    for value, expected in [(1, "1 0"), (1, "1 1"), (22, "22 0")]:
        (package / "inner.py").write_text(
            f"from ._util.jit import helper\n@helper\ndef value(): return {value}"
        )
        output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
        assert output.strip() == expected


@pytest.mark.parametrize("from_file", [False, True])
def test_each_epoch_trains_on_what_a_callback_prepared(small, tmp_path, from_file):
    class Prepares(CallbackAny2Vec):
        def on_epoch_begin(self, model):
            text.extend(small[:100])
            write_corpus(path, text)

    text, model = [], Word2Vec(small, epochs=1)
    path = write_corpus(tmp_path / "text", text)
    source = (None, path) if from_file else (text,)
    assert model.train(*source, total_words=1, epochs=2, callbacks=[Prepares()])[1] == 3_600


def test_an_epoch_trains_on_the_text_that_it_is_given(small):
    class Swaps(Word2Vec):
        def _train_epoch(self, data_iterable, fraction, **settings):
            return super()._train_epoch(data_iterable=data_iterable[::fraction], **settings)

    model = Swaps()
    model.build_vocab(small)
    assert model.train(small, total_examples=150, epochs=2, fraction=10)[1] == 3_600
    assert gensim.models.Word2Vec.train(model, small, None, 150, epochs=1, fraction=10)[1] == 1_800


def test_a_callback_may_build_a_smaller_vocabulary(small):
    class Shrinks(CallbackAny2Vec):
        def on_epoch_end(self, model):
            model.build_vocab(small[:100])

    wv = Word2Vec(small, callbacks=[Shrinks()]).wv
    assert len(wv) < 100 and wv.infer_nonce("x", "the x metal0", method="mem2vec").any()


def test_a_hook_may_change_the_model():
    class Decays(Walker):
        def _do_train_job(self, *args):
            self.wv.vectors *= 0.999
            assert self.predict_output_word(["a0"])
            return super()._do_train_job(*args)

    assert walker(Decays).train([[0]] * 500, total_examples=500, epochs=1)[0] == 10_000


def test_a_subclass_keeps_its_own_vectors_class_and_state(small, tmp_path):
    class Vectors(gensim.models.KeyedVectors):
        def first(self):
            return self.index_to_key[0]

    class Model(Word2Vec):
        def __init__(self, text):
            self.wv = Vectors(100)
            super().__init__(text)

        def __setstate__(self, state):
            vars(self).update(state, restored=True)

    model = Model(small)
    assert model.wv.first() == "the" and model.wv.add_nonce("blick", "the blick").any()
    model.save(tmp_path / "model")
    assert Model.load(tmp_path / "model").restored


def test_a_model_with_reduced_vectors_can_be_saved(model, tmp_path):
    model.wv.vectors, model.wv.vector_size = model.wv.vectors[:, :8].copy(), 8
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(Word2Vec.load(tmp_path / "model").wv.vectors, model.wv.vectors)
