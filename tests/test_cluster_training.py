"""Training on a Dask cluster that these tests start on loopback."""

import gc
import gzip
import itertools
import os
import pickle
import signal
import subprocess
import sys
import time

import gensim
import numpy as np
import pytest
from click.testing import CliRunner
from conftest import PLAIN, TOPICS, learned, topic_of, write_corpus
from gensim.models.callbacks import CallbackAny2Vec
from hypothesis import given
from hypothesis import strategies as st

from gensim_fewshot import TextFiles, Word2Vec
from gensim_fewshot.cli import main
from gensim_fewshot.corpus import spread
from gensim_fewshot.model.session import Session
from gensim_fewshot.model.vocabulary import on_cluster
from gensim_fewshot.training import changes, rounds

distributed = pytest.importorskip("distributed")

LAYOUT = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "set_as_default": False}
SMALL = {"sg": 1, "vector_size": 24, "min_count": 1, "workers": 1}


@pytest.fixture(scope="module")
def client():
    with distributed.Client(n_workers=3, threads_per_worker=1, **LAYOUT) as client:
        yield client


@pytest.fixture(autouse=True)
def few_rounds(monkeypatch):
    monkeypatch.setattr(rounds, "LEAST_ROUNDS", 10)


def on_topic(wv):
    words = [(topic, f"{topic}{rank}") for topic in TOPICS for rank in range(0, 160, 4)]
    return np.mean([topic_of(wv, wv[word]) == topic for topic, word in words])


def test_the_result_is_an_ordinary_model(client, corpus_file, model, tmp_path, monkeypatch):
    monkeypatch.setattr(spread.EncodedCorpus, "_read", None)  # in this process
    found = Word2Vec(corpus_file=corpus_file, client=client, **SMALL)
    assert found.wv.index_to_key == model.wv.index_to_key
    assert found.wv.expandos["count"].tolist() == model.wv.expandos["count"].tolist()
    assert (found.corpus_count, found.corpus_total_words) == (40_000, 480_000)
    for name in ("bins", "counts"):
        np.testing.assert_array_equal(learned(found, "cues")[name], learned(model, "cues")[name])
    assert on_topic(found.wv) > on_topic(model.wv) - 0.02
    assert found.wv.fewshot_parts.keys() == model.wv.fewshot_parts.keys()
    assert topic_of(found.wv, found.wv.add_nonce("x", "the ocean3 the x to ocean81")) == "ocean"
    pickle.dumps(found)
    found.save(tmp_path / "model")
    assert len(gensim.models.Word2Vec.load(str(tmp_path / "model")).wv) == len(found.wv)
    gc.collect()  # the model must hold no futures, though garbage may
    deadline = time.time() + 30
    while client.who_has() and time.time() < deadline:
        time.sleep(0.05)
    assert not client.who_has()


