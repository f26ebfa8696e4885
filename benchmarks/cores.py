"""The serial share of each operation, and the speed-up that it allows on many cores.

Each operation runs on one thread, with its work cut up as it would be for 64. Every task that
another thread could have taken is timed. A group of tasks then takes no less on n cores than its
longest task, than its sum over n, or than the time to feed it.
"""

import functools
import time

from common import PLAIN, header, parse, row, timed

from gensim_fewshot._util import threads

CORES = (16, 64)
groups = []  # the seconds of each task, and those spent between them
running = []  # the task in hand, within which nothing is shared out


def stream(function, items, count=None):
    if running:
        yield from map(function, items)
        return
    tasks, start, earlier = [], time.perf_counter(), len(groups)
    for item in items:
        running.append(item)
        seconds, result = timed(function, item)
        running.pop()
        tasks.append(seconds)
        yield result
    inner = sum(sum(each) + between for each, between in groups[earlier:])
    groups.append((tasks, time.perf_counter() - start - sum(tasks) - inner))


def parallel(function, items):
    items = list(items)
    return list(stream(function, items) if len(items) > 1 else map(function, items))


def measure(name, operation):
    groups.clear()
    with threads.working(1):
        seconds, result = timed(operation)
    outside = seconds - sum(sum(tasks) + between for tasks, between in groups)
    serial = seconds - sum(sum(tasks) for tasks, _ in groups)
    least = (
        outside + sum(max(sum(tasks) / n, between, *tasks) for tasks, between in groups)
        for n in CORES
    )
    row(name, f"{seconds:.1f}", f"{serial / seconds:.1%}", *(f"{seconds / t:.1f}x" for t in least))
    return result


def operations(text):
    from gensim_fewshot import BrownClusters, KeyedVectors, Word2Vec

    def train(**more):
        return Word2Vec(corpus_file=text, workers=1, **more)

    return {
        "build_vocab": lambda _: Word2Vec().build_vocab(corpus_file=text),
        "Plain skip-gram": lambda _: train(sg=1, **PLAIN),
        "Default CBOW": lambda _: train(),
        "Default skip-gram": lambda _: train(sg=1),
        "refit_rare": lambda wv: KeyedVectors.from_gensim(wv).refit_rare(text),
        "add_unknown_words": lambda wv: KeyedVectors.from_gensim(wv).add_unknown_words(text),
        "fit_memory": lambda wv: unfitted(wv).fit_memory(text),
        "BrownClusters.fit, 1,000 classes": lambda _: BrownClusters.fit(text, 1000),
    }


def unfitted(wv):
    result = type(wv).from_gensim(wv)
    result.fewshot_parts = {}
    return result


def table(data, label, text, names=None):
    for path, shown in [(data.head(1_000_000), False), (text, True)]:  # the first loads the kernels
        if shown:
            header(label, "Seconds on one core", "Serial", *(f"{n} cores" for n in CORES))
        wv = None
        for name, operation in operations(path).items():
            if names is None or name in names:
                run = functools.partial(operation, wv)
                wv = getattr(measure(name, run) if shown else run(), "wv", wv)


if __name__ == "__main__":
    data, options = parse(__doc__, ["shard", "whole"])
    # Before the other modules import them.
    threads.stream, threads.parallel = stream, parallel
    threads.allowed = lambda: 1 if running else max(CORES)
    if "shard" in options.only:
        table(data, "10M tokens", data.shards(0))
    if "whole" in options.only:
        table(data, "80M tokens", data.shards(0, 7), ["Default skip-gram"])
