"""Words that training saw twice or never, beside gensim's FastText on the same text."""

import copy
import lzma
from collections import Counter, defaultdict

import gensim
import numpy as np
from common import WORKERS, header, interval, parse, row, timed, unit
from scipy.stats import spearmanr

from gensim_fewshot import Word2Vec
from gensim_fewshot._util.linalg import count_ahead
from gensim_fewshot.evaluation.datasets import guess_with

SETTINGS = {"sg": 1, "workers": WORKERS}


def novels(data, tokens=None):
    """The German text, or about its first so many tokens."""
    sentences, size = [], 0
    with lzma.open(data.folder / "german" / "novels.txt.xz", "rt", encoding="utf-8") as file:
        while size < (tokens or np.inf) and (line := file.readline()):
            sentences.append(line)
            size += len(line.split())
    return sentences


def count(sentences):
    return Counter(word for line in sentences for word in line.split())


def rename(path, sentences, words, random, kept=None):
    """Write the text with digits for `words`, but for the occurrences numbered in kept[word].

    Returns the aliases, and the sentences in which each word still has its own name.
    """
    numbers = 10**9 + random.choice(9 * 10**9, len(words), replace=False)
    aliases, seen = dict(zip(words, map(str, numbers), strict=True)), Counter()
    examples = defaultdict(list)
    with open(path, "w", encoding="utf-8") as file:
        for tokens in map(str.split, sentences):
            for i, word in enumerate(tokens):
                if word in aliases:
                    if seen[word] in (kept or {}).get(word, ()):
                        examples[word].append(tokens)
                    else:
                        tokens[i] = aliases[word]
                    seen[word] += 1
            print(*tokens, file=file)
    return aliases, examples


def fasttext(path):
    """Kept between runs."""
    if not (saved := path.with_suffix(".fasttext")).exists():
        gensim.models.FastText(corpus_file=str(path), **SETTINGS).wv.save(str(saved))
    return gensim.models.KeyedVectors.load(str(saved), mmap="r")


class Aliased:
    """Each word's alias gets its true vector. Half of the words keep two occurrences."""

    def __init__(self, path, sentences, seed=0):
        counts, random = count(sentences), np.random.default_rng(seed)
        pool = [w for w in counts if 40 <= counts[w] <= 400 and len(w) >= 5 and w.isalpha()]
        words = random.permutation(pool)[:1200].tolist()
        self.path, self.twice, self.unseen = path, words[::2], words[1::2]
        kept = {w: set(random.choice(counts[w], 2, replace=False)) for w in self.twice}
        self.aliases, self.examples = rename(path, sentences, words, random, kept)

    def mrr(self, kv, words, guesses):
        """Of the aliases, among words seen 25 times or more. A refusal gets the worst rank."""
        rivals = unit(kv.vectors[kv.expandos["count"] >= 25])
        truths = unit(kv[[self.aliases[word] for word in words]])
        return np.mean(1 / (1 + count_ahead(unit(guesses), truths, rivals)))


def spell(kv, words):
    """As `infer_nonce(word)`, with zeros where that would refuse."""
    return guess_with(kv, "learned", True)([(word, None) for word in words])


def aliased(data):
    header("German tokens", "Model", "Unseen", "Seen twice", "Refused")
    for label, tokens in [("9.3M", None), ("1M", 10**6)]:
        task = Aliased(data.work / f"aliased-{label}.txt", novels(data, tokens))

        def report(name, kv, unseen, twice, task=task, label=label):
            scores = task.mrr(kv, task.unseen, unseen), task.mrr(kv, task.twice, twice)
            row(label, name, *scores, np.mean(~unseen.any(axis=1)))

        kv = fasttext(task.path)
        report("FastText", kv, kv[task.unseen], kv[task.twice])
        kv = Word2Vec(corpus_file=task.path, **SETTINGS).wv
        twice = guess_with(kv, "learned", True)([(w, task.examples[w]) for w in task.twice])
        report("Default, add_nonce", kv, spell(kv, task.unseen), twice)
        kv = Word2Vec(corpus_file=task.path, min_count=1, **SETTINGS).wv
        kv.refit_rare(task.path)
        report("min_count=1, refit_rare", kv, spell(kv, task.unseen), kv[task.twice])


