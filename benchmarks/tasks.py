"""The few-shot tasks, on a background model that has lost every test word's row."""

import lzma
from collections import defaultdict
from functools import cached_property

import gensim
import numpy as np
from common import PLAIN, WORKERS, unit
from wordnet import read_nouns

from gensim_fewshot import KeyedVectors, Word2Vec
from gensim_fewshot._util.linalg import nearest
from gensim_fewshot.corpus.encoded import EncodedCorpus
from gensim_fewshot.evaluation import datasets

COLUMNS = ["Nonce MRR", "Nonce median", "1-shot MRR", "4-shot MRR", "Chimeras", "CRW"]
STAND_IN = ["Cosine to true", "Same kind", "Reach"]
COMMON = 50_000  # neighbours are sought among this many words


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
    """`truth` is the whole model, and `kv` what is left of it.

    With `tuning`, the tasks have other words, and the training splits. Choose settings on those.
    """

    def __init__(self, data, truth, tuning=False):
        self.data, self.truth, self.nouns = data, truth, read_nouns()
        self.splits = ["train"] if tuning else ["train", "test"]
        text = EncodedCorpus(data.shards(0, 6), replay=False)
        counts = {w: n for w, n in zip(text.words, text.counts, strict=True) if w in truth}
        name = "nonce.definitions.700.train" if tuning else "nonce.definitions.300.test"
        definitions = datasets.read_sentences(data.folder / "nonce" / name)
        self.nonce = [item for item in definitions if counts.get(item[0], 0) >= 50]

        sentences = defaultdict(list)
        with open(data.shards(7), encoding="utf-8") as file:
            for line in file:
                for word in dict.fromkeys(line.split()):
                    if 100 <= counts.get(word, 0) <= 2000:
                        sentences[word].append(line)
        random = np.random.default_rng(0)
        pool = [word for word in sentences if len(sentences[word]) >= 4]
        order = random.permutation(len(pool))
        words = [pool[i] for i in (order[1000:3000] if tuning else order[:1000])]
        self.shots = {
            k: [(w, random.choice(sentences[w], k, replace=False).tolist()) for w in words]
            for k in (1, 4)
        }
        single = [w for w, senses in self.nouns.items() if len(senses) == 1]
        single = [w for w in single if 100 <= counts.get(w, 0) <= 900]
        glossed = [] if tuning else random.permutation(single)[:500].tolist()
        self.glosses = [(w, f"{w} is {self.nouns[w][0].gloss}") for w in glossed]
        # Vectors from elsewhere need not be in order of frequency.
        commonest = sorted(counts, key=counts.get, reverse=True)[:COMMON]
        self.common = np.array([truth.key_to_index[word] for word in commonest])

        self.crw = (
            data.folder / "crw-dev" / "CRW-550.txt",
            data.folder / "crw-dev" / "contexts.tsv.xz",
        )
        with lzma.open(self.crw[1], "rt", encoding="utf-8") as file:
            hidden = {line.split("\t")[0] for line in file}
        hidden |= {*dict(definitions), *words, *glossed}
        rows = [row for row, word in enumerate(truth.index_to_key) if word not in hidden]
        self.kv = KeyedVectors(truth.vector_size)
        has_counts = "sample_int" in truth.expandos
        extras = {"count": truth.expandos["count"][rows]} if has_counts else None
        self.kv.add_vectors([truth.index_to_key[row] for row in rows], truth.vectors[rows], extras)

    def guess(self, method="learned", use_spelling=False):
        return datasets.guess_with(self.kv, method, use_spelling)

    def ranks(self, guess, items):
        return datasets.score_ranks(guess, self.truth, items)

    def chimeras(self, guess, lengths=(2, 4, 6), splits=None):
        """Each item's Spearman."""
        names = [
            f"chimeras.dataset.l{n}.tokenised.{split}.txt"
            for n in lengths
            for split in splits or self.splits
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

    @cached_property
    def units(self):
        return unit(self.truth.vectors)

    def true(self, items):
        return self.units[[self.truth.key_to_index[word] for word, _ in items]]

    def neighbours(self, vectors, words, count):
        """The rows and cosines of the nearest common words to each vector, but for its own word."""
        places, cosines = nearest(unit(vectors), self.units[self.common], count + 1)
        rows = self.common[places]
        own = rows == np.array([self.truth.key_to_index[word] for word in words])[:, None]
        kept = np.argsort(own, axis=1, kind="stable")[:, :count]
        return np.take_along_axis(rows, kept, 1), np.take_along_axis(cosines, kept, 1)

    def same_kind(self, guess):
        """The share of a noun's ten nearest that have a sense of its own, only kind."""

        def kinds(word):
            return {sense.kind for sense in self.nouns.get(word, [])}

        items = [item for item in self.shots[1] if len(kinds(item[0])) == 1]
        words = [word for word, _ in items]
        near = self.neighbours(guess(items), words, 10)[0]
        keys = self.truth.index_to_key
        pairs = zip(words, near, strict=True)
        return np.mean([kinds(word) <= kinds(keys[row]) for word, rows in pairs for row in rows])

    @cached_property
    def _bars(self):
        """Each true vector's ten nearest, and the cosine of the hundredth nearest to those."""
        items = self.shots[4]
        near = self.neighbours(self.true(items), [word for word, _ in items], 10)[0]
        rows, places = np.unique(near, return_inverse=True)
        words = [self.truth.index_to_key[row] for row in rows]
        bars = self.neighbours(self.units[rows], words, 100)[1][:, -1]
        return near, bars[places].reshape(near.shape)

    def stand_in(self, guess):
        """The figures for STAND_IN."""
        one, four = self.shots.values()
        near, bars = self._bars
        reach = np.einsum("nd,nkd->nk", unit(guess(four)), self.units[near]) > bars
        cosines = (unit(guess(one)) * self.true(one)).sum(axis=1)
        return [cosines.mean(), self.same_kind(guess), reach.mean()]

    def centred(self, guess, items):
        """Ranks with the common direction projected out of both sides."""
        direction = unit(self.units.mean(axis=0))
        guesses, units = (
            v - np.outer(v @ direction, direction) for v in (guess(items), self.units)
        )
        rows = np.array([self.truth.key_to_index[word] for word, _ in items])
        return datasets.Ranks(datasets.rank_guesses(guesses, rows, unit(units)))
