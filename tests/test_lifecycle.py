"""The whole life of a model, in any order."""

import copy
import pickle
import tempfile
from pathlib import Path

import gensim
import numpy as np
from conftest import learned, topic_corpus
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from gensim_fewshot import Word2Vec
from gensim_fewshot._util.linalg import unit

TEXT = topic_corpus(300)
PICKS = st.integers(0, 10**6)


class Life(RuleBasedStateMachine):
    """`expected` holds each word's vector, and only the steps that may move one update it."""

    @initialize(sg=st.booleans(), loss=st.sampled_from([(0, 5), (1, 0), (1, 2)]))
    def create(self, sg, loss):
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name) / "model"
        hs, negative = loss
        self.model = Word2Vec(
            TEXT, sg=sg, hs=hs, negative=negative, vector_size=6, min_count=2, epochs=1, workers=2
        )
        self.locked, self.names = set(), (f"new{i}" for i in range(10**6))
        self.accept()

    def teardown(self):
        self.folder.cleanup()

    @property
    def wv(self):
        return self.model.wv

    def word(self, pick):
        return self.wv.index_to_key[pick % len(self.wv)]

    def accept(self):
        self.expected = dict(zip(self.wv.index_to_key, self.wv.vectors.copy(), strict=True))

    @rule()
    def add_nonce(self):
        word = next(self.names)
        self.expected[word] = self.wv.add_nonce(word, "the ___ to metal80")

    @rule(pick=PICKS, new=st.booleans())
    def set_vector(self, pick, new):
        word = next(self.names) if new else self.word(pick)
        self.wv[word] = self.expected[word] = np.random.default_rng(pick).random(6, np.float32)

    @rule(pick=PICKS)
    def lock(self, pick):
        self.locked.add(self.word(pick))
        self.wv.vectors_lockf = np.float32(
            [word not in self.locked for word in self.wv.index_to_key]
        )

    @rule(refit=st.booleans())
    def improve_rare_words(self, refit):
        clusters = {word: word[:5] for word in self.expected}
        report = (
            self.wv.refit_rare(TEXT, rare_count=3)
            if refit
            else self.wv.smooth_rare(clusters, rare_count=3)
        )
        self.expected.update({word: self.wv[word] for word in report.words})

    @rule()
    def update_vocabulary(self):
        word = next(self.names)
        self.model.build_vocab([[word, "the"]] * 3, update=True)
        assert self.wv.get_vecattr(word, "count") == 3
        self.expected[word] = self.wv[word]

    @rule()
    def train(self):
        text = [*TEXT[:50], list(self.expected)]
        self.model.train(text, total_examples=len(text), epochs=1)
        assert all((self.wv[word] == self.expected[word]).all() for word in self.locked)
        assert len(self.wv.vectors_lockf) in (1, len(self.wv))
        assert self.wv.vectors_lockf.sum() == len(self.wv.vectors_lockf) - len(self.locked)
        self.accept()

    @rule()
    def sort(self):
        if self.model.negative:
            before = dict(self.model.predict_output_word(["the"], topn=10**6))
        self.wv.sort_by_descending_frequency()
        if self.model.negative:
            after = dict(self.model.predict_output_word(["the"], topn=10**6))
            np.testing.assert_allclose(
                [after[word] for word in before], list(before.values()), rtol=1e-4
            )

    @rule(mmap=st.sampled_from([None, "r"]))
    def save_and_load(self, mmap):
        self.model.save(self.path, sep_limit=0)
        self.model = Word2Vec.load(self.path, mmap=mmap)

    @rule()
    def pass_through_stock_gensim(self):
        self.model.save(self.path)
        stock = gensim.models.Word2Vec.load(str(self.path))
        for name in ["syn1neg"] * bool(stock.negative) + ["syn1"] * stock.hs:
            assert getattr(stock, name).shape == stock.wv.vectors.shape
        word = next(self.names)
        stock.build_vocab([[word, "the"]] * 3, update=True)
        self.expected[word] = stock.wv[word]
        stock.wv.vectors_lockf = np.float32([w not in self.locked for w in stock.wv.index_to_key])
        stock.save(str(self.path))
        self.model = Word2Vec.load(self.path)

    @rule(deep=st.booleans())
    def duplicate(self, deep):
        self.model = copy.deepcopy(self.model) if deep else pickle.loads(pickle.dumps(self.model))

    @invariant()
    def everything_agrees(self):
        wv = self.wv
        assert wv.key_to_index == {word: row for row, word in enumerate(wv.index_to_key)}
        np.testing.assert_array_equal(wv.vectors, [self.expected[word] for word in wv.index_to_key])
        assert len(wv) == len(self.expected) and np.isfinite(wv.vectors).all()
        assert {len(values) for values in wv.expandos.values()} == {len(wv)}
        assert wv.expandos["count"].min() > 0
        cosines = unit(wv.vectors) @ unit(wv["the"])
        np.testing.assert_allclose(wv.most_similar("the", topn=None), cosines, atol=1e-5)
        slots = len(wv.fewshot_parts["memory"]["words"])
        assert {len(each) for each in learned(wv, "memory").values()} == {slots}
        if self.model.negative:
            assert len(learned(self.model, "cues")["bins"]) == len(self.model.fewshot_cue_vectors)
        assert wv.infer_nonce("x", "the x to metal80", method="mem2vec").any()


TestLife = Life.TestCase
TestLife.settings = settings(max_examples=30, stateful_step_count=15)
