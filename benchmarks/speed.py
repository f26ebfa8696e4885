"""Time each public operation, with its peak memory, beside its peers.

Every measurement runs in a fresh process, after a warm-up that loads the compiled kernels.
"""

import itertools
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import gensim
import numpy as np
from common import PLAIN, WORKERS, header, parse, row, timed
from gensim.models.word2vec import LineSentence


def isolated(function, *args, **kwargs):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args, **kwargs).result()


def peak_mb():
    """This process's peak resident memory (Linux)."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) // 1024


class Stream:
    """A hand-written iterable, which no library can see through."""

    def __init__(self, path):
        self.path = path

    def __iter__(self):
        with open(self.path, encoding="utf-8") as file:
            yield from map(str.split, file)


SOURCES = {
    "file": lambda path: {"corpus_file": path},
    "LineSentence": lambda path: {"sentences": LineSentence(path)},
    "list": lambda path: {"sentences": list(Stream(path))},
    "stream": lambda path: {"sentences": Stream(path)},
}


def train(data, who, path, source="file", score=False, **settings):
    """Return the constructor's seconds, the peak memory, and the common-word score if asked for."""
    settings = {"workers": WORKERS, **settings}
    if who == "fastText":
        import fasttext

        seconds, model = timed(
            fasttext.train_unsupervised,
            path,
            model="skipgram" if settings["sg"] else "cbow",
            dim=settings.get("vector_size", 100),
            neg=settings.get("negative", 5),
            t=1e-3,
            minn=0,
            maxn=0,
            bucket=0,
            thread=WORKERS,
            verbose=0,
        )
        peak, kv = peak_mb(), gensim.models.KeyedVectors(model.get_dimension())
        kv.add_vectors(model.words, model.get_input_matrix())
    else:
        make = gensim.models.Word2Vec
        if who != "stock":
            from gensim_fewshot import Word2Vec as make

            settings |= PLAIN if who == "plain" else {}
            make(corpus_file=data.head(100_000), **settings)
        seconds, model = timed(make, **SOURCES[source](path), **settings)
        peak, kv = peak_mb(), model.wv
    return seconds, peak, data.common_word_score(kv) if score else ""


def peers():
    return ["stock", "fastText"] if find_spec("fasttext") else ["stock"]


def headline(data):
    """One 10M-token shard, with quality."""
    header("Model", "Run", "Seconds", "Against stock", "Peak MB", "Common words")
    for model, sg in [("Skip-gram", 1), ("CBOW", 0)]:
        runs = [(who, who, {}) for who in ["stock", "plain", "default"]]
        runs += [(f"plain, {source}", "plain", {"source": source}) for source in list(SOURCES)[1:]]
        runs += [
            (f"{who}, {label}", who, {"workers": n})
            for who in ("plain", "default")
            for n, label in [(1, "1 worker"), (32, "32 workers")]
        ]
        baseline = None
        for name, who, settings in runs:
            seconds, peak, score = isolated(
                train, data, who, data.shards(0), score=True, sg=sg, **settings
            )
            baseline = baseline or seconds
            row(model, name, f"{seconds:.1f}", f"{baseline / seconds:.1f}x", peak, score)


def sentence(data):
    """One more sentence for the model of one shard."""
    import gensim_fewshot

    path, lines = str(shard_model(data)[1]), list(itertools.islice(Stream(data.shards(7)), 200))
    header("Epochs", "Stock ms", "Plain ms", "Default ms")
    for epochs in (1, 5):
        models = [
            each.Word2Vec.load(path) for each in (gensim.models, gensim_fewshot, gensim_fewshot)
        ]
        vars(models[1]).update(PLAIN)
        times = [
            [timed(model.train, [line], total_examples=1, epochs=epochs)[0] for model in models]
            for line in lines
        ]
        row(epochs, *(f"{1000 * each:.1f}" for each in np.median(times, axis=0)))


def wide(data):
    from gensim_fewshot import Word2Vec

    header("Dimensions", "fit_memory s", "Held-out MRR: before, after")
    Word2Vec(corpus_file=(text := data.head(300_000)))
    for width in (300, 1_000, 3_000):
        kv = Word2Vec(corpus_file=text, vector_size=width, sg=1, workers=WORKERS, **PLAIN).wv
        seconds, report = timed(kv.fit_memory, text)
        row(f"{width:,}", f"{seconds:.1f}", f"{report.before.mrr:.3f}, {report.after.mrr:.3f}")


def rewrapped(data, length):
    path = data.work / f"lines-of-{length}.txt"
    tokens = Path(data.head(500_000)).read_text(encoding="utf-8").split()
    lines = (" ".join(tokens[i : i + length]) + "\n" for i in range(0, len(tokens), length))
    path.write_text("".join(lines), encoding="utf-8")
    return str(path)


