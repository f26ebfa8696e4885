"""Rare words: Brown clusters, default training, smooth_rare and refit_rare, beside stock gensim."""

import copy
import resource
import string
import subprocess
import sys
from collections import Counter

import gensim
import numpy as np
from common import WORKERS, cosines, header, interval, parse, row, timed, unit
from scipy.stats import spearmanr

from gensim_fewshot import BrownClusters, Word2Vec
from gensim_fewshot._util.linalg import count_ahead

SETTINGS = {"sg": 1, "min_count": 1, "workers": WORKERS}


def plant(data, seed=0):
    """Rename 2, 4, 8 or 16 occurrences of 800 words in 20M tokens. Returns the file and names."""
    with open(data.shards(0, 1), encoding="utf-8") as file:
        counts = Counter(word for line in file for word in line.split())
    random = np.random.default_rng(seed)
    chosen = random.choice(
        [word for word in counts if 200 <= counts[word] <= 2000], 800, replace=False
    )
    names = {str(word): "".join(random.choice(list(string.ascii_lowercase), 10)) for word in chosen}
    turns = {
        w: set(random.choice(counts[w], 2 << i % 4, replace=False)) for i, w in enumerate(names)
    }
    path, seen = data.work / f"planted-{seed}.txt", Counter()

    def rename(word):
        seen[word] += 1
        return names[word] if seen[word] - 1 in turns[word] else word

    if not path.exists():
        with open(data.shards(0, 1), encoding="utf-8") as file:
            lines = (
                " ".join(rename(w) if w in names else w for w in line.split()) for line in file
            )
            path.write_text("\n".join(lines), encoding="utf-8")
    return str(path), names


def planted_ranks(kv, names):
    """The rank of each original word, among words seen 25 times or more."""
    rivals = unit(kv.vectors[kv.expandos["count"] >= 25])
    return 1 + count_ahead(unit(kv[list(names.values())]), unit(kv[list(names)]), rivals)


def rare_pairs(data, kv, low=1, high=22):
    known = [p for p in data.pairs("RW-STANFORD.tsv") if p[0] in kv and p[1] in kv]
    return [p for p in known if low <= min(kv.get_vecattr(w, "count") for w in p[:2]) <= high]


def pair_cells(kv, baseline, pairs):
    """Spearman, and its lead over the baseline with a paired interval."""
    ours, theirs = cosines(kv, pairs), cosines(baseline, pairs)
    ratings = np.array([pair[2] for pair in pairs])

    def lead(i):
        return spearmanr(ours[i], ratings[i]).statistic - spearmanr(theirs[i], ratings[i]).statistic

    return spearmanr(ours, ratings).statistic, interval(lead, len(pairs), 500)


def compare(data, label, corpus, names):
    stock = data.vectors(
        f"stock-sg-all-words-{label}",
        lambda: gensim.models.Word2Vec(corpus_file=corpus, **SETTINGS),
    )
    pairs = rare_pairs(data, stock)
    header(label, "Common words", f"Rare pairs ({len(pairs)})", "Lead over stock", "Planted MRR")

    def report(name, kv):
        planted = np.mean(1 / planted_ranks(kv, names)) if names else ""
        row(name, data.common_word_score(kv), *pair_cells(kv, stock, pairs), planted)

    ours, clusters = Word2Vec(corpus_file=corpus, **SETTINGS).wv, BrownClusters.fit(corpus)
    for name, start in [("Stock gensim", stock), ("Default training", ours)]:
        report(name, start)
        (kv := copy.deepcopy(start)).smooth_rare(clusters)
        report("+ smooth_rare", kv)
        if names or start is ours:
            (kv := copy.deepcopy(start)).refit_rare(corpus)
            report("+ refit_rare", kv)


def planted(data):
    corpus, names = plant(data)
    compare(data, "planted-0", corpus, names)


def whole(data):
    compare(data, "shards-0-7", data.shards(0, 7), None)


def fasttext(data):
    """gensim's FastText on all 80M tokens, on the same pairs as `whole`. It trains for long."""
    corpus, path = data.shards(0, 7), data.work / "fasttext-shards-0-7.kv"
    if not path.exists():
        gensim.models.FastText(corpus_file=corpus, sg=1, workers=WORKERS).wv.save(str(path))
    counted = Word2Vec(min_count=1)
    counted.build_vocab(corpus_file=corpus)
    pairs, kv = rare_pairs(data, counted.wv), gensim.models.KeyedVectors.load(str(path))
    header("shards-0-7", f"Rare pairs ({len(pairs)})")
    row("FastText", pair_cells(kv, kv, pairs)[0])


def clusters(data):
    BrownClusters.fit(data.head(100_000), 20)  # compiles
    header("Text", "Classes", "Bits", "Seconds")
    for size in (200, 1000):
        seconds, found = timed(BrownClusters.fit, data.shards(0), size)
        row("shard 0", size, found.mutual_information, f"{seconds:.1f}")
    seconds, _ = timed(gensim.models.Word2Vec, corpus_file=data.shards(0), workers=WORKERS)
    row("shard 0, stock CBOW training", "", "", f"{seconds:.1f}")
    command = [
        "cluster",
        data.shards(0, 7),
        "--clusters",
        "2000",
        "-o",
        str(data.work / "all.paths"),
    ]
    seconds, output = timed(
        subprocess.check_output, [sys.executable, "-m", "gensim_fewshot", *command]
    )
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    row(f"80M tokens, {peak:.1f} GB", 2000, output.split()[-2].decode(), f"{seconds:.1f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (clusters, planted, whole, fasttext)}
    data, options = parse(__doc__, parts)
    for name in options.only:
        parts[name](data)
