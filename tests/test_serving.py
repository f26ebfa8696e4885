"""Embedding texts, batches of queries, removal, shared rows, and a saved index."""

import copy
import pickle

import gensim
import numpy as np
import pandas as pd
import pytest
from conftest import PLAIN, snapshot, topic_of
from hypothesis import given, settings
from hypothesis import strategies as st

from gensim_fewshot import AnnoyIndexer, KeyedVectors, Word2Vec
from gensim_fewshot.model import alignment, rows


def test_embed(wv):
    wv["smelter"] = wv["metal2"]
    before = snapshot(wv)
    texts = ["The Music1, to the, to the, to the.", ["ocean1"], "Smelters", "", None, "qqq"]
    found = wv.embed(pd.Series(texts))
    assert [topic_of(wv, each) for each in found[:3]] == ["music", "ocean", "metal"]
    np.testing.assert_allclose(np.linalg.norm(found, axis=1), [1, 1, 1, 0, 0, 0], atol=1e-5)
    np.testing.assert_allclose(found, [wv.embed([text])[0] for text in texts], atol=1e-5)
    assert abs(found[0] @ found[1]) < 0.5 and snapshot(wv) == before
    assert not wv.embed("Smelters", guess=False).any() and wv.embed([]).shape == (0, 24)
    assert topic_of(wv, wv.embed("music1 ocean1", weights={"music1": 0})) == "ocean"


@given(seed=st.integers(0, 99), topn=st.integers(0, 12), limit=st.none() | st.integers(1, 12))
def test_a_batch_gives_what_a_loop_does(seed, topn, limit):
    random, kv = np.random.default_rng(seed), KeyedVectors(5, count=12)
    kv.add_vectors(list(range(10, 0, -1)), random.normal(size=(10, 5)))
    items = [3, np.int64(10), random.normal(size=5)]
    for item, found in zip(
        items, kv.most_similar_batch(items, topn, restrict_vocab=limit), strict=True
    ):
        expected = kv.most_similar([item], topn=topn, restrict_vocab=limit)
        assert [key for key, _ in found] == [key for key, _ in expected]
        np.testing.assert_allclose([s for _, s in found], [s for _, s in expected], atol=1e-5)


def test_a_large_batch_and_bad_ones(wv):
    found = wv.most_similar_batch(wv.vectors, topn=1)
    assert [each[0][0] for each in found] == wv.index_to_key
    with pytest.raises(KeyError, match="'x', 'y'"):
        wv.most_similar_batch(["x", "the", "y"])
    for items in ("the", [np.zeros(3)], [np.full(24, np.nan)]):
        with pytest.raises(ValueError):
            wv.most_similar_batch(items)


@pytest.mark.parametrize("hs", [0, 1])
def test_a_model_follows_a_removal(small, hs, tmp_path):
    model = Word2Vec(
        small, vector_size=8, min_count=1, hs=hs, negative=5 - 5 * hs, sg=1, workers=1, **PLAIN
    )
    twin, gone = copy.deepcopy(model), model.wv.index_to_key[-40::2]
    with pytest.raises(ValueError, match="'x'"):
        model.wv.remove([*gone, "x"])
    model.wv.remove(gone)
    model.save(tmp_path / "model")
    stock = gensim.models.Word2Vec.load(str(tmp_path / "model"))
    kept = [twin.wv.key_to_index[key] for key in stock.wv.index_to_key]
    assert len(kept) == len(twin.wv) - 20
    np.testing.assert_array_equal(stock.wv.vectors, twin.wv.vectors[kept])
    if hs:
        assert len(stock.syn1) == len(kept)
        np.testing.assert_allclose(*(m.score([["the", "metal1"]], 1) for m in (stock, twin)))
    else:
        np.testing.assert_array_equal(stock.syn1neg, twin.syn1neg[kept])
    model.wv.add_nonce(gone[0], "the ___ metal1")
    model.train(small, total_examples=len(small), epochs=1)
    assert np.isfinite(model.wv.vectors).all()


