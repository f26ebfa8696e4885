"""New items in click data: whether an added item finds its neighbours, and is found by them."""

import lzma
from collections import defaultdict
from itertools import pairwise

import numpy as np
from common import PLAIN, header, parse, row, unit

from gensim_fewshot import Word2Vec
from gensim_fewshot._util.linalg import nearest
from gensim_fewshot.evaluation.datasets import guess_with

FILES = {"clicks": "diginetica.txt.xz", "reviews": "amazon-video.txt.xz"}
SETTINGS = {"sg": 1, "vector_size": 64, "epochs": 20, "min_count": 3, "workers": 1}
HIDDEN, SHOWN, TOP = 400, 5, 20


class Items:
    """Hides some items, with every sequence that has one."""

    def __init__(self, data, name, seed):
        with lzma.open(data.folder / "items" / FILES[name], "rt") as file:
            sequences = [line.split() for line in file]
        homes = defaultdict(list)
        for sequence in sequences:
            for item in dict.fromkeys(sequence):
                homes[item].append(sequence)
        pool = [item for item in homes if 15 <= len(homes[item]) <= 60]
        hidden = np.random.default_rng(seed).choice(pool, HIDDEN, replace=False).tolist()
        self.homes = {item: homes[item] for item in hidden}
        self.training = [each for each in sequences if not any(i in self.homes for i in each)]

    def examples(self, shots):
        return [(item, each[:shots]) for item, each in self.homes.items()]

    def scores(self, kv, guesses):
        """Onward, inward and presence."""
        known = len(kv)
        units = unit(np.vstack([kv.vectors, guesses]))
        rows = kv.key_to_index | {item: known + i for i, item in enumerate(self.homes)}
        near = nearest(units, units, TOP + 1)[0][:, 1:]
        onward, inward = [], []
        for item, sequences in self.homes.items():
            for first, second in (pair for each in sequences[SHOWN:] for pair in pairwise(each)):
                if first == item and second in kv:
                    onward.append(rows[second] in near[rows[first]])
                if second == item and first in kv:
                    inward.append(rows[second] in near[rows[first]])
        presence = np.mean(near[:known] >= known) / (HIDDEN / len(units))
        return np.mean(onward), np.mean(inward), presence


def mean_of_known(kv, examples):
    return [
        sum((kv.get_vector(i, norm=True) for s in sequences for i in s if i in kv), 0 * kv[0])
        for _, sequences in examples
    ]


def compare(items, seed):
    """Scores by method and number of sequences."""
    kv = Word2Vec(items.training, seed=seed, **SETTINGS).wv
    plain = Word2Vec(items.training, seed=seed, **SETTINGS, **PLAIN).wv
    scores = {}
    for shots in (1, SHOWN):
        examples = items.examples(shots)
        scores["Mean", shots] = items.scores(kv, mean_of_known(kv, examples))
        scores["Default", shots] = items.scores(kv, guess_with(kv, "learned", True)(examples))
        guesses = guess_with(plain, "learned", True)(examples)
        scores["Default with no fit", shots] = items.scores(plain, guesses)
    return scores


if __name__ == "__main__":
    data, options = parse(__doc__, FILES)
    for name in options.only:
        runs = [compare(Items(data, name, seed), seed) for seed in (1, 2, 3)]
        header(name.capitalize(), "Sequences", "Onward", "Inward", "Presence")
        for key in runs[0]:
            row(*key, *np.mean([run[key] for run in runs], axis=0))
