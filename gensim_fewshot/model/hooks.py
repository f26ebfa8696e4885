"""Train through gensim's own threads and kernel, for a subclass that overrides their hooks.

Such a subclass may make its text inside the hook, as fastnode2vec does, or call gensim's kernel
itself. So it gets exactly what gensim would give it, except that an error does not hang training.
"""

import contextlib
import queue
import threading
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
from gensim.models import word2vec as stock

from ..text.reading import is_path

_ITERABLE_HOOKS = ("_do_train_job", "_worker_loop", "_job_producer")
_FILE_HOOKS = ("_do_train_epoch", "_worker_loop_corpusfile")


def overrides(model: stock.Word2Vec, names: Iterable[str]) -> bool:
    """Whether a model, or a class of it that is neither gensim's nor ours, defines one of these."""
    known = (stock.__name__, "gensim_fewshot.word2vec")
    owners = [model, *(kind for kind in type(model).__mro__ if kind.__module__ not in known)]
    return any(name in vars(owner) for owner in owners for name in names)


def is_hooked(model: stock.Word2Vec, corpus: object) -> bool:
    return overrides(model, _FILE_HOOKS if is_path(corpus) else _ITERABLE_HOOKS)


def short_jobs(sentences: Iterable[Sequence[Any]]) -> Iterator[list[Sequence[Any]]]:
    """Regroup a job, as gensim's kernel silently drops the tokens past its limit."""
    limit, size = stock.MAX_WORDS_IN_BATCH, 0
    job: list[Sequence[Any]] = []
    for sentence in map(list, sentences):
        for start in range(0, len(sentence), limit):
            piece = sentence[start : start + limit]
            if size + len(piece) > limit:
                yield job
                job, size = [], 0
            job.append(piece)
            size += len(piece)
    yield job


class HookedEpoch:
    """Stands in for the model in gensim's epoch, to catch what its threads raise."""

    def __init__(self, model: stock.Word2Vec) -> None:
        self._model = model
        self._errors: list[BaseException] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def run(self, corpus: Any, *totals: Any) -> tuple[int, int, int]:
        model = self._model
        # gensim's kernel takes raw pointers, and would write to a mapped or shared matrix.
        owners = (model.wv, model.wv, model, model)
        for owner, name in zip(
            owners, ("vectors", "vectors_lockf", "syn1neg", "syn1"), strict=True
        ):
            if getattr(owner, name, None) is not None:
                setattr(owner, name, np.array(getattr(owner, name), np.float32, order="C"))
        try:
            if is_path(corpus):
                stock.Word2Vec._check_corpus_sanity(self, None, str(corpus))
                result = stock.Word2Vec._train_epoch_corpusfile(self, str(corpus), *totals)
            else:
                corpus = takewhile(lambda _: not self._errors, corpus)
                result = stock.Word2Vec._train_epoch(self, corpus, *totals)
        except BaseException as error:  # Ctrl-C must stop the threads too
            self._errors.append(error)
            raise
        finally:
            model.wv.norms = None
        if self._errors:
            raise self._errors[0]
        return result

    @contextlib.contextmanager
    def _guest(self) -> Iterator[None]:
        """In one of the epoch's threads, whose hooks may change the model that it is training."""
        guests, thread = self._model._gate.guests, threading.get_ident()
        guests.add(thread)
        try:
            yield
        except BaseException as error:
            self._errors.append(error)
        finally:
            guests.discard(thread)

    # After an error, each of these sends the None with which gensim's threads say that they end.
    def _job_producer(self, corpus: Any, jobs: "queue.Queue[Any]", **settings: Any) -> None:
        with self._guest():
            return self._model._job_producer(corpus, jobs, **settings)
        for _ in range(self._model.workers):
            jobs.put(None)

    def _worker_loop(self, jobs: "queue.Queue[Any]", progress: "queue.Queue[Any]") -> None:
        with self._guest():
            return self._model._worker_loop(jobs, progress)
        while jobs.get() is not None:
            pass
        progress.put(None)

    def _worker_loop_corpusfile(self, *args: Any, **settings: Any) -> None:
        with self._guest():
            return self._model._worker_loop_corpusfile(*args, **settings)
        args[-1].put(None)  # the progress queue
