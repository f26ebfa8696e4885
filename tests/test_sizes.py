"""Every kernel, through the public interface, at odd sizes. `make bounds` checks each index."""

import contextlib

import numpy as np
import pytest
from conftest import write_corpus
from gensim.test.utils import lee_corpus_list
from hypothesis import given, settings
from hypothesis import strategies as st

from gensim_fewshot import BrownClusters, Word2Vec


@st.composite
def texts(draw):
    """Zipf's law over 1 to 900 words, in sentences that may be empty."""
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    words = draw(st.sampled_from([1, 2, 7, 33, 257, 900]))
    longest = draw(st.sampled_from([1, 2, 9, 65, 300]))
    odds = 1 / np.arange(1, words + 1)
    tokens = draw(st.sampled_from([1, 13, 255, 4_097, 30_011]))
    ids = random.choice(words, tokens, p=odds / odds.sum())
    cuts = random.integers(longest + 1, size=2 * tokens // longest).cumsum()
    return [[f"wörd{i}" for i in part] for part in np.split(ids, cuts)]


@settings(max_examples=60)
@given(
    text=texts(),
    options=st.fixed_dictionaries(
        {
            "vector_size": st.sampled_from([1, 3, 15, 17, 33]),
            "window": st.sampled_from([1, 2, 7, 13, 400]),
            "negative": st.sampled_from([0, 1, 5, 6, 13]),
            "sg": st.booleans(),
            "sample": st.sampled_from([0, 1e-3]),
            "workers": st.sampled_from([1, 3]),
            "epochs": st.sampled_from([1, 5]),
            "bigram_buckets": st.sampled_from([0, 1, 7, 100_003]),
            "memory_size": st.sampled_from([1, 31, 33, 20_000]),
        }
    ),
    from_file=st.booleans(),
)
def test_training_and_guessing(text, options, from_file, tmp_path):
    source = (None, write_corpus(tmp_path / "text", text)) if from_file else (text,)
    wv = Word2Vec(*source, min_count=1, hs=options["negative"] in (0, 6), **options).wv
    if len(wv) > 1:
        wv.refit_rare(text, rare_count=3)
    sentence = [*wv.index_to_key[-40:], "wörds", *wv.index_to_key[:3]]
    for method in ["learned", "mem2vec", "alacarte", "additive"]:
        with contextlib.suppress(ValueError):  # a lone word is its own centre, and says nothing
            wv.add_nonce("wörds", [sentence], method=method, replace=True)
    assert np.isfinite(wv.vectors).all() and ("wörds" in wv or len(wv) < 3 or wv.vector_size == 1)


@given(text=texts(), size=st.sampled_from([1, 2, 3, 7, 50, 129]))
def test_clustering(text, size):
    clusters = BrownClusters.fit(text, size, passes=1)
    assert len(set(clusters.values())) == min(size, len(clusters))
    assert clusters.assign("new", [[next(iter(clusters)), "new"]]) in clusters.values()


@pytest.mark.parametrize("size", [50, 100])
def test_clustering_while_many_words_are_unplaced(size):
    clusters = BrownClusters.fit(lee_corpus_list, size)
    assert len(set(clusters.values())) == size and clusters.mutual_information > 1


@pytest.mark.parametrize("hs", [0, 1])
def test_a_vocabulary_cut_by_hand_trains_or_is_refused(small, hs):
    model = Word2Vec(small, hs=hs, negative=5 * (not hs), min_count=1, epochs=1)
    wv, size = model.wv, len(model.wv) - 100
    wv.vectors, wv.index_to_key = wv.vectors[:size], wv.index_to_key[:size]
    with pytest.raises(ValueError, match="key_to_index"):
        model.train(small, total_examples=len(small), epochs=1)
    wv.key_to_index = {key: row for row, key in enumerate(wv.index_to_key)}
    assert model.train(small, total_examples=len(small), epochs=1)[0] > 0
    assert not hs or np.concatenate(wv.expandos["point"]).max() < len(model.syn1)
