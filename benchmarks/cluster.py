"""Train on a local Dask cluster, beside threads on the same cores: quality, time and traffic."""

import logging
import os
import re
import signal
import threading
import time

import numpy as np
from common import WORKERS, header, parse, row, timed
from distributed import Client
from rare_words import pair_cells, rare_pairs

from gensim_fewshot import Word2Vec


class Traffic(logging.Handler):
    """The size of a round's merged changes, which each epoch logs."""

    def __init__(self):
        super().__init__()
        self.sizes = []
        logger = logging.getLogger("gensim_fewshot.training.rounds")
        logger.setLevel(logging.INFO)
        logger.addHandler(self)

    def emit(self, record):
        self.sizes.append(int(re.search(r"(\d+) changed bytes", record.getMessage())[1]))


def kill_midway(client, traffic):
    """A little way into the third epoch."""
    victim = min(client.run(os.getpid).values())
    while len(traffic.sizes) < 2:
        time.sleep(0.1)
    time.sleep(5)
    os.kill(victim, signal.SIGKILL)


def train(data, traffic, workers, killed, settings):
    files = [data.shards(shard) for shard in range(4)]
    if not workers:
        Word2Vec(corpus_file=data.head(1_000_000), workers=WORKERS, **settings)
        return timed(Word2Vec, corpus_file=files, workers=WORKERS, **settings)
    layout = {"threads_per_worker": 1, "memory_limit": 0, "dashboard_address": "127.0.0.1:0"}
    with Client(
        n_workers=workers, host="127.0.0.1", silence_logs=logging.ERROR, **layout
    ) as client:
        settings = {"workers": WORKERS, "client": client, **settings}
        Word2Vec(corpus_file=data.head(300_000), **settings)
        traffic.sizes.clear()
        if killed:
            threading.Thread(target=kill_midway, args=(client, traffic), daemon=True).start()
        return timed(Word2Vec, corpus_file=files, **settings)


PARTS = {
    "default": ({"sg": 1}, [(4, False), (8, False), (4, True)]),
    "rare": ({"sg": 1, "min_count": 1, "memory_size": 0}, [(4, False), (8, False)]),
}

if __name__ == "__main__":
    data, options = parse(__doc__, PARTS)
    traffic = Traffic()
    for part in options.only:
        header(part, "Seconds", "Ratio", "Common words", "Rare pairs", "Lead", "Changes, MB")
        settings, runs = PARTS[part]
        for workers, killed in [(0, False), *runs]:
            seconds, model = train(data, traffic, workers, killed, settings)
            if not workers:
                baseline, alone = seconds, model.wv
            row(
                f"{workers} workers" + ", one killed" * killed if workers else "Threads",
                f"{seconds:.0f}",
                f"{seconds / baseline:.2f}",
                data.common_word_score(model.wv),
                *pair_cells(model.wv, alone, rare_pairs(data, alone)),
                f"{np.mean(traffic.sizes) / 1e6:.0f}" if workers else "",
            )
        print(f"{len(alone):,} words")
