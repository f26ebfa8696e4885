"""Vectors from and to spaCy."""

import numpy as np
import pytest

from gensim_fewshot import KeyedVectors

spacy = pytest.importorskip("spacy")


@pytest.fixture
def nlp():
    nlp = spacy.blank("en")
    for word, vector in zip(["cells", "bind", "the"], np.eye(3, 4, dtype="f"), strict=True):
        nlp.vocab.set_vector(word, vector)
    nlp.vocab.vectors.add(nlp.vocab.strings.add("Cells"), row=0)
    return nlp


def test_added_words_reach_their_vectors_after_a_save(nlp, tmp_path):
    kv = KeyedVectors.from_spacy(nlp)
    assert (len(kv), kv.key_to_index["Cells"]) == (3, kv.key_to_index["cells"])
    kv.add_nonces({"NF-kappaB": "___ bind", "breast cancer": "___ cells"})
    kv.to_spacy(kv.to_spacy(nlp)).to_disk(tmp_path)
    assert len(nlp.vocab.vectors) == 5
    for each in (nlp, spacy.load(tmp_path)):
        doc = each("Breast cancer (NF-kappaB), Cells well-known")
        assert [token.text for token in doc][:3] == ["Breast cancer", "(", "NF-kappaB"]
        found = [token.vector for token in doc if token.has_vector]
        np.testing.assert_array_equal(found, kv[["breast_cancer", "NF-kappaB", "cells"]])
        assert len(doc) == 9


def test_shared_keys_are_exported(nlp, tmp_path):
    KeyedVectors.from_spacy(nlp).save_word2vec_format(tmp_path / "v")
    assert KeyedVectors.load_word2vec_format(tmp_path / "v").similarity("Cells", "cells") == 1


@pytest.mark.parametrize("language", ["en", "pt"])
def test_lower_case_vectors_serve_capitals_after_a_save(language):
    kv = KeyedVectors(2)
    kv.add_vectors(["the", "il-2b"], np.eye(2))
    nlp = spacy.blank(language).from_bytes(kv.to_spacy(spacy.blank(language)).to_bytes())
    np.testing.assert_array_equal([token.vector for token in nlp("The IL-2B.")], np.eye(3, 2))


def test_unsuitable_pipelines(nlp):
    with pytest.raises(ValueError, match="no word vectors"):
        KeyedVectors.from_spacy(spacy.blank("en"))
    nlp.add_pipe("tagger")
    with pytest.raises(ValueError, match="4 dimensions"):
        KeyedVectors(2).to_spacy(nlp)
