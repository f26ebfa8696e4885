"""The training steps in plain numpy: what the kernel must compute."""

import numpy as np
from scipy.special import expit, log_expit


def loss(inputs, outputs, rates):
    """Each output has a signed rate: positive for a true pair, negative for noise."""
    return -(np.abs(rates) * log_expit(np.sign(rates) * (inputs @ outputs.T))).sum()


def slopes(inputs, outputs, rates):
    """How fast `loss` falls with each score. From 6 on it is 0, as in gensim."""
    scores = inputs @ outputs.T
    return np.abs(rates) * ((rates > 0) - expit(scores)) * (np.abs(scores) < 6)


def skip_gram(vectors, outputs, window, picks, rates, locks, in_turn=True):
    """Score the window at once, then let its words move the picks. Returns the loss."""
    before = loss(vectors[window], outputs[picks], rates)
    moved = outputs[picks]
    for word, slope in zip(window, slopes(vectors[window], moved, rates), strict=True):
        change = slope @ (moved if in_turn else outputs[picks])
        moved += np.outer(slope, vectors[word])
        vectors[word] += change * locks[word]
    np.add.at(outputs, picks, moved - outputs[picks])
    return before


def cbow(vectors, outputs, window, blocks, locks, mean):
    """The pooled window predicts each block of picks in turn. Returns the loss."""
    pooled = vectors[window].sum(axis=0, keepdims=True) / (len(window) if mean else 1)
    moved, total = pooled.copy(), 0
    for picks, rates in blocks:
        total += skip_gram(moved, outputs, [0], picks, rates, np.ones(1))
    share = 1 if mean else 1 / len(window)
    np.add.at(vectors, window, (moved - pooled) * share * locks[window, None])
    return total


def numerical_gradient(function, array, nudge=1e-5):
    gradient = np.zeros(array.shape)
    for place in np.ndindex(array.shape):
        value = array[place]
        array[place] = value + nudge
        above = function()
        array[place] = value - nudge
        gradient[place] = (above - function()) / (2 * nudge)
        array[place] = value
    return gradient
