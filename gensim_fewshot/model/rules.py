"""From a model's settings and vocabulary to the rules that the kernel trains by."""

import numpy as np
from gensim.models import word2vec as stock

from .._util.jit import Array
from ..corpus.chunks import rows_of
from ..corpus.encoded import EncodedCorpus
from ..files import schema
from ..training import cues, huffman
from ..training.kernel import Rules
from ..training.plan import Tree
from ..training.sampling import ALWAYS, alias_table, has_long_tail
from .rows import locks_of

SKIP_GRAM_CUE_WEIGHT = 0.6
CBOW_CUE_WEIGHT = 0.1


def cue_weight(model: stock.Word2Vec) -> float:
    """0 if the cues are off."""
    usual = SKIP_GRAM_CUE_WEIGHT if model.sg else CBOW_CUE_WEIGHT
    weight = usual if model.bigram_weight is None else float(model.bigram_weight)
    return weight if model.bigram_buckets and model.negative else 0.0


def cue_table(model: stock.Word2Vec) -> cues.CueTable:
    """The saved table, unless it is off, or was made for other buckets or another width."""
    part, vectors = (model.fewshot_parts or {}).get("cues"), vars(model).get("fewshot_cue_vectors")
    if part and cue_weight(model) and part["settings"]["buckets"] == model.bigram_buckets:
        table = cues.CueTable(part["arrays"]["bins"], part["arrays"]["counts"], vectors)
        if np.shape(vectors) == (len(table.bins), model.layer1_size):
            return table
    return cues.empty_table(model.layer1_size)


def count_cues(model: stock.Word2Vec, text: EncodedCorpus, hashes: Array) -> None:
    chunks, buckets = text.chunks(rows_of(text.words, model.wv.key_to_index)), model.bigram_buckets
    table = cues.grow_table(cue_table(model), chunks, hashes, int(buckets))
    part = schema.part("cues", {"bins": table.bins, "counts": table.counts}, {"buckets": buckets})
    model.fewshot_parts, model.fewshot_cue_vectors = {"cues": part}, table.vectors


def whole_rules(model: stock.Word2Vec, hashes: Array) -> Rules:
    """`hashes` are those of the words' spellings; none if there are no cues."""
    columns, table = model.wv.expandos, cue_table(model)
    paths = (columns["code"], columns["point"]) if model.hs else (np.zeros(0), np.zeros(0))
    noise = np.diff(np.array(model.cum_table if model.negative else [], np.float64), prepend=0)
    counts, buckets = columns["count"][: len(hashes)], int(model.bigram_buckets or 1)
    index = cues.index_cues(
        table, hashes, counts, buckets, table.counts ** float(model.ns_exponent)
    )
    return rules_of(model, np.arange(len(model.wv)), noise, huffman.flatten(*paths), index)


def rules_of(
    model: stock.Word2Vec, words: Array, noise: Array, tree: Tree, index: cues.CueIndex
) -> Rules:
    """For some rows of the vocabulary. `noise` weighs the output rows as negatives."""
    columns, locks = model.wv.expandos, locks_of(model.wv, words)
    keep = columns["sample_int"][words] if model.sample else np.full(len(words), ALWAYS)
    return Rules(
        cbow=not model.sg,
        cbow_mean=bool(model.cbow_mean),
        window=int(model.window),
        shrink_windows=bool(model.shrink_windows),
        # It holds a graph's communities together, but makes rare words resemble their contexts.
        in_turn=not has_long_tail(columns["count"]),
        negative=int(model.negative),
        cue_weight=cue_weight(model),
        compute_loss=bool(model.compute_loss),
        keep=keep.astype(np.uint32),
        locks=locks,
        noise=alias_table(noise),
        tree=tree,
        cues=index,
    )
