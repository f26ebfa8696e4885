"""New words: accuracy beside the baselines, what each part adds, and how added vectors behave."""

import copy
import itertools

import numpy as np
from common import header, interval, parse, row, timed
from tasks import COLUMNS, STAND_IN, Tasks, skip_gram, stock_cbow

from gensim_fewshot import KeyedVectors, Word2Vec
from gensim_fewshot.model import fits
from gensim_fewshot.nonce import confidence
from gensim_fewshot.nonce.evidence import gather
from gensim_fewshot.nonce.memory import DEFAULT_SIZE
from gensim_fewshot.nonce.settings import AdapterSettings, Settings

METHODS = ("additive", "alacarte", "learned")


def windowed(guess):
    """Show a guesser only the five tokens on either side of each occurrence."""

    def cut(word, sentences):
        for tokens in map(str.split, [sentences] if isinstance(sentences, str) else sentences):
            for i, token in enumerate(tokens):
                if token in (word, "___"):
                    sides = tokens[max(i - 5, 0) : i], tokens[i + 1 : i + 6]
                    before, after = (" ".join(t for t in side if t != token) for side in sides)
                    yield f"{before} {token} {after}"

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
            " ".join("___" if t == word else t for t in s.split()) for s in lines
        ]

    return lambda items: guess([rename(*item) for item in items])


def accuracy(tasks, encoder=None):
    """With an encoder, only its rows."""
    header("Method", *COLUMNS, *STAND_IN)

    def report(name, guess, chimeras=True):
        cells = tasks.scores(guess)
        cells[4] = cells[4] if chimeras else ""  # they have no spelling
        row(name, *cells, *tasks.stand_in(guess))

    if encoder:
        tasks.kv.fit_memory(encoder=encoder)
    report("Learned with no text, context only", tasks.guess())
    seconds, _ = timed(tasks.kv.fit_memory, tasks.data.shards(0, 6), encoder=encoder)
    if not encoder:
        report("Centred additive", tasks.guess("additive"))
        report("Mem2Vec", tasks.guess("mem2vec"))
        report("À la carte", tasks.guess("alacarte"))
        report("À la carte, 5 words a side", windowed(tasks.guess("alacarte")))
    report("Learned, context only", tasks.guess())
    report("Learned, with spelling", tasks.guess(use_spelling=True), False)
    tests = [tasks.chimeras(tasks.guess(m), splits=["test"]).mean() for m in METHODS]
    each = np.median([timed(tasks.kv.infer_nonce, *item)[0] for item in tasks.glosses[:100]])
    print(f"\nfit_memory took {seconds:.0f} s, and a word {1000 * each:.1f} ms")
    print("Chimeras test split:", *(f"{m} {t:.3f}" for m, t in zip(METHODS, tests, strict=True)))


def robustness(tasks):
    """Glosses, and how much an invented name costs."""
    sets = {"Glosses": tasks.glosses, "Nonce": tasks.nonce, "1-shot": tasks.shots[1]}
    header("Median rank", "Glosses, centred", *sets, "1-shot, centred")
    guesses = {name: tasks.guess(name) for name in METHODS}
    guesses["learned, invented names"] = renamed(tasks.guess(use_spelling=True))
    for name, guess in guesses.items():
        ranks = [tasks.ranks(guess, items) for items in sets.values()]
        ranks = [tasks.centred(guess, tasks.glosses), *ranks, tasks.centred(guess, tasks.shots[1])]
        row(name, *(round(each.median_rank) for each in ranks))


