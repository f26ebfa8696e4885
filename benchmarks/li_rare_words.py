"""Li, Wang and de Melo 2018, figures 1 to 3: Rare Words by frequency, with 95% intervals."""

import copy
from unittest import mock

import li_exact
from common import WORKERS, header, pair_score, parse, row
from rare_words import pair_cells, rare_pairs

from gensim_fewshot import BrownClusters, Word2Vec
from gensim_fewshot.training import cues

BANDS = [(1, 2), (3, 4), (5, 7), (8, 12), (13, 22), (23, 40), (41, 80), (81, 10**9)]


def train(corpus, **settings):
    return Word2Vec(
        corpus_file=corpus, sg=1, min_count=1, workers=WORKERS, memory_size=0, **settings
    ).wv


def smoothed(kv, clusters, **settings):
    kv = copy.deepcopy(kv)
    kv.smooth_rare(clusters, **settings)
    return kv


def methods(data, corpus):
    """Figures 1 and 3, at the paper's 300 dimensions and 20 epochs."""
    plain, cued = (
        train(corpus, vector_size=300, epochs=20, **s) for s in ({"bigram_buckets": 0}, {})
    )
    clusters = BrownClusters.fit(corpus, 2000)
    # The paper's common words are those above 3,200 in 124M tokens; this keeps that share.
    common = round(3200 / 124e6 * plain.expandos["count"].sum())
    paper = {"alpha": 0.5, "rare_count": 22, "common_count": common, "normalize": False}
    bands = [rare_pairs(data, plain, *band) for band in BANDS]
    names = [f"{low}-{high}" if high < 10**9 else f"{low}+" for low, high in BANDS]
    header(
        "Model",
        *(f"{n} ({len(b)})" for n, b in zip(names, bands, strict=True)),
        "1-22",
        "Lead over skip-gram",
        "Common words",
    )
    for name, make in {
        "Skip-gram": lambda: plain,
        "+ the paper's smoothing": lambda: smoothed(plain, clusters, **paper),
        "+ our smoothing": lambda: smoothed(plain, clusters),
        "Bigram cues": lambda: cued,
        "+ the paper's smoothing ": lambda: smoothed(cued, clusters, **paper),
        "+ our smoothing ": lambda: smoothed(cued, clusters),
    }.items():
        kv = make()
        by_band = (pair_score(kv, pairs) for pairs in bands)
        row(
            name.strip(),
            *by_band,
            *pair_cells(kv, plain, rare_pairs(data, plain)),
            data.common_word_score(kv),
        )


def buckets(data, corpus):
    """Figure 2, at 100 dimensions and 5 epochs."""
    plain = train(corpus, bigram_buckets=0)
    header("Buckets", "Rare pairs", "Lead over none", "Common words")
    for count in (0, 10**5, 10**6, 2 * 10**7):
        kv = train(corpus, bigram_buckets=count) if count else plain
        row(
            f"{count:,}",
            *pair_cells(kv, plain, rare_pairs(data, plain)),
            data.common_word_score(kv),
        )


def exact(data, corpus):
    """From our cues to the paper's exact form."""
    plain = train(corpus, bigram_buckets=0)
    header("Cues", "Rare pairs", "Lead over none", "Common words")

    def report(name, kv):
        row(name, *pair_cells(kv, plain, rare_pairs(data, plain)), data.common_word_score(kv))

    report("None", plain)
    report("Ours", train(corpus))
    with mock.patch.multiple(cues, SAMPLE=0, TARGET_SAMPLE=0):
        report("Ours, on every occurrence and at weight 1", train(corpus, bigram_weight=1))
    report("The paper's exact form", li_exact.train(corpus))


if __name__ == "__main__":
    parts = {"methods": methods, "buckets": buckets, "exact": exact}
    data, options = parse(
        __doc__, parts, shards={"type": int, "default": 1, "help": "of 10M tokens each"}
    )
    for name in options.only:
        parts[name](data, data.shards(0, options.shards - 1))
