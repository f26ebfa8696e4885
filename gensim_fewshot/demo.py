"""Text to try things on: the Wikipedia sample in gensim's wheel."""

import bz2
import re

from gensim.corpora.wikicorpus import extract_pages, filter_wiki
from gensim.test.utils import datapath
from gensim.utils import simple_preprocess

_SAMPLE = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"


def sample_sentences() -> list[list[str]]:
    """The sample's sentences, without markup, as lower-case tokens."""
    with bz2.open(datapath(_SAMPLE)) as file:
        pages = [filter_wiki(text) for _, text, _ in extract_pages(file, ("0",))]
    lines = (line for page in pages for line in re.split(r"\n|\. ", page))
    return [tokens for line in lines if len(tokens := simple_preprocess(line, min_len=1)) > 4]
