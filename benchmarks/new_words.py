"""New words: accuracy beside the baselines, what each part adds, and how added vectors behave."""

import copy
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
from common import header, parse, row, timed, unit
from tasks import COLUMNS, Tasks, skip_gram, stock_cbow

from gensim_fewshot import KeyedVectors, Word2Vec
from gensim_fewshot._util.linalg import nearest
from gensim_fewshot.nonce import adapter, features, fitting, mixer, network
from gensim_fewshot.nonce.inference import Inferrer
from gensim_fewshot.nonce.space import Space


def windowed(guess):
    """Show a guesser only the five tokens on either side of each occurrence."""

    def cut(word, sentences):
        for tokens in map(str.split, [sentences] if isinstance(sentences, str) else sentences):
            for i, token in enumerate(tokens):
                if token in (word, "___"):
                    yield [
                        *(t if t != token else "?" for t in tokens[max(i - 5, 0) : i]),
                        token,
                        *(t if t != token else "?" for t in tokens[i + 1 : i + 6]),
                    ]

    return lambda items: guess([(word, list(cut(word, sentences))) for word, sentences in items])


def renamed(guess):
    """Give each word an invented, pronounceable name, so that its spelling can only mislead."""
    random = np.random.default_rng(0)
    starts = [*"bcdfghklmnprstvz", "br", "gl", "pr", "st", "tr"]
    ends = ["", *"nrlstx", "ne", "ng"]

    def rename(word, sentences):
        name = "".join(
            random.choice(starts) + random.choice(list("aeiou"))
            for _ in range(random.integers(2, 4))
        )
        lines = [sentences] if isinstance(sentences, str) else sentences
        return name + random.choice(ends), [
            ["___" if t == word else t for t in s.split()] for s in lines
        ]

    return lambda items: guess([rename(*item) for item in items])


def accuracy(tasks):
    header("Method", *COLUMNS, "Chimeras test", "1-shot median")

    def report(name, guess, chimeras=True):
        cells = [*tasks.scores(guess), tasks.chimeras(guess, splits=["test"]).mean()]
        if not chimeras:  # they have no spelling
            cells[4] = cells[6] = ""
        row(name, *cells, round(tasks.ranks(guess, tasks.shots[1]).median_rank))

    report("Default with no text, with spelling", tasks.guess(use_spelling=True), False)
    seconds, _ = timed(tasks.kv.fit_memory, tasks.data.shards(0, 6))
    report("Centred additive", tasks.guess("additive"))
    report("Mem2Vec", tasks.guess("mem2vec"))
    report("À la carte", tasks.guess("alacarte"))
    report("À la carte, reading 5 words a side", windowed(tasks.guess("alacarte")))
    report("Learned, context only", tasks.guess())
    report("Learned, with spelling", tasks.guess(use_spelling=True), False)
    report("Learned, with invented names", renamed(tasks.guess(use_spelling=True)), False)
    print(f"\nfit_memory took {seconds:.0f} s; {len(tasks.nonce)} Nonce words")


def neighbourhood(tasks, vectors, items):
    """The shares of ten nearest words that are in the sentences, and near the true vector too."""
    units = unit(tasks.kv.vectors)
    found, true = (
        nearest(unit(each), units, 10)[0] for each in (vectors, tasks.truth[[w for w, _ in items]])
    )
    texts = [set(" ".join(sentences).split()) for _, sentences in items]
    echoes = [
        tasks.kv.index_to_key[i] in text
        for rows, text in zip(found, texts, strict=True)
        for i in rows
    ]
    return np.mean(echoes), np.mean([np.isin(a, b) for a, b in zip(found, true, strict=True)])


def behaviour(tasks):
    header(
        "Vectors",
        "Sentences",
        "Length / true",
        "Cosine to true",
        "Echoes",
        "True neighbours",
        "Flooding",
    )
    units = unit(tasks.kv.vectors)
    others = units[np.random.default_rng(0).integers(50_000, size=3000) % len(units)]
    tenth = nearest(others, units, 11)[1][:, -1:]
    for k, items in tasks.shots.items():
        true = tasks.truth[[word for word, _ in items]]
        guesses = {"True": true} | {
            m: tasks.guess(m)(items) for m in ("additive", "alacarte", "learned")
        }
        guesses["learned, with spelling"] = tasks.guess(use_spelling=True)(items)
        for name, vectors in guesses.items():
            length = np.median(np.linalg.norm(vectors, axis=1) / np.linalg.norm(true, axis=1))
            flooding = np.minimum((others @ unit(vectors).T > tenth).sum(axis=1), 10).mean() / 10
            cosine = (unit(vectors) * unit(true)).sum(axis=1).mean()
            row(name, k, length, cosine, *neighbourhood(tasks, vectors, items), flooding)


