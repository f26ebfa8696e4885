"""Sun, Wang and Zong 2018, table 1 and figure 3: few-shot similarity, with 95% intervals."""

from dataclasses import replace

import gensim
import numpy as np
from common import header, interval, parse, row
from gensim.parsing.preprocessing import STOPWORDS
from scipy.special import expit
from tasks import Tasks, skip_gram

from gensim_fewshot.evaluation import datasets
from gensim_fewshot.model import fits
from gensim_fewshot.nonce.memory import Memory
from gensim_fewshot.nonce.parts import Fit
from gensim_fewshot.nonce.settings import Settings
from gensim_fewshot.nonce.study import Study


def each_item(function, width):
    """Make a guesser from a function of token lists in which ___ marks the word."""

    def guess(items):
        vectors = np.zeros((len(items), width), np.float32)
        for vector, (_, sentences) in zip(vectors, items, strict=True):
            lines = [sentences] if isinstance(sentences, str) else sentences
            vector[:] = function([line.split() for line in lines if "___" in line.split()])
        return vectors

    return guess


def summed(kv):
    """Lazaridou et al. 2017: the sum of the context's vectors, without stop words."""

    def add(sentences):
        return sum(kv[w] for s in sentences for w in s if w in kv and w not in STOPWORDS)

    return each_item(add, kv.vector_size)


def continued(model, kv):
    """gensim's own kernel trains one fresh row, with all other vectors locked."""
    stock = gensim.models.Word2Vec(sg=1, vector_size=kv.vector_size, workers=1)
    counts = dict(zip(kv.index_to_key, kv.expandos["count"].tolist(), strict=True))
    stock.build_vocab_from_freq({**counts, "___": 5})
    slot = stock.wv.key_to_index["___"]
    fresh = stock.wv.vectors[slot].copy()
    rows = [model.wv.key_to_index.get(word, 0) for word in stock.wv.index_to_key]
    stock.wv.vectors, stock.syn1neg = model.wv.vectors[rows], model.syn1neg[rows]
    stock.wv.vectors_lockf = np.float32(np.arange(len(rows)) == slot)

    def train(sentences):
        stock.wv.vectors[slot], stock.syn1neg[slot], stock.min_alpha_yet_reached = fresh, 0, 1
        if sentences:
            stock.train(sentences, total_examples=len(sentences), epochs=5)
        return stock.wv.vectors[slot]

    return each_item(train, kv.vector_size)


def nonce2vec(model, kv, alpha):
    """After Herbelot and Baroni 2017: start from the sum, then take skip-gram steps on the new word
    alone, with a wide window and a high rate that decays with every step."""
    random, counts = np.random.default_rng(0), model.wv.expandos["count"]
    noise = np.cumsum(counts**0.75) / np.sum(counts**0.75)

    def train(sentences):
        known = [
            [w for w in s if w == "___" or (w in kv and w not in STOPWORDS)] for s in sentences
        ]
        vector = sum((kv[w] for s in known for w in s if w != "___"), np.zeros(kv.vector_size))
        near = [
            w
            for s in known
            for i, w in enumerate(s)
            if w != "___" and abs(i - s.index("___")) <= 15
        ]
        for step, word in enumerate(near):
            outputs = model.syn1neg[
                [model.wv.key_to_index[word], *noise.searchsorted(random.random(3))]
            ]
            vector += (
                alpha * np.exp(-step / 70) * ([1, 0, 0, 0] - expit(outputs @ vector)) @ outputs
            )
        return vector

    return each_item(train, kv.vector_size)


def nonce_cells(tasks, guess):
    ranks = tasks.ranks(guess, tasks.nonce).ranks
    return interval(lambda i: np.mean(1 / ranks[i]), len(ranks)), interval(
        lambda i: np.median(ranks[i]), len(ranks)
    )


def table_1(data, model, tasks):
    training = datasets.read_sentences(data.folder / "nonce" / "nonce.definitions.700.train")
    training = [item for item in training if item[0] in tasks.truth]
    rates = (0.03, 0.1, 0.3, 1.0)
    alpha = max(rates, key=lambda a: tasks.ranks(nonce2vec(model, tasks.kv, a), training).mrr)
    header("Method", "Nonce MRR", "Nonce median", "Chimeras, 2", "Chimeras, 4", "Chimeras, 6")
    for name, guess in {
        "Continued gensim training": continued(model, tasks.kv),
        "Sum": summed(tasks.kv),
        f"Nonce2Vec, rate {alpha}": nonce2vec(model, tasks.kv, alpha),
        "Centred additive": tasks.guess("additive"),
        "À la carte": tasks.guess("alacarte"),
        "Mem2Vec": tasks.guess("mem2vec"),
        "Ours, context only": tasks.guess(),
    }.items():
        values = [tasks.chimeras(guess, [length]) for length in (2, 4, 6)]
        row(
            name,
            *nonce_cells(tasks, guess),
            *(interval(lambda i, v=v: v[i].mean(), len(v)) for v in values),
        )


def figure_3(data, tasks):
    header("Mem2Vec", "Nonce MRR", "Nonce median")
    for temperature in (0.0003, 0.003, 0.03, 1):
        memory = (fit := fits.read_fit(tasks.kv))["memory"]
        settings = memory.settings | {"adaptation_temperature": temperature}
        fits.write_fit(tasks.kv, fit.plus(replace(memory, settings=settings)))
        row(f"temperature {temperature}", *nonce_cells(tasks, tasks.guess("mem2vec")))
    space = fits.space_of(tasks.kv)
    study = Study(space, fits.read(tasks.kv, data.shards(0, 6)), 1, 1, Settings())
    for size in (200, 2_000, 20_000, 50_000):
        state = Memory.resume(Fit(), space, size, study.settings.memory)
        study.remember(state, space, 2 * size)
        fits.write_fit(tasks.kv, Fit().plus(state.part()))
        row(f"{size:,} slots", *nonce_cells(tasks, tasks.guess("mem2vec")))


if __name__ == "__main__":
    data, _ = parse(__doc__)
    model = skip_gram(data)
    tasks = Tasks(data, model.wv)
    tasks.kv.fit_memory(data.shards(0, 6))
    table_1(data, model, tasks)
    figure_3(data, tasks)