def calibration(tasks):
    """The error is the mean gap between confidence and hits, in five bins of equal size."""
    header("Sentences", "Spelling", "Mean confidence", "Hits", "Calibration error")
    guesser = fits.guesser_of(tasks.kv)
    space, fit = guesser.space, guesser.fit
    sets = {"1-shot": tasks.shots[1], "4-shot": tasks.shots[4], "Glosses": tasks.glosses}
    for (name, items), spelled in itertools.product(sets.items(), (False, True)):
        batches = guesser.test_queries(items, spelled).batches()
        claims = [confidence.estimate(space, fit, b, gather(space, fit, b)) for b in batches]
        claims = np.concatenate(claims)
        hits = tasks.ranks(tasks.guess(use_spelling=spelled), items).ranks <= 100
        gaps = [abs(np.mean(claims[b] - hits[b])) for b in np.array_split(claims.argsort(), 5)]
        row(name, "yes" if spelled else "no", claims.mean(), hits.mean(), np.mean(gaps))


def ablation(tasks):
    """Each row is fitted again without one part.

    The MRR rests on the few best guesses, so the ranks are also compared word by word.
    """
    blocks = AdapterSettings().blocks
    variants = {
        "All parts": AdapterSettings(),
        "No slot memory": AdapterSettings(blocks=blocks[:-1]),
        "No word before and after": AdapterSettings(blocks=(*blocks[:2], "slots")),
        "No learned attention": AdapterSettings(attention_pace=0),
        "No hidden layer": AdapterSettings(max_hidden=0),
    }
    text, variant = fits.read(tasks.kv, tasks.data.shards(0, 6)), copy.copy(tasks)
    items, logs = [*tasks.nonce, *tasks.shots[1], *tasks.shots[4]], {}
    header("Context only", "Rank, against all parts", *COLUMNS, *STAND_IN)
    for name, adapter in variants.items():
        variant.kv = copy.copy(tasks.kv)
        fits.fit(variant.kv, text, DEFAULT_SIZE, 1, Settings(adapter=adapter))
        logs[name] = np.log(variant.ranks(guess := variant.guess(), items).ranks)
        loss = logs[name] - logs["All parts"]
        ratio = interval(lambda i, loss=loss: np.exp(loss[i].mean()), len(loss))
        row(name, ratio, *variant.scores(guess), *variant.stand_in(guess))


def small(data):
    """The default must be no worse than the centred mean, however little text there is."""
    header("Tokens", "Model", "Sentences", "Additive", "Learned, context", "Learned")
    for tokens, sg in itertools.product((300_000, 1_000_000, 3_000_000), (1, 0)):
        kv = Word2Vec(corpus_file=data.head(tokens), sg=sg, workers=2).wv
        options = {"held_out": data.shards(7), "shots": [1, 4], "methods": ["additive", "learned"]}
        scores = kv.evaluate_fewshot(data.head(tokens), **options).scores
        for k in (1, 4):
            found = [f"{s.median_rank:,.0f} ({s.mrr:.3f})" for s in scores if s.shots == k]
            row(f"{tokens:,}", "skip-gram" if sg else "CBOW", k, found[0], found[2], found[1])


def plot(data):
    """The README's."""
    kv = Word2Vec(corpus_file=data.shards(0), sg=1, workers=2).wv
    print(report := kv.evaluate_fewshot(data.shards(0), held_out=data.shards(7)))
    report.plot(data.work / "fewshot.png")


if __name__ == "__main__":
    spacy = {"help": "spaCy's en_core_web_lg vectors, as a binary word2vec file"}
    parts = ["skip-gram", "encoder", "ablation", "cbow", "spacy", "small", "plot"]
    data, options = parse(__doc__, parts, spacy=spacy)
    for name, encoder in [("skip-gram", None), ("encoder", "distilbert/distilbert-base-uncased")]:
        if name in options.only:
            accuracy(tasks := Tasks(data, skip_gram(data).wv), encoder)
            robustness(tasks)
            calibration(tasks)
    if "ablation" in options.only:
        ablation(Tasks(data, skip_gram(data).wv))
    if "cbow" in options.only:
        accuracy(tasks := Tasks(data, stock_cbow(data)))
        robustness(tasks)
    if "spacy" in options.only and options.spacy:
        accuracy(
            tasks := Tasks(data, KeyedVectors.load_word2vec_format(options.spacy, binary=True))
        )
        robustness(tasks)
    for part in (small, plot):
        if part.__name__ in options.only:
            part(data)
