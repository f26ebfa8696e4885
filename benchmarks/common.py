"""What the benchmarks share: options, data, cached models, scores and intervals."""

import argparse
import lzma
import shutil
import time
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

PLAIN = {"bigram_buckets": 0, "memory_size": 0}
WORKERS = 2


class Data:
    """The public data, and a folder for what is made from it."""

    def __init__(self, folder, work):
        self.folder, self.work = Path(folder), Path(work)
        self.work.mkdir(parents=True, exist_ok=True)

    def shards(self, first, last=None):
        """Corpus shards `first` to `last` as one plain file."""
        last = first if last is None else last
        path = self.work / f"shards-{first}-{last}.txt"
        if not path.exists():
            with open(partial := path.with_suffix(".partial"), "wb") as out:
                for shard in range(first, last + 1):
                    with lzma.open(self.folder / "corpus" / f"wiki-{shard}.txt.xz") as file:
                        shutil.copyfileobj(file, out)
            partial.rename(path)
        return str(path)

    def head(self, tokens):
        """About the first so many tokens of shard 0."""
        path = self.work / f"head-{tokens}.txt"
        if not path.exists():
            with (
                open(self.shards(0), encoding="utf-8") as file,
                path.open("w", encoding="utf-8") as out,
            ):
                while tokens > 0 and (line := file.readline()):
                    out.write(line)
                    tokens -= len(line.split())
        return str(path)

    def vectors(self, name, train):
        """Vectors that are slow to train, kept between runs. Delete the file to train again."""
        from gensim_fewshot import KeyedVectors

        path = self.work / f"{name}.kv"
        if not path.exists():
            train().wv.save(str(path))
        return KeyedVectors.load(path)

    def pairs(self, name):
        lines = (self.folder / "similarity" / name).read_text(encoding="utf-8").lower().splitlines()
        rows = [line.split() for line in lines if line and not line.startswith("#")]
        return [(a, b, float(rating)) for a, b, rating in rows]

    def common_word_score(self, kv):
        """The mean of Spearman on WordSim-353, SimLex-999 and MEN, and of analogy accuracy."""
        names = ["wordsim353.tsv", "simlex999.txt", "MEN_dataset_natural_form_full"]
        known = [[p for p in self.pairs(name) if p[0] in kv and p[1] in kv] for name in names]
        return float(np.mean([*(pair_score(kv, pairs) for pairs in known), self.analogies(kv)]))

    def analogies(self, kv, vocabulary=30_000):
        """gensim's analogy accuracy, as one matrix product."""
        units = unit(kv.vectors[:vocabulary])
        lines = (
            (self.folder / "similarity" / "questions-words.txt").read_text().lower().splitlines()
        )
        rows = np.array(
            [[kv.key_to_index.get(w, vocabulary) for w in q.split()] for q in lines if q[0] != ":"]
        )
        rows = rows[(rows < vocabulary).all(axis=1)]
        right = 0
        for part in np.array_split(rows, len(rows) // 1000 + 1):
            scores = (units[part[:, 1]] + units[part[:, 2]] - units[part[:, 0]]) @ units.T
            np.put_along_axis(scores, part[:, :3], -np.inf, axis=1)
            right += np.count_nonzero(scores.argmax(axis=1) == part[:, 3])
        return right / max(len(rows), 1)


def parse(description, parts=(), **extra):
    """Return the data and the options. `parts` names the sections that can be run alone."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", required=True, help="the folder described in docs/benchmarks.md")
    parser.add_argument("--work", default=".benchmarks", help="for unpacked text and cached models")
    if parts:
        parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    for name, settings in extra.items():
        parser.add_argument("--" + name.replace("_", "-"), **settings)
    options = parser.parse_args()
    return Data(options.data, options.work), options


def unit(vectors):
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-20)


def cosines(kv, pairs):
    first, second = (unit(kv[[pair[i] for pair in pairs]]) for i in (0, 1))
    return (first * second).sum(axis=1)


def pair_score(kv, pairs):
    return spearmanr(cosines(kv, pairs), [pair[2] for pair in pairs]).statistic


def interval(statistic, size, rounds=1000):
    """`statistic(indices)` on all items, with its 95% bootstrap interval, as text."""
    random = np.random.default_rng(0)
    draws = [statistic(random.integers(size, size=size)) for _ in range(rounds)]
    values = [statistic(np.arange(size)), *np.nanpercentile(draws, [2.5, 97.5])]
    return "{} ({} to {})".format(*(f"{v:,.0f}" if values[0] > 5 else f"{v:.3f}" for v in values))


def timed(function, *args, **kwargs):
    """Return the seconds that a call took, and its result."""
    start = time.perf_counter()
    result = function(*args, **kwargs)
    return time.perf_counter() - start, result


def header(*names):
    print()
    row(*names)
    print("|" + "---|" * len(names))


def row(*cells):
    """Print a line of a Markdown table."""
    text = (f"{cell:.3f}" if isinstance(cell, float | np.floating) else str(cell) for cell in cells)
    print("|", " | ".join(text), "|", flush=True)
