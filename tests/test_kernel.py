"""The kernel against the numpy reference, and the reference against numerical gradients."""

from itertools import product

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st

from gensim_fewshot.corpus.chunks import Chunk, hash_words
from gensim_fewshot.training import cues
from gensim_fewshot.training.epoch import Worker
from gensim_fewshot.training.kernel import SHARED_STEPS, Rules
from gensim_fewshot.training.plan import Tree
from gensim_fewshot.training.sampling import alias_table, has_long_tail, keep_thresholds
from gensim_fewshot.training.schedule import JOB, Schedule
from gensim_fewshot.training.tables import Weights

WORDS, ALPHA = 40, 0.05
TOGETHER = {0.025: 12, ALPHA: 6, 0.2: 1}  # the inputs of a step, by rate
NO_TREE = Tree(np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0, np.int8))
HASHES = hash_words(range(WORDS))


def rules(**changes):
    return Rules(
        cbow=False,
        cbow_mean=True,
        window=3,
        shrink_windows=False,
        in_turn=True,
        negative=5,
        cue_weight=0.5,
        compute_loss=True,
        keep=keep_thresholds(np.ones(WORDS), 0),
        locks=np.ones(WORDS, np.float32),
        noise=alias_table(np.ones(WORDS)),
        tree=NO_TREE,
        cues=cues.index_cues(cues.empty_table(1), HASHES, np.ones(WORDS), 1, np.zeros(0)),
    )._replace(**changes)


def run(sentence, size, kind, settings, outputs=WORDS, hot=0, alpha=ALPHA):
    """Train one sentence. Return the matrices before and after, the blocks, and the loss."""
    random = np.random.default_rng(size)
    before = [random.normal(0, size**-0.25, (rows, size)) for rows in (WORDS, outputs)]
    weights = [Weights(np.zeros((0, 1)), range(0), 1) for _ in range(4)]
    weights[0], weights[kind] = (Weights(each, range(hot), 1) for each in before)
    worker = Worker(0, weights, settings, Schedule(1))
    worker.warm_up = 0
    chunk = Chunk(np.array(sentence, np.int32), np.array([0, len(sentence)]))
    kept, loss = worker.train(chunk, (alpha, alpha), 7)
    plan = worker.scratch.plan
    blocks = [
        [(plan.picks[b], plan.rates[b]) for b in range(plan.starts[i], plan.starts[i + 1])]
        for i in range(kept)
    ]
    return before, (weights[0].matrix, weights[kind].matrix), blocks, loss


def batches(items, size):
    return [items[start : start + size] for start in range(0, len(items), size)]


def replay(before, sentence, blocks, settings, alpha=ALPHA):
    together = TOGETHER[alpha]
    loss, words = 0, [word for word in sentence if word >= 0]
    for i, own in enumerate(blocks):
        left, right = words[max(i - settings.window, 0) : i], words[i + 1 : i + 1 + settings.window]
        window = left[1:] + left[:1] + right  # the kernel's order
        if window and settings.cbow:
            loss += reference.cbow(*before, window, own, settings.locks, settings.cbow_mean)
        for share in batches(window, SHARED_STEPS * together) if not settings.cbow else []:
            for (picks, rates), part in product(own, batches(share, together)):
                loss += reference.skip_gram(
                    *before, part, picks, rates, settings.locks, settings.in_turn
                )
    return loss / alpha


def test_reference_step_descends_the_loss():
    random = np.random.default_rng(0)
    inputs, outputs = random.normal(size=(3, 5)), random.normal(size=(4, 5))
    rates = np.array([0.5, -0.5, -1.5, 0])
    small, moved = 1e-7, (inputs.copy(), outputs.copy())
    reference.skip_gram(*moved, [0, 1, 2], [0, 1, 2, 3], small * rates, np.ones(3))
    for after, side in zip(moved, (inputs, outputs), strict=True):
        slope = reference.numerical_gradient(lambda: reference.loss(inputs, outputs, rates), side)
        np.testing.assert_allclose((after - side) / small, -slope, atol=1e-5)


