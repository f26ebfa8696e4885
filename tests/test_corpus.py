"""Text to ids."""

import gzip

import numpy as np
import pytest
from conftest import PLAIN, write_corpus
from hypothesis import given
from hypothesis import strategies as st

from gensim_fewshot import Word2Vec
from gensim_fewshot.corpus.contexts import sample_contexts
from gensim_fewshot.corpus.encoded import EncodedCorpus
from gensim_fewshot.text import reading

SPACES = [chr(code) for code in range(0x3001) if chr(code).isspace()]


def decoded(corpus):
    text = EncodedCorpus(corpus)
    parts = (part for ids, bounds in text.chunks() for part in np.split(ids, bounds[1:-1]))
    return [[text.words[i] for i in part] for part in parts]


@given(text=st.text(st.sampled_from([*SPACES, *"ab\0é€\u2030\u00a1😀\n "]), max_size=200))
def test_files_split_as_python_splits(text, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_BLOCK", 7)
    monkeypatch.setattr(reading, "_PIECE", 7)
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
