"""Affix rules, compounds and typos, on a made-up language whose words are sums of their parts."""

import copy
import json
import string

import numpy as np
import pytest
from click.testing import CliRunner
from conftest import snapshot
from hypothesis import given
from hypothesis import strategies as st

from gensim_fewshot import KeyedVectors
from gensim_fewshot._util.linalg import unit
from gensim_fewshot.cli import main
from gensim_fewshot.errors import NoMentionError, NoSpellingError
from gensim_fewshot.model import fits
from gensim_fewshot.nonce.spelling import stems
from gensim_fewshot.nonce.spelling.ngrams import Ngrams
from gensim_fewshot.nonce.spelling.rules import Rules

FORMS = ["{}", "{}ы", "{}ами", "{}ыми", "пере{}", "{}ский"]


def vectors_of(words, matrix):
    kv = KeyedVectors(len(matrix[0]))
    kv.add_vectors(list(words), np.array(matrix, np.float32))
    return kv


class Language:
    """A word's vector is a common direction, plus its stems', plus its affix's, plus noise."""

    def __init__(self, letters="бвгдклмнпрстаеиоу", length=6, forms=FORMS):
        random = np.random.default_rng(0)
        self.stems = [*{"".join(random.choice([*letters], length)): 0 for _ in range(260)}]
        meanings = dict(zip(self.stems, random.normal(size=(len(self.stems), 40)), strict=True))
        parts = {
            form.format(stem): meanings[stem] + 0.7 * change
            for form, change in zip(forms, random.normal(size=(len(forms), 40)), strict=True)
            for stem in self.stems
        }
        for first, second in random.choice(self.stems, (300, 2)).tolist():
            parts[first + second] = 0.7 * (meanings[first] + meanings[second])
        words = random.permutation(list(parts)).tolist()
        self.truth = vectors_of(words, [parts[w] + random.normal(0.6, 0.3, 40) for w in words])
        self.hidden = words[-150:]
        self.kv = vectors_of(words[:-150], self.truth.vectors[:-150])

    def found(self, words):
        """The share of guesses whose nearest word is the true one."""
        guesses = copy.copy(self.kv).add_nonces(words, partial=True)
        near = [self.truth.most_similar([g], topn=1)[0][0] == w for w, g in guesses.items()]
        return sum(near) / len(words)


@pytest.fixture(scope="module")
def language():
    return Language()


@pytest.fixture
def kv(language):
    return copy.copy(language.kv)


def test_unseen_forms_land_nearer_to_the_truth_than_to_their_relatives(language):
    compounds = [w for w in language.hidden if w[:6] in language.stems and w[6:] in language.stems]
    assert language.found([w for w in language.hidden if w not in compounds]) > 0.9
    assert len(compounds) > 10 and language.found(compounds) > 0.7


def test_a_language_of_short_words():
    short = Language([chr(0x4E00 + i) for i in range(900)], 2, ["{}", "{}们", "{}的", "非{}"])
    assert short.found(short.hidden) > 0.7


def test_a_guess_is_typical_and_is_added_like_any_other(language, kv):
    word = language.hidden[0]
    guess, common = kv.infer_nonce(word), unit(unit(kv.vectors).mean(axis=0))
    usual = unit(kv.vectors[fits.space_of(kv).sound]) @ common
    assert unit(guess) @ common == pytest.approx(usual.mean(), abs=0.01)
    np.testing.assert_array_equal(kv.infer_nonce(word.upper(), []), guess)
    np.testing.assert_array_equal(kv.add_nonce(word), guess)
    assert kv.get_vecattr(word, "fewshot_inferred")


def test_a_batch_agrees_with_single_words_with_or_without_sentences(language, kv):
    a, b, c = language.hidden[:3]
    examples = {a: None, b: f"{b} {kv.index_to_key[0]}", c: None}
    alone = {word: kv.infer_nonce(word, sentences) for word, sentences in examples.items()}
    for word, vector in kv.add_nonces(examples).items():
        np.testing.assert_allclose(vector, alone[word], atol=1e-4)


