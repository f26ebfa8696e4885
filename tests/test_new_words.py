"""`add_nonce` and its relatives."""

import copy

import numpy as np
import pytest
from conftest import PLAIN, TOPICS, snapshot, topic_of
from hypothesis import given
from hypothesis import strategies as st

from gensim_fewshot import KeyedVectors, Word2Vec
from gensim_fewshot._util.linalg import row_norms, unit
from gensim_fewshot.nonce.methods import METHODS

EXAMPLES = {
    f"blick{i}": f"the blick{i} the {topic}1 blick{(i + 1) % 8} the {topic}2"
    for i, topic in enumerate(TOPICS)
}


@pytest.fixture
def bare(wv, tmp_path):
    wv.save_word2vec_format(tmp_path / "bare", binary=True)
    return KeyedVectors.load_word2vec_format(tmp_path / "bare", binary=True)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("topic", ["metal", "music"])
def test_one_sentence_places_a_word_and_moves_no_other(wv, method, topic):
    before = wv.vectors.copy()
    sentence = f"The {topic}3, the “Blick” to {topic}82 the {topic}5!"
    inferred = wv.infer_nonce("blick", sentence, method=method)
    assert "blick" not in wv
    np.testing.assert_array_equal(wv.add_nonce("blick", sentence, method=method), inferred)
    np.testing.assert_array_equal(wv.vectors, [*before, inferred])
    assert topic_of(wv, inferred) == topic
    assert row_norms(inferred) == pytest.approx(np.median(row_norms(before)), rel=0.3)


def test_the_learned_method_reads_position(wv):
    """In the toy language, only the word before tells a noun (0-79) from a verb (80-159)."""
    for before, verb in [("the", False), ("to", True)]:
        vector = wv.infer_nonce("x", f"the metal1 to metal81 {before} x the metal2 to metal82")
        assert all((int(word[5:]) >= 80) == verb for word, _ in wv.most_similar([vector], topn=5))


def test_forms_of_the_same_sentence_agree(wv):
    forms = [
        "the blick the metal1",
        ["The ___, the METAL1.", "no such word"],
        [["the", "blick", "the", "metal1"]],
    ]
    first, *others = (wv.infer_nonce("blick", each) for each in [*forms, iter(forms[1])])
    np.testing.assert_allclose(others, [first] * 3, atol=1e-6)


def test_a_phrase_is_stored_with_an_underscore(wv):
    wv.add_nonce("black hole", "the Black Hole the ocean1")
    assert "black_hole" in wv


def test_very_many_sentences(wv):
    sentences = [f"the blick the plant{i % 80}" for i in range(100_000)]
    assert topic_of(wv, wv.add_nonce("blick", sentences)) == "plant"
    assert wv.get_vecattr("blick", "count") == 100_000


@pytest.mark.parametrize(
    ("word", "sentences", "options", "message"),
    [
        ("blick", "the metal1", {}, "none of its sentences"),
        ("blick", [], {}, "spelling says nothing"),
        ("metal1", "the metal1 to", {}, "already has"),
        ("blick", "qqq blick zzz", {}, "no evidence"),
        ("metal1s", "metal1s", {}, "no evidence"),
        ("blick", "qqq blick", {"method": "additive"}, "no evidence"),
        ("blick", "the blick", {"method": "magic"}, "method must be"),
        ("", "the ___", {}, "must be a string"),
        (None, "the ___", {}, "must be a string"),
        ("blick", 5, {}, "must be a string or a list"),
        ("blick", [b"the blick"], {}, "must be a string or a list"),
    ],
)
def test_unusable_input_changes_nothing(wv, word, sentences, options, message):
    before = snapshot(wv)
    with pytest.raises(ValueError, match=message):
        wv.add_nonce(word, sentences, **options)
    with pytest.raises(ValueError, match=message):
        wv.add_nonces({"fine": "the fine the metal1", word: sentences}, **options)
    assert snapshot(wv) == before


