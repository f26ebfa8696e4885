"""`smooth_rare` and `refit_rare`: from what users pass to arrays, and back."""

import os
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from .._util.jit import Array
from .._util.linalg import dots, unit
from ..errors import NoCountsError
from ..files.cluster_format import read_entries
from ..files.schema import INFERRED
from ..files.staging import read_whole
from ..nonce.guesser import Guesser
from ..nonce.memory import DEFAULT_SIZE
from ..nonce.settings import Settings
from ..rare import refit as refitting
from ..rare import smoothing
from ..reports import RareWordReport
from ..text.reading import is_path
from . import fits
from .rows import Vectors, column, write

_PAPERS_ALPHA = 0.5
_NO_COUNTS = "These vectors have no word counts, as the word2vec format holds none"


def smooth(
    wv: Vectors,
    clusters: Any,
    alpha: float | None,
    rare_count: int,
    common_count: int | None,
    normalize: bool,
    counts: Any,
) -> RareWordReport:
    common_count = rare_count if common_count is None else common_count
    if alpha is not None and not 0 <= alpha <= 1:
        raise ValueError(f"alpha must be between 0 and 1, not {alpha}.")
    if not 0 <= rare_count <= common_count:
        raise ValueError(
            f"Expected 0 <= rare_count <= common_count, but got {rare_count} and {common_count}."
        )
    frequencies = _counts(wv, counts)
    if frequencies is None:
        raise NoCountsError(_NO_COUNTS)
    labels = _labels(wv, clusters)
    usable = _usable(wv) & (frequencies > 0)
    rare, common = usable & (frequencies <= rare_count), usable & (frequencies > common_count)
    if alpha is None and normalize:
        rows, vectors = smoothing.smooth_gently(wv.vectors, labels, rare, common, frequencies)
    else:
        alpha = _PAPERS_ALPHA if alpha is None else alpha
        rows, vectors = smoothing.smooth(wv.vectors, labels, rare, common, alpha, normalize)
    chosen = "by count" if alpha is None else alpha
    settings = {"alpha": chosen, "rare_count": rare_count, "common_count": common_count}
    return _rewrite(wv, rows, vectors, int(rare.sum()), settings)


def refit(wv: Vectors, corpus: Any, rare_count: int, counts: Any) -> RareWordReport:
    if rare_count < 1:
        raise ValueError(f"rare_count must be at least 1, not {rare_count}.")
    text = fits.read(wv, corpus)
    seen, usable = text.counts[: len(wv)], _usable(wv)
    if not seen.any():
        raise ValueError("The corpus holds none of the model's words. Pass the training text.")
    frequencies = _counts(wv, counts)
    if frequencies is None:
        # In any other text, well-trained words would pass for rare.
        if np.mean(seen[usable] > 0) < 0.9:
            raise NoCountsError(_NO_COUNTS)
        frequencies = seen
    rare = usable & (frequencies > 0) & (frequencies <= rare_count)
    rows = np.flatnonzero(rare & (seen > 0))
    if not len(rows):
        return _rewrite(wv, rows, wv.vectors[rows], int(rare.sum()), {"rare_count": rare_count})
    if "adapter" not in fits.read_fit(wv):
        fits.fit(wv, text, DEFAULT_SIZE, 1, Settings())
    guesser = Guesser(fits.space_of(wv), fits.read_fit(wv).base)
    vectors = refitting.refit(guesser, rows, frequencies, seen, text.chunks(usable))
    moved = vectors.any(axis=1)
    return _rewrite(wv, rows[moved], vectors[moved], int(rare.sum()), {"rare_count": rare_count})


def _usable(wv: Vectors) -> Array:
    """Guesses are final, and a zero row is padding."""
    sound = wv.vectors.any(axis=1) & np.isfinite(wv.vectors).all(axis=1)
    return sound & ~column(wv, INFERRED, bool)


def _counts(wv: Vectors, counts: Any) -> Array | None:
    """Each word's count. 0 means unknown: such a word is neither rare nor common."""
    if counts is None:
        return fits.real_counts(wv)
    if isinstance(counts, Mapping):
        result: Array = np.array([counts.get(key, 0) for key in wv.index_to_key], np.float64)
    else:
        result = fits.read(wv, counts).counts[: len(wv)]
    if not (result > 0).any():
        raise ValueError("counts covers none of the model's words.")
    return result


def _labels(wv: Vectors, clusters: Any) -> Array:
    if is_path(clusters):
        entries = read_whole(clusters, lambda locate: read_entries(locate(os.fspath(clusters))))
        clusters = {word: label for label, word, _ in entries}
    if not isinstance(clusters, Mapping):
        clusters = _from_groups(clusters)
    numbers: dict[Any, int] = {}
    labels = np.full(len(wv), -1)
    # A cluster file spells every key as text, the nodes of a graph too.
    rows = {str(key): row for key, row in wv.key_to_index.items() if not isinstance(key, str)}
    for word, label in clusters.items():
        if not isinstance(label, Hashable):
            raise ValueError(
                f"clusters must map each word to one label, but {word!r} has {label!r:.60}. "
                "For a mapping of labels to words, pass its values()."
            )
        if (row := wv.key_to_index.get(word, rows.get(word))) is not None:
            labels[row] = numbers.setdefault(label, len(numbers))
    if not numbers:
        raise ValueError("The clusters hold none of the model's words.")
    return labels


def _from_groups(groups: Any) -> dict[Any, int]:
    labels: dict[Any, int] = {}
    for label, group in enumerate(groups if isinstance(groups, Iterable) else [groups]):
        if isinstance(group, str) or not isinstance(group, Iterable):
            raise ValueError(
                "clusters must be BrownClusters, a mapping of words to labels, lists of words or "
                f"a file, but it holds {group!r:.60}."
            )
        for word in group:
            if labels.setdefault(word, label) != label:
                raise ValueError(f"{word!r} is in two groups.")
    return labels


def _rewrite(
    wv: Vectors, rows: Array, vectors: Array, rare: int, settings: dict[str, Any]
) -> RareWordReport:
    words = [wv.index_to_key[row] for row in rows.tolist()]
    cosine = float(dots(unit(wv.vectors[rows]), unit(vectors)).mean()) if words else 1.0
    if words:
        write(wv, words, vectors, {})
    return RareWordReport(words, len(words), rare - len(words), cosine, settings)
