"""gensim's look-ups, without their traps."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from gensim.models import keyedvectors as stock

from .._util.jit import Array
from .._util.linalg import nearest, row_norms, unit
from ..errors import MissingKeyError
from ..text.keys import is_key, one_or_many
from .gate import reads
from .rows import KEY_TYPES, Vectors, any_number, free_rows


@reads
def norms_of(wv: Vectors) -> Array:
    if wv.norms is None or len(wv.norms) != len(wv.vectors):
        wv.norms = row_norms(wv.vectors)
    return wv.norms


def get_index(wv: Vectors, key: Any, default: Any = None) -> Any:
    """A key's row. As in gensim an integer may stand for a row, but not if keys are numbers."""
    if (row := wv.key_to_index.get(key)) is not None:
        return row
    if isinstance(key, int | np.integer) and _is_row(wv, key):
        return key
    if default is None:
        raise KeyError(f"Key '{key}' not present")
    return default


@reads
def _is_row(wv: Vectors, number: Any) -> bool:
    if wv._changes.version.numbered is None:
        wv._changes.version.numbered = any_number(wv.index_to_key)
    return 0 <= number < len(wv) and not wv._changes.version.numbered


def get_vector(wv: Vectors, key: Any, norm: bool = False) -> Array:
    """A key's vector, which later writes do not change."""
    # Programs call this in tight loops, so it tries without the gate, and checks afterwards.
    gate = wv._gate
    stamp = gate.stamp
    try:
        vector = wv.vectors[row := wv.key_to_index[key]]
        if norm:
            vector = vector / wv.norms[row]  # type: ignore[index]
        elif wv._changes.buffers:  # only these are rewritten in place
            vector = vector.copy()
    except (LookupError, TypeError):
        stamp = None
    if stamp is None or gate.stamp is not stamp:
        vector = _fetch(wv, key, norm)
    vector.setflags(False)
    return vector


@reads
def _fetch(wv: Vectors, key: Any, norm: bool) -> Array:
    row = get_index(wv, key)
    return wv.vectors[row] / norms_of(wv)[row] if norm else wv.vectors[row].copy()


@reads
def most_similar(
    wv: Vectors,
    positive: Any = None,
    negative: Any = None,
    topn: Any = 10,
    clip_start: int = 0,
    clip_end: int | None = None,
    restrict_vocab: int | None = None,
    indexer: Any = None,
) -> Any:
    search = stock.KeyedVectors.most_similar
    if (positive is not None and type(positive) is not str) or negative is not None:
        positive, negative = (
            list(s) if isinstance(s, Iterator) else s for s in (positive, negative)
        )
        sides = [[s] if is_odd_key(wv, s) else stock._ensure_list(s) for s in (positive, negative)]
        if odd := {item for side in sides for item in side if is_odd_key(wv, item)}:
            # gensim would take a tuple for a key and its weight, so it gets the vector.
            sides = [
                [get_vector(wv, i, True) if is_odd_key(wv, i) else i for i in s] for s in sides
            ]
            span = clip_start, clip_end, restrict_vocab, indexer
            found = most_similar(wv, sides[0], sides[1], topn and topn + len(odd), *span)
            return [pair for pair in found if pair[0] not in odd][:topn] if topn else found
    if indexer is not None and topn and not (clip_start or clip_end or restrict_vocab):
        items = [*stock._ensure_list(positive), *stock._ensure_list(negative)]
        keys = [item[0] if isinstance(item, tuple | list) else item for item in items]
        asked = {wv.index_to_key[get_index(wv, k)] for k in keys if isinstance(k, KEY_TYPES)}
        found = search(wv, positive, negative, int(topn) + len(asked), indexer=indexer)
        return [pair for pair in found if pair[0] not in asked][: max(topn, 0)]
    if topn and free_rows(wv):
        clip_end = min(clip_end or len(wv), wv.next_index)
        restrict_vocab = restrict_vocab and min(restrict_vocab, wv.next_index)
    return search(wv, positive, negative, topn, clip_start, clip_end, restrict_vocab)


def is_odd_key(wv: Vectors, value: Any) -> bool:
    """Whether it is a key of a kind that gensim does not expect."""
    return not isinstance(value, KEY_TYPES) and is_key(value) and value in wv.key_to_index


def as_keys(wv: Vectors, keys: Any) -> list[Any]:
    """One key or several as a list, without repeats. All must be there."""
    keys = one_or_many(keys, wv.key_to_index)
    check_present([key for key in keys if not (is_key(key) and key in wv.key_to_index)])
    return list(dict.fromkeys(keys))


def check_present(absent: list[Any]) -> None:
    if absent:
        raise MissingKeyError(f"Not present: {', '.join(f'{key!r:.60}' for key in absent)}.")


@reads
def most_similar_batch(
    wv: Vectors, items: Any, topn: int, restrict_vocab: int | None
) -> list[list[tuple[Any, float]]]:
    if isinstance(items, str | bytes) or not isinstance(items, Iterable):
        raise ValueError(f"Expected a list of keys or of vectors, not {items!r:.60}.")
    if not isinstance(topn, int | np.integer):
        raise ValueError(f"topn must be a whole number, not {topn!r:.60}.")
    items = list(np.asarray(items) if hasattr(items, "columns") else items)
    own = np.array([get_index(wv, each, -2) if is_key(each) else -1 for each in items], int)
    check_present([each for each, row in zip(items, own.tolist(), strict=True) if row == -2])
    asked = np.zeros((len(items), wv.vector_size), np.float32)
    asked[own >= 0] = wv.vectors[own[own >= 0]]
    for i in np.flatnonzero(own < 0).tolist():
        if np.shape(items[i]) != (wv.vector_size,) or not np.isfinite(items[i]).all():
            raise ValueError(f"Item {i} is neither a key nor {wv.vector_size} finite numbers.")
        asked[i] = items[i]
    size, topn = min(len(wv) - free_rows(wv), restrict_vocab or len(wv)), max(topn, 0)
    rows, scores = nearest(unit(asked), wv.vectors[:size], topn + 1, norms_of(wv)[:size])
    kept = (rows != own[:, None]) & (scores > -np.inf)
    name = wv.index_to_key.__getitem__
    return [
        list(zip(map(name, near[some][:topn].tolist()), cosines[some].tolist(), strict=False))
        for near, cosines, some in zip(rows, scores, kept, strict=True)
    ]
