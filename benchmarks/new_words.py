"""New words: accuracy beside the baselines, what each part adds, and how added vectors behave."""

import copy
from dataclasses import replace

import numpy as np
from common import header, parse, row, timed, unit
from tasks import COLUMNS, Tasks, skip_gram, stock_cbow

from gensim_fewshot import KeyedVectors, Word2Vec
from gensim_fewshot._util.linalg import nearest
from gensim_fewshot.model import fits
from gensim_fewshot.nonce.memory import DEFAULT_SIZE
from gensim_fewshot.nonce.settings import AdapterSettings, Settings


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
    usual = Settings(max_episodes=300_000)
    variants = {
        "All parts": {},
        "No memory": {"without": ("recall",)},
        "No echo source": {"without": ("echo",)},
        "No à la carte source": {"without": ("linear",)},
        "No word before and after": {"adapter": AdapterSettings(blocks=("sentence", "window"))},
        "No learned attention": {"adapter": AdapterSettings(attention_pace=0)},
        "No hidden layer in the adapter": {"adapter": AdapterSettings(max_hidden=0)},
    }
    text, (one, four) = fits.read(tasks.kv, tasks.data.shards(0, 6)), tasks.shots.values()
    variant, truths = copy.copy(tasks), unit(tasks.truth[[word for word, _ in four]])

    def report(name):
        guess = variant.guess()
        cosine = (unit(guess(four)) * truths).sum(axis=1).mean()
        row(name, *variant.scores(guess), cosine, *neighbourhood(variant, guess(one), one))

    header("Context only", *COLUMNS, "4-shot cosine", "1-shot echoes", "1-shot true neighbours")
    for name, changes in variants.items():
        variant.kv = copy.copy(tasks.kv)
        fits.fit(variant.kv, text, DEFAULT_SIZE, 1, replace(usual, **changes))
        report(name)
        if not changes:  # the correction comes after the mixer, so it needs no fit of its own
            variant.change_settings("recall", correction=(0, 0, 0))
            report("No correction from the memory")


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
