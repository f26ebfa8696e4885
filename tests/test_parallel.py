"""Work that is shared among threads gives what one thread gives."""

import gzip
import os
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info

from gensim_fewshot import BrownClusters, KeyedVectors
from gensim_fewshot._util import threads
from gensim_fewshot.clusters import merges
from gensim_fewshot.corpus import splitting
from gensim_fewshot.corpus.chunks import hash_words
from gensim_fewshot.corpus.encoded import EncodedCorpus
from gensim_fewshot.corpus.sources import Source
from gensim_fewshot.text import reading
from gensim_fewshot.training import cues


@pytest.fixture(autouse=True)
def many_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)


def test_parallel_work_keeps_its_order_and_its_errors():
    def work(number):
        if number == 7 and failing:
            raise KeyError(number)
        return number, threads.parallel(lambda _: threading.get_ident(), range(3))

    with threads.working():
        failing = False
        found = threads.parallel(work, range(9))
        assert [(number, len(set(inner))) for number, inner in found] == [(n, 1) for n in range(9)]
        failing = True
        with pytest.raises(KeyError):
            threads.parallel(work, range(9))


def test_a_stream_reads_little_ahead_and_leaves_no_thread():
    taken, before = [], threading.active_count()
    results = threads.stream(lambda n: 1 / (20 - n), (taken.append(n) or n for n in range(99)), 3)
    assert [next(results) for _ in range(20)] == [1 / n for n in range(20, 0, -1)]
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert len(taken) < 30 and threading.active_count() <= before


def test_workers_bound_the_threads_and_blas():
    with threads.working(3), threads.working():
        assert threads.allowed() == 3
        assert {e["num_threads"] for e in threadpool_info() if e["user_api"] == "blas"} <= {1}
    with pytest.raises(ValueError, match="workers must be"):
        BrownClusters.fit([["a"]], workers=0)


@given(
    texts=st.lists(st.text("abé😀\ufeff\u2028 \n\n\r", max_size=60), min_size=1, max_size=3),
    span=st.integers(1, 30),
    lowercase=st.sampled_from([None, True]),
)
def test_spans_read_as_the_whole_does(texts, span, lowercase, tmp_path, monkeypatch):
    monkeypatch.setattr(splitting, "_SPAN", span)
    monkeypatch.setattr(splitting, "_HELD", span)
    monkeypatch.setattr(reading, "_PIECE", 3)
    paths = [tmp_path / name for name in ["0", "1.gz", "2"][: len(texts)]]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(gzip.compress(text.encode()) if path.suffix else text.encode())
    found = []
    for workers in (1, 3):
        with threads.working(workers):
            text = EncodedCorpus(Source(paths, lowercase))
        found.append((text.words, text.counts.tolist(), list(text)))
    assert found[0] == found[1]


def test_a_fault_in_a_span_has_its_line_in_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(splitting, "_SPAN", 1000)
    (path := tmp_path / "latin.txt").write_bytes(b"fine line\n" * 5_000 + b"caf\xe9 au lait\n")
    with pytest.raises(ValueError, match=r"latin\.txt, line 5001"):
        EncodedCorpus(path)


@pytest.mark.parametrize("buckets", [1009, 10**8])
def test_no_cue_goes_uncounted(buckets, corpus):
    text = EncodedCorpus(corpus)
    hashes = hash_words(text.words)
    with threads.working():
        table = cues.grow_table(cues.empty_table(1), text.chunks(), hashes, buckets)
    bins = np.concatenate([cues.list_bins(each, hashes, buckets) for each in text.chunks()])
    counts = dict(zip(*np.unique(bins, return_counts=True), strict=True))
    assert len(table.bins) > 1000 and table.counts.tolist() == [counts[each] for each in table.bins]


def test_results_do_not_depend_on_the_workers(wv, corpus, monkeypatch):
    monkeypatch.setattr(merges, "_SHARE", 4)
    text, found = corpus[:15_000], []
    for workers in (1, 5):
        (own := KeyedVectors.from_gensim(wv)).fewshot_parts = {}
        assert own.fit_memory(text, workers=workers).adapter
        assert own.refit_rare(text, rare_count=200, workers=workers).words
        found.append((own.vectors, dict(BrownClusters.fit(text, 40, workers=workers))))
    np.testing.assert_array_equal(found[0][0], found[1][0])
    assert found[0][1] == found[1][1]
