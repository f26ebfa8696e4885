"""Meaning across groups: false alarms, planted shifts, speed, and adapting to a domain."""

import copy
import itertools
import warnings
from collections import Counter, defaultdict

import numpy as np
from common import header, interval, parse, row, timed, unit
from real_text import read_reviews, wikipedia
from sun_downstream import f1, read_tagged, tag, windows

SETS = ["AnatEM", "BioNLP11ID-species", "NCBI-disease"]


def alarms(data, trials=1000):
    """Whole reviews go to two groups at random, so that no effect is real."""
    kv, reviews = wikipedia(data), read_reviews(data)[0]
    reviews = [kv.tokenize(review) for review in reviews]
    random = np.random.default_rng(0)
    header("Word", "Texts", "Shares", "p < .05", "Mean debiased distance", "Mean raw", "Covered")
    for word, share in itertools.product(("plot", "battery"), (0.5, 0.1)):
        texts = [crop(review, word) for review in reviews if word in review]
        labels, effects = np.arange(len(texts)) < share * len(texts), []
        for seed in range(trials):
            how = {"permutations": 199, "topn": 0, "seed": seed}
            effects += kv.compare_usage(
                word, texts, random.permutation(labels), **how
            ).effects.values()
        distance, raw, low, high, p = np.array([[*vars(each).values()] for each in effects]).T
        mean = f"{distance.mean():.4f} ± {distance.std() / np.sqrt(trials):.4f}"
        shares = f"1 to {1 / share - 1:.0f}"
        row(
            word,
            len(texts),
            shares,
            np.mean(p < 0.05),
            mean,
            raw.mean(),
            np.mean((low <= 0) & (high >= 0)),
        )


def crop(tokens, word):
    near = {i + step for i, token in enumerate(tokens) if token == word for step in range(-6, 7)}
    return [token for i, token in enumerate(tokens) if i in near]


def articles(data, shard=7):
    """The shard marks no articles, so it is cut into stretches as long as a long one."""
    with open(data.shards(shard), encoding="utf-8") as file:
        lines = [line.split() for line in file]
    return [lines[start : start + 100] for start in range(0, len(lines), 100)]


def halves(documents, random):
    first = random.random(len(documents)) < 0.5
    return [
        [
            line
            for document, side in zip(documents, first, strict=True)
            if side == which
            for line in document
        ]
        for which in (True, False)
    ]


def nulls(data):
    kv, reviews = wikipedia(data), [[text] for text in read_reviews(data)[0]]
    header("Random halves of", "Words tested", "Words found, in each of ten runs")
    for name, documents in [("Reviews", reviews), ("Wikipedia", articles(data))]:
        found = [kv.shifted_words(*halves(documents, np.random.default_rng(s))) for s in range(10)]
        row(name, f"{found[0].tested:,}", ", ".join(str(len(each)) for each in found))


def plant(lines, spare, donors, share, random):
    """Replace a share of each word's sentences by `spare` ones of its donor, renamed."""
    places, sources = defaultdict(list), defaultdict(list)
    for found, some, wanted in [(places, lines, set(donors)), (sources, spare, {*donors.values()})]:
        for number, line in enumerate(some):
            for word in wanted.intersection(line):
                found[word].append(number)
    planted = list(lines)
    for word, donor in donors.items():
        chosen = random.permutation(places[word])[: round(share * len(places[word]))]
        for number, source in zip(chosen, random.permutation(sources[donor]), strict=False):
            planted[number] = [word if token == donor else token for token in spare[source]]
    return planted


