"""Li, Wang and de Melo's cues exactly as the paper has them, in a plain and slow trainer."""

import numba
import numpy as np

from gensim_fewshot import Word2Vec
from gensim_fewshot.corpus.chunks import hash_words, rows_of
from gensim_fewshot.corpus.cues import cue_bin
from gensim_fewshot.corpus.encoded import EncodedCorpus

BUCKETS, NEGATIVE, WINDOW, EPOCHS = 20_000_000, 5, 5, 5


@numba.njit
def list_bins(ids, bounds, hashes):
    bins = np.empty((len(ids), 4), np.int32)
    for i in range(len(bounds) - 1):
        for at in range(bounds[i], bounds[i + 1]):
            for cue in range(4):
                bins[at, cue] = cue_bin(ids, bounds[i], bounds[i + 1], at, cue, hashes, BUCKETS)
    return bins


@numba.njit(fastmath=True)
def step(vector, outputs, target, noise, alpha, change):
    change[:] = 0
    for n in range(NEGATIVE + 1):
        output = outputs[noise[np.random.randint(len(noise))] if n else target]
        score = np.float32(0)
        for j in range(len(vector)):
            score += vector[j] * output[j]
        slope = np.float32(alpha * ((n == 0) - 1 / (1 + np.exp(-score))))
        for j in range(len(vector)):
            change[j] += slope * output[j]
            output[j] += slope * vector[j]
    vector += change


@numba.njit
def run(ids, bounds, bins, keep, vectors, outputs, noises):
    np.random.seed(1)
    change = np.zeros_like(vectors[0])
    for turn in range(EPOCHS * (len(bounds) - 1)):
        alpha, i = 0.025 * (1 - turn / EPOCHS / len(bounds)), turn % (len(bounds) - 1)
        kept = [at for at in range(bounds[i], bounds[i + 1]) if np.random.random() < keep[ids[at]]]
        for n, at in enumerate(kept):
            radius = np.random.randint(1, WINDOW + 1)
            for other in kept[max(n - radius, 0) : n + radius + 1]:
                if other != at:
                    step(vectors[ids[other]], outputs[0], ids[at], noises[0], alpha, change)
            for row in bins[at]:
                if row >= 0:
                    step(vectors[ids[at]], outputs[1], row, noises[1], alpha, change)


def train(corpus):
    """Every occurrence predicts all its cues at weight 1, each with a row and fresh negatives."""
    model = Word2Vec(min_count=1)
    model.build_vocab(corpus_file=corpus)
    kv, text = model.wv, EncodedCorpus(corpus)
    chunks = list(text.chunks(rows_of(text.words, kv.key_to_index)))
    ids = np.concatenate([chunk.ids for chunk in chunks])
    bounds = np.cumsum(np.concatenate([[0], *(np.diff(chunk.bounds) for chunk in chunks)]))
    bins = list_bins(ids, bounds, hash_words(kv.index_to_key))
    _, bins[bins >= 0], counts = np.unique(bins[bins >= 0], return_inverse=True, return_counts=True)
    random, odds = np.random.default_rng(1), [kv.expandos["count"] ** 0.75, counts**0.75]
    noises = tuple(random.choice(len(p), 2 * 10**7, p=p / p.sum()).astype(np.int32) for p in odds)
    outputs = tuple(np.zeros((len(p), kv.vector_size), np.float32) for p in odds)
    vectors = np.array(kv.vectors)
    run(ids, bounds, bins, kv.expandos["sample_int"] / 2**32, vectors, outputs, noises)
    kv.vectors = vectors
    return kv
