"""A short text trains a large model in place, on only the rows that it can reach."""

import copy

import numpy as np
import pytest
from conftest import PLAIN, write_corpus
from gensim.models.callbacks import CallbackAny2Vec

from gensim_fewshot import Word2Vec
from gensim_fewshot._util.linalg import unit
from gensim_fewshot.model import session
from gensim_fewshot.training.sampling import draw_sorted

SENTENCE = ["the", "ocean9", "to", "metal90", "the", "unheard-of", "music30", "ocean9"]
OUTPUTS = ["syn1neg", "syn1", "fewshot_cue_vectors"]


def more(model, **settings):
    return model.train([SENTENCE], total_examples=1, **{"epochs": 1} | settings)


def matrices(model):
    return [model.wv.vectors, *(m for name in OUTPUTS if (m := vars(model).get(name)) is not None)]


@pytest.mark.parametrize("settings", [{"sg": 1}, {"sg": 0}, {"sg": 1, "hs": 1, "negative": 0}])
def test_it_learns_what_the_whole_matrices_would(settings, corpus, monkeypatch):
    start = Word2Vec(corpus, vector_size=20, workers=1, sample=0, memory_size=0, **settings)
    moves = []
    for whole in (False, True):
        model = copy.deepcopy(start)
        with monkeypatch.context() as patch:
            patch.setattr(session.Session, "_is_short", lambda *_, short=not whole: short)
            for _ in range(600):
                assert more(model, start_alpha=1e-4, end_alpha=1e-4) == (7, 8)
        moves.append([a - b for a, b in zip(matrices(model), matrices(start), strict=True)])
    for ours, theirs in zip(*moves, strict=True):
        if theirs.any():
            assert unit(ours.ravel()) @ unit(theirs.ravel()) > 0.8  # two seeds give 0.89
            assert np.linalg.norm(ours) == pytest.approx(np.linalg.norm(theirs), rel=0.15)
    moved = {start.wv.index_to_key[row] for row in np.flatnonzero(moves[0][0].any(axis=1))}
    assert moved == set(SENTENCE) - {"unheard-of"}


@pytest.mark.parametrize("form", ["list", "file", "callbacks"])
def test_nothing_is_copied_after_the_first_call(form, model, tmp_path):
    model.sample, path, parts = (
        0,
        write_corpus(tmp_path / "text", [SENTENCE]),
        model.wv.fewshot_parts,
    )
    corpus = {"corpus_file": path} if form == "file" else {"corpus_iterable": [SENTENCE]}
    callbacks = [CallbackAny2Vec()] * (form == "callbacks")
    places, vectors = set(), []
    for _ in range(3):
        model.train(**corpus, total_examples=1, epochs=2, callbacks=callbacks)
        places.add(tuple(each.ctypes.data for each in matrices(model)))
        vectors.append(model.wv["ocean9"])
    assert len(places) == 1 and model.wv.fewshot_parts is parts
    assert (vectors[0] != vectors[1]).any() and (vectors[1] != vectors[2]).any()


def test_copies_and_mapped_files_stay_as_they_were(model, tmp_path):
    more(model)
    model.save(tmp_path / "model", sep_limit=0)
    others = copy.copy(model), Word2Vec.load(tmp_path / "model", mmap="r+")
    before = [each.copy() for each in matrices(model)]
    more(model), more(Word2Vec.load(tmp_path / "model", mmap="r+"))
    assert (model.syn1neg != before[1]).any()
    for other in others:
        for now, then in zip(matrices(other), before, strict=True):
            np.testing.assert_array_equal(now, then)