def test_the_memory_forgets_removed_words(wv):
    gone = [word for word in wv.index_to_key if word.startswith("ocean")]
    before = wv.infer_nonce("x", sentence := "the x the metal1 to metal81")
    wv.remove(gone)
    assert wv.cosine_similarities(before, [wv.infer_nonce("x", sentence)])[0] > 0.9
    assert set(gone).isdisjoint(
        w for part in wv.fewshot_parts.values() for w in part.get("words", ())
    )
    assert topic_of(wv, wv.infer_nonce("x", sentence, method="mem2vec")) == "metal"


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["write", "remove"]), st.sets(st.sampled_from("abcABx"), min_size=1)
        ),
        max_size=4,
    )
)
def test_keys_that_share_a_row_change_apart(steps):
    kv = KeyedVectors(1)
    rows.set_keys(kv, "abc", {"A": 0, "B": 1, "x": 0})
    kv.vectors = np.array([[1], [2], [3]], np.float32)
    expected = {key: kv[key][0] for key in kv.key_to_index}
    for number, (action, keys) in enumerate(steps):
        if action == "write":
            values = {key: 10 * number + ord(key) for key in sorted(keys)}
            kv[list(values)] = [[value] for value in values.values()]
            expected |= values
        else:
            kv.remove(keys & expected.keys())
            expected = {key: value for key, value in expected.items() if key not in keys}
        assert {key: kv[key][0] for key in kv.key_to_index} == expected
        assert [kv.key_to_index[key] for key in kv.index_to_key] == list(range(len(kv)))


def test_an_index_is_saved_pickled_and_follows_removals(wv, tmp_path, monkeypatch):
    pytest.importorskip("annoy")
    index = AnnoyIndexer(wv, 30)
    index.save(tmp_path / "index")
    monkeypatch.setattr(AnnoyIndexer, "_build", None)
    wv.remove([key for key, _ in wv.most_similar("metal1", topn=3)] + ["the"])
    wv["new"] = 2 * wv["metal1"]
    loaded, pickled = AnnoyIndexer.load(tmp_path / "index", wv), pickle.loads(pickle.dumps(index))
    expected = [key for key, _ in wv.most_similar("metal1", topn=5)]
    for each in (index, loaded, pickled):
        assert [
            key for key, _ in each.model.most_similar("metal1", topn=5, indexer=each)
        ] == expected
    wv.vectors = wv.vectors + 1
    with pytest.raises(ValueError, match="other vectors"):
        AnnoyIndexer.load(tmp_path / "index", wv)
    (tmp_path / "index").write_bytes((tmp_path / "index").read_bytes()[:-99])
    with pytest.raises(ValueError, match="index"):
        AnnoyIndexer.load(tmp_path / "index", wv)


def trained(small, hs):
    return Word2Vec(
        small[:300],
        vector_size=8,
        min_count=1,
        hs=hs,
        negative=5 - 5 * hs,
        sg=1,
        workers=1,
        **PLAIN,
    )


def outputs(model):
    """Each word's output row, or the rows of the nodes on its path."""
    alignment.align(model)
    keys = model.wv.index_to_key
    if model.hs:
        return {k: model.syn1[p] for k, p in zip(keys, model.wv.expandos["point"], strict=True)}
    return dict(zip(keys, model.syn1neg[:, None], strict=True))


def assert_kept(model, before, factor=1):
    """Every word that stayed has its old rows, less those of the nodes that left its path."""
    for key, now in outputs(model).items():
        old = {(factor * row).tobytes() for row in before.get(key, ())}
        found = [row.tobytes() in old for row in now if row.any()]
        assert (all(found) and found) if old else (model.hs or not found), key


@pytest.mark.parametrize("hs", [0, 1])
@settings(max_examples=10)
@given(steps=st.lists(st.sampled_from(["remove", "add", "sort", "first", "second"]), max_size=8))
def test_two_models_follow_the_vectors_that_they_share(small, hs, steps):
    first, name = trained(small, hs), "syn1" if hs else "syn1neg"
    second, before, wv = copy.deepcopy(first), outputs(first), first.wv
    second.wv = wv
    setattr(second, name, 2 * getattr(first, name))
    for number, step in enumerate(steps):
        if step == "remove":
            wv.remove(wv.index_to_key[number::11])
        elif step == "add":
            wv[f"new{number}"] = np.ones(8)
        elif step == "sort":
            wv.sort_by_descending_frequency()
        else:
            alignment.align(first if step == "first" else second)
    assert_kept(pickle.loads(pickle.dumps(second)), before, 2)
    assert_kept(first, before)
    assert_kept(second, before, 2)


