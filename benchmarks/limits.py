"""How near the skip-gram kernel comes to one core's arithmetic and memory limits."""

import numpy as np
from common import PLAIN, header, parse, row, timed

from gensim_fewshot import Word2Vec
from gensim_fewshot._util.jit import kernel
from gensim_fewshot._util.padded import aligned_zeros
from gensim_fewshot._util.simd import LANES, load, store
from gensim_fewshot.corpus.encoded import EncodedCorpus


@kernel
def multiply_add(matrix, rounds):
    """Twelve independent chains in registers, which is enough to hide their latency."""
    x = load(matrix, 12, 0)
    a, b, c, d = load(matrix, 0, 0), load(matrix, 1, 0), load(matrix, 2, 0), load(matrix, 3, 0)
    e, f, g, h = load(matrix, 4, 0), load(matrix, 5, 0), load(matrix, 6, 0), load(matrix, 7, 0)
    i, j, k, m = load(matrix, 8, 0), load(matrix, 9, 0), load(matrix, 10, 0), load(matrix, 11, 0)
    for _ in range(rounds):
        a, b, c, d, e, f = a * x + x, b * x + x, c * x + x, d * x + x, e * x + x, f * x + x
        g, h, i, j, k, m = g * x + x, h * x + x, i * x + x, j * x + x, k * x + x, m * x + x
    store(matrix, 0, 0, a + b + c + d + e + f + g + h + i + j + k + m)


def mean_window(text, keep):
    """The inputs of an average step, by subsampling the text as the kernel does."""
    random, inputs, steps = np.random.default_rng(0), 0, 0
    for ids, bounds in text.chunks():
        kept = random.random(len(ids)) < keep[ids]
        lengths = np.add.reduceat(kept.astype(int), bounds[:-1])
        before = np.concatenate([np.arange(length) for length in lengths])
        after, radius = np.repeat(lengths, lengths) - 1 - before, random.integers(1, 6, len(before))
        inputs += np.minimum(before, radius).sum() + np.minimum(after, radius).sum()
        steps += len(before)
    return inputs / steps


if __name__ == "__main__":
    data, _ = parse(__doc__)
    multiply_add(matrix := aligned_zeros(13, LANES), 1)
    peak = 2 * 12 * LANES * 10**8 / timed(multiply_add, matrix, 10**8)[0] / 1e9
    block = np.ones(10**8, np.float32)
    bandwidth = 2 * block.nbytes / timed(np.add, block, 1, out=block)[0] / 1e9
    print(
        f"One core: {peak:.0f} GFLOP/s in registers; {bandwidth:.0f} GB/s to read and write memory"
    )

    Word2Vec(corpus_file=data.head(100_000), **PLAIN)
    text = EncodedCorpus(data.shards(0))
    header(
        "Dimensions", "Words", "ns a step", "Inputs a step", "GFLOP/s", "Of peak", "New rows, GB/s"
    )
    for size, words in [(100, None), (100, 500), (300, None)]:
        settings = {
            "sg": 1,
            "workers": 1,
            "epochs": 2,
            "vector_size": size,
            "max_final_vocab": words,
        }
        model = Word2Vec(**settings, **PLAIN)
        model.build_vocab(corpus_file=data.shards(0))
        steps, _ = model.train(corpus_file=data.shards(0), total_words=text.tokens, epochs=2)
        chances = dict(
            zip(model.wv.index_to_key, model.wv.expandos["sample_int"] / 2**32, strict=True)
        )
        inputs = mean_window(text, np.array([chances.get(word, 0) for word in text.words]))
        nanoseconds, width = 1e9 * model.total_train_time / steps, -(-size // LANES) * LANES
        # Three products of the inputs with six outputs. A step brings in one input, one output and
        # an eighth of its five negatives, each read and written.
        flops, traffic = (
            3 * 2 * inputs * 6 * width / nanoseconds,
            2 * 2.625 * 4 * width / nanoseconds,
        )
        cells = (
            f"{nanoseconds:.0f}",
            f"{inputs:.1f}",
            f"{flops:.0f}",
            f"{flops / peak:.0%}",
            f"{traffic:.0f}",
        )
        row(size, f"{len(model.wv):,}", *cells)