def test_locks_guesses_and_queries_are_kept_in_step(model):
    wv, model.sample = model.wv, 0
    guesses = wv.add_nonces({"unheard-of": [SENTENCE], "other": "the ocean1 ___"})
    wv.vectors_lockf = np.ones(len(wv), np.float32)
    wv.vectors_lockf[wv.get_index("ocean9")] = 0
    locked, _ = wv["ocean9"], wv.most_similar("the")
    more(model)
    assert (wv["ocean9"] == locked).all() and (wv["unheard-of"] != guesses["unheard-of"]).any()
    assert wv.most_similar([wv["unheard-of"]])[0] == ("unheard-of", pytest.approx(1, abs=1e-5))
    assert wv.expandos["fewshot_inferred"].sum() == 2
    model.train([SENTENCE] * 5, total_examples=5, epochs=1)
    assert wv.expandos["fewshot_inferred"][-2:].tolist() == [False, True]


def test_a_text_of_unknown_words_changes_nothing(corpus):
    model = Word2Vec(corpus[:3000], vector_size=8, min_count=1, **PLAIN)
    before = model.wv.vectors.copy()
    assert model.train([["?"], []], total_examples=2, epochs=1) == (0, 1)
    np.testing.assert_array_equal(model.wv.vectors, before)


@pytest.mark.parametrize("size", [1, 2, 40, 5_000])
def test_sorted_draws_follow_the_counts(size):
    counts = 10**6 // np.arange(1, size + 1)
    drawn = np.bincount(draw_sorted(counts, 0.75, np.linspace(0, 1, 10**6, False)), minlength=size)
    np.testing.assert_allclose(drawn / 10**6, counts**0.75 / (counts**0.75).sum(), rtol=0.08)


def test_a_short_text_can_bring_new_cues(corpus):
    model, text = Word2Vec(corpus, vector_size=8, memory_size=0), [["new1", "new2"]] * 10
    model.build_vocab(text, update=True)
    before = len(model.fewshot_cue_vectors)
    model.train(text, total_examples=10, epochs=1)
    assert len(model.fewshot_cue_vectors) == before + 2


def test_a_fit_without_an_adapter_is_not_redone_for_a_sentence(small):
    model = Word2Vec(small[:500], vector_size=8, min_count=1)
    parts = model.wv.fewshot_parts
    more(model)
    assert "adapter" not in parts and model.wv.fewshot_parts is parts


def counted(words=200, **settings):
    model = Word2Vec(vector_size=8, sample=0, workers=1, **PLAIN, **settings)
    model.build_vocab_from_freq({f"w{i}": 1000 // (i + 1) + 5 for i in range(words)})
    return model


def test_a_tree_that_has_lost_words_never_reaches_past_its_matrix(tmp_path):
    source, text = counted(hs=1, negative=0), [[f"w{i}" for i in range(100)]] * 5
    source.wv.remove([f"w{i}" for i in range(100, 200)])
    source.wv.save(tmp_path / "kv")
    reset, given = (Word2Vec(vector_size=8, hs=1, negative=0, **PLAIN) for _ in range(2))
    reset.reset_from(source)
    given.wv = type(source.wv).load(tmp_path / "kv")
    for model in (reset, given):
        model.train(text, total_examples=5, epochs=1)
        assert max(path.max() for path in model.wv.expandos["point"]) < len(model.syn1)
    other = counted(100, hs=1, negative=0)
    other.wv = type(source.wv).load(tmp_path / "kv")
    with pytest.raises(ValueError, match="another model's Huffman tree"):
        other.train(text, total_examples=5, epochs=1)


@pytest.mark.parametrize("kept", [{}, {"w1": 50}])
def test_the_locks_of_an_old_vocabulary_do_not_freeze_a_new_one(kept):
    model = counted()
    model.wv.vectors_lockf = np.zeros(200, np.float32)
    model.build_vocab_from_freq({"x": 9, "y": 9, "z": 9, **kept})
    before = model.wv["x"].copy()
    model.train([["x", "y", "z"]] * 9, total_examples=9, epochs=2)
    assert not np.array_equal(model.wv["x"], before)


def test_words_that_a_short_text_has_trained_are_used_in_the_next_guess():
    model = counted(5_000)
    model.wv.add_nonces({"x": [["w1", "x"]], "y": [["w2", "y"]]})
    model.train([["x", "y"]] * 5, total_examples=5, epochs=1)
    assert model.wv.infer_nonce("z", [["x", "z"]]).any()
