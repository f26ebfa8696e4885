"""Move vectors from and to a spaCy pipeline."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Any

import numpy as np
from gensim.models import keyedvectors as stock

from ..files.schema import INFERRED
from .gate import reads
from .rows import Vectors, column, free_rows, set_keys
from .typed import matcher_of

_JOINED = re.compile(r"[#@]\w+|\w+(-\w+)+")


def _table_of(nlp: Any) -> Any:
    if not hasattr(getattr(nlp, "vocab", None), "vectors"):
        raise ValueError(f"Expected a spaCy pipeline, as spacy.load returns, not {nlp!r:.60}.")
    if getattr(nlp.vocab.vectors, "mode", None) != "default":
        raise ValueError("The pipeline has floret vectors, which hold pieces of words and no keys.")
    return nlp.vocab.vectors


def from_spacy(cls: type[stock.KeyedVectors], nlp: Any) -> Any:
    table, strings = _table_of(nlp), nlp.vocab.strings
    if not table.key2row or not table.shape[1]:
        raise ValueError("The pipeline has no word vectors. spaCy's md and lg pipelines do.")
    old = {strings[key] if key in strings else key: row for key, row in table.key2row.items()}
    firsts = dict(zip(reversed(old.values()), reversed(old), strict=True))
    new = {row: place for place, row in enumerate(sorted(firsts))}
    result = cls(table.shape[1])
    set_keys(result, (firsts[row] for row in new), {key: new[row] for key, row in old.items()})
    data = table.data.get() if hasattr(table.data, "get") else table.data  # from a GPU
    result.vectors = np.asarray(data, np.float32)[list(new)]
    return result


@reads
def to_spacy(wv: Vectors, nlp: Any) -> Any:
    old, vocab = _table_of(nlp), nlp.vocab
    from spacy.util import OOV_RANK
    from spacy.vectors import Vectors as Table

    if old.n_keys and nlp.pipe_names and old.shape[1] != wv.vector_size:
        raise ValueError(
            f"The pipeline's components were trained on vectors of {old.shape[1]} dimensions, and "
            f"these have {wv.vector_size}. Start from from_spacy(nlp), or use spacy.blank."
        )
    rows = {str(key): row for key, row in wv.key_to_index.items()}
    guessed = column(wv, INFERRED, bool)
    added = [key for key, row in rows.items() if guessed[row]]
    joined = (key for key in filter(_JOINED.fullmatch, rows) if vocab.strings[key] not in old)
    whole = dict.fromkeys([*added, *joined])
    phrases = {form: rows[key] for key in added for form in _as_written(key)}
    # spaCy looks a token up as it is written, so "The" needs a key of its own to find "the".
    recased: Any = added if matcher_of(wv).keys.cased else rows
    cases = (str.lower, str.capitalize, str.title, str.upper)
    rows = {case(key): rows[key] for key in reversed(recased) for case in cases} | phrases | rows
    data = np.array(wv.vectors[: len(wv) - free_rows(wv)], np.float32)
    table = Table(data=data, attr=old.attr)
    for key, row in sorted(rows.items(), key=lambda pair: wv.index_to_key[pair[1]] != pair[0]):
        table.add(vocab.strings.add(key), row=row)
    table.name = old.name or f"{nlp.lang}_gensim_fewshot.vectors"
    vocab.vectors = table
    for lexeme in vocab:
        lexeme.rank = table.key2row.get(lexeme.orth, OOV_RANK)
    if hasattr(nlp.tokenizer, "token_match"):  # those that use a dictionary take no exceptions
        _keep_whole(nlp.tokenizer, whole, phrases)
    return nlp


def _as_written(key: str) -> list[str]:
    """The ways to write a phrase; none for a single word."""
    text = " ".join(key.replace("_", " ").split())
    return [text, text.lower(), text[0].upper() + text[1:], text.title()] if " " in text else []


def _keep_whole(tokenizer: Any, words: Iterable[str], phrases: Iterable[str]) -> None:
    """Only a pattern can ignore case, and only a special case can span a space."""
    words = [word for word in words if word.split() == [word]]
    if split := [re.escape(word) for word in words if len(tokenizer(word)) > 1]:
        _extend(tokenizer, "token_match", "match", f"(?i:{'|'.join(split)})$")
    # After a capital, as in "RhoA.", spaCy takes a full stop for part of an abbreviation.
    stuck = (w for w in words if tokenizer(f"{w[:-1]}{w[-1].upper()}.")[-1].text != ".")
    lengths = groupby(sorted(stuck, key=len), len)  # each look-behind has a fixed width
    if behind := [rf"(?<=(?i:{'|'.join(map(re.escape, some))})\.)" for _, some in lengths]:
        _extend(tokenizer, "suffix_search", "search", rf"\.$(?:{'|'.join(behind)})")
    tokenizer.rules = (tokenizer.rules or {}) | {text: [{"ORTH": text}] for text in phrases}


def _extend(tokenizer: Any, name: str, method: str, pattern: str) -> None:
    """spaCy can save only a compiled pattern's method. Any other function is left in charge."""
    old = getattr(function := getattr(tokenizer, name), "__self__", None)
    if isinstance(old, re.Pattern):
        setattr(tokenizer, name, getattr(re.compile(f"{old.pattern}|{pattern}", old.flags), method))
    elif function is None:
        setattr(tokenizer, name, getattr(re.compile(pattern), method))