@pytest.mark.parametrize("mean", [True, False])
def test_reference_cbow_follows_the_gradient(mean):
    """As in gensim, the mean's inputs each get the whole error, and the sum's a share of it."""
    random = np.random.default_rng(0)
    vectors, outputs = random.normal(size=(3, 5)), random.normal(size=(2, 5))
    rates, pool = np.array([0.1, -0.1]), np.mean if mean else np.sum
    slope = reference.numerical_gradient(
        lambda: reference.loss(pool(vectors, axis=0)[None], outputs, rates), vectors
    )
    moved = vectors.copy()
    reference.cbow(moved, outputs.copy(), [0, 1, 2], [([0, 1], rates)], np.ones(3), mean)
    np.testing.assert_allclose(moved - vectors, -slope * (3 if mean else 1 / 3), atol=1e-7)


@given(
    size=st.sampled_from([1, 7, 16, 17, 100, 300]),
    negative=st.sampled_from([1, 5, 6, 15]),
    window=st.sampled_from([1, 3, 6]),
    cbow=st.booleans(),
    mean=st.booleans(),
    order=st.permutations(range(WORDS)),
)
def test_negative_sampling_matches_the_reference(size, negative, window, cbow, mean, order):
    sentence = [*order[:10], -1, *order[10:22]]
    locks = np.resize(np.float32([1, 0, 0.5]), WORDS)
    settings = rules(negative=negative, window=window, cbow=cbow, cbow_mean=mean, locks=locks)
    before, after, blocks, loss = run(sentence, size, 1, settings)
    assert loss == pytest.approx(replay(before, sentence, blocks, settings), rel=1e-3)
    np.testing.assert_allclose(after, before, atol=3e-4)
    for word, own in zip(order, blocks, strict=False):
        picks, rates = np.concatenate(own, axis=1)
        assert (picks[0], rates[0]) == (word, pytest.approx(ALPHA))
        noise = np.where(picks[1 : negative + 1] == word, 0, -ALPHA)
        np.testing.assert_allclose(rates[1:], np.pad(noise, (0, len(rates) - 1 - negative)))


@pytest.mark.parametrize("alpha", TOGETHER)
@pytest.mark.parametrize("negative", [1, 7])
@pytest.mark.parametrize("in_turn", [False, True])
def test_wide_windows_with_repeats_match_the_reference(alpha, negative, in_turn):
    """All the noise is one word, so that the last draws stand for the earlier ones too."""
    sentence = np.random.default_rng(0).integers(12, size=30).tolist()
    settings = rules(
        window=20, in_turn=in_turn, negative=negative, noise=alias_table(np.eye(WORDS)[3])
    )
    before, after, blocks, loss = run(sentence, 4, 1, settings, alpha=alpha)
    assert loss == pytest.approx(replay(before, sentence, blocks, settings, alpha), rel=1e-3)
    np.testing.assert_allclose(after, before, atol=1e-3)


@pytest.mark.parametrize(("alpha", "draws"), [(0.025, 1), (ALPHA, 2), (0.2, 10)])
def test_a_higher_rate_shares_negatives_among_fewer_inputs(alpha, draws):
    outputs, sentence = 100_000, list(range(21))
    settings = rules(window=20, negative=1, noise=alias_table(np.ones(outputs)))
    before, after, _, _ = run(sentence, 4, 1, settings, outputs, alpha=alpha)
    moved = (after[1] != before[1].astype(np.float32)).any(axis=1)
    assert moved[WORDS:].sum() == pytest.approx(draws * len(sentence), rel=0.1)


def last_rate(schedule, number, length, alphas):
    """The rate at which a worker ends a chunk."""
    weights = [Weights(np.zeros((rows, 4)), range(0), 2) for rows in (WORDS, WORDS, 0, 0)]
    worker = Worker(number, weights, rules(), schedule)
    worker.train(Chunk(np.zeros(length, np.int32), np.array([0, length])), alphas, 7)
    return worker.scratch.plan.rates[0, 0]


@pytest.mark.parametrize(("jobs", "last"), [(0.1, 0.04), (1, 0.04), (4, 0.01)])
def test_the_rate_is_held_through_a_job(jobs, last):
    assert last_rate(Schedule(1), 0, int(jobs * JOB), (0.04, 0.0)) == pytest.approx(last)