def power(data):
    """Shifts are planted among the 5,000 commonest words. Each donor is about as common."""
    kv, random = wikipedia(data), np.random.default_rng(0)
    first, second = halves(articles(data), random)
    spare = list(itertools.chain.from_iterable(articles(data, 2)))
    counts = [Counter(itertools.chain.from_iterable(half)) for half in (first, second)]
    common = [word for word, _ in (counts[0] & counts[1]).most_common() if word in kv][:5000]
    donors = {common[i + 1]: common[i] for i in 2 * random.choice(range(50, 2500), 100, False)}
    least, pool = min(each[common[-1]] for each in counts), set(common)
    bands = np.searchsorted([150, 400], [counts[1][word] for word in donors], "right")
    sizes = np.bincount(bands, minlength=3)
    names = zip(["Under 150", "150 to 400", "More"], sizes, strict=True)
    header("Share replaced", "In the top 100", *(f"{a} ({n} words)" for a, n in names), "Others")
    for share in (0.1, 0.25, 0.5, 1):
        report = kv.shifted_words(plant(second, spare, donors, share, random), first, least, fdr=1)
        ranked = [each for each in report if each.word in pool]
        found = {each.word for each in ranked if each.q_value <= 0.05}
        hits = np.bincount(bands, [word in found for word in donors], 3) / sizes
        top = len({each.word for each in ranked[:100]} & donors.keys())
        row(share, top, *(f"{each:.0%}" for each in hits), len(found - donors.keys()))


def speed(data):
    kv, random = wikipedia(data), np.random.default_rng(0)
    with open(data.shards(7), encoding="utf-8") as file:
        lines = file.readlines()
    texts = [line for line in lines if " first " in line][:10_000]
    by = {
        "group": random.integers(2, size=len(texts)).astype(str),
        "year": random.random(len(texts)),
    }
    paths = [data.work / f"half-{number}.txt" for number in range(2)]
    for path, some in zip(paths, (lines[: len(lines) // 2], lines[len(lines) // 2 :]), strict=True):
        path.write_text("".join(some), encoding="utf-8")
    kv.compare_usage("first", texts[:99], np.arange(99) % 2)
    kv.shifted_words(data.head(100_000))
    header("Operation", "Seconds")
    seconds, report = timed(kv.compare_usage, "first", texts, by)
    row(f"compare_usage, {report.occurrences:,} occurrences, 1,000 permutations", f"{seconds:.1f}")
    row("shifted_words, two halves of a shard", f"{timed(kv.shifted_words, *paths)[0]:.1f}")
    row(
        "shifted_words, a shard against the model",
        f"{timed(kv.shifted_words, data.shards(7))[0]:.1f}",
    )


def adapt(data, split="test"):
    base = wikipedia(data)
    splits = [
        [read_tagged(data.folder / "ner" / n / f"{s}.tsv.xz") for s in ("train", "devel", "test")]
        for n in SETS
    ]
    kv = copy.copy(base)
    print(kv.adapt([line for each in splits for lines, _ in each for line in lines]))
    header("Word", "Neighbours before", "After")
    for word in ("culture", "vector", "primer"):
        row(
            word, *(", ".join(w for w, _ in each.most_similar(word, topn=5)) for each in (base, kv))
        )
    header("Entity F1", "add_unknown_words", "adapt", "Gain")
    for name, ((train, labels), *others) in zip(SETS, splits, strict=True):
        (test, truth), results = others[split == "test"], []
        index = {word: i for i, word in enumerate(dict.fromkeys(itertools.chain(*train, *test)))}
        for method in ("add_unknown_words", "adapt"):
            getattr(kv := copy.copy(base), method)(train + test, min_count=1)
            zero = np.zeros(kv.vector_size, np.float32)
            table = unit(np.array([*(kv[w] if w in kv else zero for w in index), zero]))
            results.append(
                tag(
                    table,
                    windows(train, index),
                    np.concatenate(labels),
                    windows(test, index),
                    truth,
                )
            )
        row(
            name,
            *map(f1, results),
            interval(lambda i, r=results: f1(r[1][i]) - f1(r[0][i]), len(test)),
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (alarms, nulls, power, speed, adapt)}
    data, options = parse(__doc__, parts, split={"default": "test", "choices": ["devel", "test"]})
    warnings.filterwarnings("ignore", "Stochastic Optimizer")
    for name in options.only:
        parts[name](data, *[options.split] * (name == "adapt"))
