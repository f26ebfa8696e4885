import copy

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from gensim_fewshot import Word2Vec

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

PLAIN = {"bigram_buckets": 0, "memory_size": 0}
TOPICS = ["metal", "music", "sport", "plant", "ocean", "money", "house", "trail"]


def topic_corpus(sentences, seed=0):
    """A toy language. Each sentence keeps to one topic, and words 0-79 of a topic are its nouns.

    "the" precedes nouns and "to" verbs, so position carries meaning too. Frequencies follow Zipf.
    """
    random = np.random.default_rng(seed)
    odds = 1 / np.arange(3, 83)
    ranks = random.choice(80, (sentences, 6), p=odds / odds.sum())
    verbs = random.random((sentences, 6)) < 0.4
    return [
        [
            token
            for rank, verb in zip(row, kinds, strict=True)
            for token in (["to", f"{topic}{rank + 80}"] if verb else ["the", f"{topic}{rank}"])
        ]
        for topic, row, kinds in zip(random.choice(TOPICS, sentences), ranks, verbs, strict=True)
    ]


def topic_of(wv, vector):
    """The topic that most of a vector's neighbours have."""
    topics = [word[:5] for word, _ in wv.most_similar([vector], topn=9, restrict_vocab=1000)]
    return max(TOPICS, key=topics.count)


def write_corpus(path, sentences):
    path.write_text("".join(" ".join(each) + "\n" for each in sentences), encoding="utf-8")
    return path


def learned(owner, kind):
    """The arrays of one saved part."""
    return owner.fewshot_parts[kind]["arrays"]


def snapshot(wv):
    """All that a refused call must leave as it was."""
    columns = {name: values.tolist() for name, values in wv.expandos.items()}
    return list(wv.index_to_key), dict(wv.key_to_index), wv.vectors.tobytes(), columns


@pytest.fixture(scope="session")
def corpus():
    return topic_corpus(40_000)


@pytest.fixture(scope="session")
def small():
    return topic_corpus(1_500, seed=1)


@pytest.fixture(scope="session")
def corpus_file(corpus, tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("text") / "corpus.txt", corpus)


@pytest.fixture(scope="session")
def _trained(corpus):
    return Word2Vec(corpus, sg=1, vector_size=24, min_count=1, workers=1)


@pytest.fixture
def model(_trained):
    return copy.deepcopy(_trained)


@pytest.fixture
def wv(model):
    return model.wv