def test_a_late_chunk_trains_at_the_rate_that_the_others_have_reached():
    schedule = Schedule(2)
    last_rate(schedule, 1, 100, (0.03, 0.01))
    assert last_rate(schedule, 0, 100, (0.04, 0.03)) == pytest.approx(0.02)
    schedule.restart()
    assert last_rate(schedule, 0, 100, (0.04, 0.03)) == pytest.approx(0.04)


@pytest.mark.parametrize("cbow", [False, True])
def test_hierarchical_softmax_matches_the_reference(cbow):
    random = np.random.default_rng(0)
    nodes = np.array([random.permutation(WORDS)[:8] for _ in range(WORDS)], np.int32)
    codes = random.integers(2, size=nodes.shape, dtype=np.int8)
    settings = rules(cbow=cbow, tree=Tree(8 * np.arange(WORDS + 1), nodes.ravel(), codes.ravel()))
    sentence = list(range(12))
    before, after, _, loss = run(sentence, 20, 2, settings)
    rates = ALPHA * (1 - 2 * codes)
    blocks = [[(nodes[w, :6], rates[w, :6]), (nodes[w, 6:], rates[w, 6:])] for w in sentence]
    assert loss == pytest.approx(replay(before, sentence, blocks, settings), rel=1e-3)
    np.testing.assert_allclose(after, before, atol=1e-4)


def count_cues(sentences, buckets=10**6):
    ids = np.concatenate(sentences * cues.MIN_COUNT, dtype=np.int32)
    bounds = np.cumsum([0, *map(len, sentences * cues.MIN_COUNT)])
    return cues.grow_table(cues.empty_table(20), [Chunk(ids, bounds)], HASHES, buckets)


def test_cues_are_positional_and_stay_within_sentences():
    assert len(count_cues([[1, 2, 3]]).bins) == 6  # four neighbours and two pairs
    assert len(count_cues([[1], [2], [3]]).bins) == 0
    assert len(count_cues([[1, 2], [2, 1]]).bins) == 4  # each word, on each side
    assert len(count_cues([[1, -1, 2]]).bins) == 0  # an unknown word keeps its place
    assert len(count_cues([[1, 2, 3]], buckets=1).bins) == 1


@pytest.mark.parametrize("cbow", [False, True])
def test_cues_match_the_reference_and_ignore_subsampling(cbow, monkeypatch):
    monkeypatch.setattr(cues, "SAMPLE", 0)
    monkeypatch.setattr(cues, "TARGET_SAMPLE", 0)
    sentence = [0, 1, 2, 3, 4]
    table = count_cues([sentence])
    keep = np.where(np.arange(WORDS) == 2, 2**32 - 1, 0).astype(np.uint32)
    settings = rules(
        cbow=cbow,
        keep=keep,
        cues=cues.index_cues(table, HASHES, np.ones(WORDS), 10**6, table.counts**0.75),
    )
    before, after, [[(picks, rates)]], _ = run(sentence, 20, 3, settings, len(table.bins))
    assert len(set(picks[:4])) == 4
    np.testing.assert_allclose(rates, ALPHA * 0.5 * np.array([1, 1, 1, 1, -10, -10]), rtol=1e-6)
    reference.skip_gram(*before, [2], picks, rates, settings.locks)
    for ours, expected in zip(after, before, strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-4)


def test_private_copies_of_hot_rows_are_merged_back():
    _, shared, _, _ = run(list(range(30)), 20, 1, rules())
    _, copied, _, _ = run(list(range(30)), 20, 1, rules(), hot=10)
    np.testing.assert_allclose(copied, shared, atol=1e-6)


@given(st.lists(st.floats(0, 1e6), min_size=1, max_size=50).filter(lambda w: sum(w) > 1e-3))
def test_alias_table_gives_each_item_its_share(weights):
    table = alias_table(np.array(weights))
    stay = table[:, 0] / (2**32 - 1)
    shares = (stay + np.bincount(table[:, 1], 1 - stay, len(weights))) / len(weights)
    np.testing.assert_allclose(shares, np.array(weights) / sum(weights), atol=1e-6)


def test_only_a_long_text_has_a_long_tail():
    zipf = 10**6 // np.arange(1, 100_000)
    assert has_long_tail(zipf) and not has_long_tail(zipf + 100)  # each node starts some walks
    assert not has_long_tail(np.full(1000, 8))
