"""The few-shot tasks, on a background model that has lost every test word's row."""

import lzma
from collections import defaultdict
from dataclasses import replace

import gensim
import numpy as np
from common import PLAIN, WORKERS

from gensim_fewshot import KeyedVectors, Word2Vec
from gensim_fewshot.corpus.encoded import EncodedCorpus
from gensim_fewshot.evaluation import datasets
from gensim_fewshot.model import fits

COLUMNS = ["Nonce MRR", "Nonce median", "1-shot MRR", "4-shot MRR", "Chimeras", "CRW"]


def skip_gram(data):
    """The background model, kept between runs."""
    if not (path := data.work / "plain-sg-300-shards-0-6.model").exists():
        settings = {"sg": 1, "vector_size": 300, "workers": WORKERS, **PLAIN}
        Word2Vec(corpus_file=data.shards(0, 6), **settings).save(path)
    return Word2Vec.load(path)


def stock_cbow(data):
    """Through a word2vec file, which loses the counts."""
    settings = {"corpus_file": data.shards(0, 6), "vector_size": 300, "workers": WORKERS}
    kv = data.vectors("stock-cbow-300-shards-0-6", lambda: gensim.models.Word2Vec(**settings))
    kv.save_word2vec_format(path := data.work / "cbow.bin", binary=True)
    return KeyedVectors.load_word2vec_format(path, binary=True)


class Tasks:
    """`truth` is the whole model, and `kv` what is left of it."""

    def __init__(self, data, truth):
        self.data, self.truth = data, truth
        text = EncodedCorpus(data.shards(0, 6), replay=False)
        counts = {w: n for w, n in zip(text.words, text.counts, strict=True) if w in truth}
        definitions = datasets.read_sentences(data.folder / "nonce" / "nonce.definitions.300.test")
        self.nonce = [item for item in definitions if counts.get(item[0], 0) >= 50]

        sentences = defaultdict(list)
        with open(data.shards(7), encoding="utf-8") as file:
            for line in file:
                for word in dict.fromkeys(line.split()):
                    if 100 <= counts.get(word, 0) <= 2000:
                        sentences[word].append(line)
        random = np.random.default_rng(0)
        pool = [word for word in sentences if len(sentences[word]) >= 4]
        words = [pool[i] for i in random.permutation(len(pool))[:1000]]
        self.shots = {
            k: [(w, random.choice(sentences[w], k, replace=False).tolist()) for w in words]
            for k in (1, 4)
        }

        self.crw = (
            data.folder / "crw-dev" / "CRW-550.txt",
            data.folder / "crw-dev" / "contexts.tsv.xz",
        )
        with lzma.open(self.crw[1], "rt", encoding="utf-8") as file:
            hidden = (
                {line.split("\t")[0] for line in file} | {w for w, _ in definitions} | set(words)
            )
        rows = [row for row, word in enumerate(truth.index_to_key) if word not in hidden]
        self.kv = KeyedVectors(truth.vector_size)
        has_counts = "sample_int" in truth.expandos
        extras = {"count": truth.expandos["count"][rows]} if has_counts else None
        self.kv.add_vectors([truth.index_to_key[row] for row in rows], truth.vectors[rows], extras)

    def guess(self, method="learned", use_spelling=False):
        return datasets.guess_with(self.kv, method, use_spelling)

    def change_settings(self, kind, **changes):
        """Of one fitted part."""
        fit = fits.read_fit(self.kv)
        fits.write_fit(self.kv, fit.plus(replace(fit[kind], settings=fit[kind].settings | changes)))

    def ranks(self, guess, items):
        return datasets.score_ranks(guess, self.truth, items)

    def chimeras(self, guess, lengths=(2, 4, 6), splits=("train", "test")):
        """Each item's Spearman."""
        names = [
            f"chimeras.dataset.l{n}.tokenised.{split}.txt" for n in lengths for split in splits
        ]
        paths = [self.data.folder / "chimeras" / name for name in names]
        return np.concatenate([datasets.score_chimeras(guess, self.kv, p).values for p in paths])

    def scores(self, guess):
        """The figures for COLUMNS."""
        nonce = self.ranks(guess, self.nonce)
        return [
            nonce.mrr,
            round(nonce.median_rank),
            *(self.ranks(guess, items).mrr for items in self.shots.values()),
            self.chimeras(guess).mean(),
            datasets.score_crw(guess, self.kv, *self.crw, (1, 4, 16), 3).spearman,
        ]