def test_the_explanation_names_the_rule(language, kv):
    stem = next(w[:-3] for w in language.hidden if w.endswith("ами") and w[:-3] + "ы" in kv)
    report = kv.explain_nonce(stem + "ами")
    assert f"-ами to -ы, from {stem}ы" in report.spelling_rules
    assert "with no sentence" in str(report) and report.confidence is None
    assert len(report.spelling_rules) == len(report.spelling_matches)
    assert kv.explain_nonce(stem + "ами", f"___ {stem}ы").spelling_rules


def test_a_typo_finds_its_word(kv):
    words = [w for w in kv.index_to_key if len(w) > 8 and w[3] != w[4]][:30]
    guesses = [kv.infer_nonce(w[:3] + w[4] + w[3] + w[5:]) for w in words]
    assert [kv.most_similar([g], topn=1)[0][0] for g in guesses] == words


def test_another_case_is_the_same_word_and_a_phrase_is_near_its_words(kv):
    words = kv.index_to_key[:40]
    guesses = kv.add_nonces([word.title() for word in words]).values()
    assert min(unit(g) @ unit(kv[word]) for g, word in zip(guesses, words, strict=True)) > 0.85
    for first, joiner, second in zip(words, "_- " * 3, words[20:], strict=False):
        guess = unit(kv.infer_nonce(first + joiner + second))
        assert guess @ unit(unit(kv[first]) + unit(kv[second])) > 0.7


def test_addresses_and_overlong_keys_say_nothing(kv):
    word = max(kv.index_to_key, key=len)
    kv[f"{word * 5}1"] = kv[word]
    odd = [f"{word * 5}2", f"https://example.org/{word}", f"{word}@example.org"]
    assert not kv.add_nonces(odd, partial=True)


def test_spelling_helps_a_poor_sentence_without_any_fit(language, kv):
    def cosine(word, **options):
        guess = kv.infer_nonce(word, f"___ {kv.index_to_key[len(word)]}", **options)
        return unit(guess) @ unit(language.truth[word])

    assert np.mean([cosine(w) - cosine(w, use_spelling=False) for w in language.hidden]) > 0.2


def test_refitting_repairs_a_rare_word_by_its_spelling(language, kv):
    rare, random = language.hidden, np.random.default_rng(0)
    counts = dict.fromkeys(kv.index_to_key, 100) | dict.fromkeys(rare, 1)
    text = [[word, *random.choice(kv.index_to_key, 3)] for word in rare]
    kv.add_vectors(rare, random.normal(0.6, 1, (len(rare), 40)))
    assert kv.refit_rare(text, counts=counts).words == rare
    assert np.mean([unit(kv[w]) @ unit(language.truth[w]) for w in rare]) > 0.7


@pytest.mark.parametrize(
    ("word", "options", "message"),
    [
        ("xqzvkw", {}, "says nothing"),
        ("?", {}, "says nothing"),
        ("12345", {}, "says nothing"),
        (None, {"use_spelling": False}, "switched off"),
        (None, {"method": "additive"}, "does not use it"),
    ],
)
def test_a_spelling_that_says_nothing_is_refused(language, kv, word, options, message):
    before = snapshot(kv)
    with pytest.raises(NoSpellingError, match=message):
        kv.add_nonce(word or language.hidden[0], **options)
    assert snapshot(kv) == before


def test_sentences_that_say_nothing_are_still_an_error(language, kv):
    word = language.hidden[0]
    for sentences in ("", "qqq", iter([])):
        with pytest.raises(NoMentionError, match="none of its sentences"):
            kv.infer_nonce(word, sentences)
    with pytest.raises(ValueError, match="none of the words around it"):
        kv.infer_nonce(word, "qqq ___")


def test_a_list_is_added_whole_unless_part_will_do(language, kv):
    words = ["xqzvkw", language.hidden[0], "wwwww"]
    with pytest.raises(NoSpellingError, match="'xqzvkw', 'wwwww'"):
        kv.add_nonces(words)
    assert list(kv.add_nonces(words, partial=True)) == [words[1]] == kv.index_to_key[-1:]
    with pytest.raises(ValueError, match="or a list of words"):
        kv.add_nonces("word")