@pytest.mark.parametrize("settings", [{"sg": 0}, {"hs": 1, "negative": 0}])
def test_every_token_is_trained_once_an_epoch(settings, client, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(spread, "_SHARD", 200_000)
    monkeypatch.setattr(rounds, "_FETCH_EVERY", 2)
    plain, packed = write_corpus(tmp_path / "a", corpus[:30_000]), tmp_path / "b.gz"
    packed.write_bytes(gzip.compress(write_corpus(tmp_path / "b", corpus[30_000:]).read_bytes()))
    model, files = Word2Vec(**SMALL | PLAIN | settings, sample=0), [plain, packed.as_uri()]
    model.build_vocab(corpus_file=files, client=client)
    done = model.train(corpus_file=files, epochs=2, client=client, compute_loss=True)
    assert done == (960_000, 960_000) and model.get_latest_training_loss() > 0
    assert on_topic(model.wv) > 0.8


def test_a_killed_worker_costs_only_time(corpus_file):
    class Killer(CallbackAny2Vec):
        def on_epoch_end(self, model):
            os.kill(victims.pop(), signal.SIGKILL) if victims else None

    def summarise_and_kill(future):
        if len(victims) == 2:
            os.kill(victims.pop(), signal.SIGKILL)
        return fetch(future)

    with (
        distributed.Client(n_workers=2, threads_per_worker=2, **LAYOUT) as client,
        pytest.MonkeyPatch.context() as patch,
    ):
        victims, fetch = list(client.run(os.getpid).values()), rounds.fetch
        patch.setattr(rounds, "fetch", summarise_and_kill)  # one in a round, and one between epochs
        model = Word2Vec(**SMALL, sample=0)
        model.build_vocab(corpus_file=corpus_file)
        done = model.train(corpus_file=corpus_file, epochs=3, client=client, callbacks=[Killer()])
    assert not victims and done == (1_440_000, 1_440_000) and on_topic(model.wv) > 0.95


def test_a_short_text_is_spread_over_every_round(client, small, tmp_path):
    text = spread.encode(
        on_cluster(Word2Vec(), None, write_corpus(tmp_path / "a", small), client), 1
    )
    chunks, found = text.chunks(), []
    for lane, number in itertools.product(range(3), range(20)):
        _, read, futures = chunks.portion(lane, number, 20)
        (chunk,) = read(*map(rounds.fetch, futures))
        found += [[text.words[i] for i in each] for each in np.split(chunk.ids, chunk.bounds[1:-1])]
    assert found == small


@pytest.mark.parametrize("spread_out", [False, True])
def test_files_are_read_again_once_a_callback_rewrites_them(spread_out, client, small, tmp_path):
    class Rewriter(CallbackAny2Vec):
        def on_epoch_end(self, model):
            write_corpus(path, small[:10])

    path, model = write_corpus(tmp_path / "a", small), Word2Vec(small, **SMALL)
    settings = {"callbacks": [Rewriter()], "client": client if spread_out else None}
    assert model.train(corpus_file=[path], epochs=2, **settings)[1] == 18_000 + 120


def test_idle_workers_are_reported(client, small, tmp_path, caplog):
    Word2Vec().build_vocab(corpus_file=write_corpus(tmp_path / "a", small).as_uri(), client=client)
    assert "Only 1 of the 3 workers" in caplog.text


def test_raw_text_in_a_table(client, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text('id,text\n1,"Cats sat,\nand ran. Dogs RAN!"\n')
    files = TextFiles(tmp_path / "*.csv", "text")
    here, there = (Word2Vec.from_texts(files, min_count=1, client=each) for each in (None, client))
    assert there.wv.index_to_key == here.wv.index_to_key and "cats" in there.wv
    assert there.corpus_count == here.corpus_count


def test_max_vocab_size_keeps_the_commonest(client, corpus_file):
    model = Word2Vec(max_vocab_size=50)
    model.build_vocab(corpus_file=corpus_file, client=client)
    assert len(model.wv) == 50 and model.wv.index_to_key[:2] == ["the", "to"]


def test_train_keeps_the_vocabulary_beside_the_commonest_words(client, tmp_path):
    words = ["rare", *(f"w{i}" for i in range(30)), *["the", "to"] * 5]
    (path := tmp_path / "text").write_text(f"{' '.join(words)}\n" * 3000)
    model = Word2Vec(max_vocab_size=2, sample=0, **PLAIN)
    model.build_vocab_from_freq({"rare": 9, "w29": 9})
    text = Session(model, on_cluster(model, None, path, client), watched=False).text
    assert set(text.words) == {"the", "to", "rare", "w29"}
    assert model.train(corpus_file=path, total_words=1, epochs=1, client=client)[0] == 6000

    class Adding(CallbackAny2Vec):
        def on_epoch_end(self, model):
            model.wv["w28"] = np.ones(100)

    more = {"total_words": 1, "epochs": 2, "callbacks": [Adding()]}
    assert model.train(corpus_file=path, client=client, **more)[0] == 6000 + 9000


def test_a_worker_may_get_only_empty_tables(client, tmp_path):
    (tmp_path / "a.csv").write_text("text\n" + "one two\n" * 5)
    (tmp_path / "b.csv").write_text("\n" * 99)
    model = Word2Vec.from_texts(TextFiles(tmp_path, "text"), client=client, epochs=1, **PLAIN)
    assert set(model.wv.index_to_key) == {"one", "two"}


def test_bad_input_is_named(client, small, tmp_path):
    (path := tmp_path / "latin.txt").write_bytes(b"fine line\n" * 50_000 + b"caf\xe9 au lait\n")
    for arguments, message in [
        ({"corpus_file": path}, r"latin\.txt, line 50001"),
        ({"corpus_file": tmp_path / "absent"}, "No file matches"),
        ({"corpus_file": (tmp_path / "absent").as_uri()}, "absent"),
        ({"sentences": small}, "needs corpus_file"),
        ({"corpus_file": path, "client": "tcp://127.0.0.1:1"}, "must be a blocking"),
    ]:
        with pytest.raises((ValueError, TypeError, OSError), match=message):
            Word2Vec(**{"client": client} | arguments)
    with pytest.raises(ValueError, match="must be in files"):
        Word2Vec.from_texts(["A text."], client=client)


def test_command_line(client, small, tmp_path):
    words = ["train", write_corpus(tmp_path / "text", small), "-o", tmp_path / "model", "--plain"]
    with distributed.get_task_stream(client) as tasks:
        result = CliRunner().invoke(
            main, [*map(str, words), "--scheduler", client.scheduler.address]
        )
    assert "on 18,000 tokens" in result.output
    assert any(task["key"].startswith("train") for task in tasks.data)


def test_dask_is_not_imported_without_a_client():
    code = (
        "from gensim_fewshot import *; import sys; Word2Vec([['a', 'b'] * 9]); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "gensim_fewshot.word2vec" in modules and not {"dask", "distributed"} & set(modules)


@given(seed=st.integers(0, 999), lanes=st.integers(1, 5), width=st.integers(1, 20))
def test_changes_merge_by_the_formula(seed, lanes, width):
    random = np.random.default_rng(seed)
    old = random.normal(size=(9, width)).astype(np.float32)
    steps = (random.normal(1, 1, (lanes, 9, width)) * (random.random((lanes, 9, 1)) < 0.5)).astype(
        "f4"
    )
    merged, *rest = (changes.between(old, old + step) for step in steps)
    for more in rest:
        merged = changes.add(merged, more)
    assert merged.rows.tolist() == np.flatnonzero(steps.any(axis=(0, 2))).tolist()
    total = steps.sum(axis=0)
    factors = np.minimum((steps**2).sum(axis=(0, 2)) / ((total**2).sum(axis=1) + 1e-30), 1)
    np.testing.assert_allclose(
        changes.applied(old, merged), old + factors[:, None] * total, atol=0.08
    )
