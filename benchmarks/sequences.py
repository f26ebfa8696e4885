"""Random walks and baskets with a known structure, and how well vectors recover it."""

from functools import partial
from typing import NamedTuple

import numpy as np

NEIGHBOURS = 5
RECOMMENDED = 20


class Task(NamedTuple):
    sentences: list
    score: object  # takes the trained KeyedVectors


def nearest(wv, rows, count):
    """The nearest other rows to each of `rows`, by cosine."""
    units, found = wv.get_normed_vectors(), []
    for part in np.array_split(rows, len(rows) // 500 + 1):
        scores = units[part] @ units.T
        scores[np.arange(len(part)), part] = -np.inf
        found.append(np.argpartition(-scores, count, axis=1)[:, :count])
    return np.concatenate(found)


def purity(groups, wv):
    """The share of each item's nearest that are in its group."""
    labels = groups[[int(key) for key in wv.index_to_key]]
    return float(np.mean(labels[nearest(wv, np.arange(len(wv)), NEIGHBOURS)] == labels[:, None]))


def hit_rate(pairs, wv):
    """How often the second item of a pair is among the nearest to the first."""
    rows = np.array([[wv.key_to_index[k] for k in p] for p in pairs if p[0] in wv and p[1] in wv])
    return float(np.mean((nearest(wv, rows[:, 0], RECOMMENDED) == rows[:, 1:]).any(axis=1)))


def choose(random, odds, size):
    return random.choice(len(odds), size, p=odds / odds.sum())


def graph(nodes, groups, walks, length, inside=3, outside=2, hubs=0.0, sides=1, seed=0):
    """Uniform walks on a graph of planted communities.

    Each node links to `inside` nodes of its community and `outside` nodes of any. The n-th node is
    linked to in proportion to n ** -hubs. With two `sides`, every link crosses between them.
    """
    random = np.random.default_rng(seed)
    every = np.arange(nodes)
    group, side, odds = every % groups, every // groups % sides, (every + 1.0) ** -hubs
    links = []
    for node in every:
        allowed = odds * (side == (side[node] + 1) % sides) * (every != node)
        ends = (
            *choose(random, allowed * (group == group[node]), inside),
            *choose(random, allowed, outside),
        )
        links += [link for end in ends for link in [(node, end), (end, node)]]
    sources, targets = np.unique(links, axis=0).T
    first, degree = np.searchsorted(sources, every), np.bincount(sources)
    steps = [np.concatenate([random.permutation(nodes) for _ in range(walks)])]
    while len(steps) < length:
        steps.append(targets[first[steps[-1]] + random.integers(degree[steps[-1]])])
    return Task(np.transpose(steps).astype(str).tolist(), partial(purity, group))


def baskets(items, groups, count, length, stray=0.5, zipf=1.0, seed=0):
    """Shuffled baskets of distinct items, from one group but for a share of `stray` draws."""
    random = np.random.default_rng(seed)
    group, odds = np.arange(items) % groups, (np.arange(items) // groups + 1.0) ** -zipf
    sentences = []
    for own in random.integers(groups, size=count):
        mixed = odds * (stray / groups + (1 - stray) * (group == own))
        chosen = random.choice(items, length, replace=False, p=mixed / mixed.sum())
        sentences.append(random.permutation(chosen).astype(str).tolist())
    return Task(sentences, partial(purity, group))


def next_item(sequences, tests=5_000):
    """Hold back the last item of some real sequences, to be found from the item before it."""
    usable = [i for i, each in enumerate(sequences) if len(each) > 2 and each[-1] != each[-2]]
    held = set(np.random.default_rng(0).permutation(usable)[:tests].tolist())
    sentences = [each[:-1] if i in held else each for i, each in enumerate(sequences)]
    return Task(sentences, partial(hit_rate, [sequences[i][-2:] for i in sorted(held)]))
