"""Typed text as keys, and the mentions of a word in it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gensim_fewshot import BrownClusters, KeyedVectors
from gensim_fewshot.errors import NoMentionError, WordExistsError
from gensim_fewshot.text.keys import Keys
from gensim_fewshot.text.matching import Matcher
from gensim_fewshot.text.mentions import SLOT, Mentions


def vectors(keys):
    keys = keys.split() if isinstance(keys, str) else keys
    kv = KeyedVectors(8)
    kv.add_vectors(keys, np.random.default_rng(0).normal(size=(len(keys), 8)))
    return kv


def matched(vocabulary, word, sentence):
    keys = vocabulary.split() if isinstance(vocabulary, str) else vocabulary
    matcher = Matcher(Keys({key: row for row, key in enumerate(keys)}))
    marked = Mentions(word, matcher).gather([sentence]).marked
    rows = marked[0].rows if marked else []
    return " ".join("_" if i == SLOT else "?" if i < 0 else str(keys[i]) for i in rows)


@pytest.mark.parametrize(
    ("vocabulary", "word", "sentence", "expected"),
    [
        ("the dog", "blick", "The Blick, “the DOG!”", "the _ the dog"),
        ("the dog , !", "blick", "blick, the dog!", "_ , the dog !"),
        ("Apple apple Paris", "x", "x Apple apple APPLE paris", "_ Apple apple apple Paris"),
        ("don't dog 's", "x", "Don\u2019t x dog\u2019s", "don't _ dog 's"),
        ("café fine", "naïve", "nai\u0308ve cafe\u0301 \ufb01ne", "_ café fine"),
        ("a", "café", "a CAFE", "a _"),
        ("schon a", "schön", "schon a schön", "schon a _"),
        ("u.s. well known", "x", "x (U.S.), well-known", "_ u.s. well known"),
        ("a", "black hole", "a Black  Hole, black_hole a black-hole", "a _ _ a _"),
        ("a", "art", "a party ___ art's artist", "a ? _ _ ? ?"),
        ("a", "C++", "a C++, a", "a _ a"),
        ("a", "Zorb", "a Zorb™ #zorb a", "a _ _ a"),
        ("это кот", "жмых", "Это ЖМЫХ, кот.", "это _ кот"),
        ("我 喜欢 吃", "榴莲", "我喜欢吃榴莲。", "我 喜欢 吃 _"),
        ("东京 是", "京", "东京是京", "东京 是 _"),
        ("किताब है", "x", "x किताब है।", "_ किताब है"),
        ("a", "❤️", "a ❤ a ❤️", "a _ a _"),
        ("new york new_york in", "x", "x in New York, new", "_ in new_york new"),
        ("don't", "Don", "Don don't", "_ don't"),
        ("sku-12-b a", "sku-12", "sku-12-b a sku-12 sku-123", "sku-12-b a _ ?"),
        ([1, 2], 200, "1 200 2 1,200 2000", "1 _ 2 ? ?"),
        ("eat_VERB ant_NOUN", "zorb_NOUN", "Zorb eat ant.", "_ eat_VERB ant_NOUN"),
        # With no rules, a short ending makes a form, unless that is a known word.
        ("a", "wampimuk", "Wampimuks a wampimukology", "_ a ?"),
        ("zorbs a", "zorb", "zorbs a zorb", "zorbs a _"),
        ("a cell cells", "stem cell", "a stem cells", "a _"),
        ("a", "cellule souche", "a cellules souches", "a _"),
        ("은 숲", "왐피묵", "왐피묵에서는 숲", "_ 숲"),
        # A token list is exact.
        ("a", "black_hole", ["a", "black", "hole"], "a _"),
        ("a", "x", ["A", 5, "a,", "X", "xs", "x"], "? ? ? ? ? _"),
        (["OAT MILK", "OAT"], "SOY MILK", ["OAT MILK", "SOY MILK"], "OAT MILK _"),
        ([1, 2], 3, np.array([1, 3, 2, 30]), "1 _ 2 ?"),
    ],
)
def test_sentences(vocabulary, word, sentence, expected):
    assert matched(vocabulary, word, sentence) == expected


@pytest.mark.parametrize(
    ("vocabulary", "text", "expected"),
    [
        ("in izmir", "Zorbs, in İzmir", "zorbs in izmir"),
        ("\u0131sparta straße", "ISPARTA STRASSE", "\u0131sparta straße"),
        ("cafe résumé", "Café resume", "cafe résumé"),
        ("كتب ελλάδα", "كَتَبَ ΕΛΛΑΔΑ", "كتب ελλάδα"),
        ("か", "が", "が"),
        ("חבר", "\u200fחבר\u200e.", "חבר"),
        ("l' eau qu' il", "L\u2019eau qu'il l'okapu", "l' eau qu' il l' okapu"),
        ("l eau arte", "l'eau dell'arte", "l eau arte"),
        ("do n't dog", "Don't dog's Zorb's O'Brien", "do n't dog zorb o'brien"),
        ("❤️ 👍", "❤👍🏽 👩\u200d👧🇫🇷", "❤️ 👍 👩\u200d👧 🇫🇷"),
        ("#tea rain", "#Tea, #rain @bob", "#tea #rain @bob"),
        ("rain", "#rain", "rain"),
        ("c++ c covid-19 anti", "(C++), anti-COVID-19.", "c++ anti covid-19"),
        ("/c/en/dog /c/en/hot_dog", "Dog, hot dog, cat", "/c/en/dog /c/en/hot_dog /c/en/cat"),
        ("dog_NOUN run_VERB run_NOUN", "Dog run", "dog_NOUN run_VERB"),
        ("the end The_End Paris", "the end, The End", "the end The_End"),
        ("Procter_&_Gamble and", "(procter & Gamble) and", "Procter_&_Gamble and"),
        ("new york new_york", "new - york, new (york)", "new york new york"),
        ("new york new_york the in", "in--New York\u2014the", "in new_york the"),
        ("Smith_&_Co. said ,", "Smith & Co., said", "Smith_&_Co. , said"),
        ("class class_ class_name", "class = class", "class class"),
        ("hot_dog --dry-run c--", "--dry-run c--", "--dry-run c--"),
        ("new york new_york based", "New York\u2013based", "new_york based"),
        ("new york new_york a--b a b", "a--b, New York", "a--b new_york"),
        ("new york new_york new_york_city", "New York City; new, York", "new_york_city new york"),
        ("black_hole a", "a black-hole's (black hole)", "a black_hole black_hole"),
        ("แมว กิน", "แมวกินปลา", "แมว กิน ปลา"),
    ],
)
def test_tokenize(vocabulary, text, expected):
    assert vectors(vocabulary).tokenize(text) == expected.split()


@given(st.text(max_size=40))
def test_any_text_can_be_read(text):
    kv = vectors("a b_c l' é 我 , ❤")
    assert all(key and not any(map(str.isspace, key)) for key in kv.tokenize(text))
    assert np.isfinite(kv.embed(text, guess=False)).all()
    assert kv.resolve(text) in (None, *kv.index_to_key)


def test_added_words_can_be_looked_up_as_they_were_typed():
    kv = vectors(["breast", "cancer", "in", "OAT MILK", 7])
    assert kv.resolve("breast cancer") is None
    kv.add_nonces({"breast cancer": "___ in", "NF-kappaB": "___ in"})
    assert [*map(kv.resolve, ["Breast  Cancer", "nf kappab", "oat milk", "7", 7, 0, "", []])] == [
        *("breast_cancer", "NF-kappaB", "OAT MILK", 7, 7, None, None, None)
    ]
    assert kv.tokenize("Breast cancers, in oat milk") == ["breast_cancer", "in", "OAT MILK"]
    assert kv.tokenize(["Breast", 5]) == ["Breast", 5]
    assert "breast cancer" not in kv
    kv.remove("breast_cancer")
    assert kv.tokenize("breast cancer") == ["breast", "cancer"]


def test_learned_rules_tell_forms_from_other_words():
    """Here "-ka" and "y to -ies" inflect, and "-mo" joins unrelated words."""
    random = np.random.default_rng(0)
    stems = {"".join(random.choice(list("bdfglprtvz"), 6)) for _ in range(300)}
    table = {}
    for stem in sorted(stems):
        meaning = random.normal(size=24)
        table |= {stem + end: meaning + 0.3 * random.normal(size=24) for end in ("y", "yka", "ies")}
        table[stem + "ymo"] = random.normal(size=24)
    kv = KeyedVectors(24)
    kv.add_vectors(list(table), list(table.values()))
    known = kv.index_to_key[0]
    forms = ["zorby", "zorbyka", "zorbies", "zorbymo", "zorbys"]
    for sentences in ([f"{form} {known}" for form in forms], [[form, known] for form in forms]):
        report = kv.explain_nonce("zorby", [*sentences, None], use_spelling=False)
        assert (list(report.forms), report.used, report.skipped) == (forms[:3], 3, 3)
        assert "3 used, 3 skipped" in str(report)


@pytest.mark.parametrize("keys", [[1, 2, 3, 0], [(0, 1), (1, 1), (2, 1), (5, 5)], [*"abc", "d e"]])
def test_any_hashable_is_a_key(keys):
    *known, new = keys
    kv, sentences = vectors(known), [[known[0], new, known[1]]]
    assert {key for key, _ in kv.explain_nonce(new, sentences).context_words} == set(known[:2])
    vector = kv.add_nonce(new, sentences, like=known[2])
    assert kv.index_to_key == keys and np.array_equal(kv[new], vector)
    assert {key for key, _ in kv.most_similar(new)} == set(known)
    assert {key for key, _ in kv.most_similar([new], [known[0]])} == set(known[1:])
    clusters = BrownClusters.fit([known] * 3, 2)
    assert clusters.assign(new, sentences) == clusters[new]


def test_ids_are_assigned_to_clusters_from_a_file(tmp_path):
    fitted = BrownClusters.fit([[1, 2, 3], [1, 4, 3]], 3)
    fitted.save(tmp_path / "paths")
    loaded = BrownClusters.load(tmp_path / "paths", corpus=[[1, 2, 3], [1, 4, 3]])
    assert loaded.assign(9, [[1, 9, 3]]) == fitted[2]


def test_ids_in_a_file_are_added_as_numbers(tmp_path):
    (path := tmp_path / "clicks").write_text("1 0 2\n2 0 3\n")
    assert vectors([1, 2, 3]).add_unknown_words(path) == [0]


def test_a_refusal_names_every_bad_item():
    kv = vectors("a b")
    examples = {"fine": "fine a", "a": "a b", "lost": "a", "gone": "b", "odd": 5, "lone": "lone q"}
    with pytest.raises(WordExistsError) as caught:
        kv.add_nonces(examples)
    assert sorted(caught.value.words) == ["a", "gone", "lone", "lost", "odd"]
    assert all(repr(word) in str(caught.value) for word in caught.value.words)
    assert "fine" not in kv
    del examples["a"], examples["odd"]
    with pytest.raises(NoMentionError):
        kv.add_nonces(examples)
    assert list(kv.add_nonces(examples, partial=True)) == ["fine"]


def test_a_term_list(tmp_path):
    texts = ["Stem cells, a ___.", "b stem-cell flum", None, "a IL-2 b", "stem a cell"]
    terms = ["il-2", "stem cell", "Stem Cell", "absent", "A", float("nan")]
    kv = vectors("a b stem cell")
    assert kv.add_unknown_words(texts, words=terms) == ["stem_cell", "il-2"]
    expected = kv.infer_nonce("x", "a x b", method="additive")
    (path := tmp_path / "terms").write_text("IL-2\r\n\r\nstem cell \r\n", "utf-8-sig")
    kv = vectors("a b stem cell")
    assert kv.add_unknown_words(texts, words=path, method="additive") == ["stem_cell", "IL-2"]
    np.testing.assert_allclose(kv["IL-2"], expected, atol=1e-6)
    assert kv.add_unknown_words(texts) == []
    assert vectors([1, 2]).add_unknown_words([[1, 30, 3], [2, 4]], words=[3, 5]) == [3]


def test_an_accent_makes_a_new_word_only_where_keys_have_accents():
    text = ["schön für"] * 2
    assert vectors("schon für").add_unknown_words(text) == ["schön"]
    assert vectors("schon fur").add_unknown_words(text) == []


@pytest.mark.parametrize("term", ["Crohn's disease", "E. coli", "B-cell lymphoma", "wampimuk"])
def test_an_added_term_is_read_back_in_its_forms(term):
    kv = vectors("a b s e cell disease")
    (key,) = kv.add_unknown_words([f"a {term} b"], words=[term])
    assert kv.tokenize(f"a ({term.upper()}), {term}s. A") == ["a", key, key, "a"]


def test_resolve_does_not_answer_for_another_word():
    kv = vectors("c 5 net dog")
    assert [*map(kv.resolve, ["C++", "-5", ".net", " (Dog)."])] == [None, None, None, "dog"]