class Rated:
    """The rarer word of each pair is guessed. The other has its true vector, under any alias."""

    def __init__(self, path, sentences, sets):
        counts, self.path = count(sentences), path
        self.sets = {}
        for name, pairs in sets.items():
            pairs = [(*sorted((a, b), key=counts.__getitem__), rating) for a, b, rating in pairs]
            self.sets[name] = [p for p in pairs if counts[p[1]] >= 5 and p[0] != p[1]]
        hidden = sorted({pair[0] for pairs in self.sets.values() for pair in pairs})
        self.aliases, _ = rename(path, sentences, hidden, np.random.default_rng(0))

    def cosines(self, kv, name, guesses):
        """A refusal says nothing, and so gets the median."""
        others = kv[[self.aliases.get(pair[1], pair[1]) for pair in self.sets[name]]]
        found, answered = (unit(guesses) * unit(others)).sum(axis=1), guesses.any(axis=1)
        return np.where(answered, found, np.median(found[answered]))


def german_pairs(data, name):
    lines = (data.folder / "german" / name).read_text(encoding="utf-8").splitlines()
    return [(a, b, float(rating)) for a, b, rating in (line.split("\t") for line in lines)]


def rated_tasks(data):
    with open(data.shards(0), encoding="utf-8") as file:
        english = list(file)
    sets = {"Rare Words": data.pairs("RW-STANFORD.tsv")}
    yield Rated(data.work / "rated-english.txt", english, sets)
    files = {"German SimLex": "simlex.tsv", "German WordSim": "wordsim.tsv"}
    sets = {name: german_pairs(data, file) for name, file in files.items()}
    yield Rated(data.work / "rated-german.txt", novels(data), sets)


def ratings(data):
    header("Pairs", "FastText", "Ours", "Lead", "Refused")
    for task in rated_tasks(data):
        peer, kv = fasttext(task.path), Word2Vec(corpus_file=task.path, **SETTINGS).wv
        for name, pairs in task.sets.items():
            words, rated = [p[0] for p in pairs], np.array([p[2] for p in pairs])
            guesses = spell(kv, words)
            both = task.cosines(peer, name, peer[words]), task.cosines(kv, name, guesses)

            def scores(i, both=both, rated=rated):
                return [spearmanr(each[i], rated[i]).statistic for each in both]

            lead = interval(lambda i, scores=scores: np.diff(scores(i))[0], len(pairs), 500)
            refused = np.mean(~guesses.any(axis=1))
            row(f"{name} ({len(pairs)})", *scores(slice(None)), lead, refused)


def speed(data):
    header("Operation", "Seconds")
    small = Word2Vec(corpus_file=data.head(500_000), min_count=1, **SETTINGS).wv  # compiles
    small.refit_rare(data.head(500_000))
    seconds, model = timed(Word2Vec, corpus_file=data.shards(0), min_count=1, **SETTINGS)
    kv = copy.deepcopy(model.wv)
    seconds += timed(model.wv.refit_rare, data.shards(0))[0]
    row("Default training and refit_rare", f"{seconds:.1f}")
    seconds, _ = timed(gensim.models.FastText, corpus_file=data.shards(0), **SETTINGS)
    row("FastText's training", f"{seconds:.1f}")
    kv.fewshot_parts = {}
    row(f"The first guess among {len(kv):,} unfitted words", f"{timed(spell, kv, ['a'])[0]:.1f}")
    with open(data.shards(7), encoding="utf-8") as file:
        words = [word for word in count(file) if word not in kv]
    words = [w for w, guess in zip(words, spell(kv, words), strict=True) if guess.any()][:20_000]
    row(f"add_nonces, {len(words):,} words", f"{timed(kv.add_nonces, words)[0]:.2f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (aliased, ratings, speed)}
    data, options = parse(__doc__, parts)
    for name in options.only:
        parts[name](data)
