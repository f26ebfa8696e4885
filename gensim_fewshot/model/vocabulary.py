"""Build the same vocabulary as gensim, with arrays in place of its loops over words."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from gensim import utils
from gensim.models import word2vec as stock

from .._util.jit import Array
from ..corpus.chunks import rows_of
from ..corpus.inputs import TextFiles
from ..corpus.sources import Source, file_of, is_read_once, is_stored
from ..corpus.spread import encode, is_spread
from ..errors import CorpusError
from ..files.schema import TOKENIZER
from ..text.characters import lower
from ..text.reading import is_path, is_pipe
from ..training.sampling import ALWAYS, keep_thresholds
from .alignment import align
from .fits import lowercase_of
from .gate import writes
from .hooks import is_hooked, overrides
from .rows import check_idle, select, set_keys, shared_keys

logger = logging.getLogger(stock.__name__)  # programs listen to gensim's logger for progress


def on_cluster(
    model: stock.Word2Vec, corpus_iterable: Any, corpus_file: Any, client: Any
) -> Source:
    """The corpus, for a Dask client's workers to read."""
    if corpus_file is None or corpus_iterable is not None:
        raise CorpusError(
            "A cluster's workers read the text themselves, so client needs corpus_file. "
            "build_vocab and train take a client too."
        )
    if is_hooked(model, None) or is_hooked(model, "") or overrides(model, ["_scan_vocab"]):
        raise ValueError("A class that overrides gensim's private methods cannot use a cluster.")
    try:
        source = training_text(model, None, corpus_file)
    except FileNotFoundError as error:
        advice = "For a file that only the workers can see, give a URL such as file:///data/a.txt."
        raise CorpusError(f"{error} {advice}") from None
    source = source if isinstance(source, Source) else Source(source, tables=False)
    source.client = client
    return source


def opened_once(model: stock.Word2Vec, corpus_file: Any) -> Any:
    """An iterator of names would be used up by the first check of it."""
    fragile = isinstance(corpus_file, TextFiles | Iterator)
    return training_text(model, None, corpus_file) if fragile else corpus_file


def training_text(model: stock.Word2Vec, corpus_iterable: Any, corpus_file: Any) -> Any:
    """gensim's two arguments as one corpus. A model of raw text reads any more text alike."""
    corpus = corpus_iterable if corpus_file is None else corpus_file
    lowercase = lowercase_of(model.wv)
    if isinstance(corpus, Source) or corpus is None:
        return corpus
    if lowercase is None and (corpus_file is None or _is_file(corpus)):
        return corpus
    files = corpus_file is not None and not isinstance(corpus, TextFiles)
    source = Source(TextFiles(corpus) if files else corpus, lowercase, tables=lowercase is not None)
    if lowercase and source.typed:  # an added word keeps its capitals
        index = model.wv.key_to_index
        cased = (key for key in index if isinstance(key, str) and not key.islower())
        source.keys = {word: key for key in cased if (word := lower(key)) not in index}
    started = isinstance(corpus, Iterator)  # the source holds the items that it has looked at
    return source if source.typed or corpus_file is not None or started else corpus


def _is_file(corpus: Any) -> bool:
    return is_path(corpus) and (os.path.isfile(corpus) or is_pipe(corpus))


def scan_vocab(
    model: stock.Word2Vec,
    corpus_iterable: Any = None,
    corpus_file: Any = None,
    progress_per: int = 10000,
    workers: int | None = None,
    trim_rule: Any = None,
) -> tuple[int, int]:
    corpus = training_text(model, corpus_iterable, corpus_file)
    if isinstance(corpus, Source) and corpus.typed and corpus.lowercase is not None:
        setattr(model.wv, TOKENIZER, {"lowercase": corpus.lowercase})
    logger.info("collecting all words and their counts")
    read = partial(encode, workers=model.workers, most_words=model.max_vocab_size)
    if model._constructing and is_read_once(corpus):
        model._encoded = read(corpus)
    # Pruning as it goes is gensim's to define.
    if not is_spread(corpus) and (model.max_vocab_size or overrides(model, ["_scan_vocab"])):
        sentences = model._encoded or (read(corpus) if is_stored(corpus) else corpus)
        return stock.Word2Vec.scan_vocab(model, sentences, None, progress_per, None, trim_rule)
    if not (model._constructing or is_stored(corpus)) and file_of(corpus) is None:
        corpus = _tolerate_strings(corpus)
    text = model._encoded or read(corpus, replay=False)
    model.raw_vocab = defaultdict(int, zip(text.words, text.counts.tolist(), strict=True))
    figures = len(text.words), text.tokens, text.sentences
    logger.info("collected %i word types from a corpus of %i raw words and %i sentences", *figures)
    return text.tokens, text.sentences


