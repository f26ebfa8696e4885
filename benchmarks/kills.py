"""Kill a process at random moments while it saves, and check that a whole model is always left."""

import argparse
import multiprocessing
import random
import tempfile
import time
from pathlib import Path

import numpy as np

from gensim_fewshot import Word2Vec


def save_forever(path, started):
    """Every array of save number n is filled with n, so a mix of two saves is plain to see."""
    model = Word2Vec.load(path)
    started.set()
    while True:
        model.comment += 1
        model.wv.vectors[:] = model.syn1neg[:] = model.comment
        model.save(path, sep_limit=1000)


def main(kills):
    model = Word2Vec(min_count=1, comment=0)
    model.build_vocab([[f"w{i}" for i in range(1_000)]])
    model.wv.vectors[:] = last = unfinished = staging = 0
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder) / "model", sep_limit=1000)
        context = multiprocessing.get_context("fork")
        for _ in range(kills):
            child = context.Process(target=save_forever, args=(path, started := context.Event()))
            child.start()
            assert started.wait(60)
            time.sleep(random.uniform(0, 0.1))
            child.kill()
            child.join()
            unfinished += path.with_suffix(".commit").exists()
            staging += any(path.parent.glob("*.staging-????????"))
            loaded = Word2Vec.load(path)
            assert np.all(loaded.wv.vectors == loaded.comment) and np.all(
                loaded.syn1neg == loaded.comment
            )
            assert loaded.comment >= last
            last = loaded.comment
    print(
        f"{kills} kills over {last} saves lost nothing. {staging} left a staging folder, and "
        f"{unfinished} a committed save for the loader to finish."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    main(parser.parse_args().kills)