def shapes(data):
    """Other settings and texts. The peers are slow, so these use the shard's first 500k tokens."""
    text = data.head(500_000)
    cases = {
        "100k tokens": (data.head(100_000), {}),
        "500k tokens": (text, {}),
        "50 dimensions": (text, {"vector_size": 50}),
        "300 dimensions": (text, {"vector_size": 300}),
        "negative=15": (text, {"negative": 15}),
        "hierarchical softmax": (text, {"negative": 0, "hs": 1}),
        "3-token sentences": (rewrapped(data, 3), {}),
        "5,000-token sentences": (rewrapped(data, 5000), {}),
        "list": (text, {"source": "list"}),
        "stream": (text, {"source": "stream"}),
    }
    header(
        "Case",
        "Model",
        "Stock s",
        "fastText s",
        "Plain",
        "Default",
        "Peak MB: stock, plain, default",
    )
    for (name, (path, settings)), sg in itertools.product(cases.items(), (1, 0)):
        rivals = ["stock"] if {"hs", "source"} & set(settings) else peers()
        found = {
            who: isolated(train, data, who, path, sg=sg, **settings)
            for who in [*rivals, "plain", "default"]
        }
        best = min(found[who][0] for who in rivals)
        row(
            name,
            "skip-gram" if sg else "CBOW",
            *(f"{found[who][0]:.2f}" if who in found else "" for who in ("stock", "fastText")),
            *(f"{best / found[who][0]:.1f}x" for who in ("plain", "default")),
            ", ".join(str(found[who][1]) for who in ("stock", "plain", "default")),
        )


def scale(data):
    """Ten times the text. Stock gensim runs one epoch of five, which shows its memory."""
    header("Tokens", "Run, CBOW", "Seconds", "Peak MB")
    for label, path in [("8M", data.head(8_000_000)), ("80M", data.shards(0, 7))]:
        for name, who, epochs in [
            ("stock, 1 epoch", "stock", 1),
            ("plain", "plain", 5),
            ("default", "default", 5),
        ]:
            seconds, peak, _ = isolated(train, data, who, path, sg=0, epochs=epochs)
            row(label, name, f"{seconds:.1f}", peak)


def best_of(function, times=5):
    return min(timed(function)[0] for _ in range(times))


def shared_operations(data, ours):
    """Seconds for each operation that both libraries have, on the model of one shard."""
    import gensim_fewshot

    library = gensim_fewshot if ours else gensim.models
    path, out = str(data.work / "shard-0.model"), Path(tempfile.mkdtemp(dir=data.work))
    model = library.Word2Vec.load(path)
    kv, load, words, names = (
        model.wv,
        library.KeyedVectors.load_word2vec_format,
        model.wv.index_to_key[:500],
        map(str, itertools.count()),
    )
    sentences = list(Stream(data.shards(0)))
    warnings.simplefilter("ignore")
    operations = {
        "build_vocab, file": lambda: library.Word2Vec().build_vocab(corpus_file=data.shards(0)),
        "build_vocab, list": lambda: library.Word2Vec().build_vocab(sentences),
        "save, new name": lambda: model.save(str(out / next(names))),
        "save, over the last": lambda: model.save(str(out / "0")),
        "load": lambda: library.Word2Vec.load(path),
        "save_word2vec_format, binary": lambda: kv.save_word2vec_format(
            str(out / "b"), binary=True
        ),
        "load_word2vec_format, binary": lambda: load(str(out / "b"), binary=True),
        "save_word2vec_format, text": lambda: kv.save_word2vec_format(str(out / "t")),
        "load_word2vec_format, text": lambda: load(str(out / "t")),
        "500 x most_similar": lambda: [kv.most_similar(word) for word in words],
        "50,000 x kv[word]": lambda: [kv[word] for word in words * 100],
        "100 x add_vector": lambda: [
            kv.add_vector("new " + next(names), kv[words[0]]) for _ in range(100)
        ],
        "train on 100k more tokens": lambda: model.train(
            sentences[:4400], total_examples=4400, epochs=5
        ),
    }
    found = {name: best_of(each) for name, each in list(operations.items())[:-2]}
    for name in reversed(list(operations)[-2:]):  # gensim cannot train after add_vector
        found[name] = best_of(operations[name])
    shutil.rmtree(out)
    return found


def command(*words, env=None):
    """Seconds and peak memory of a fresh interpreter."""
    report = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()));"
    program = [sys.executable, "-c", report + words[0], *map(str, words[1:])]
    seconds, output = timed(
        subprocess.check_output, program, text=True, env={**os.environ, **(env or {})}
    )
    return f"{seconds:.2f}", int(output.split("VmHWM:")[1].split()[0]) // 1024


def shard_model(data):
    from gensim_fewshot import Word2Vec

    model = Word2Vec(corpus_file=data.shards(0), workers=WORKERS)
    model.save(path := data.work / "shard-0.model")
    return model, path


def shared(data):
    shard_model(data)
    stock, ours = (isolated(shared_operations, data, each) for each in (False, True))
    header("Operation", "Stock s", "Ours s", "Ratio")
    for name in stock:
        row(name, stock[name], ours[name], f"{stock[name] / ours[name]:.1f}x")


