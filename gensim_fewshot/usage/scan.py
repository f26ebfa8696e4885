"""`shifted_words`: from what users pass to a report."""

from typing import Any

import numpy as np

from ..corpus.matched import MatchedCorpus
from ..model import fits
from ..model.rows import Vectors
from ..nonce.alacarte import WINDOW
from . import shifts
from .embedding import Candidates, linear_map
from .profiles import Occurrences
from .reports import Shift, ShiftReport

_COMMON = 250  # about so many words do the work of grammar
_KNOWN = 50_000  # common words, among which the model's own neighbours are sought


def shifted_words(
    wv: Vectors, corpus: Any, other: Any, min_count: int, fdr: float, topn: int
) -> ShiftReport:
    check(min_count, fdr)
    if not isinstance(topn, int | np.integer) or topn < 0:
        raise ValueError(f"topn must be a whole number from 0, not {topn!r}.")
    texts = [fits.read(wv, each) for each in (corpus, other) if each is not None]
    if (report := scan(wv, texts, min_count, fdr, topn)).tested:
        return report
    raise ValueError(
        f"Too few of the model's words occur {min_count} times, in {shifts.LEAST_UNITS} or more "
        f"places, in {'each' if len(texts) > 1 else 'the'} corpus. Give more text, or lower "
        "the minimum count."
    )


def check(min_count: int, fdr: float) -> None:
    if min_count < 1 or not 0 < fdr <= 1:
        raise ValueError(f"Expected min_count >= 1 and 0 < fdr <= 1, not {min_count} and {fdr}.")


def scan(
    wv: Vectors, texts: list[MatchedCorpus], min_count: int, fdr: float, topn: int
) -> ShiftReport:
    space = fits.guesser_of(wv).space
    usable = np.zeros(len(wv), bool)
    usable[: len(space.shares)] = space.shares > 0
    counts = np.array([text.counts[: len(wv)] * usable for text in texts])
    rows, used = np.flatnonzero(counts.min(axis=0) >= min_count), np.flatnonzero(counts.any(axis=0))
    names = ("corpus", "other" if len(texts) > 1 else "model")
    if not len(rows):
        return ShiftReport([], 0, 0, fdr, names)
    chunks = (chunk for text in texts for chunk in text.chunks(usable))
    matrix = linear_map(wv, None, chunks, counts.sum(axis=0))[0].astype(np.float32)
    # The table holds only the words that occur, so ids are their places in it.
    local = np.full(len(wv) + 1, -1, np.int32)
    local[used] = np.arange(len(used))
    sides = [
        Occurrences(
            ((local[ids], bounds) for ids, bounds in text.chunks(usable, sentences=False)),
            seen[used],
            local[rows],
            WINDOW,
        )
        for text, seen in zip(texts, counts, strict=True)
    ]
    table, vectors = space.rows(used) @ matrix, space.rows(rows)
    if len(sides) > 1:
        found = shifts.between_texts(sides[0], sides[1], len(rows), table, counts.sum(axis=0)[used])
    else:
        ranks = 1 + np.searchsorted(-space.shares[space.head], -space.shares[rows])
        common = np.clip((len(wv) - 1_000) / 200, 0.1, _COMMON)  # a tiny vocabulary has no grammar
        commonness = 1 / (1 + (ranks / common) ** 2)
        found = shifts.from_model(sides[0], vectors, commonness, table, counts[0, used])
    q_values = shifts.q_values(found.p_values)
    chosen = np.flatnonzero(q_values <= fdr)
    chosen = chosen[np.argsort(-found.distances[chosen], kind="stable")]

    def near(candidates: Candidates, means: Any) -> list[Any]:
        candidates.units = space.crowd.overall.place(
            candidates.units
        )  # or rare words fill the lists
        return candidates.near(space.crowd.overall.apart(means[chosen]), topn, rows[chosen])

    lists = [near(Candidates.of_text(wv, c), m) for c, m in zip(counts, found.means, strict=True)]
    if len(sides) == 1:
        lists.append(near(Candidates(wv, space.head[:_KNOWN]), vectors))
    figures = np.stack([found.distances, found.p_values, q_values], axis=1)[chosen].tolist()
    listed = [
        Shift(wv.index_to_key[row], distance, p, q, tuple(counts[:, row].tolist()), here, there)
        for row, (distance, p, q), here, there in zip(
            rows[chosen].tolist(), figures, *lists, strict=True
        )
    ]
    tested = int(np.count_nonzero(~np.isnan(q_values)))
    return ShiftReport(listed, tested, len(rows) - tested, fdr, names)