@pytest.mark.parametrize("alphabet", [string.digits, "0123456789abcdef", string.ascii_lowercase])
def test_ids_do_not_mislead(language, alphabet):
    random = np.random.default_rng(0)
    ids = [*{"sku-" + "".join(random.choice([*alphabet], 4)): 0 for _ in range(1_500)}]
    kv = vectors_of(ids[50:], random.normal(0.3, 1, (len(ids) - 50, 40)))
    kv.add_vectors(language.kv.index_to_key, language.kv.vectors)
    for new in ids[:50]:
        basket = [[ids[60], new, ids[70]]]
        both = [kv.infer_nonce(new, basket, use_spelling=s) for s in (True, False)]
        assert unit(both[0]) @ unit(both[1]) > 0.99
    assert not kv.add_nonces(ids[:50], partial=True)


def test_a_words_own_row_is_left_out_of_the_rules(language):
    def read(kv):
        found = Rules(fits.space_of(kv)).relatives(kv.index_to_key[:1], np.array([0]))
        return found.changes, found.features["reliability"]

    few = [form.format(stem) for stem in language.stems[:5] for form in FORMS[:2]]
    words = few + [w for w in language.truth.index_to_key if len(w) == 12] + language.stems[5:]
    kv = vectors_of(words, language.truth[words])
    before = read(kv)
    kv[words[0]] = kv[words[-1]]
    assert before[0].any()
    for old, new in zip(before, read(kv), strict=True):
        np.testing.assert_allclose(new, old, atol=5e-3)


@given(st.lists(st.text("abc1", max_size=9), min_size=1, max_size=60, unique=True))
def test_every_pair_of_a_rule_shares_a_stem_and_its_digits(words):
    index = stems.index_stems(words)
    assert index.sizes.sum() == len(index.pairs)
    for a, b in stems.words_of(index.pairs).T.tolist():
        a, b, n = words[a], words[b], index.shortest
        assert a != b and (a[:n] == b[:n] or a[-n:] == b[-n:]) and a.count("1") == b.count("1")


@given(
    st.lists(st.text(max_size=60) | st.integers(), min_size=2, max_size=8, unique=True),
    st.text(min_size=1),
)
def test_any_keys_give_a_finite_guess_or_a_refusal(keys, word):
    kv = vectors_of(keys, np.random.default_rng(0).normal(size=(len(keys), 3)))
    new = [each for each in ("x" + word, f"x{keys[0]}s") if "_".join(each.split()) not in keys]
    assert np.isfinite([*kv.add_nonces(new[:1], partial=True).values()]).all()


def test_ngram_search():
    places, likeness = Ngrams(["running", "runner", "walking", ""], 10).search(["runnin", "zzz"], 2)
    assert places[0].tolist() == [0, 1] and likeness[0, 0] > likeness[0, 1] > 0
    assert likeness[1].max() < 0.2


def test_ngram_search_does_not_depend_on_the_pieces_of_its_index(monkeypatch):
    known = ["running", "", "runner", "walking", "walker", "run", "king"]
    whole = Ngrams(known, 10).search(["runnin", "stalker", "qq"], 4)
    monkeypatch.setattr("gensim_fewshot.nonce.spelling.ngrams._PIECE", 2)
    np.testing.assert_equal(Ngrams(known, 10).search(["runnin", "stalker", "qq"], 4), whole)
    assert not Ngrams([], 10).search(["runnin"], 4)[1].any()


def test_the_commands_guess_without_a_sentence_and_say_so(language, kv, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(main, [arguments[0], path, *arguments[1:]])

    kv.save(path := str(tmp_path / "kv"))
    word = language.hidden[0]
    assert "guessed from its spelling" in run("similar", word).output
    assert "guessed" not in run("similar", kv.index_to_key[0]).output
    assert "spelling says nothing" in run("similar", "xqzvkw").output
    assert json.loads(run("explain", word, "--json").stdout)["spelling_rules"]
    assert run("add", word, "-o", path + "2").exit_code == 0 and word in KeyedVectors.load(
        path + "2"
    )