def operations(data):
    from gensim_fewshot import BrownClusters, KeyedVectors

    text, (model, path) = data.shards(0), shard_model(data)
    lines = list(itertools.islice(Stream(data.shards(7)), 20_000))
    examples = {
        f"{word}_ish": [" ".join([*s[:5], "___", *s[5:]]) for s in lines[4 * i : 4 * i + 4]]
        for i, word in enumerate(model.wv.index_to_key[5000:10_000])
    }
    clusters, some = BrownClusters.fit(text, 1000), list(examples.items())[:200]
    header("Operation, in Python", "Seconds")
    for name, operation in {
        "add_nonces, 5,000 words of 4 sentences": lambda kv: kv.add_nonces(examples),
        "200 x add_nonce": lambda kv: [kv.add_nonce(*item) for item in some],
        "200 x explain_nonce": lambda kv: [kv.explain_nonce(*item) for item in some],
        "add_unknown_words, another shard": lambda kv: kv.add_unknown_words(data.shards(7)),
        "fit_memory": lambda kv: kv.fit_memory(text),
        "smooth_rare": lambda kv: kv.smooth_rare(clusters),
        "refit_rare": lambda kv: kv.refit_rare(text),
    }.items():
        kv = KeyedVectors.load(path)
        kv.infer_nonce(*some[0])
        row(name, timed(operation, kv)[0])

    out, paths, sentence = (
        data.work / "out.model",
        data.work / "out.paths",
        "the blick is a small bird",
    )
    header("Command", "Seconds", "Peak MB")
    for words in [
        ["--help"],
        ["train", text, "-o", out, "--workers", WORKERS],
        ["similar", path, "bird"],
        ["explain", path, "blick", sentence],
        ["add", path, "blick", sentence, "-o", out],
        ["add", path, "--corpus", data.shards(7), "-o", out],
        ["fit", path, "--corpus", text, "-o", out],
        ["cluster", text, "--clusters", 1000, "-o", paths],
        ["smooth", path, "--clusters", paths, "-o", out],
        ["refit", path, "--corpus", text, "-o", out],
        ["shifted", path, "--corpus", data.shards(7)],
        ["adapt", path, "--corpus", data.shards(7), "-o", out],
        ["evaluate", path, "--corpus", text],
    ]:
        name = words[0] + " --corpus" * (words[:3:2] == ["add", "--corpus"])
        words += ["--overwrite"] * ("-o" in words)
        row(f"`{name}`", *command("from gensim_fewshot.cli import main; main()", *words))
    first = (
        "from gensim_fewshot import Word2Vec; import sys;"
        "Word2Vec(corpus_file=sys.argv[1]).wv.add_nonce('blick', 'a blick')"
    )
    row("import gensim", *command("import gensim"))
    row("import our Word2Vec", *command("from gensim_fewshot import Word2Vec"))
    with tempfile.TemporaryDirectory() as cache:
        for name in ("compiling", "from the cache"):
            row(
                f"import, train on 100k tokens and add a word, {name}",
                *command(first, data.head(100_000), env={"NUMBA_CACHE_DIR": cache}),
            )


def million(data):
    """A million 300-dimensional vectors: the corpus's words, padded with respelled copies."""
    from gensim_fewshot import KeyedVectors, Word2Vec

    base = Word2Vec(corpus_file=data.shards(0), vector_size=300, workers=WORKERS, **PLAIN).wv
    stock = gensim.models.KeyedVectors(300)
    keys = [
        f"{word}_{n}" if n else word
        for n in range(10**6 // len(base) + 1)
        for word in base.index_to_key
    ]
    stock.add_vectors(keys[: 10**6], np.resize(base.vectors, (10**6, 300)))
    header("A million vectors", "First call s", "Mean of 1,000 ms", "Against add_vector")
    unfitted, fitted = KeyedVectors.from_gensim(stock), KeyedVectors.from_gensim(stock)
    fitted.fit_memory(data.shards(0))
    warnings.simplefilter("ignore")
    baseline = np.mean([timed(stock.add_vector, f"zq{i}", base[0])[0] for i in range(10)])
    row("Stock add_vector (10 calls)", "", f"{1000 * baseline:.0f}", "")
    for name, kv in [("add_nonce, no fit", unfitted), ("add_nonce, fitted", fitted)]:
        times = [
            timed(kv.add_nonce, f"blick{i}", "The ___ is a small Peruvian bird.")[0]
            for i in range(1000)
        ]
        row(
            name,
            f"{times[0]:.1f}",
            f"{1000 * np.mean(times):.1f}",
            f"{baseline / np.mean(times):.0f}x",
        )


if __name__ == "__main__":
    parts = headline, shapes, scale, shared, operations, million, wide, sentence
    parts = {part.__name__: part for part in parts}
    data, options = parse(__doc__, parts)
    for name in options.only:
        parts[name](data)
