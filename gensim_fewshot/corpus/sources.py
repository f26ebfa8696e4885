"""Read a corpus as chunks of ids."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from itertools import count, islice
from typing import Any

import numpy as np
from gensim.models.word2vec import LineSentence

from .._util.jit import Array
from ..errors import CorpusError
from ..text.keys import is_missing
from ..text.reading import PathLike, is_path, to_blocks
from .chunks import Chunk, Runs, cut_chunks, rows_of
from .inputs import Corpus, TextFiles, as_items, as_string, opened
from .raw import tokenized
from .splitting import MAX_SENTENCE, split_blocks, split_files

_BATCH = 8_000  # tokens; their strings are still in cache when they are looked up
_CHARACTERS = 2**18  # of strings, that are split together


class Source:
    """A corpus in any of its forms. What gensim's own arguments hold is narrower, and needs none.

    If it is `typed`, it is text and not token lists. That is split at spaces, or else, if
    `lowercase` is true or false, by the tokeniser.
    """

    def __init__(self, corpus: Corpus, lowercase: bool | None = None, tables: bool = True) -> None:
        """Without `tables`, a file is lines of text whatever its name, as it is to gensim."""
        self._corpus, self.lowercase = corpus, lowercase
        self._items: Iterable[Any] | None = None
        self.keys: Mapping[str, str] = {}  # for words that have one in another case
        self.typed = self.files = False
        self.client: Any = None  # of a Dask cluster, whose workers are to read it
        if is_path(corpus) or file_of(corpus) is None:
            self._items, first = opened(corpus)
            self.typed, self.files = isinstance(first, str), isinstance(self._items, TextFiles)
        if tables and isinstance(self._items, TextFiles):
            self._items.check()

    def read(self, words: list[Hashable]) -> Runs:
        items, self._items = self._items, self._items if self.files else None
        if not self.typed:
            return _runs(self._corpus if items is None else items, words)
        items = opened(self._corpus)[0] if items is None else items
        tokens = words if self.lowercase is None else []
        if isinstance(items, TextFiles):
            runs = split_files(items.paths, items.encoding, tokens)
        else:
            runs = split_blocks(to_blocks(_joined(items)), tokens)
        if self.lowercase is None:
            return runs
        return tokenized(runs, tokens, words, self.lowercase, self.keys)

    def text_files(self) -> TextFiles | None:
        """The files that it reads, if it is nothing else."""
        items = self._items if self.files else as_items(self._corpus)
        return items if isinstance(items, TextFiles) else None


def _joined(cells: Iterable[Any]) -> Iterator[str]:
    lines, size = [], 0
    for cell in cells:
        lines.append(line := cell if type(cell) is str else as_string(cell))
        if (size := size + len(line) + 1) >= _CHARACTERS:
            text, lines, size = "\n".join([*lines, ""]), [], 0
            yield from (text[at : at + _CHARACTERS] for at in range(0, len(text), _CHARACTERS))
    yield "\n".join(lines)


def is_stored(corpus: object) -> bool:
    """Whether a corpus is one that gensim would take as `corpus_file`."""
    return is_path(corpus) or isinstance(corpus, Source)


def is_one_shot(corpus: object) -> bool:
    """Whether a corpus is an iterator, unless a hand-written `__iter__` may rewind it."""
    start = getattr(type(corpus), "__iter__", None)
    hand_written = inspect.isfunction(start) and start is not Iterator.__iter__
    return isinstance(corpus, Iterator) and not hand_written


def file_of(corpus: Any) -> PathLike | None:
    """The file that the fast splitter can read in place of a corpus, if there is one."""
    source: Any = corpus
    if type(source) is LineSentence and source.limit is None:
        source = source.source if source.max_sentence_length == MAX_SENTENCE else None
    return source if is_path(source) else None


def is_read_once(corpus: object) -> bool:
    """Whether training keeps a corpus's ids for all its epochs, and does not read it again."""
    return is_stored(corpus) or file_of(corpus) is not None


def read_words(corpus: Corpus | Source, words: list[Hashable]) -> Iterator[Chunk]:
    """Read a corpus once. Ids point into `words`, which fills in order of first appearance."""
    return cut_chunks(corpus.read(words) if isinstance(corpus, Source) else _runs(corpus, words))


def _runs(corpus: Any, words: list[Hashable]) -> Runs:
    if (path := file_of(corpus)) is not None:
        return split_files([path], "utf-8", words)
    index: dict[Hashable, int] = defaultdict(count().__next__)

    def number(tokens: Iterable[Hashable]) -> Array:
        ids = np.fromiter(map(index.__getitem__, tokens), np.int32)
        words.extend(list(islice(reversed(index), len(index) - len(words)))[::-1])
        return ids

    return _batches(corpus, number)


def read_rows(corpus: Corpus, index: Mapping[Any, int]) -> Iterator[Chunk]:
    """Read token lists once. Ids are rows of an existing vocabulary."""
    return cut_chunks(_batches(corpus, lambda tokens: rows_of(tokens, index)))


def _batches(sentences: Any, number: Callable[[Iterable[Hashable]], Array]) -> Runs:
    if not isinstance(sentences, Iterable):
        raise CorpusError(
            f"A corpus is a path or an iterable of token lists, not {sentences!r:.60}."
        )
    tokens: list[Hashable] = []
    ends: list[int] = []
    # The tokens are copied out at once, because an iterator may refill one list again and again.
    for sentence in sentences:
        tokens.extend(sentence if type(sentence) is list else _checked(sentence))
        ends.append(len(tokens))
        if len(tokens) >= _BATCH:
            yield number(tokens), np.array(ends, np.int64)
            tokens, ends = [], []
    yield number(tokens), np.array(ends, np.int64)


def _checked(sentence: Any) -> Any:
    if is_missing(sentence):
        return ()
    if isinstance(sentence, str | bytes) or not hasattr(sentence, "__len__"):
        advice = " To train on strings alone, call Word2Vec.from_texts(texts)."
        raise CorpusError(
            f"Each sentence must be a list of tokens, but the corpus holds {sentence!r:.60}."
            + advice * isinstance(sentence, str)
        )
    return sentence
