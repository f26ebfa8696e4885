"""Read a corpus, which is a file or an iterable of token lists, as chunks of ids."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import count, islice
from typing import Any

import numpy as np
from gensim.models.word2vec import LineSentence

from .._util.jit import Array
from ..errors import CorpusError
from ..text.reading import PathLike, is_path, is_pipe, read_blocks
from .chunks import Chunk, cut_chunks, rows_of
from .tokenizer import MAX_SENTENCE, split_blocks

Corpus = PathLike | Iterable[Sequence[Any]]

_BATCH = 8_000  # tokens; their strings are still in cache when they are looked up


def is_one_shot(corpus: object) -> bool:
    """Whether a corpus is an iterator, unless a hand-written `__iter__` may rewind it."""
    start = getattr(type(corpus), "__iter__", None)
    hand_written = inspect.isfunction(start) and start is not Iterator.__iter__
    return isinstance(corpus, Iterator) and not hand_written


def file_of(corpus: Corpus) -> PathLike | None:
    """The file that the fast tokenizer can read in place of a corpus, if there is one."""
    source: Any = corpus
    if type(source) is LineSentence and source.limit is None:
        source = source.source if source.max_sentence_length == MAX_SENTENCE else None
    return source if is_path(source) else None


def is_read_once(corpus: Corpus) -> bool:
    """Whether training keeps a corpus's ids for all its epochs, and does not read it again."""
    return is_path(corpus) or is_pipe(file_of(corpus))


def read_words(corpus: Corpus, words: list[Hashable]) -> Iterator[Chunk]:
    """Read a corpus once. Ids point into `words`, which fills in order of first appearance."""
    if (path := file_of(corpus)) is not None:
        yield from cut_chunks(split_blocks(read_blocks(path), words))
        return
    index: dict[Hashable, int] = defaultdict(count().__next__)

    def number(tokens: Iterable[Hashable]) -> Array:
        ids = np.fromiter(map(index.__getitem__, tokens), np.int32)
        words.extend(list(islice(reversed(index), len(index) - len(words)))[::-1])
        return ids

    yield from cut_chunks(_batches(corpus, number))


def read_rows(corpus: Corpus, index: Mapping[Any, int]) -> Iterator[Chunk]:
    """Read a corpus once. Ids are rows of an existing vocabulary."""
    if file_of(corpus) is None:
        yield from cut_chunks(_batches(corpus, lambda tokens: rows_of(tokens, index)))
        return
    words: list[Hashable] = []
    rows = np.zeros(0, np.int32)
    for chunk in read_words(corpus, words):
        rows = np.concatenate([rows, rows_of(words[len(rows) :], index)])
        yield Chunk(rows[chunk.ids], chunk.bounds)


def _batches(
    sentences: Any, number: Callable[[Iterable[Hashable]], Array]
) -> Iterator[tuple[Array, Array]]:
    if not isinstance(sentences, Iterable):
        raise CorpusError(
            f"A corpus is a path or an iterable of token lists, not {sentences!r:.60}."
        )
    tokens: list[Hashable] = []
    ends: list[int] = []
    # The tokens are copied out at once, because an iterator may refill one list again and again.
    for sentence in sentences:
        if type(sentence) is not list:
            _check_sentence(sentence)
        tokens.extend(sentence)
        ends.append(len(tokens))
        if len(tokens) >= _BATCH:
            yield number(tokens), np.array(ends, np.int64)
            tokens, ends = [], []
    yield number(tokens), np.array(ends, np.int64)


def _check_sentence(sentence: object) -> None:
    if isinstance(sentence, str | bytes) or not hasattr(sentence, "__len__"):
        raise CorpusError(
            f"Each sentence must be a list of tokens, but the corpus holds {sentence!r:.60}. "
            "Split each string first, as in [line.split() for line in lines]."
        )
