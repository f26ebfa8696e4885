"""Train on a short text without copying a large model: only the rows that it can reach."""

from collections.abc import Iterable

import numpy as np
from gensim.models import word2vec as stock

from .._util.jit import Array
from ..corpus.chunks import Chunk, hash_words, rows_of
from ..corpus.encoded import EncodedCorpus
from ..files.schema import INFERRED
from ..training import cues, huffman
from ..training.epoch import weights_for
from ..training.sampling import draw_sorted
from . import rows
from .copies import OUTPUT_MATRICES, UNUSED, check_rows, unmark
from .rules import cue_table, cue_weight, rules_of


def draws_for(model: stock.Word2Vec, tokens: int, epochs: int) -> int:
    """The negatives to draw ahead: twice those that training takes, as it draws from them."""
    return 2 * max(int(model.negative) + 1, 6) * tokens * epochs * -(-int(model.window) // 12)


def will_do(model: stock.Word2Vec, text: EncodedCorpus) -> bool:
    """Not if keys share rows, if no word is known, or if the text brings the cue table new rows."""
    wv, ids = model.wv, rows_of(text.words, model.wv.key_to_index)
    if len(wv.key_to_index) != len(wv) or (ids < 0).all():
        return False
    if text.counts.max() < cues.MIN_COUNT or not cue_weight(model):
        return True
    table, hashes = cue_table(model), hash_words(text.words)
    chunks = text.chunks(np.where(ids < 0, -1, np.arange(len(ids))).astype(np.int32))
    bins, counts = np.unique(_bins(model, chunks, hashes), return_counts=True)
    known = np.isin(bins[counts >= cues.MIN_COUNT], table.bins[cues.rows_among(table, bins)])
    return bool(known.all()) or not cues.room_in(table, len(wv))


def _bins(model: stock.Word2Vec, chunks: Iterable[Chunk], hashes: Array) -> Array:
    buckets = int(model.bigram_buckets)
    return np.concatenate([cues.list_bins(chunk, hashes, buckets) for chunk in chunks])


class Excerpt:
    """Stands in for `Copies`. Its ids number the text's known words, which lead each matrix."""

    inputs, threads, common = None, 1, 0

    def __init__(self, model: stock.Word2Vec, text: EncodedCorpus, epochs: int) -> None:
        self._model, wv = model, model.wv
        found = rows_of(text.words, wv.key_to_index)
        check_rows(model, found.max(initial=0))
        self._keys = [word for word, row in zip(text.words, found, strict=True) if row >= 0]
        self._words = words = found[found >= 0]
        self._ids = np.where(found >= 0, np.cumsum(found >= 0) - 1, -1).astype(np.int32)
        luck = np.sort(model.random.random_sample(draws_for(model, text.tokens, epochs)))

        outputs, noise = words[:0], np.zeros(0)
        if model.negative:
            total = np.asarray(model.cum_table, np.uint32)
            drawn = np.searchsorted(total, (luck * total[-1]).astype(np.uint32), "right")
            outputs, noise = _with_noise(words, drawn)
        paths = [
            wv.expandos[name][words] if model.hs else np.zeros(0) for name in ("code", "point")
        ]
        tree = huffman.flatten(*paths)
        nodes, places = np.unique(tree.nodes, return_inverse=True)

        cued, index = _cues(model, text.chunks(self._ids), words, luck)
        self.rules = rules_of(
            model, words, noise, tree._replace(nodes=places.astype(np.int32)), index
        )
        self._rows = dict(zip(OUTPUT_MATRICES, (outputs, nodes, cued), strict=True))
        matrices = [
            getattr(model, n)[some] if len(some) else UNUSED for n, some in self._rows.items()
        ]
        self.weights = [weights_for(0, each, 0, 1) for each in (wv.vectors[words], *matrices)]

    def ids_of(self, text: EncodedCorpus) -> Array:
        return self._ids

    def publish(self) -> None:
        """No code of the user's runs before `release`."""

    def release(self, trained: Array | None) -> None:
        model, wv = self._model, self._model.wv
        marks = {INFERRED: wv.expandos[INFERRED][self._words]} if INFERRED in wv.expandos else {}
        with wv._gate.alone():
            rows.write(wv, self._keys, self.weights[0].matrix, marks)
            vars(wv)["norms"] = None  # as gensim leaves them, in case of edits by hand
            unmark(model, trained)
            for (name, some), weights in zip(self._rows.items(), self.weights[1:], strict=True):
                if len(some):
                    setattr(model, name, matrix := rows.own_output(wv, name, getattr(model, name)))
                    matrix[some] = weights.matrix


def _cues(
    model: stock.Word2Vec, chunks: Iterable[Chunk], words: Array, luck: Array
) -> tuple[Array, cues.CueIndex]:
    """The rows of the cue table that a text can reach, and their index."""
    table, buckets = cue_table(model), int(model.bigram_buckets or 1)
    rows, noise, hashes = words[:0], np.zeros(0), hash_words([])
    if len(table.bins):
        hashes = hash_words([model.wv.index_to_key[row] for row in words.tolist()])
        drawn = draw_sorted(table.counts, float(model.ns_exponent), luck[::2])
        rows, noise = _with_noise(cues.rows_among(table, _bins(model, chunks, hashes)), drawn)
    counts = model.wv.expandos["count"]
    return rows, cues.index_cues(table, hashes, counts, buckets, noise, words, rows)


def _with_noise(rows: Array, drawn: Array) -> tuple[Array, Array]:
    """`rows` followed by the others that were drawn as negatives, and how often each was."""
    both = np.concatenate([rows, drawn])
    distinct, firsts, counts = np.unique(both, return_index=True, return_counts=True)
    order = np.argsort(firsts)
    return distinct[order], (counts - (firsts < len(rows)))[order]
