"""Weigh a word's relatives, by a small network that the vocabulary itself teaches.

It is fitted by least squares, and the weights sum to less than 1. The length of the result is
therefore the cosine to the true vector that can be expected.
"""

from collections.abc import Sequence

import numpy as np

from ..._util.jit import Array
from ..._util.linalg import dots_at, unit
from ...corpus.chunks import offsets, spans
from .. import network
from ..network import Weights
from .letters import is_word, spelling_of
from .rules import Relatives, Rules, total

_TEACHERS = 4_000
_DROPPED = 0.3  # of the words in a batch, which lose their closest relatives
_TYPOS = 8  # for so many of those, a common word is mistyped
_HIDDEN, _BATCH = 24, 96
# The log odds of a relative before any learning. A tiny vocabulary is left with these, and one
# without phrases with the last.
_START = {"constant": -5, "reliability": 1, "likeness": 2, "stem of word": 2, "same": 5, "part": 4}


def table(relatives: Relatives, names: Sequence[str]) -> Array:
    return np.array([relatives.features[name] for name in names], np.float32).T


def weigh(weights: Weights, inputs: Array, owners: Array) -> tuple[Array, Array, Array]:
    """Each relative's weight, the factor on its rule's change, and the network's hidden layer."""
    outputs, hidden = network.forward(weights, inputs)
    odds = np.exp(np.clip(outputs[:, 0], -30, 30))
    shares = odds / (1 + np.bincount(owners, odds)[owners])
    return shares.astype(np.float32), 1 + outputs[:, 1], hidden


def learn(rules: Rules) -> tuple[Weights, tuple[str, ...]]:
    """From well-trained words, but not the commonest, which are irregular. Names the inputs."""
    space, random = rules.space, np.random.default_rng(1)
    rows = space.trained[len(space.trained) // 100 : max(len(space.sound), 2_000)]
    rows = own = random.permutation(rows)[:_TEACHERS]
    words = [space.words[row] for row in rows.tolist()]
    # A vocabulary has few typos, but unknown words have many, and mostly of common words.
    common = random.permutation(space.head[:_TEACHERS])[: len(rows) // _TYPOS].tolist()
    common = [row for row in common if is_word(spelling_of(space.words[row]))]
    words += [_mistype(space.words[row], random) for row in common]
    rows, own = np.array([*rows, *common]), np.array([*own, *[-1] * len(common)])
    relatives = rules.relatives(words, own)
    inputs = table(relatives, names := tuple(relatives.features))
    truths = unit(space.crowd.overall.apart(space.rows(rows)))
    direct = np.array([(_START.get(name, 0), 0) for name in names], np.float32)
    weights = network.new_layers(direct, _HIDDEN, 0.3, random)
    weights["inner"][~inputs.any(axis=0)] = 0  # they would stay noise
    sizes = np.bincount(relatives.owners, minlength=len(rows))
    starts, related = offsets(sizes), np.flatnonzero(sizes)
    distant = relatives.features["stem of word"] < 0.7
    steps = min(len(related) // 2, 40 + len(related) // 12)
    adam = network.Adam(weights, dict.fromkeys(weights, 0.02), steps)
    for _ in range(steps):
        batch = random.choice(related, _BATCH)
        picks, owners = spans(starts[batch], sizes[batch]), np.arange(_BATCH).repeat(sizes[batch])
        # Unknown words have fewer close relatives, so some of these lose theirs.
        kept = (random.random(_BATCH) > _DROPPED)[owners] | distant[picks]
        picks, owners = picks[kept], owners[kept]
        shares, factors, hidden = weigh(weights, some := inputs[picks], owners)
        errors = total(relatives.vectors, owners, shares, _BATCH, picks) - truths[batch]
        errors += total(relatives.changes, owners, shares * factors, _BATCH, picks)
        by_change = dots_at(errors, owners, relatives.changes, picks)
        by_share = dots_at(errors, owners, relatives.vectors, picks) + factors * by_change
        by_odds = by_share - np.bincount(owners, shares * by_share)[owners].astype(np.float32)
        slopes = shares[:, None] * np.stack([by_odds, by_change], axis=1)
        adam.step(network.backward(weights, some, hidden, slopes)[0])
    return weights, names


def _mistype(word: str, random: np.random.Generator) -> str:
    """Drop, double or replace a letter, swap two, or change the case."""
    if len(word) < 5 or random.random() < 0.1:
        return word.swapcase()
    at = random.integers(1, len(word) - 2)
    first, second = word[at], word[at + 1]
    slips = [second, 2 * first + second, word[random.integers(len(word))] + second, second + first]
    return word[:at] + slips[random.integers(4) if len(word) > 5 else -1] + word[at + 2 :]
