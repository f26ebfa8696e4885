"""Text to ids."""

import gzip

import numpy as np
import pytest
from conftest import PLAIN, write_corpus
from hypothesis import given
from hypothesis import strategies as st

from gensim_fewshot import Word2Vec
from gensim_fewshot.corpus.contexts import from_marked, sample_contexts
from gensim_fewshot.corpus.encoded import EncodedCorpus
from gensim_fewshot.text import reading
from gensim_fewshot.text.matching import SLOT, Matcher

SPACES = [chr(code) for code in range(0x3001) if chr(code).isspace()]


def decoded(corpus):
    text = EncodedCorpus(corpus)
    parts = (part for ids, bounds in text.chunks() for part in np.split(ids, bounds[1:-1]))
    return [[text.words[i] for i in part] for part in parts]


@given(text=st.text(st.sampled_from([*SPACES, *"ab\0é€\u2030\u00a1😀\n "]), max_size=200))
def test_files_split_as_python_splits(text, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_BLOCK", 7)
    (path := tmp_path / "text").write_bytes(text.encode())
    lines = text.replace("\r", "\n").split("\n")
    assert decoded(path) == [line.split() for line in lines if line.split()]
    assert [line.split() for _, line in reading.read_lines(path) if line.split()] == decoded(path)


@pytest.mark.parametrize(
    "change",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: data.replace(b"\n", b"  \n\n"),
        lambda data: data.replace(b" ", b"\t"),
        lambda data: data.rstrip(),
    ],
)
def test_files_as_people_save_them_train_to_the_same_bits(change, small, tmp_path):
    path = write_corpus(tmp_path / "text", small)
    path.write_bytes(change(path.read_bytes()))
    saved, clean = (Word2Vec(*source, workers=1, **PLAIN) for source in [(None, path), (small,)])
    assert saved.wv.index_to_key == clean.wv.index_to_key
    np.testing.assert_allclose(saved.wv.vectors, clean.wv.vectors, atol=1e-6)


def test_compressed_file(tmp_path):
    (path := tmp_path / "text.gz").write_bytes(gzip.compress(b"a b\nc"))
    assert decoded(path) == [["a", "b"], ["c"]]


def test_damaged_compressed_file_is_named(tmp_path):
    (path := tmp_path / "text.gz").write_bytes(gzip.compress(b"a b c" * 100)[:-12])
    with pytest.raises(ValueError, match=r"text\.gz is truncated"):
        EncodedCorpus(path)


def test_undecodable_file_is_named_with_its_line(tmp_path):
    (path := tmp_path / "latin.txt").write_bytes(b"fine line\n" * 50_000 + b"caf\xe9 au lait\n")
    with pytest.raises(ValueError, match=r"latin\.txt, line 50001"):
        Word2Vec(corpus_file=path)


def test_file_without_spaces_is_refused(tmp_path):
    (path := tmp_path / "blob").write_bytes(b"x" * 3_000_000)
    with pytest.raises(ValueError, match="without a space"):
        EncodedCorpus(path)


def test_iterator_that_reuses_its_list():
    def sentences():
        buffer = []
        for word in "abc":
            buffer[:] = [word, 7]
            yield buffer

    assert decoded(sentences()) == [["a", 7], ["b", 7], ["c", 7]]


def test_sampled_contexts_stay_in_their_sentence_and_hide_the_word():
    text = EncodedCorpus([["a", "b", "a"], ["c", "a"]])
    contexts = sample_contexts(text.chunks(), np.array([1, 0, 0]), np.random.default_rng(0))
    found = {(slot - start, *contexts.ids[start:end]) for start, slot, end in contexts.places}
    assert found == {(0, -1, 1, -1), (2, -1, 1, -1), (1, 2, -1)}
    assert contexts.sizes.tolist() == [3, 0, 0]


def matched(vocabulary, word, sentence):
    keys = vocabulary.split()
    matcher = Matcher({key: row for row, key in enumerate(keys)})
    contexts = from_marked(matcher.find([(word, [sentence])]))
    return " ".join("_" if i == SLOT else "?" if i < 0 else keys[i] for i in contexts.ids)


@pytest.mark.parametrize(
    ("vocabulary", "word", "sentence", "expected"),
    [
        ("the dog", "blick", "The Blick, “the DOG!”", "the _ the dog"),
        ("the dog , !", "blick", "blick, the dog!", "_ , the dog !"),
        ("Apple apple Paris", "x", "x Apple apple APPLE paris", "_ Apple apple apple Paris"),
        ("iPhone", "x", "IPHONE x", "iPhone _"),
        ("don't dog 's", "x", "Don\u2019t x dog\u2019s", "don't _ dog 's"),
        ("café fine", "naïve", "nai\u0308ve cafe\u0301 \ufb01ne", "_ café fine"),
        ("cafe\u0301", "x", "x café", "_ cafe\u0301"),
        ("u.s. well known", "x", "x (U.S.), well-known", "_ u.s. well known"),
        ("a", "black hole", "a Black  Hole, black_hole a black-hole", "a _ _ a _"),
        ("a", "black_hole", ["a", "black", "hole"], "a _"),
        ("a", "art", "a party ___ art's", "a ? _ _ ?"),
        ("a", "C++", "a C++, a", "a _ a"),
        ("a", "Zorb", "a Zorb™ a", "a _ a"),
        ("это кот", "жмых", "Это ЖМЫХ, кот.", "это _ кот"),
        ("我 喜欢 吃", "榴莲", "我喜欢吃榴莲。", "我 喜欢 吃 _"),
        ("किताब है", "x", "x किताब है।", "_ किताब है"),
        ("a", "x", ["a", 5, "x"], "a ? _"),
        ("new york new_york in", "x", "x in New York, new", "_ in new_york new"),
        ("don't", "Don", "Don don't", "_ don't"),
        ("东京 是", "京", ["东京", "是", "京"], "东京 是 _"),
    ],
)
def test_typed_sentences(vocabulary, word, sentence, expected):
    assert matched(vocabulary, word, sentence) == expected