@pytest.mark.parametrize("added", [0, 1, 5])
def test_a_model_takes_back_vectors_that_lost_words_elsewhere(small, added, tmp_path):
    model = trained(small, 0)
    before, edited = outputs(model), copy.deepcopy(model.wv)
    edited.remove(edited.index_to_key[5:8])
    edited.add_vectors([f"new{i}" for i in range(added)], np.ones((added, 8)))
    edited.sort_by_descending_frequency()
    edited.save(tmp_path / "kv")
    model.wv.remove(model.wv.index_to_key[5])
    model.wv = KeyedVectors.load(tmp_path / "kv")
    assert_kept(model, before)


@pytest.mark.parametrize("hs", [0, 1])
def test_a_model_takes_back_its_own_saved_vectors(small, hs, tmp_path):
    model = trained(small, hs)
    before = outputs(model)
    model.wv.save(tmp_path / "kv")
    model.wv = KeyedVectors.load(tmp_path / "kv")
    assert_kept(model, before)


def test_vectors_with_a_padding_row_in_front(small):
    model, padded = trained(small, 0), KeyedVectors(8)
    padded.add_vectors(["<pad>", *model.wv.index_to_key], np.ones((len(model.wv) + 1, 8)))
    before, model.wv = outputs(model), padded
    assert_kept(model, before)


@pytest.mark.parametrize("hs", [0, 1])
@pytest.mark.parametrize("between", ["nothing", "fewer", "copy"])
def test_vectors_may_be_swapped_out_and_back(small, hs, between):
    model = trained(small, hs)
    before, own = outputs(model), model.wv
    own.remove(own.index_to_key[3])
    own["new"] = np.ones(8)
    others = {"fewer": own.vectors_for_all(own.index_to_key[:9]), "copy": copy.deepcopy(own)}
    model.wv = others.get(between)
    model.wv = own
    setattr(model, name := "syn1" if hs else "syn1neg", getattr(model, name).copy())
    assert_kept(copy.copy(model), before)
    assert_kept(model, before)


def test_a_tree_that_was_numbered_afresh_elsewhere_starts_untrained(small):
    model = trained(small, 1)
    other = copy.deepcopy(model)
    other.wv.remove(other.wv.index_to_key[-9:])
    alignment.align(other)
    model.wv = other.wv
    assert not any(each.any() for each in outputs(model).values())


@pytest.mark.parametrize("names", [("wv", "syn1neg"), ("syn1neg", "wv")])
@pytest.mark.parametrize("change", ["sorted", "fewer", "fewer still"])
def test_output_rows_that_come_with_their_vectors_are_taken_as_they_are(small, names, change):
    model, other = trained(small, 0), trained(small, 0)
    other.wv.sort_by_descending_frequency()  # which reverses ties
    other.wv.remove(other.wv.index_to_key[: 30 * (change != "sorted")])
    before = outputs(other)
    other.wv.remove(other.wv.index_to_key[: 5 * (change == "fewer still")])
    for name in names:
        setattr(model, name, getattr(other, name))
    assert_kept(model, before)
    assert_kept(other, before)


def test_renamed_words_keep_their_output_rows(small):
    model = trained(small, 0)
    before, renamed = outputs(model), copy.copy(model.wv)
    rows.set_keys(renamed, map(str.upper, renamed.index_to_key))
    model.wv = renamed
    assert_kept(model, {key.upper(): each for key, each in before.items()})


def test_a_pickle_of_the_first_release_made_after_a_sort(small):
    model = trained(small, 0)
    before = outputs(model)
    model.wv.sort_by_descending_frequency()
    vars(model.wv)["_old_rows"] = vars(model.wv).pop("_word_order")[0]
    assert_kept(pickle.loads(pickle.dumps(model)), before)
