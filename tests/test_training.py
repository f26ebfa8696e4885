"""`Word2Vec` as gensim's users meet it, and the cases where stock gensim hangs or loses text."""

import _thread
import os
import signal
import subprocess
import sys

import gensim
import numpy as np
import pytest
from conftest import PLAIN, learned, topic_of, write_corpus
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.word2vec import LineSentence
from gensim.test.utils import common_texts, lee_corpus_list

from gensim_fewshot import KeyedVectors, MemoryCallback, Word2Vec
from gensim_fewshot._util.linalg import unit
from gensim_fewshot.training import epoch


class Counted:
    """A corpus that counts its readings, and can misbehave on one of them."""

    def __init__(self, sentences, on_pass=None, action=None):
        self.sentences, self.on_pass, self.action = sentences, on_pass, action
        self.passes = self.served = 0

    def __iter__(self):
        self.passes += 1
        for served, sentence in enumerate(self.sentences):
            self.served = served
            if self.passes == self.on_pass and self.served == 10:
                self.action()
            yield sentence


def topic_purity(wv):
    words = wv.index_to_key[2:200]
    return np.mean([wv.most_similar(word, topn=1)[0][0][:5] == word[:5] for word in words])


@pytest.mark.parametrize("sg", [0, 1])
@pytest.mark.parametrize(
    "settings",
    [{}, PLAIN, {"hs": 1, "negative": 0}, {"negative": 15, "window": 20, "cbow_mean": 0}],
)
def test_every_mode_learns_the_topics(corpus, sg, settings):
    assert topic_purity(Word2Vec(corpus[:10_000], sg=sg, vector_size=20, **settings).wv) > 0.95


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"sample": 0},
        {"sample": 50},
        {"max_final_vocab": 300},
        {"sorted_vocab": 0},
        {"null_word": 1},
        {"max_vocab_size": 2000},
        {"ns_exponent": -0.5},
    ],
)
def test_vocabulary_and_initial_weights_are_gensims(settings):
    ours, stock = Word2Vec(**settings), gensim.models.Word2Vec(**settings)
    for each in (ours, stock):
        each.build_vocab(lee_corpus_list)
    if gensim.__version__.startswith("4.3"):  # which leaves ties in no fixed order
        assert set(ours.wv.index_to_key) == set(stock.wv.index_to_key)
    else:
        assert ours.wv.index_to_key == stock.wv.index_to_key
    assert (ours.corpus_count, ours.corpus_total_words) == (300, stock.corpus_total_words)
    np.testing.assert_array_equal(ours.wv.vectors, stock.wv.vectors)
    np.testing.assert_array_equal(ours.wv.expandos["count"], stock.wv.expandos["count"])
    np.testing.assert_allclose(ours.cum_table, stock.cum_table, atol=1)
    real = [word != "\0" for word in ours.wv.index_to_key]
    np.testing.assert_allclose(
        *(m.wv.expandos["sample_int"][real] for m in (ours, stock)), rtol=1e-4
    )


def test_one_worker_and_a_seed_give_the_same_bits_in_every_process(corpus_file):
    program = (
        "import sys, zlib; from gensim_fewshot import Word2Vec;"
        "wv = Word2Vec(corpus_file=sys.argv[1], workers=1, epochs=2, vector_size=16).wv;"
        "print(zlib.crc32(wv.vectors), zlib.crc32(wv.infer_nonce('x', 'the x to metal81')))"
    )
    command = [sys.executable, "-c", program, corpus_file]
    runs = {subprocess.check_output(command, env={**os.environ, "PYTHONHASHSEED": s}) for s in "12"}
    assert len(runs) == 1


@pytest.mark.parametrize("sg", [0, 1])
def test_tiny_vocabulary_with_many_workers(sg):
    """Random walks on a ring of 50 nodes: every row is hot, and stale updates would diverge."""
    random = np.random.default_rng(0)
    steps = random.choice([-1, 1], (20_000, 40))
    walks = ((random.integers(50, size=(20_000, 1)) + steps.cumsum(axis=1)) % 50).tolist()
    lengths = []
    for workers in [1, 2, 8, 32]:
        wv = Word2Vec(walks, sg=sg, workers=workers, vector_size=16, sample=0, epochs=2, **PLAIN).wv
        nearest = np.array([wv.most_similar(node, topn=1)[0][0] for node in range(50)])
        assert set((nearest - np.arange(50)) % 50) <= {1, 2, 48, 49}
        lengths.append(np.linalg.norm(wv.vectors))
    np.testing.assert_allclose(lengths, lengths[0], rtol=0.3)


@pytest.mark.parametrize("settings", [{}, PLAIN])
def test_an_iterable_is_read_once_for_each_epoch(small, settings):
    text = Counted(small)
    Word2Vec(text, epochs=3, **settings)
    assert text.passes == 4