def prepare_vocab(
    model: stock.Word2Vec,
    update: bool = False,
    keep_raw_vocab: bool = False,
    trim_rule: Any = None,
    min_count: int | None = None,
    sample: float | None = None,
    dry_run: bool = False,
) -> dict[str, int]:
    min_count, sample = min_count or model.min_count, sample or model.sample
    words, counts = _retained(model, min_count, trim_rule)
    share = keep_thresholds(counts, sample) / ALWAYS
    report = {
        "drop_unique": len(model.raw_vocab) - len(words),
        "retain_total": int(counts.sum()),
        "downsample_unique": int(np.count_nonzero(share < 1)),
        "downsample_total": int(share @ counts),
        "num_retained_words": len(words),
    }
    kept = f"{len(words)} unique words and a {report['retain_total']} word corpus"
    left = f"sample={sample} leaves about {report['downsample_total']}"
    message = f"effective_min_count={model.effective_min_count} retains {kept}; {left}"
    model.add_lifecycle_event("prepare_vocab", msg=message)
    if dry_run:
        return report
    if not update:
        model.min_count, model.sample = min_count, sample
    _merge_words(model, words, counts, sample, update)
    if not keep_raw_vocab:
        model.raw_vocab = defaultdict(int)
    return report


def _retained(model: stock.Word2Vec, min_count: int, trim_rule: Any) -> tuple[list[Any], Array]:
    counts = np.array(list(model.raw_vocab.values()), None if model.raw_vocab else np.int64)
    if model.max_final_vocab is not None and model.max_final_vocab < len(counts):
        min_count = max(min_count, np.sort(counts)[::-1][model.max_final_vocab].item() + 1)
    model.effective_min_count = min_count
    keep = counts >= min_count
    if trim_rule is not None:
        pairs = model.raw_vocab.items()
        keep[:] = [utils.keep_vocab_item(*pair, min_count, trim_rule) for pair in pairs]
    return list(compress(model.raw_vocab, keep)), counts[keep]


@writes
def _merge_words(
    model: stock.Word2Vec, words: list[Any], counts: Array, sample: float, update: bool
) -> None:
    """Words that stay keep their trained rows, with or without `update`."""
    if update and not len(model.wv.vectors):
        raise RuntimeError(
            "You cannot do an online vocabulary-update of a model which has no prior "
            "vocabulary. Call build_vocab without update first."
        )
    align(model)
    wv = model.wv
    check_idle(wv)
    if update:
        rows = rows_of(model.raw_vocab, wv.key_to_index)
        seen = np.array(list(model.raw_vocab.values()), np.int64)
        wv.expandos["count"] = wv.expandos["count"].copy()
        wv.expandos["count"][rows[rows >= 0]] += seen[rows >= 0]
    else:
        rows = rows_of(words, wv.key_to_index)
        select(wv, rows[rows >= 0])
        wv.expandos["count"] = counts[rows >= 0]
        wv.expandos.pop("code", None)
        wv.expandos.pop("point", None)
    new = rows_of(words, wv.key_to_index) < 0
    words, counts = list(compress(words, new)), counts[new]
    if model.null_word and "\0" not in wv.key_to_index:
        words, counts = [*words, "\0"], np.append(counts, 1)
    set_keys(wv, wv.index_to_key + words, shared_keys(wv))
    wv.expandos["count"] = np.concatenate([wv.expandos["count"], counts])
    # From all counts. gensim uses the new text's alone, and then hardly trains on a short one.
    wv.expandos["sample_int"] = keep_thresholds(wv.expandos["count"], sample)
    if len(wv.vectors):
        wv.resize_vectors(seed=model.seed)
    if model.sorted_vocab and not update:
        wv.sort_by_descending_frequency()
    if model.negative:
        model.make_cum_table()


def _tolerate_strings(sentences: Iterable[Any]) -> Iterator[Any]:
    """As gensim's does, `build_vocab` only warns of strings. `train` refuses them."""
    warning = "Each 'sentences' item should be a list of words (usually unicode strings)."
    for sentence in sentences:
        if isinstance(sentence, str) and warning:
            logger.warning("%s This corpus holds plain strings.", warning)
            warning = ""
        yield list(sentence) if isinstance(sentence, str) else sentence
