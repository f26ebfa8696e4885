"""The memory's equations, and the adapter's gradients against numerical ones."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import numerical_gradient
from scipy.special import expit, log_expit, log_softmax

from gensim_fewshot._util.linalg import count_ahead, dots, nearest, unit
from gensim_fewshot.corpus.contexts import RADIUS, from_sentences
from gensim_fewshot.nonce import confidence, features, memory, network
from gensim_fewshot.nonce.parts import Part
from gensim_fewshot.nonce.space import Space
from gensim_fewshot.nonce.typical import Typical


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def space(random):
    return Space(
        range(30), {}, random.standard_normal((30, 6), np.float32), 1e-3 / np.arange(1, 31)
    )


@given(st.integers(1, 150), st.integers(1, 40))
def test_nearest_is_the_exact_top_k(size, k):
    keys = np.random.default_rng(size).standard_normal((size, 4), np.float32)
    rows, _ = nearest(keys[:3], keys, k)
    np.testing.assert_array_equal(rows, np.argsort(-keys[:3] @ keys.T)[:, :k])


@pytest.mark.parametrize("rows", [range(30), range(9), range(1, 30), [0, 2], []])
def test_a_table_holds_the_rows_that_were_asked_for(space, rows):
    rows = np.array(rows, int)
    np.testing.assert_array_equal(space.table(rows), space.vectors[rows])
    space.vectors[2, 0] = np.nan
    np.testing.assert_array_equal(space.table(rows), space.rows(rows))


def test_rivals_are_counted_across_blocks_for_each_set_of_truths(random):
    guesses, rivals = (unit(random.standard_normal((n, 6), np.float32)) for n in (300, 5_000))
    truths = unit(random.standard_normal((2, 300, 6), np.float32))
    guesses[0], guesses[1] = 0, np.nan
    expected = (guesses @ rivals.T > dots(guesses, truths)[..., None] + 1e-6).sum(axis=-1)
    expected[:, :2] = len(rivals)
    np.testing.assert_allclose(count_ahead(guesses, truths, rivals), expected, atol=1)
    np.testing.assert_allclose(count_ahead(guesses, truths[1], rivals), expected[1], atol=1)


def test_attention_and_adaptation_follow_equations_3_4_and_10(random):
    keys, query = unit(random.normal(size=(1, 3, 4))), unit(random.normal(size=(1, 4)))
    scores = dots(keys, query[:, None])
    odds = np.exp(scores / np.sqrt(4) / 0.5)
    read = odds / odds.sum() @ keys[0]
    settings = {"mix": 0.2, "adaptation_temperature": 0.5}
    part = Part("memory", {"keys": np.float32(keys[0]), "rows": np.arange(3)}, settings)
    found = memory.adapt(part, query, np.array([-1]))
    np.testing.assert_allclose(found, 0.2 * read + 0.8 * query, atol=1e-6)


def test_consistency_step_ascends_equation_5(space, random):
    relation = random.normal(size=(1, 6))
    examples, target, centre = from_sentences([[[3, -2, 4, 4]]]), np.array([7]), space.centre
    weights, vectors = space.weights[[3, 4, 4]], space.vectors.astype(float)

    def sides():
        return (weights @ vectors[[3, 4, 4]] / weights.sum() - centre)[None], vectors[
            target
        ] - centre

    slope = numerical_gradient(lambda: log_expit(dots(relation, np.subtract(*sides())))[0], vectors)
    memory._ascend(space, examples, target, memory.consistency(relation, 0, *sides()), np.ones(30))
    np.testing.assert_allclose(space.vectors - vectors, slope, atol=1e-5)


def test_writes_follow_equations_8_and_9():
    state = memory.Memory(
        np.eye(3, dtype=np.float32), np.array([10, 11, 12]), np.array([9, 5, 1]), 3, None
    )
    queries, slots = np.float32([[0, 1, 0], [0.6, 0, 0.8]]), np.array([[0], [2]])
    memory.write(state, queries, np.array([20, 21]), slots, np.array([[True], [False]]))
    np.testing.assert_allclose(state.keys, [[0.5**0.5, 0.5**0.5, 0], [0.6, 0, 0.8], [0, 0, 1]])
    assert (state.rows.tolist(), state.ages.tolist()) == ([10, 21, 12], [0, 0, 3])


def pooled(weights, words, sentence):
    """The four blocks in plain numpy, for one occurrence."""
    slot, blocks = sentence.index(-2), np.zeros((4, 6))
    for offset, word in enumerate(sentence, -slot):
        if word >= 0:
            score = weights["by_offset"][:, int(slot < 2), offset + RADIUS]
            score = score + weights["by_frequency"][:, words.bands[word]]
            vector = words.table[word, :6]
            far, near = np.exp(score + weights["by_vector"] @ vector)
            blocks += np.outer([far, near * (abs(offset) <= 5), offset == -1, offset == 1], vector)
    return blocks


def test_features_and_their_gradient_match_numpy(space, random):
    sentences = [[1, 2, -1, 3, -2, 4, 5, 6, 7, 8, 9, 10], [-2, 11, 12]]
    weights = features.new_weights(space)
    weights["by_vector"] += random.normal(0, 0.3, (2, 6))
    words, contexts = (
        features.lexicon(weights, space, np.arange(30)),
        from_sentences([sentences]),
    )
    exact = {name: value.astype(float) for name, value in weights.items()}

    def blocks():
        return unit(sum(pooled(exact, words, each) for each in sentences))

    inputs, kept = features.extract(weights, words, contexts, features.BLOCKS)
    np.testing.assert_allclose(inputs[0, :24], blocks().ravel(), atol=1e-5)
    slopes = random.standard_normal((1, 12), np.float32)
    for name, found in features.backward(weights, words, kept, slopes).items():
        expected = numerical_gradient(lambda: slopes[0] @ blocks()[:2].ravel(), exact[name])
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_network_and_contrastive_gradients(random):
    shapes = {"direct": (5, 3), "inner": (5, 4), "outer": (4, 3)}
    weights = {name: random.normal(size=shape) for name, shape in shapes.items()}
    inputs, counts = random.normal(size=(4, 5)), random.uniform(1, 9, 10)
    rivals, typical = unit(random.normal(size=(10, 3))), Typical(np.eye(3)[0], np.array([0.6]))

    def loss():
        guesses = typical.place(network.forward(weights, inputs)[0])
        odds = network.SHARPNESS / 0.8**2 * guesses @ rivals.T + np.log(counts)
        return -np.trace(log_softmax(odds, axis=1))

    guesses, hidden = network.forward(weights, inputs)
    slopes = network.contrast(guesses, rivals[: len(guesses)], rivals, counts, typical)
    found, for_inputs = network.backward(weights, inputs, hidden, slopes, 5)
    for slope, array in [(for_inputs, inputs), *((found[name], weights[name]) for name in shapes)]:
        np.testing.assert_allclose(slope, numerical_gradient(loss, array), atol=1e-4)


def test_confidence_is_calibrated_on_fresh_cases(random):
    signals = np.column_stack([np.ones(8000), random.normal(size=(8000, 3))])
    chances = expit(signals @ [-1, 2, 0, -0.5])
    coefficients = confidence.regress(signals[:4000], random.random(4000) < chances[:4000])
    assert np.abs(expit(signals[4000:] @ coefficients) - chances[4000:]).mean() < 0.02
