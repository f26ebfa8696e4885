"""Floors on the quality of guesses, for the Wikipedia text in gensim's wheel.

The sentences are held out of training. Each floor is about four fifths of the worst of five seeds.
"""

import pytest

from gensim_fewshot import KeyedVectors, Word2Vec
from gensim_fewshot.demo import sample_sentences
from gensim_fewshot.evaluation import datasets


def prepare(seed):
    sentences = sample_sentences()
    training = [each for i, each in enumerate(sentences) if i % 10]
    wv = Word2Vec(training, sg=1, epochs=15, workers=1, seed=seed).wv
    examples = {word: [] for word in wv.index_to_key[300:1500]}
    for sentence in sentences[::10]:
        for word in examples.keys() & set(sentence):
            examples[word].append(sentence)
    bare = KeyedVectors(wv.vector_size)
    bare.add_vectors(wv.index_to_key, wv.vectors)
    return {"fitted": wv, "bare": bare}, {w: each for w, each in examples.items() if len(each) >= 4}


def mrr(wv, examples, method, spelled, shots):
    items = [(word, sentences[:shots]) for word, sentences in examples.items()]
    return datasets.score_ranks(datasets.guess_with(wv, method, spelled), wv, items).mrr


@pytest.fixture(scope="module")
def prepared():
    return prepare(seed=1)


FLOORS = [
    ("fitted", "learned", False, 1, 0.023),
    ("fitted", "learned", False, 4, 0.12),
    ("fitted", "learned", True, 1, 0.045),
    ("fitted", "alacarte", False, 4, 0.054),
    ("fitted", "mem2vec", False, 4, 0.047),
    ("bare", "additive", False, 4, 0.047),
    ("bare", "learned", True, 4, 0.035),
]


@pytest.mark.parametrize(("vectors", "method", "spelled", "shots", "floor"), FLOORS)
def test_mean_reciprocal_rank(prepared, vectors, method, spelled, shots, floor):
    models, examples = prepared
    assert mrr(models[vectors], examples, method, spelled, shots) > floor
