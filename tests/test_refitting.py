"""A later text or more training must not throw a good fit away."""

import copy
import os

import numpy as np
import pytest
from conftest import topic_corpus, topic_of

from gensim_fewshot import KeyedVectors
from gensim_fewshot._util.linalg import unit
from gensim_fewshot.model import fits
from gensim_fewshot.nonce.methods import METHODS
from gensim_fewshot.nonce.settings import Settings

UNSEEN = topic_corpus(600, seed=9)


def mrr(wv):
    """Of each sentence's third content word, from that sentence alone."""
    guesses = [wv.infer_nonce(each[5], [each], use_spelling=False) for each in UNSEEN]
    scores = np.array(guesses) @ unit(wv.vectors).T
    true = scores[np.arange(len(UNSEEN)), [wv.key_to_index[each[5]] for each in UNSEEN]]
    return np.mean(1 / (scores >= true[:, None]).sum(axis=1))


def guesses(wv):
    return [wv.infer_nonce("x", "the x to metal81", method=method) for method in METHODS]


def salad(corpus):
    tokens = np.random.default_rng(0).permutation(np.concatenate(corpus))
    return tokens.reshape(-1, 12).tolist()


@pytest.mark.parametrize("counted", [True, False])
@pytest.mark.parametrize("make", [salad, lambda text: salad(text * 3), lambda text: text[:30]])
def test_a_useless_text_changes_no_guess(wv, corpus, make, counted):
    if not counted:
        wv.expandos = {}
    before, text = guesses(wv), make(corpus)
    report = wv.fit_memory(text)
    assert (report.kept, report.adapter, report.after) == ("earlier", True, report.before)
    assert report.tokens == 12 * len(text) and f"{report.tokens:,} known" in str(report)
    np.testing.assert_array_equal(guesses(wv), before)


def test_a_text_without_word_order_does_not_erase_what_order_taught(wv, corpus):
    before, random = mrr(wv), np.random.default_rng(0)
    wv.fit_memory([random.permutation(each).tolist() for each in corpus])
    assert mrr(wv) > 0.8 * before


@pytest.mark.parametrize(("share", "epochs"), [(0.3, 1), (1, 1), (0.3, 2)])
def test_more_training_keeps_an_adapter_at_least_as_good(model, corpus, share, epochs):
    control, text = copy.deepcopy(model), corpus[: int(share * len(corpus))]
    control.memory_size = 0
    for each in (model, control):
        each.train(text, total_examples=len(text), epochs=epochs)
    assert mrr(model.wv) > 0.85 * mrr(control.wv)


def test_a_first_fit_reports_its_gain(wv, corpus):
    bare = KeyedVectors(wv.vector_size)
    bare.add_vectors(wv.index_to_key, wv.vectors)
    assert bare.fit_memory(corpus[:5]).kept == "plain"
    report = bare.fit_memory([[*each, "qqq"] for each in corpus])
    assert (report.kept, report.tokens, report.after) == ("new", 480_000, report.candidate)
    assert report.words > 20 and report.after.median_rank < report.before.median_rank


def test_a_fit_that_the_vectors_have_left_behind_is_replaced(wv, corpus):
    before = mrr(wv)
    wv.vectors = wv.vectors @ np.linalg.qr(np.random.default_rng(0).normal(size=(24, 24)))[0]
    assert mrr(wv) < 0.5 * before
    assert wv.fit_memory(corpus).kept == "new" and mrr(wv) > 0.65 * before


def test_a_fit_does_not_depend_on_the_number_of_threads(wv, corpus, monkeypatch):
    guesses = []
    for cores in (1, 3):
        monkeypatch.setattr(os, "sched_getaffinity", lambda _, n=cores: range(n), raising=False)
        wv.fewshot_parts = {}
        settings = Settings(tokens_per_episode=5, max_episodes=60_000)
        fits.fit(wv, fits.read(wv, corpus[:6_000]), 100, 1, settings)
        guesses.append(wv.infer_nonce("x", "the x the metal1"))
    np.testing.assert_array_equal(*guesses)


def test_wide_vectors_are_fitted_along_their_main_axes(wv, corpus, tmp_path):
    wide, random = KeyedVectors(800), np.random.default_rng(0)
    noise = 0.002 * random.normal(size=(len(wv), 800))
    wide.add_vectors(
        wv.index_to_key, wv.vectors @ np.linalg.qr(random.normal(size=(800, 24)))[0].T + noise
    )
    assert wide.fit_memory(corpus[:10_000]).kept == "new"
    wide.save(tmp_path / "wide")
    wide = KeyedVectors.load(tmp_path / "wide")
    assert wide.fewshot_parts["adapter"]["arrays"]["direct"].shape[1] < 400
    assert topic_of(wide, wide.infer_nonce("x", "the x the metal1 to metal82")) == "metal"
