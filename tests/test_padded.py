"""The loops over padded rows agree with numpy, however the runs fall across their steps of four."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gensim_fewshot._util.padded import padded, run_dots, run_sums
from gensim_fewshot.corpus.chunks import offsets


@given(
    st.lists(st.integers(0, 11), max_size=6),
    st.integers(1, 40),
    st.sampled_from([np.float32, np.int8]),
)
def test_sums_and_dots_over_runs_match_numpy(lengths, width, dtype):
    random, bounds = np.random.default_rng(0), offsets(np.array(lengths, int))
    table = random.integers(-128, 128, (9, width)).astype(dtype)
    rows = random.integers(9, size=bounds[-1], dtype=np.uint32)
    weights = random.integers(-9, 9, len(rows)).astype(np.float32)
    owners = np.arange(len(lengths)).repeat(lengths)

    expected = np.zeros((len(lengths), width), np.float32)
    np.add.at(expected, owners, weights[:, None] * table[rows])
    sums = run_sums(padded(table, dtype), rows, bounds, weights)
    np.testing.assert_array_equal(sums, padded(expected))

    vectors = random.integers(-9, 9, expected.shape).astype(np.float32)
    dots = run_dots(padded(table, dtype), rows, bounds, vectors)
    np.testing.assert_array_equal(dots, (table[rows] * vectors[owners]).sum(axis=1))
