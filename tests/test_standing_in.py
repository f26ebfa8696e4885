"""Guesses that behave like trained vectors, hints, the slot memory, and honest scores."""

import numpy as np
import pytest
from conftest import snapshot, topic_corpus, topic_of
from hypothesis import given
from hypothesis import strategies as st

from gensim_fewshot import KeyedVectors, Word2Vec
from gensim_fewshot._util.linalg import unit
from gensim_fewshot.model import fits
from gensim_fewshot.nonce import slots
from gensim_fewshot.nonce.parts import Fit
from gensim_fewshot.nonce.settings import Settings
from gensim_fewshot.nonce.study import Study
from gensim_fewshot.nonce.typical import Crowd

SENTENCE = "the metal1 to metal81 the ___ the metal2 to metal83"


def test_a_guess_has_the_typical_direction_but_a_baseline_does_not(wv):
    units = unit(wv.vectors)
    common = unit(units.mean(axis=0))
    usual = np.mean(units[: len(wv) // 3] @ common)
    for _ in ("fitted", "not fitted"):
        assert unit(wv.infer_nonce("x", SENTENCE)) @ common == pytest.approx(usual, abs=0.02)
        assert unit(wv.infer_nonce("x", SENTENCE, method="additive")) @ common < usual / 2
        wv.fewshot_parts = {}


def test_words_seen_once_do_not_decide_what_is_typical(wv):
    before = fits.space_of(wv).crowd.overall
    noise = np.random.default_rng(0).normal(size=(5_000, wv.vector_size))
    wv.add_vectors([f"once{i}" for i in range(5_000)], noise, {"count": np.ones(5_000, int)})
    for old, new in zip(before, fits.space_of(wv).crowd.overall, strict=True):
        np.testing.assert_allclose(new, old, atol=1e-5)


def test_the_other_nodes_of_its_group_find_a_new_one():
    random = np.random.default_rng(1)
    vectors = 2 + 0.4 * random.normal(size=(5, 12)).repeat(10, 0) + random.normal(0, 0.1, (50, 12))
    kv = KeyedVectors(12)
    kv.add_vectors([f"n{i}" for i in range(50)], vectors)
    kv.add_nonce("new", [["n10", "new", "n11", "n12"]])
    assert all("new" in dict(kv.most_similar(f"n{i}", topn=10)) for i in range(10, 20))


def test_new_items_are_recommended_about_as_often_as_trained_ones():
    """Each session stays near one place on a ring of items."""
    random = np.random.default_rng(0)
    sessions = (
        random.integers(1500, size=(25_000, 1)) + random.integers(12, size=(25_000, 6))
    ) % 1500
    hidden, sessions = set(map(str, range(0, 1500, 50))), sessions.astype(str).tolist()
    known = [each for each in sessions if hidden.isdisjoint(each)]
    wv = Word2Vec(known, sg=1, vector_size=32, epochs=10, workers=1).wv
    wv.add_nonces({item: [s for s in sessions if item in s][:5] for item in hidden})
    found = [item in dict(wv.most_similar(str(int(item) + 1), topn=20)) for item in hidden]
    assert np.mean(found) > 0.6


@given(st.integers(0, 19), st.floats(0.5, 8))
def test_a_words_own_row_is_exactly_left_out_of_the_crowd(own, crowding):
    units = unit(np.random.default_rng(own).standard_normal((20, 5), np.float32) + 1)
    rows, sound, vectors = np.arange(20), np.arange(20) < 9, units[:1] - units[1:2]
    whole, less = Crowd(rows, units, sound), Crowd(*(a[rows != own] for a in (rows, units, sound)))
    own = np.array([own])
    for a, b in zip(whole.typical(own), less.typical(own), strict=True):
        np.testing.assert_allclose(a, b, atol=1e-5)
    damped = whole.damp(vectors, own, crowding), less.damp(vectors, own, crowding * 20 / 19)
    np.testing.assert_allclose(*damped, atol=1e-5)
    np.testing.assert_allclose(whole.density(units[:1], own), less.density(units[:1], own), 1e-5)


def test_the_slot_memory_recalls_the_words_that_stood_in_a_place_but_not_the_word_itself(wv):
    nouns = ["metal5", "music5", "sport5", "plant5"]
    text = [["ocean1", noun, "ocean2"] for noun in nouns] * 10 + [["trail1", "house5"]] * 10
    guesser = fits.guesser_of(wv)
    space = guesser.space
    fit = Fit().plus(*slots.learn(Study(space, fits.read(wv, text), 1, 5, Settings()), space))

    def read(word, sentence):
        queries = guesser.test_queries([(word, sentence)], False)
        rows, local = space.compact(queries.contexts)
        reader = slots.Reader(fit, space, rows)
        fillers = {wv.index_to_key[r] for r, s in zip(*reader.fillers(local), strict=True) if s}
        return fillers, reader.read(local, queries.own)

    assert read("x", "ocean1 x")[0] == set(nouns)
    assert not read("x", "x ocean1")[1].any()  # the other side
    assert not read("x", "trail1 x")[1].any()  # one filler is no kind
    before = read("metal5", "ocean1 ___")[1], read("x", "ocean1 ___")[1]
    wv["metal5"] = -wv["metal5"]
    fit = fit.plus(*slots.refresh(fit, fits.space_of(wv)))
    np.testing.assert_array_equal(read("metal5", "ocean1 ___")[1], before[0])
    assert not np.allclose(read("x", "ocean1 ___")[1], before[1])


def test_many_sentences_overrule_a_false_friend_and_the_confidence_falls(wv, corpus):
    wv["smelter"] = wv["metal7"]
    wv.set_vecattr("smelter", "count", 1_000)
    found = [["___" if t == "music7" else t for t in s] for s in corpus if "music7" in s][:60]
    alone, spelled = (wv.explain_nonce("smelters", found, use_spelling=s) for s in (False, True))
    assert all(word.startswith("music") for word, _ in spelled.neighbours)
    assert spelled.confidence < 0.7 * alone.confidence


def test_the_confidence_falls_on_text_unlike_the_fitted(wv):
    usual = [f"{SENTENCE} the metal{i}" for i in range(4)]
    odd = [
        f"metal81 metal1 qq metal5 zz the ___ metal2 metal83 yy metal9 metal{i}" for i in range(4)
    ]
    assert wv.explain_nonce("x", odd).confidence < wv.explain_nonce("x", usual).confidence / 2


def test_copies_of_a_sentence_do_not_raise_the_confidence(wv):
    once = wv.explain_nonce("x", SENTENCE).confidence
    assert wv.explain_nonce("x", [SENTENCE] * 50).confidence == pytest.approx(once)


@pytest.mark.parametrize("like", ["music3", "MUSIC3", ["music3", "music4"], {"x": "music3"}])
def test_a_hint_draws_the_guess_towards_its_kind(wv, like):
    plain, hinted = wv.infer_nonce("x", SENTENCE), wv.infer_nonce("x", SENTENCE, like=like)
    assert unit(hinted) @ unit(wv["music3"]) > unit(plain) @ unit(wv["music3"]) + 0.1
    reports = wv.explain_nonce("x", SENTENCE), wv.explain_nonce("x", SENTENCE, like=like)
    assert reports[1].confidence < reports[0].confidence  # the sentence is about metal
    np.testing.assert_array_equal(wv.add_nonce("x", SENTENCE, like=like), hinted)


def test_hints_for_many_words(wv):
    plain = wv.infer_nonce("b", SENTENCE)
    added = wv.add_nonces({"a": "qqq a", "b": SENTENCE}, like={"a": "ocean3"})
    assert topic_of(wv, added["a"]) == "ocean"
    np.testing.assert_allclose(added["b"], plain, atol=1e-5)
    added = wv.add_nonces({"c": "c", "d": "d"}, like=iter(["a"]))  # an added word may be a hint
    assert {topic_of(wv, each) for each in added.values()} == {"ocean"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"like": ["metal1", "qqq"]}, "'qqq', which has no vector"),
        ({"like": [["metal1"]]}, "has no vector"),
        ({"like": ""}, "has no vector"),
        ({"like": "metal9"}, "like itself"),
        ({"like": "metal1", "method": "additive"}, "Only the learned"),
        ({"like": {"y": "metal1"}}, "not being added"),
    ],
)
def test_a_bad_hint_changes_nothing(wv, options, message):
    before = snapshot(wv)
    with pytest.raises(ValueError, match=message):
        wv.add_nonces({"metal9": SENTENCE}, replace=True, **options)
    assert snapshot(wv) == before


def test_self_evaluation_says_whether_its_sentences_were_held_out(wv, corpus, tmp_path):
    options, text = {"shots": [1], "methods": ["additive"], "words": 40}, corpus[:3_000]
    unseen = topic_corpus(3_000, seed=5)
    for held_out, label in [
        (False, "NOT HELD OUT"),
        (True, "On held-out"),
        (unseen, "On held-out"),
    ]:
        report = wv.evaluate_fewshot(text, held_out=held_out, **options)
        report.plot(tmp_path / "plot.svg")
        assert label in str(report) and label in (tmp_path / "plot.svg").read_text("utf-8")
    assert wv.evaluate_fewshot(text, held_out=unseen + text, **options) == report
    with pytest.raises(ValueError, match="not in the corpus too"):
        wv.evaluate_fewshot(text, held_out=text[::-1], **options)
    with pytest.raises(ValueError, match="held-out text is too small"):
        wv.evaluate_fewshot(text, held_out=unseen[:1], **options)