@given(word=st.text(max_size=6), before=st.text(max_size=20), after=st.text(max_size=20))
def test_any_text_gives_a_sound_vector_or_a_value_error(_trained, word, before, after):
    try:
        vector = _trained.wv.infer_nonce(word, f"{before} {word} {after} the")
    except ValueError as error:
        assert "must be a string" in str(error) or "none of its sentences" in str(error)
    else:
        assert np.isfinite(vector).all() and vector.any()


@pytest.mark.parametrize("method", METHODS)
def test_a_known_words_own_row_is_not_used(wv, method):
    sentence = "the metal9 the metal1 the metal9"
    before = wv.infer_nonce("metal9", sentence, method=method)
    wv["metal9"] = -wv["music1"]
    np.testing.assert_allclose(
        unit(wv.infer_nonce("metal9", sentence, method=method)), unit(before), atol=1e-4
    )


def test_replace_rewrites_one_row(wv):
    count, size = wv.get_vecattr("metal9", "count"), len(wv)
    wv.add_nonce("metal9", "the metal9 the music1 the music2", replace=True, use_spelling=False)
    assert (topic_of(wv, wv["metal9"]), wv.get_vecattr("metal9", "count"), len(wv)) == (
        "music",
        count,
        size,
    )


@pytest.mark.parametrize("fitted", [True, False])
def test_order_and_earlier_additions_do_not_matter(wv, bare, fitted, tmp_path):
    first = wv if fitted else bare
    second = copy.deepcopy(first)
    batch = first.add_nonces(EXAMPLES)
    second.add_nonces({f"blick{i}x": "the ___ the trail1" for i in range(2_000)})
    second.save(tmp_path / "wv")
    second = KeyedVectors.load(tmp_path / "wv")
    for word in reversed(EXAMPLES):
        np.testing.assert_allclose(second.add_nonce(word, EXAMPLES[word]), batch[word], atol=1e-4)


@pytest.mark.parametrize("memory_size", [0, 100])
def test_a_word_given_or_trained_becomes_evidence(model, memory_size):
    model.memory_size = memory_size
    model.wv.add_nonce("blick", "the blick the metal1")
    with pytest.raises(ValueError, match="no evidence"):
        model.wv.infer_nonce("x", "x blick given")
    model.wv["given"] = model.wv["ocean1"]
    assert topic_of(model.wv, model.wv.infer_nonce("x", "x given", method="additive")) == "ocean"
    model.train([["blick", "metal1"]] * 10, total_examples=10, epochs=1)
    assert topic_of(model.wv, model.wv.infer_nonce("x", "x blick", method="additive")) == "metal"


def test_bare_vectors_work_at_once_and_fitting_moves_none(bare, corpus_file):
    sentence = "the blick the money1 the money2"
    assert topic_of(bare, bare.infer_nonce("blick", sentence)) == "money"
    with pytest.raises(ValueError, match="fit_memory"):
        bare.infer_nonce("blick", sentence, method="mem2vec")
    with pytest.raises(ValueError, match="no words that the model knows"):
        bare.fit_memory([["qqq", "zzz"]])
    before = bare.vectors.copy()
    bare.fit_memory(corpus_file)
    np.testing.assert_array_equal(bare.vectors, before)
    assert "adapter" in bare.fewshot_parts
    assert {topic_of(bare, bare.infer_nonce("blick", sentence, method=m)) for m in METHODS} == {
        "money"
    }


def test_fitting_on_a_scrap_of_text_does_no_harm(bare):
    before = bare.infer_nonce("x", "the x money70 the ocean1")
    bare.fit_memory([["money70", "money71", "money72"]])
    assert unit(bare.infer_nonce("x", "the x money70 the ocean1")) @ unit(before) > 0.99


