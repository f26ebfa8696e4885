"""A first look: train on the Wikipedia sample in gensim's wheel, and teach it invented words."""

import bz2
import re
import time
from collections.abc import Iterator

from gensim.corpora.wikicorpus import extract_pages, filter_wiki
from gensim.test.utils import datapath
from gensim.utils import simple_preprocess

from .word2vec import Word2Vec

_SAMPLE = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"
EXAMPLES = {
    "Zorblat": "Zorblat is a metal that melts at a high temperature and reacts with acids.",
    "wampimuk": "The wampimuk is a small mammal that digs burrows and feeds on termites.",
    "Quenland": "Quenland is a country in Africa, bordered by Namibia and the Atlantic Ocean.",
    "Drevick": "The film, directed by Drevick, won the Academy Award for best picture.",
}


def sample_sentences() -> list[list[str]]:
    """The sample's sentences, without markup, as lower-case tokens."""
    with bz2.open(datapath(_SAMPLE)) as file:
        pages = [filter_wiki(text) for _, text, _ in extract_pages(file, ("0",))]
    lines = (line for page in pages for line in re.split(r"\n|\. ", page))
    return [tokens for line in lines if len(tokens := simple_preprocess(line, min_len=1)) > 4]


def run() -> Iterator[str]:
    """Yield the lines to print, as they become known."""
    sentences = sample_sentences()
    size = sum(map(len, sentences))
    yield f"Training on {size:,} words of Wikipedia (the first run also compiles)..."
    started = time.perf_counter()
    model = Word2Vec(sentences, sg=1, epochs=20, workers=2)
    yield f"Learned {len(model.wv):,} words in {time.perf_counter() - started:.1f} s."
    for word, sentence in EXAMPLES.items():
        model.wv.add_nonce(word, sentence)
        neighbours = ", ".join(key for key, _ in model.wv.most_similar(word, topn=6))
        yield f"\n{sentence}\n  {word} is near: {neighbours}"