def test_a_line_sentence_file_may_change_between_epochs(small, tmp_path):
    path = write_corpus(tmp_path / "text", small)

    class Truncate(CallbackAny2Vec):
        def on_epoch_end(self, model):
            write_corpus(path, small[:1])

    model = Word2Vec(min_count=1)
    model.build_vocab(small)
    _, raw = model.train(
        LineSentence(path), total_examples=len(small), epochs=2, callbacks=[Truncate()]
    )
    assert raw == 12 * len(small) + 12


@pytest.mark.parametrize("on_pass", [1, 2, 3])
def test_an_error_in_the_corpus_reaches_the_caller(small, on_pass):
    with pytest.raises(ZeroDivisionError):
        Word2Vec(Counted(small, on_pass, lambda: 1 / 0))


def test_an_error_in_a_worker_reaches_the_caller(model, small, monkeypatch):
    monkeypatch.setattr(epoch, "train_chunk", lambda *args: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        model.train(small, total_examples=len(small), epochs=1)
    assert model.wv.vectors.flags.c_contiguous and model.syn1neg.flags.c_contiguous


def test_ctrl_c_stops_training_mid_epoch(corpus, request):
    model = Word2Vec(**PLAIN)
    model.build_vocab(corpus)
    # A background job starts with the signal ignored.
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, usual))
    text = Counted(corpus, 1, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        model.train(text, total_examples=len(corpus), epochs=5)
    assert text.passes == 1 and text.served < len(corpus) / 2
    model.train(corpus, total_examples=len(corpus), epochs=2)
    assert topic_purity(model.wv) > 0.9


@pytest.mark.parametrize("hs", [0, 1])
@pytest.mark.parametrize("from_file", [False, True])
def test_a_very_long_sentence_is_trained_in_full(from_file, hs, tmp_path):
    text = [[f"w{i % 100}" for i in range(49_998)] + ["last", "word"]]
    source = (
        {"corpus_file": write_corpus(tmp_path / "t", text)}
        if from_file
        else {"corpus_iterable": text}
    )
    model = Word2Vec(min_count=1, sample=0, hs=hs, negative=5 * (not hs), vector_size=8, **PLAIN)
    model.build_vocab(**source)
    before = model.wv["last"]
    assert model.train(**source, total_words=50_000, epochs=2) == (100_000, 100_000)
    assert (model.wv["last"] != before).any()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda text: (each for each in text), "only once"),
        (lambda text: map(list, text), "only once"),
        (lambda text: [" ".join(each) for each in text], "list of tokens"),
        (lambda text: "corpus.txt", "corpus_file"),
    ],
)
def test_the_wrong_kind_of_corpus_is_refused(make, message, small, model):
    with pytest.raises(TypeError, match=message):
        Word2Vec(make(small))
    with pytest.raises(TypeError, match=message):
        model.train(make(small), total_examples=len(small), epochs=2)


def test_a_generator_serves_for_one_epoch_unless_it_is_used_up(small, model):
    stream = iter(small)
    assert model.train(stream, total_examples=len(small), epochs=1)[1] == 12 * len(small)
    with pytest.raises(TypeError, match="used up"):
        model.train(stream, total_examples=len(small), epochs=1)


def test_input_that_hangs_gensim(small):
    assert len(Word2Vec([np.array(each) for each in small], **PLAIN).wv) > 100
    model = Word2Vec(small, **PLAIN)
    del model.wv.vectors_lockf
    assert model.train(small, total_examples=0, epochs=1)[0] > 0
    for bad in [
        {"window": 0},
        {"workers": 0},
        {"negative": -1},
        {"bigram_buckets": 10**12},
        {"memory_size": -1},
    ]:
        with pytest.raises(ValueError, match=next(iter(bad))):
            Word2Vec(small, **bad)


@pytest.mark.parametrize("settings", [{}, {"hs": 1, "negative": 0}, {"negative": 20, "window": 10}])
def test_a_high_rate_does_not_diverge(settings):
    model = Word2Vec(lee_corpus_list, sg=1, alpha=0.5, sample=0, vector_size=16, **settings)
    assert np.abs(model.wv.vectors).max() < 1000


def test_subsampling_can_be_turned_off(small, model):
    model.sample = 0
    for each in (model, Word2Vec(small, sample=None, min_count=1)):
        kept, raw = each.train(small, total_examples=len(small), epochs=1)
        assert kept == raw


def test_locked_vectors_keep_their_bits_under_cues_and_memory(model, corpus):
    model.wv.vectors_lockf = (np.arange(len(model.wv)) % 2).astype(np.float64)
    before = model.wv.vectors.copy()
    model.train(corpus, total_examples=len(corpus), epochs=1)
    moved = (model.wv.vectors != before).any(axis=1)
    assert not moved[::2].any() and moved[1::2].all()