def test_an_adapter_that_does_not_help_is_dropped(corpus):
    """Random vectors have nothing to learn, and the default stays the plain rule."""
    wv = KeyedVectors(16)
    words = sorted({word for sentence in corpus for word in sentence})
    wv.add_vectors(words, np.random.default_rng(0).normal(size=(len(words), 16)))
    assert wv.fit_memory(corpus[:5_000]).kept == "plain"
    guess = wv.infer_nonce("x", "the x metal1")
    wv.fewshot_parts = {}
    np.testing.assert_allclose(wv.infer_nonce("x", "the x metal1"), guess, atol=1e-5)


def test_common_words_are_found_in_vectors_of_no_order():
    """They are short, and lie far from the direction that rare words share."""
    random = np.random.default_rng(0)
    words = [f"{'w' * (3 + i % 9)}{i}" for i in range(2_000)] + ["the"]
    vectors = random.normal(size=(len(words), 16)) + 1
    vectors[-1] -= 1
    wv = KeyedVectors(16)
    wv.add_vectors(words, vectors)
    guess = unit(wv.infer_nonce("x", f"the the the x {words[0]}", method="additive"))
    assert guess @ unit(vectors[0] - 1) > 0.8


def test_plain_training_fits_nothing(small):
    model = Word2Vec(small, **PLAIN)
    assert not model.fewshot_parts and not model.wv.fewshot_parts


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_other_float_types(wv, dtype):
    wv.vectors = wv.vectors.astype(dtype)
    assert topic_of(wv, wv.add_nonce("blick", "the blick the metal1 the metal2")) == "metal"
    assert wv.vectors.dtype == dtype


def test_spelling_helps_only_when_asked(bare):
    bare["smelter"] = bare["metal2"] + bare["ocean90"]

    def likeness(**options):
        return unit(bare.infer_nonce("smelters", "___ metal2", **options)) @ unit(bare["smelter"])

    assert likeness() > likeness(use_spelling=False) + 0.02
    assert bare.explain_nonce("smelters", "___ metal2").spelling_matches[0][0] == "smelter"


def test_add_unknown_words_reads_a_file_as_typed_text(wv, tmp_path):
    lines = [
        "The Zorb, the Metal1; the metal2.",
        "“zorb” the metal3",
        "the flum the music1 (flum)",
        "the once",
        "qqq",
    ]
    (path := tmp_path / "domain.txt").write_text("\r\n".join([*lines, "qqq"]), encoding="utf-8-sig")
    assert wv.add_unknown_words(path) == ["zorb", "flum"]
    assert (topic_of(wv, wv["zorb"]), topic_of(wv, wv["flum"])) == ("metal", "music")
    assert wv.add_unknown_words(path, min_count=1) == ["once"]
    assert wv.add_unknown_words([["the", "C++"]], min_count=1) == ["C++"]


def test_unknown_words_are_found_whole(wv, tmp_path):
    text = "The O'Brien's node.js, ___ the (covid-19) 1,000 榴莲 metal1-metal2."
    (path := tmp_path / "domain.txt").write_text(text, encoding="utf-8")
    assert set(wv.add_unknown_words(path, 1)) == {
        "o'brien",
        "node.js",
        "covid-19",
        "1,000",
        "榴莲",
    }


def test_explanation(wv):
    before = snapshot(wv)
    report = wv.explain_nonce("metal17s", "the metal17s to metal81 the metal2")
    assert report.neighbours == wv.most_similar(
        [wv.infer_nonce("metal17s", "the metal17s to metal81 the metal2")], topn=8
    )
    assert {word for word, _ in report.context_words} <= {"the", "to", "metal81", "metal2"}
    assert report.prototypes[0][0].startswith("metal")
    assert 0 < report.confidence < 1 and "confidence" in str(report)
    assert snapshot(wv) == before


def test_a_context_that_is_known_but_says_nothing_is_not_called_unknown():
    kv = KeyedVectors(2)
    kv.add_vectors(["a", "b", "c"], np.zeros((3, 2)))
    with pytest.raises(ValueError, match="point nowhere"):
        kv.add_nonce("x", "a x b")
