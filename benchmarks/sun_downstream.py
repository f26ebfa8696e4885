"""Sun, Wang and Zong 2018, table 2 and figure 4: NER and sentiment, with 95% intervals.

Every method starts from 100-dimensional skip-gram vectors of one Wikipedia shard, and sees the
task's text without its labels. They differ only in the vectors of the words that the shard lacks,
except that FastText is a model of its own, and refit_rare also re-estimates the shard's rare words.
Needs scikit-learn.
"""

import copy
import itertools
import lzma
import re
import warnings
from collections import defaultdict

import gensim
import numpy as np
from common import PLAIN, WORKERS, header, interval, parse, row, unit
from gensim.parsing.preprocessing import STOPWORDS
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from gensim_fewshot import Word2Vec

DOMAINS = ["books", "dvd", "electronics", "kitchen"]
SEEDS = (0, 1, 2)


def embeddings(base, fasttext, sentences):
    """For each method, a matrix with a row for each word of the text, and a last one of zeros."""
    words = list(dict.fromkeys(itertools.chain.from_iterable(sentences)))

    def table(kv, extra=()):
        extra, zero = dict(extra), np.zeros(base.vector_size, np.float32)
        return unit(np.array([*(kv[w] if w in kv else extra.get(w, zero) for w in words), zero]))

    sums = defaultdict(lambda: np.zeros(base.vector_size, np.float32))
    for sentence in sentences:
        total = sum(base[w] for w in sentence if w in base and w not in STOPWORDS)
        for word in sentence:
            sums[word] += total
    tables = {"Zeros": table(base), "Sum": table(base, sums)}
    for name, method in [("À la carte", "alacarte"), ("Mem2Vec", "mem2vec"), ("Ours", "learned")]:
        kv = copy.deepcopy(base)
        kv.add_unknown_words(sentences, min_count=1, method=method)
        tables[name] = table(kv)
    kv = copy.deepcopy(base)
    kv.refit_rare(sentences)
    kv.add_unknown_words(sentences, min_count=1)
    tables["Ours + refit_rare"] = table(kv)
    tables["FastText"] = table(fasttext)
    return {word: i for i, word in enumerate(words)}, tables


def read_tagged(path):
    with lzma.open(path, "rt", encoding="utf-8") as file:
        blocks = [block.splitlines() for block in file.read().split("\n\n") if block.strip()]
    rows = [[line.split("\t") for line in block if line] for block in blocks]
    return [[r[0].lower() for r in block] for block in rows], [
        [r[1][0] for r in block] for block in rows
    ]


def entities(tags):
    return {match.span() for match in re.finditer("[BI]I*", "".join(tags))}


def windows(sentences, index):
    """Each token's id with those of two neighbours on either side; -1 past the ends."""
    padded = ([-1, -1, *map(index.get, sentence), -1, -1] for sentence in sentences)
    return np.concatenate([np.lib.stride_tricks.sliding_window_view(ids, 5) for ids in padded])


def tag(table, train, labels, test, truth):
    """Each test sentence's right, predicted and true entities, by an ensemble of small taggers."""
    table = np.vstack(
        [(table[:-1] - table[:-1].mean(axis=0)) * table[:-1].any(axis=1)[:, None], table[-1]]
    )
    chances = 0
    for seed in SEEDS:
        tagger = MLPClassifier(
            (128,), batch_size=512, learning_rate_init=3e-3, max_iter=5, random_state=seed
        )
        tagger.fit(table[train].reshape(len(train), -1), labels)
        chances = chances + tagger.predict_proba(table[test].reshape(len(test), -1))
    predicted = np.split(
        tagger.classes_[chances.argmax(axis=1)], np.cumsum(list(map(len, truth)))[:-1]
    )
    pairs = [(entities(p), entities(t)) for p, t in zip(predicted, truth, strict=True)]
    return np.array([(len(p & t), len(p), len(t)) for p, t in pairs])


def f1(counts):
    return 2 * counts[:, 0].sum() / counts[:, 1:].sum()


def ner(data, base, fasttext, split):
    for name in ["AnatEM", "BioNLP11ID-species", "NCBI-disease"]:
        (train, labels), (test, truth) = (
            read_tagged(data.folder / "ner" / name / f"{s}.tsv.xz") for s in ("train", split)
        )
        index, tables = embeddings(base, fasttext, train + test)
        inputs = windows(train, index), np.concatenate(labels), windows(test, index), truth
        results = {method: tag(table, *inputs) for method, table in tables.items()}
        header(name, "Entity F1", "Ours less this")
        for method, counts in results.items():
            lead = interval(
                lambda i, c=counts, ours=results["Ours"]: f1(ours[i]) - f1(c[i]), len(test)
            )
            row(method, interval(lambda i, c=counts: f1(c[i]), len(test)), lead)


def sentiment(data, base, fasttext, split):
    reviews, labels = {}, {}
    for domain in DOMAINS:
        with lzma.open(
            data.folder / "sentiment" / f"{domain}.tsv.xz", "rt", encoding="utf-8"
        ) as file:
            labels[domain], texts = zip(
                *(line.lower().split("\t", 1) for line in file), strict=True
            )
        reviews[domain] = [
            [re.findall(r"\w+", s) for s in re.split(r"[.!?]\s", text)] for text in texts
        ]
    index, tables = embeddings(
        base, fasttext, [s for d in DOMAINS for review in reviews[d] for s in review]
    )
    right = defaultdict(dict)
    for method, table in tables.items():
        means = {
            domain: np.array(
                [
                    table[[index[w] for s in review for w in s] or [-1]].mean(axis=0)
                    for review in texts
                ]
            )
            for domain, texts in reviews.items()
        }
        means = {domain: StandardScaler().fit_transform(each) for domain, each in means.items()}
        for source, target in itertools.permutations(DOMAINS, 2):
            classifier = LogisticRegression(C=0.1, max_iter=500).fit(means[source], labels[source])
            right[method][source, target] = classifier.predict(means[target]) == np.array(
                labels[target]
            )
    header("Accuracy", *right)
    for pair in right["Ours"]:
        row(" to ".join(pair), *(each[pair].mean() for each in right.values()))
    # A review is scored from three sources, so it is the unit that the bootstrap draws.
    by_review = {
        method: np.concatenate(
            [np.mean([each[s, t] for s in DOMAINS if s != t], axis=0) for t in DOMAINS]
        )
        for method, each in right.items()
    }
    row("Mean", *(each.mean() for each in by_review.values()))
    leads = [by_review["Ours"] - each for each in by_review.values()]
    row(
        "Ours less this",
        *(interval(lambda i, lead=lead: lead[i].mean(), len(lead)) for lead in leads),
    )


if __name__ == "__main__":
    parts = {"ner": ner, "sentiment": sentiment}
    data, options = parse(__doc__, parts, split={"default": "test", "choices": ["devel", "test"]})
    warnings.simplefilter("ignore", ConvergenceWarning)
    settings = {"corpus_file": data.shards(0), "sg": 1, "workers": WORKERS}
    base = Word2Vec(**settings, **PLAIN).wv
    base.fit_memory(data.shards(0))
    if not (path := data.work / "fasttext-shard-0.kv").exists():
        gensim.models.FastText(**settings).wv.save(str(path))
    for name in options.only:
        parts[name](data, base, gensim.models.KeyedVectors.load(str(path)), options.split)