def calibration(tasks):
    items = [item for each in tasks.shots.values() for item in each[:500]]
    guess = tasks.guess(use_spelling=True)
    items = [item for item, vector in zip(items, guess(items), strict=True) if vector.any()]
    reports = [tasks.kv.explain_nonce(*item) for item in items]
    claimed, hits = (
        np.array([r.confidence for r in reports]),
        tasks.ranks(guess, items).ranks <= reports[0].top,
    )
    header("Confidence", "Words", "Mean claimed", f"True vector in the top {reports[0].top}")
    for low in np.arange(0, 1, 0.25):
        if (chosen := (claimed >= low) & (claimed < low + 0.25)).any():
            row(
                f"{low:.2f} to {low + 0.25:.2f}",
                chosen.sum(),
                claimed[chosen].mean(),
                hits[chosen].mean(),
            )


def ablation(tasks):
    """Each row is fitted again without one part, on a third of the usual episodes."""
    extract, new_layers, backward = features.extract, network.new_layers, features.backward
    fit, fitted = adapter.fit, []

    def without_adjacent(*args):
        inputs, sums = extract(*args)
        inputs[:, 2 * sums.shape[2] : 4 * sums.shape[2]] = 0
        return inputs, sums

    def first_adapter(*args):
        fitted[:] = fitted or [fit(*args)]
        return fitted[0]

    same = (adapter, "fit", first_adapter)
    variants = {
        "All parts": [same],
        "No memory": [same, (fitting.Study, "_addresses", lambda *args: None)],
        "No correction from the memory": [same, (mixer, "CORRECTION", (0, 0, 0))],
        "No echo source": [same, (Space, "echoes", lambda self, contexts, guesses: 0 * guesses)],
        "No à la carte source": [
            same,
            (
                Inferrer,
                "_linear",
                lambda self, q: np.zeros((len(q.own), tasks.kv.vector_size), np.float32),
            ),
        ],
        "No word before and after": [(features, "extract", without_adjacent)],
        "No learned attention": [
            (features, "backward", lambda *a: {k: 0 * v for k, v in backward(*a).items()})
        ],
        "No hidden layer in the adapter": [
            (
                network,
                "new_layers",
                lambda d, size, *rest: new_layers(d, size * (d.shape[1] < 10), *rest),
            )
        ],
    }
    header("Context only", *COLUMNS, "4-shot cosine", "1-shot echoes", "1-shot true neighbours")
    for name, changes in variants.items():
        with ExitStack() as stack:
            for change in [(fitting, "MAX_EPISODES", 300_000), *changes]:
                stack.enter_context(patch.object(*change))
            variant = copy.copy(tasks)
            variant.kv = copy.deepcopy(tasks.kv)
            variant.kv.fit_memory(tasks.data.shards(0, 6))
            guess, (one, four) = variant.guess(), tasks.shots.values()
            cosine = (
                (unit(guess(four)) * unit(tasks.truth[[w for w, _ in four]])).sum(axis=1).mean()
            )
            row(name, *variant.scores(guess), cosine, *neighbourhood(variant, guess(one), one))


def small(data):
    """The default must be no worse than the centred mean, however little text there is."""
    header("Tokens", "Model", "Sentences", "Additive", "Learned, context", "Learned")
    for tokens in (100_000, 300_000, 1_000_000, 3_000_000):
        for name, sg in [("skip-gram", 1), ("CBOW", 0)]:
            kv = Word2Vec(corpus_file=data.head(tokens), sg=sg, workers=2).wv
            scores = kv.evaluate_fewshot(
                data.head(tokens), shots=[1, 4], methods=["additive", "learned"]
            ).scores
            for k in (1, 4):
                found = {
                    s.method: f"{s.median_rank:,.0f} ({s.mrr:.3f})" for s in scores if s.shots == k
                }
                row(
                    f"{tokens:,}",
                    name,
                    k,
                    found["additive"],
                    found["learned, context"],
                    found["learned"],
                )


if __name__ == "__main__":
    spacy = {"help": "spaCy's en_core_web_lg vectors, as a binary word2vec file"}
    data, options = parse(__doc__, ["skip-gram", "ablation", "cbow", "spacy", "small"], spacy=spacy)
    if "skip-gram" in options.only:
        tasks = Tasks(data, skip_gram(data).wv)
        for part in (accuracy, behaviour, calibration):
            part(tasks)
    if "ablation" in options.only:
        ablation(Tasks(data, skip_gram(data).wv))
    if "cbow" in options.only:
        accuracy(Tasks(data, stock_cbow(data)))
    if "spacy" in options.only and options.spacy:
        accuracy(Tasks(data, KeyedVectors.load_word2vec_format(options.spacy, binary=True)))
    if "small" in options.only:
        small(data)