def test_callbacks_see_a_model_that_answers_correctly(small):
    events = []

    class Watcher(CallbackAny2Vec):
        def on_train_begin(self, model):
            events.append("begin")

        def on_epoch_end(self, model):
            word, score = model.wv.most_similar("metal1", topn=1)[0]
            assert score == pytest.approx(unit(model.wv[word]) @ unit(model.wv["metal1"]), abs=1e-5)
            assert model.wv.vectors.flags.c_contiguous
            model.wv.add_nonce(f"new{len(events)}", "the ___ the metal1")
            events.append(model.get_latest_training_loss())

        def on_train_end(self, model):
            events.append("end")

    model = Word2Vec(small, epochs=3, compute_loss=True, callbacks=[Watcher()])
    assert events[0] == "begin" and 0 < events[1] < events[2] < events[3] and events[4] == "end"
    assert "new3" in model.wv


def test_loss_keeps_growing_past_what_float32_can_count(small):
    class HeadStart(CallbackAny2Vec):
        def on_train_begin(self, model):
            model.running_training_loss += 2**40

    usual, late = (
        Word2Vec(small, workers=1, compute_loss=True, callbacks=each, **PLAIN)
        for each in ([], [HeadStart()])
    )
    assert late.get_latest_training_loss() - 2**40 == pytest.approx(
        usual.get_latest_training_loss()
    )


def test_reset_from_shares_nothing_and_trains(model, small):
    other = Word2Vec(vector_size=8)
    other.reset_from(model)
    other.train(small, total_examples=other.corpus_count, epochs=1)
    other.wv.add_nonce("blick", "the blick the metal1")
    assert "blick" not in model.wv and other.corpus_total_words == model.corpus_total_words


@pytest.mark.parametrize("update", [False, True])
def test_building_the_vocabulary_again_keeps_trained_rows(model, small, update):
    def rows():
        return model.wv["metal1"], model.syn1neg[model.wv.key_to_index["metal1"]].copy()

    before = rows()
    model.build_vocab([*small, ["novel"]], update=update)
    np.testing.assert_array_equal(rows(), before)
    assert len(model.syn1neg) == len(model.wv.vectors) == len(model.wv) and "novel" in model.wv


def test_a_short_update_is_not_subsampled_away(model):
    text = [["novel", "metal70", "metal71", "metal72", "metal73"]]
    model.build_vocab(text, update=True)
    assert model.train(text, total_examples=1, epochs=1) == (5, 5)


def test_a_short_text_does_not_undo_the_fit(model):
    before = learned(model.wv, "adapter")["direct"]
    model.train([["the", "metal1"]], total_examples=1, epochs=1)
    np.testing.assert_array_equal(learned(model.wv, "adapter")["direct"], before)
    assert topic_of(model.wv, model.wv.infer_nonce("x", "the x the music1 the music2")) == "music"


def test_more_training_replaces_a_fit_that_it_has_outgrown(model, corpus):
    model.wv.vectors = model.wv.vectors[:, ::-1]
    model.syn1neg = model.syn1neg[:, ::-1]
    model.train(corpus, total_examples=len(corpus), epochs=2)
    assert topic_of(model.wv, model.wv.infer_nonce("x", "the x the music1 the music2")) == "music"


def test_added_words_keep_the_huffman_tree_valid(small):
    model = Word2Vec(small, hs=1, negative=0, sg=1, **PLAIN)
    before = model.score(small[:50], 50).mean()
    for i in range(30):
        model.wv.add_nonce(f"new{i}", "the ___ the metal1")
    assert model.score(small[:50], 50).mean() == pytest.approx(before, rel=0.02)
    codes = ["".join(map(str, code)) for code in model.wv.expandos["code"]]
    assert sum(0.5 ** len(code) for code in codes) == 1 and len(set(codes)) == len(codes)


def test_cue_table_is_separate_capped_and_small_for_a_toy(model, tmp_path):
    assert 0 < len(model.fewshot_cue_vectors) <= len(model.wv) == len(model.syn1neg)
    assert model.fewshot_cue_vectors.any()
    Word2Vec(common_texts, min_count=1).save(tmp_path / "toy")
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 100_000


def test_memory_callback_on_stock_gensim(corpus):
    text = corpus[:10_000]
    with_memory, without = (
        gensim.models.Word2Vec(text, sg=1, vector_size=16, workers=1, callbacks=each)
        for each in ([MemoryCallback(text, memory_size=50)], [])
    )
    assert not np.array_equal(with_memory.wv.vectors, without.wv.vectors)  # the consistency term
    wv = KeyedVectors.from_gensim(with_memory.wv)
    assert 0 < len(learned(wv, "memory")["keys"]) <= 50
    assert topic_of(wv, wv.add_nonce("blick", "the blick the ocean1", method="mem2vec")) == "ocean"
    assert "blick" not in with_memory.wv
